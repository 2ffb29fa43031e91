// Checks a window, and works out its padding.
#include "Window.h"

#include "../SamePadding.h"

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

FailureOr<WindowAttr> Window::place(Node &node, Value &input, std::optional<PadMode> mode) const {
  if (failed(check(node)))
    return failure();
  Axes low(sizes.size(), 0), high = low;
  Shape before(getRank(input), 0), after = before;
  for (int64_t axis : llvm::seq(std::ssize(sizes))) {
    Dim size = getShape(input)[axis + 1];
    SamePadding same = padding == Padding::Same
                           ? SamePadding::get(size, span(axis), strides[axis], true)
                           : SamePadding();
    Dim total = same.low + same.high;
    if ((size + total).upperBound() < span(axis) || size.lowerBound() < 1)
      return node.refuse("the window spans {0} along axis {1}, but the input only {2}", span(axis),
                         axis + 1, size.str());
    if (!same.varies()) {
      low[axis] = same.low.lowerBound();
      high[axis] = same.high.lowerBound();
    } else if (mode) {
      before[axis + 1] = same.low;
      after[axis + 1] = same.high;
    } else {
      return LogicalResult(node.checkStatic(total, "the padding"));
    }
  }
  if (llvm::any_of(after, [](const Dim &size) { return size != 0; }))
    input = buildPad(node.builder, node.loc, input, node.scalar(getElementTypeOrSelf(input), 0),
                     before, after, mode.value_or(PadMode::Constant));
  return WindowAttr::get(node.builder.getContext(), sizes, strides, dilations, low, high);
}

} // namespace inlay::tflite_import
