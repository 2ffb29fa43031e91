// Convolution and its transpose, between transposes to and from channels-last.
#include "Operators.h"
#include "Window.h"

namespace inlay::onnx_import {
namespace {

struct Convolution {
  Window window;
  Axes filter;
  int64_t groups;
};

FailureOr<Convolution> readConvolution(Node &node) {
  int64_t groups = node.getInt("group", 1), rank = node[0].rank();
  if (failed(node.checkRank(0, 3, 5)) || failed(node.checkRank(1, rank, rank)) ||
      failed(node.checkSizes(Dim(groups), "group", 1)))
    return failure();
  FailureOr<Axes> filter = node.checkStatic(node[1].shape(), "the filter's shape");
  if (failed(filter))
    return failure();
  Axes sizes(ArrayRef(*filter).drop_front(2));
  if (node.getInts("kernel_shape", sizes) != sizes)
    return node.refuse("'kernel_shape' differs from the filter's shape, {0}",
                       toString(node[1].shape()));
  FailureOr<Window> window = Window::read(node, sizes);
  if (failed(window))
    return failure();
  return Convolution{*window, *filter, groups};
}

LogicalResult checkChannels(Node &node, const Convolution &conv, int64_t inputs, int64_t outputs) {
  if (node[0].size(1) != inputs || conv.filter[0] % conv.groups != 0)
    return node.refuse("a filter of shape {0} in {1} groups does not fit an input of shape {2}",
                       toString(node[1].shape()), conv.groups, toString(node[0].shape()));
  return node.has(2) ? node.checkShape(2, Dim(outputs)) : success();
}

/// The input is channels-last already, and the filter still [O, C / groups, window...].
LogicalResult yieldConvolution(Node &node, const Convolution &conv, Value input, Value filter) {
  FailureOr<WindowAttr> window = conv.window.getAttr(node, input);
  if (failed(window))
    return failure();
  Axes order = getAxisRange(2, getRank(filter));
  order.append({1, 0});
  Value result =
      buildConv(node.builder, node.loc, input, node.transpose(filter, order), *window, conv.groups);
  if (node.has(2))
    result = node.add(result, node.weight(2));
  return node.yield(toChannelsFirst(node, result));
}

LogicalResult importConv(Node &node) {
  FailureOr<Convolution> conv = readConvolution(node);
  if (failed(conv) ||
      failed(checkChannels(node, *conv, conv->filter[1] * conv->groups, conv->filter[0])))
    return failure();
  if (!conv->window.padInputIfVarying(node, 0) && failed(conv->window.padAutomatically(node)))
    return failure();
  Value input = toChannelsLast(node, node[0]);
  return yieldConvolution(node, *conv, input, node.weight(1));
}

/// Puts `stride - 1` zeros after each element along an axis.
Value spread(Node &node, Value input, int64_t axis, int64_t stride) {
  if (stride == 1)
    return input;
  Dim size = getShape(input)[axis];
  input = node.replaceAxes(input, axis, axis + 1, {size, 1});
  Shape low(getRank(input), 0), high = low;
  high[axis + 1] = stride - 1;
  return node.replaceAxes(node.padWithZeros(input, low, high), axis, axis + 2, size * stride);
}

/// Sets the padding from the size that the output must have, where the node names one.
LogicalResult padForOutput(Node &node, Window &window, ArrayRef<int64_t> extra) {
  bool hasShape = node.hasAttribute("output_shape");
  FailureOr<Axes> wanted = getSpatialList(node, "output_shape", window.rank(), 1);
  if (failed(wanted))
    return failure();
  for (int64_t axis : llvm::seq(hasShape || window.padsToSame() ? window.rank() : 0)) {
    Dim size = node[0].size(axis + 2), stride = window.strides[axis];
    Dim full = (size - 1) * stride + extra[axis] + window.span(axis);
    FailureOr<Axes> total =
        node.checkStatic(full - (hasShape ? (*wanted)[axis] : size * stride), "the padding");
    if (failed(total))
      return failure();
    // An output beyond the full one grows at its end.
    window.splitPadding(axis, std::max<int64_t>(total->front(), 0));
    window.high[axis] += std::min<int64_t>(total->front(), 0);
  }
  return success();
}

/// A convolution of the spread input with the mirrored filter.
LogicalResult importConvTranspose(Node &node) {
  FailureOr<Convolution> conv = readConvolution(node);
  if (failed(conv))
    return failure();
  Window &window = conv->window;
  int64_t groups = conv->groups, inputs = conv->filter[0], outputs = conv->filter[1] * groups;
  FailureOr<Axes> extra = getSpatialList(node, "output_padding", window.rank(), 0);
  if (failed(extra) || failed(checkChannels(node, *conv, inputs, outputs)) ||
      failed(padForOutput(node, window, *extra)))
    return failure();

  Value filter = node.replaceAxes(node.weight(1), 0, 1, {groups, inputs / groups});
  filter = node.replaceAxes(node.moveAxis(filter, 2, 1), 0, 2, Dim(outputs));
  Value input = toChannelsLast(node, node[0]);
  for (int64_t axis : llvm::seq(window.rank())) {
    int64_t taps = window.sizes[axis], stride = std::exchange(window.strides[axis], 1);
    filter = node.slice(filter, axis + 2, taps - 1, taps, -1);
    int64_t low = window.span(axis) - 1 - window.low[axis];
    int64_t high = window.span(axis) - stride - window.high[axis] + (*extra)[axis];
    window.low[axis] = std::max<int64_t>(low, 0);
    window.high[axis] = std::max<int64_t>(high, 0);
    int64_t cut = window.low[axis] - low;
    Dim kept = node[0].size(axis + 2) * stride - cut - (window.high[axis] - high);
    if (kept.lowerBound() < 1)
      return node.refuse("the padding removes all of the input along axis {0}", axis + 2);
    input = node.slice(spread(node, input, axis + 1, stride), axis + 1, cut, kept);
  }
  return yieldConvolution(node, *conv, input, filter);
}

} // namespace

void addConvolutionOperators(OperatorTable &table) {
  table.add("Conv", 1, "FF?F", importConv);
  table.add("ConvTranspose", 1, "FF?F", importConvTranspose);
}

} // namespace inlay::onnx_import
