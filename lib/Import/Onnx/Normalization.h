// Layer norm and RMS norm, which several operators hold.
#pragma once

#include "Node.h"

namespace inlay::onnx_import {

/// A norm over all axes from `axis` on.
struct Norm {
  int64_t axis;
  /// It subtracts the mean, as RMS norm does not.
  bool isCentered;
  double epsilon;

  /// The gain and the shift broadcast to the input. Either may be null.
  Value apply(Emitter &e, Value input, Value gain = {}, Value shift = {}) const;
  /// The mean, which is 0 unless the norm is centered, and the inverse of the deviation from it.
  std::array<Tensor, 2> getStatistics(Emitter &e, Value input) const;
};

} // namespace inlay::onnx_import
