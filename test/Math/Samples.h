// Seeded inputs for the math tests, and the measure of a result's error.
#pragma once

#include <bit>
#include <cmath>
#include <cstdint>
#include <limits>
#include <random>
#include <type_traits>
#include <vector>

namespace inlay::test {

/// The references' type: at least 11 bits more than f64 on both architectures.
using Precise = long double;

template <typename T>
constexpr const char *typeName = std::is_same_v<T, float> ? "f32" : "f64";

/// Values at which functions change their formula or their behaviour, with their neighbours.
template <typename T>
std::vector<T> specialValues() {
  using Limits = std::numeric_limits<T>;
  std::vector<T> centers{Limits::denorm_min(),    Limits::min(),
                         Limits::max(),           1 / Limits::epsilon(),
                         2 / Limits::epsilon(),   std::log(Limits::min()),
                         std::log(Limits::max()), std::acosh(Limits::max())};
  for (double center : {0x1p-60, 0.5, 1.0, 1.5, 2.0, 2.5, 3.0, 4.0, 5.5, 20.0, 0x1p60, 0x1p94})
    centers.push_back(static_cast<T>(center));
  // The f32 and the f64 that lie closest to a multiple of pi / 2.
  centers.push_back(std::ldexp(T{16367173}, 72));
  centers.push_back(std::ldexp(static_cast<T>(6381956970095103.0), 797));
  std::vector<T> values;
  for (T center : centers)
    for (T value : {std::nextafter(center, T{0}), center, std::nextafter(center, 2 * center)})
      values.insert(values.end(), {value, -value});
  values.push_back(Limits::quiet_NaN());
  return values;
}

/// A quarter each: any bits, the interval, magnitudes from 2^-12 to 2^22, and numbers close to 1.
template <typename T>
std::vector<T> randomValues(size_t count, double radius, uint64_t seed) {
  using Bits = std::conditional_t<sizeof(T) == 4, uint32_t, uint64_t>;
  std::mt19937_64 random(seed);
  auto unit = [&] { return std::ldexp(static_cast<double>(random()), -63) - 1; };
  std::vector<T> values;
  while (values.size() < count) {
    values.push_back(std::bit_cast<T>(static_cast<Bits>(random())));
    values.push_back(static_cast<T>(unit() * radius));
    int exponent = static_cast<int>(random() % 35);
    values.push_back(static_cast<T>(std::ldexp(unit(), exponent - 12)));
    values.push_back(static_cast<T>(1 + std::ldexp(unit(), -exponent)));
  }
  return values;
}

/// In units of T's last place at `exact`. A wrong NaN, infinity or sign is infinitely wrong.
template <typename T>
double errorInUlps(T result, Precise exact) {
  using Limits = std::numeric_limits<T>;
  constexpr double wrong = std::numeric_limits<double>::infinity();
  if (std::isnan(result) || std::isnan(exact))
    return std::isnan(result) && std::isnan(exact) ? 0 : wrong;
  if (std::signbit(result) != std::signbit(exact) || (exact == 0 && result != 0))
    return wrong;
  if (std::isinf(result) || std::isinf(static_cast<T>(exact)))
    return result == static_cast<T>(exact) ? 0 : wrong;
  int exponent = std::max(std::ilogb(exact), Limits::min_exponent - 1);
  return static_cast<double>(std::ldexp(std::abs(result - exact), Limits::digits - 1 - exponent));
}

} // namespace inlay::test
