// Scales and zero points, as ONNX's quantized operators take them.
#pragma once

#include "Node.h"

namespace inlay::onnx_import {

/// Stands for an input that the operator does not have.
constexpr size_t noInput = SIZE_MAX;

/// The inputs that hold a tensor's scale and zero point, and how they spread over it.
struct Quantization {
  size_t scale = noInput, zero = noInput;
  /// The axis that a list runs along. With none, a parameter has one element.
  std::optional<int64_t> axis = std::nullopt;
  /// How many elements along the axis share a parameter of the tensor's own rank.
  int64_t block = 0;
  /// Such a parameter may broadcast instead.
  bool broadcasts = false;
};

/// The parameter in a shape that broadcasts to `shape`; null if the node leaves it out.
FailureOr<Value> getParameter(Node &node, size_t input, ArrayRef<Dim> shape,
                              const Quantization &how);
/// The input as f32; with no scale, less its zero point as i32.
FailureOr<Tensor> dequantize(Node &node, size_t input, const Quantization &how);
/// The same for `integers` that were picked from the input.
FailureOr<Value> dequantize(Node &node, size_t input, Value integers, const Quantization &how);

/// Unsigned bytes, with a scale and a zero point of their rank.
struct RangeQuantized {
  Value bytes, scale, zero;
};
/// Spreads the tensor's own range, and 0, over the bytes.
RangeQuantized quantizeByRange(Emitter &e, Value real);

/// Adds the next output. Its type is the zero point's, or else `fallback`.
LogicalResult yieldQuantized(Node &node, Value real, const Quantization &how, DataType fallback);

} // namespace inlay::onnx_import
