// The sliding window of convolutions and pools.
#pragma once

#include "../SamePadding.h"
#include "Node.h"

namespace inlay::tflite_import {

using schema::Padding;

/// Each list has an entry for each spatial axis.
struct Window {
  Padding padding;
  Axes sizes, strides, dilations;

  int64_t span(int64_t axis) const { return (sizes[axis] - 1) * dilations[axis] + 1; }

  LogicalResult check(Node &node) const;

  /// The sum of the padding at both ends of the axis.
  Dim getPadding(int64_t axis, const Dim &size) const;

  /// Padding that varies with a dimension goes into `input`.
  FailureOr<WindowAttr> place(Node &node, Value &input, PadMode mode) const;
  /// Corrects `means` for the zeros that `place` has put into an input of this shape.
  Value leaveOutPadding(Node &node, Value means, ArrayRef<Dim> shape) const;

  SamePadding getEnds(int64_t axis, const Dim &size) const;
};

} // namespace inlay::tflite_import
