// A tensor's memory and elements.
#include "inlay/TensorIO/Tensor.h"

#include "inlay/Format/Container.h"

#include <cmath>
#include <random>

namespace inlay::tensorio {

using support::Error;

std::optional<size_t> countBytes(ElementType type, const Shape &shape) {
  auto bytes = int64_t(format::getElementBytes(type));
  for (int64_t dim : shape)
    if (dim < 0 || __builtin_mul_overflow(bytes, dim, &bytes) || bytes > format::maxBytes)
      return std::nullopt;
  return bytes;
}

std::string toString(ElementType type, const Shape &shape) {
  std::string text = std::string(format::getElementName(type)) + " [";
  for (size_t i = 0; i < shape.size(); ++i)
    text += (i == 0 ? "" : ", ") + std::to_string(shape[i]);
  return text + "]";
}

Result<Tensor> Tensor::create(ElementType type, Shape shape) {
  Tensor tensor;
  if (std::optional<size_t> bytes = countBytes(type, shape)) {
    tensor.size = *bytes;
    tensor.data.reset(static_cast<uint8_t *>(::operator new(*bytes + 1, alignment, std::nothrow)));
  }
  if (!tensor.data)
    return Error{"is a tensor of " + toString(type, shape) + ", for which there is no memory"};
  std::memset(tensor.data.get(), 0, tensor.size);
  tensor.type = type;
  tensor.shape = std::move(shape);
  return tensor;
}

Result<Tensor> Tensor::copyOf(ElementType type, Shape shape, Bytes bytes) {
  std::optional<size_t> needed = countBytes(type, shape);
  if (!needed)
    return Error{"is damaged: no tensor can be " + toString(type, shape)};
  if (*needed != bytes.size())
    return Error{(*needed > bytes.size() ? "is cut short: it has " : "is too long: it has ") +
                 std::to_string(bytes.size()) + " bytes of data, and " + toString(type, shape) +
                 " takes " + std::to_string(*needed)};
  Result<Tensor> tensor = create(type, std::move(shape));
  if (tensor)
    std::ranges::copy(bytes, tensor->data.get());
  return tensor;
}

static double fromHalf(uint64_t bits) {
  int exponent = int(bits >> 10 & 31), fraction = int(bits & 1023);
  double magnitude = exponent == 31  ? (fraction != 0 ? NAN : INFINITY)
                     : exponent == 0 ? std::ldexp(fraction, -24)
                                     : std::ldexp(fraction + 1024, exponent - 25);
  return bits >> 15 ? -magnitude : magnitude;
}

double Tensor::getElement(size_t index) const {
  size_t width = format::getElementBytes(type);
  uint64_t bits = 0;
  std::memcpy(&bits, data.get() + index * width, width);
  switch (type) {
  case ElementType::F16:
    return fromHalf(bits);
  case ElementType::BF16:
    return std::bit_cast<float>(uint32_t(bits << 16));
  case ElementType::F32:
    return std::bit_cast<float>(uint32_t(bits));
  case ElementType::F64:
    return std::bit_cast<double>(bits);
  case ElementType::I8:
  case ElementType::I16:
  case ElementType::I32:
  case ElementType::I64:
    return double(int64_t(bits << (64 - 8 * width)) >> (64 - 8 * width));
  case ElementType::Bool:
    return bits != 0 ? 1 : 0;
  default:
    return double(bits);
  }
}

static uint64_t makeRandomElement(ElementType type, uint64_t random) {
  // An odd multiple of 2^-14, so it is a normal number in every type.
  float value = float(2 * int(random >> 50) - 16383) / 16384;
  auto bits = std::bit_cast<uint32_t>(value);
  switch (type) {
  case ElementType::F16:
    return (bits >> 16 & 0x8000) | (((bits & 0x7fffffff) >> 13) - ((127 - 15) << 10));
  case ElementType::BF16:
    return bits >> 16;
  case ElementType::F32:
    return bits;
  case ElementType::F64:
    return std::bit_cast<uint64_t>(double(value));
  default:
    return random >> 63;
  }
}

void Tensor::fillRandom(uint64_t seed) {
  // The standard fixes this engine's output, but not that of its distributions.
  std::mt19937_64 engine(seed);
  size_t width = format::getElementBytes(type);
  for (size_t at = 0; at < size; at += width) {
    uint64_t bits = makeRandomElement(type, engine());
    std::memcpy(data.get() + at, &bits, width);
  }
}

} // namespace inlay::tensorio
