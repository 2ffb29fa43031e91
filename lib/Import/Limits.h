// The largest tensors that a model may have. Within them, sums and products of two sizes cannot
// overflow.
#pragma once

#include "inlay/Dialect/Ops.h"

namespace inlay {

constexpr int64_t maxRank = 8;
constexpr int64_t maxSize = INT32_MAX;
constexpr int64_t maxElements = int64_t{1} << 36;

/// Why no tensor may have this shape, whatever its rank; nothing if one may.
inline std::optional<std::string> findSizeProblem(ArrayRef<Dim> shape) {
  uint64_t count = 1;
  for (const Dim &size : shape) {
    if (size.upperBound() < 0)
      return "the shape " + toString(shape) + " has a negative size";
    // An empty tensor's other sizes still get multiplied, as strides.
    count = llvm::SaturatingMultiply<uint64_t>(count, std::max<int64_t>(size.upperBound(), 1));
    if (size.upperBound() > maxSize || count > maxElements)
      return "the shape " + toString(shape) +
             " is too large: a size must be below 2^31, and their product at most 2^36";
  }
  return std::nullopt;
}

/// Why no tensor of a model may have this shape; nothing if one may.
inline std::optional<std::string> findShapeProblem(ArrayRef<Dim> shape) {
  if (shape.size() > maxRank)
    return "a rank of " + std::to_string(shape.size()) + " is above the limit of " +
           std::to_string(maxRank);
  return findSizeProblem(shape);
}

} // namespace inlay
