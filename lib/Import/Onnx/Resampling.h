// Resizes one axis of a tensor, whose sizes may vary.
#pragma once

#include "Node.h"

namespace inlay::onnx_import {

/// Resize's attributes. The defaults are how it worked before opset 11.
struct ResizeMethod {
  StringRef mode, coordinates = "asymmetric", rounding = "floor";
  double cubicCoefficient = -0.75;
  bool excludesOutside = false, antialiases = false;
  double extrapolation = 0;

  bool crops() const { return coordinates == "tf_crop_and_resize"; }
  bool hasHalfPixels() const {
    return coordinates == "half_pixel" || coordinates == "pytorch_half_pixel";
  }
  // PyTorch's modes `nearest` and `nearest-exact`.
  bool isTorchNearest() const {
    return mode == "nearest" && coordinates == "asymmetric" && rounding == "floor";
  }
  bool isTorchNearestExact() const {
    return mode == "nearest" && hasHalfPixels() && rounding == "round_prefer_ceil";
  }
};

struct ResizedAxis {
  int64_t axis;
  Dim from, to;
  /// The scale is a fraction, so that a position on a pixel or halfway between two is exact.
  Dim numerator = 1, denominator = 1;
  /// A scale from data, as an f32 of rank 0. It takes the place of the fraction.
  Value scale = {};
};

/// `region` holds where a crop starts and ends, as parts of the axis. It is null without a crop.
Value resample(Node &node, Value input, const ResizeMethod &method, const ResizedAxis &resized,
               Value region);

} // namespace inlay::onnx_import
