// Transposed convolution, as plain convolutions.
#pragma once

#include "NodeBase.h"

namespace inlay {

/// Each list has an entry for each spatial axis.
struct TransposedConv {
  Axes strides, dilations;
  /// The full output has input position `i` and tap `k` at `i * stride + k * dilation`. The result
  /// is `sizes` positions of it from `starts`, and is zero where it reaches past the end. A
  /// negative size counts as 0.
  Shape starts, sizes;
  int64_t groups = 1;
};

/// The input and the result are channels-last, and the filter is [O, window..., C / groups]. The
/// caller has checked that their shapes fit.
FailureOr<Value> convolveTransposed(NodeBase &node, Value input, Value filter,
                                    const TransposedConv &conv);

} // namespace inlay
