// The operators of several formats that are given sizes or positions. Each takes them as
// `DataOperands::read` gives them, so they may come from data. Axes count from the front.
#pragma once

#include "DataOperands.h"

namespace inlay {

/// What a size of 0 in a new shape means.
enum class ZeroSize : uint8_t { IsEmpty, CopiesInput };
/// One size may be -1, and is then what is left.
FailureOr<Value> reshapeTo(DataOperands &data, Value input, ArrayRef<Dim> given, ZeroSize zero);
/// The same for sizes that are known.
FailureOr<Value> reshapeInferring(NodeBase &node, Value input, ArrayRef<Dim> given);

/// Binds each size of a shape, and checks it.
FailureOr<Shape> bindShape(DataOperands &data, ArrayRef<Dim> given, StringRef what);
/// Broadcasts the input and the shape against each other.
FailureOr<Value> expandTo(DataOperands &data, Value input, ArrayRef<Dim> given);
FailureOr<Value> tileBy(DataOperands &data, Value input, ArrayRef<Dim> repeats);

/// A slice's start or end, counted from the front and kept within [least, most].
FailureOr<Dim> clampPosition(NodeBase &node, Dim position, const Dim &size, int64_t least,
                             const Dim &most);

struct AxisSlice {
  int64_t axis;
  /// From `clampPosition`. The end is not part of the slice.
  Dim start, end;
  int64_t step;
  /// A length that the slice never passes, if the caller knows one.
  std::optional<Dim> longest = std::nullopt;
};
FailureOr<Value> sliceAxes(DataOperands &data, Value input, ArrayRef<AxisSlice> slices);

/// Binds the number of elements that padding adds at one end of an axis.
FailureOr<Dim> bindPadding(DataOperands &data, const Dim &added);
/// Adds elements at both ends of each axis, after it has removed those that a negative count asks
/// for. `value` has rank 0.
FailureOr<Value> padBy(DataOperands &data, Value input, ArrayRef<Dim> before, ArrayRef<Dim> after,
                       Value value, PadMode mode);

/// The length of the range from `start` up to `limit`.
FailureOr<Dim> countRange(NodeBase &node, double start, double limit, double step);
FailureOr<Dim> countRange(NodeBase &node, const Dim &start, const Dim &limit, int64_t step);
/// The same for tensors of one element and one type, which need not be known.
FailureOr<Dim> countRange(DataOperands &data, Value start, Value limit, Value step);

} // namespace inlay
