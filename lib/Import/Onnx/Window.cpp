// Reads and checks the attributes of a window, and works out automatic padding.
#include "Window.h"

#include "../SamePadding.h"

namespace inlay::onnx_import {

FailureOr<Axes> getSpatialList(Node &node, StringRef name, int64_t count, int64_t least) {
  Axes list = node.getInts(name, Axes(count, least));
  if (std::ssize(list) != count)
    return node.refuseMisfit("'{0}' must have {1} entries, but has {2}", name, count, list.size());
  if (failed(node.checkSizes(Shape(list.begin(), list.end()), name, least)))
    return failure();
  return list;
}

FailureOr<Window> Window::read(Node &node, ArrayRef<int64_t> sizes) {
  int64_t rank = std::ssize(sizes);
  FailureOr<Axes> strides = getSpatialList(node, "strides", rank, 1);
  FailureOr<Axes> dilations = getSpatialList(node, "dilations", rank, 1);
  FailureOr<Axes> pads = getSpatialList(node, "pads", 2 * rank, 0);
  Shape kernel(sizes);
  if (failed(strides) || failed(dilations) || failed(pads) ||
      failed(node.checkSizes(kernel, "kernel_shape", 1)))
    return failure();
  // Some exporters write an empty string for the default.
  StringRef autoPad =
      node.getString("auto_pad").empty()
          ? "NOTSET"
          : node.getChoice("auto_pad", {"NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER"});
  Window window = {Axes(sizes),
                   *strides,
                   *dilations,
                   Axes(ArrayRef(*pads).take_front(rank)),
                   Axes(ArrayRef(*pads).take_back(rank)),
                   autoPad};
  if (window.autoPad != "NOTSET" && *llvm::max_element(*pads) > 0)
    return node.refuse("'pads' and 'auto_pad' must not both be given");
  Shape spans;
  for (int64_t axis : llvm::seq(rank))
    spans.push_back(window.span(axis));
  if (findSizeProblem(spans))
    return node.refuse("the window, which spans {0}, is too large", toString(spans));
  return window;
}

Shape Window::countPlaces(ArrayRef<Dim> image) const {
  Shape counts;
  for (int64_t axis : llvm::seq(rank())) {
    Dim room = image[axis] + low[axis] + high[axis] - span(axis);
    counts.push_back(Dim::max(room.floorDiv(strides[axis]) + 1, 0));
  }
  return counts;
}

void Window::splitPadding(int64_t axis, int64_t total) {
  int64_t half = llvm::divideFloorSigned(total, 2);
  low[axis] = autoPad == "SAME_UPPER" ? half : total - half;
  high[axis] = total - low[axis];
}

static SamePadding getSamePadding(const Window &window, Node &node, int64_t axis) {
  return SamePadding::get(node[0].size(axis + 2), window.span(axis), window.strides[axis],
                          window.autoPad == "SAME_UPPER");
}

LogicalResult Window::padAutomatically(Node &node) {
  for (int64_t axis : llvm::seq(padsToSame() ? rank() : 0)) {
    SamePadding same = getSamePadding(*this, node, axis);
    FailureOr<Axes> total = node.checkStatic(same.low + same.high, "the padding");
    if (failed(total))
      return failure();
    splitPadding(axis, total->front());
  }
  return success();
}

bool Window::padInputIfVarying(Node &node, double fill) {
  Shape before(node[0].rank(), 0), after = before;
  bool varies = false;
  for (int64_t axis : llvm::seq(padsToSame() ? rank() : 0)) {
    SamePadding same = getSamePadding(*this, node, axis);
    before[axis + 1] = same.low;
    after[axis + 1] = same.high;
    varies |= same.varies();
  }
  if (!varies)
    return false;
  Value input = toChannelsLast(node, node[0]), value = node.scalar(node[0].element(), fill);
  node.inputs[0].value = toChannelsFirst(
      node, buildPad(node.builder, node.loc, input, value, before, after, PadMode::Constant));
  autoPad = "VALID";
  return true;
}

FailureOr<WindowAttr> Window::getAttr(Node &node, Value input) const {
  for (int64_t axis : llvm::seq(rank())) {
    Dim padded = getShape(input)[axis + 1] + low[axis] + high[axis];
    if (padded.upperBound() < span(axis))
      return node.refuse("the window spans {0} along axis {1}, but the padded input only {2}",
                         span(axis), axis + 2, padded.describe());
  }
  return WindowAttr::get(node.builder.getContext(), sizes, strides, dilations, low, high);
}

} // namespace inlay::onnx_import
