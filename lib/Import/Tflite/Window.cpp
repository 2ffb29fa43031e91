// Checks a window, and works out its padding.
#include "Window.h"

namespace inlay::tflite_import {

LogicalResult Window::check(Node &node) const {
  if (padding != Padding::Same && padding != Padding::Valid)
    return node.refuse("the padding {0} is not supported", static_cast<int>(padding));
  for (auto [list, name] :
       {std::pair(&sizes, "sizes"), {&strides, "strides"}, {&dilations, "dilations"}})
    if (failed(node.checkSizes(Shape(list->begin(), list->end()), name, 1)))
      return failure();
  for (int64_t axis : llvm::seq(std::ssize(sizes)))
    if (span(axis) > maxSize)
      return node.refuse("the window, which spans {0}, is too large", span(axis));
  return success();
}

Dim Window::getPadding(int64_t axis, const Dim &size) const {
  if (padding == Padding::Valid)
    return 0;
  return Dim::max((size.ceilDiv(strides[axis]) - 1) * strides[axis] + span(axis) - size, 0);
}

SamePadding Window::getEnds(int64_t axis, const Dim &size) const {
  return padding == Padding::Same ? SamePadding::get(size, span(axis), strides[axis], true)
                                  : SamePadding();
}

FailureOr<WindowAttr> Window::place(Node &node, Value &input, PadMode mode) const {
  if (failed(check(node)))
    return failure();
  Axes low(sizes.size(), 0), high = low;
  Shape before(getRank(input), 0), after = before;
  for (int64_t axis : llvm::seq(std::ssize(sizes))) {
    Dim size = getShape(input)[axis + 1];
    SamePadding same = getEnds(axis, size);
    if ((size + same.low + same.high).upperBound() < span(axis) ||
        !node.assume({Relation::AtLeast, size, 1}, "an input"))
      return node.refuseImpossible("the window spans {0} along axis {1}, but the input only {2}",
                                   span(axis), axis + 1, size);
    if (same.varies()) {
      before[axis + 1] = same.low;
      after[axis + 1] = same.high;
    } else {
      low[axis] = same.low.lowerBound();
      high[axis] = same.high.lowerBound();
    }
  }
  if (llvm::any_of(after, [](const Dim &size) { return size != 0; }))
    input = buildPad(node.builder, node.loc, input, node.scalar(getElementTypeOrSelf(input), 0),
                     before, after, mode);
  return WindowAttr::get(node.builder.getContext(), sizes, strides, dilations, low, high);
}

Value Window::leaveOutPadding(Node &node, Value means, ArrayRef<Dim> shape) const {
  for (int64_t axis : llvm::seq(std::ssize(sizes))) {
    SamePadding same = getEnds(axis, shape[axis + 1]);
    if (!same.varies())
      continue;
    Value factors = node.map(getShape(means)[axis + 1], {}, {}, [&](const MapScope &x) {
      Scalar start = x.index(0) * static_cast<double>(strides[axis]) - x.dim(same.low);
      Scalar end = minimum(start + static_cast<double>(sizes[axis]), x.dim(shape[axis + 1]));
      Scalar inside = end - maximum(start, x.dim(0));
      return static_cast<double>(sizes[axis]) / convert(inside, getElementTypeOrSelf(means));
    });
    means = node.multiply(means, node.along(factors, axis + 1, getRank(means)));
  }
  return means;
}

} // namespace inlay::tflite_import
