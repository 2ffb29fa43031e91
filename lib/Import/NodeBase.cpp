// Checks axes, sizes and shapes.
#include "NodeBase.h"

namespace inlay {

FailureOr<int64_t> NodeBase::checkAxis(int64_t axis, int64_t rank) {
  if (axis < -rank || axis >= rank)
    return refuseMisfit("axis {0} is out of range for rank {1}", axis, rank);
  return axis < 0 ? axis + rank : axis;
}

FailureOr<Axes> NodeBase::checkAxes(ArrayRef<int64_t> axes, int64_t rank) {
  Axes checked;
  for (int64_t given : axes) {
    FailureOr<int64_t> axis = checkAxis(given, rank);
    if (failed(axis))
      return failure();
    if (llvm::is_contained(checked, *axis))
      return refuse("axis {0} is named twice", *axis);
    checked.push_back(*axis);
  }
  return checked;
}

LogicalResult NodeBase::checkRankOf(StringRef name, Value input, int64_t least, int64_t most) {
  int64_t rank = getRank(input);
  if (rank >= least && rank <= most)
    return success();
  // The shape is passed as text, since a wrong rank is a misfit whichever of its sizes vary.
  return refuseMisfit("input '{0}' must have rank {1}{2}, but has the shape {3}", name, least,
                      least == most ? "" : " to " + std::to_string(most),
                      toString(getShape(input)));
}

LogicalResult NodeBase::checkShapeOf(StringRef name, Value &input, ArrayRef<Dim> expected) {
  Value fitted = tryFit(input, expected);
  if (!fitted)
    return refuseImpossible("input '{0}' must have the shape {1}, but has {2}", name, expected,
                            getShape(input));
  input = fitted;
  return success();
}

LogicalResult NodeBase::checkSizes(ArrayRef<Dim> sizes, StringRef what, int64_t least) {
  constexpr const char *format = "'{0}' must lie between {1} and {2}, but holds {3}";
  for (const Dim &size : sizes) {
    if (size.lowerBound() < least &&
        !assume({Relation::AtLeast, size, least}, "a value for '" + what + "'"))
      return refuseImpossible(format, what, least, maxSize, size);
    if (size.upperBound() > maxSize)
      return refuse(format, what, least, maxSize, size.describe());
  }
  return success();
}

LogicalResult NodeBase::refuseNever(const std::string &message, ArrayRef<Dim> sizes) {
  std::string ranges = describeRanges(sizes);
  if (ranges.empty())
    return refuse({message, ErrorKind::Misfit});
  return refuse({message + "; that holds for all of " + ranges +
                     " that earlier nodes can take, so give other ranges",
                 ErrorKind::Misfit});
}

FailureOr<SmallVector<int64_t>> NodeBase::checkStatic(ArrayRef<Dim> sizes, StringRef what) {
  SmallVector<int64_t> numbers;
  for (const Dim &size : sizes) {
    if (!size.isConstant())
      return refuse("{0} must not vary, but depends on {1}; give that dimension one size", what,
                    size.describe());
    numbers.push_back(size.lowerBound());
  }
  return numbers;
}

} // namespace inlay
