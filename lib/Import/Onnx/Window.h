// The sliding window that convolution and pooling describe with the same attributes.
#pragma once

#include "Node.h"

namespace inlay::onnx_import {

/// Each list has an entry for each spatial axis of the node's first input.
struct Window {
  Axes sizes, strides, dilations, low, high;
  StringRef autoPad;

  /// With `auto_pad`, the padding is 0 until `padAutomatically`.
  static FailureOr<Window> read(Node &node, ArrayRef<int64_t> sizes);

  int64_t rank() const { return std::ssize(sizes); }
  int64_t span(int64_t axis) const { return (sizes[axis] - 1) * dilations[axis] + 1; }
  bool padsToSame() const { return autoPad.starts_with("SAME"); }
  /// How many places the window has along each axis of an image.
  Shape countPlaces(ArrayRef<Dim> image) const;
  /// Shares `total` between the two ends, as `auto_pad` says.
  void splitPadding(int64_t axis, int64_t total);
  LogicalResult padAutomatically(Node &node);
  /// A window's own padding cannot vary. Where `auto_pad` makes it do so, this pads the node's
  /// first input with `fill` and leaves the window none. Returns whether it did.
  bool padInputIfVarying(Node &node, double fill);
  /// Refuses a window that is larger than the padded input, which is channels-last.
  FailureOr<WindowAttr> getAttr(Node &node, Value input) const;
};

/// A list with `count` entries, each at least `least`, which is also its fallback.
FailureOr<Axes> getSpatialList(Node &node, StringRef name, int64_t count, int64_t least);

inline Value toChannelsLast(Emitter &emitter, Value image) {
  return emitter.moveAxis(image, 1, getRank(image) - 1);
}
inline Value toChannelsFirst(Emitter &emitter, Value image) {
  return emitter.moveAxis(image, getRank(image) - 1, 1);
}

} // namespace inlay::onnx_import
