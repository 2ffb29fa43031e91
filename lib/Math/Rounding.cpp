// Rounding to integers and to other float types, with or without an instruction for it.
#include "Functions.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Math/IR/Math.h"

#include <cmath>

using namespace mlir;

namespace inlay::formula {
namespace {

/// How far f16's fields lie from f32's, and what separates their exponent biases.
constexpr int f16Shift = 13;
constexpr double f16Rebias = (127 - 15) << 23;

Expr widenedBits(Expr x) {
  return x.toBits().convert<arith::ExtUIOp>(x.site->builder.getI32Type());
}

Expr fromLowBits(Expr bits, Type element) {
  return bits.convert<arith::TruncIOp>(bits.site->builder.getI16Type())
      .convert<arith::BitcastOp>(element);
}

/// bits / 2^shift, rounded to nearest even.
Expr shiftRounded(Expr bits, int shift) {
  Expr odd = (bits >> shift) & 1;
  return (bits + ((1 << (shift - 1)) - 1) + odd) >> shift;
}

Expr extendF16(Expr x) {
  if (x.site->target.hasF16Conversion())
    return x.convert<arith::ExtFOp>(x.site->builder.getF32Type());
  Expr bits = widenedBits(x);
  Expr magnitude = bits & 0x7fff;
  Expr normal = (magnitude << f16Shift) + f16Rebias;
  Expr special = normal + f16Rebias;
  Expr subnormal = (magnitude.convert<arith::SIToFPOp>(x.site->builder.getF32Type()) * 0x1p-24);
  Expr result = select(magnitude >= 0x7c00, special, normal);
  Expr subnormalBits = subnormal.toBits();
  result = select(magnitude < 0x400, subnormalBits, result);
  return (result | ((bits & 0x8000) << 16)).fromBits();
}

Expr truncateToF16(Expr x) {
  Type f16 = x.site->builder.getF16Type();
  if (x.site->target.hasF16Conversion())
    return x.convert<arith::TruncFOp>(f16);
  Expr a = atMost(abs(x), 0x1p16);
  Expr normal = shiftRounded(a.toBits() - f16Rebias, f16Shift);
  // The last place of 0.5 in f32 is that of f16's subnormals.
  Expr subnormal = (a + 0.5).toBits() & 0x7ff;
  Expr result = select(a < 0x1p-14, subnormal, normal);
  result = select(isNaN(x), 0x7e00, result);
  return fromLowBits(result | ((x.toBits() >> 16) & 0x8000), f16);
}

Expr truncateToBF16(Expr x) {
  Expr rounded = shiftRounded(x.toBits(), 16);
  return fromLowBits(select(isNaN(x), 0x7fc0, rounded), x.site->builder.getBF16Type());
}

/// The f32 beside an f64 whose last bit is set, unless one is equal. Rounding that again, to a
/// shorter type, gives what rounding the f64 would.
Expr roundToOdd(Expr x) {
  Expr nearest = x.toF32();
  Expr bits = nearest.toBits(), back = abs(nearest.toF64()), a = abs(x);
  Expr below = bits - 1;
  Expr odd = select(back > a, below, bits) | 1;
  return select(back != a, odd, bits).fromBits();
}

} // namespace

Expr roundEven(Expr x) {
  if (x.site->hasRounding())
    return x.apply<math::RoundEvenOp>();
  double integral = std::ldexp(1.0, x.fractionBits());
  Expr a = abs(x);
  Expr rounded = copySign((a + integral) - integral, x);
  return select(a < integral, rounded, x);
}

Expr floor(Expr x) {
  if (x.site->hasRounding())
    return x.apply<math::FloorOp>();
  Expr nearest = roundEven(x);
  Expr below = nearest - 1;
  return select(nearest > x, below, nearest);
}

Expr ceil(Expr x) { return x.site->hasRounding() ? x.apply<math::CeilOp>() : -floor(-x); }

Expr trunc(Expr x) {
  return x.site->hasRounding() ? x.apply<math::TruncOp>() : copySign(floor(abs(x)), x);
}

Expr round(Expr x) {
  // Adding a whole half would carry the float just below 0.5 up to 1.
  double almostHalf = 0.5 - std::ldexp(0.25, -x.fractionBits());
  return copySign(floor(abs(x) + almostHalf), x);
}

Expr convertFloat(Expr x, Type element) {
  if (x.element() == element)
    return x;
  if (x.element().isF16())
    x = extendF16(x);
  else if (x.element().isBF16())
    x = (widenedBits(x) << 16).fromBits();
  if (element.isF64())
    return x.toF64();
  if (element.isF32())
    return x.toF32();
  if (!x.isF32())
    x = roundToOdd(x);
  return element.isF16() ? truncateToF16(x) : truncateToBF16(x);
}

} // namespace inlay::formula
