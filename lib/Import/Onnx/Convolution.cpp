// Convolution and its transpose, between transposes to and from channels-last.
#include "../TransposedConv.h"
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
    return node.refuseMisfit("'kernel_shape' differs from the filter's shape, {0}",
                             node[1].shape());
  FailureOr<Window> window = Window::read(node, sizes);
  if (failed(window))
    return failure();
  return Convolution{*window, *filter, groups};
}

LogicalResult checkChannels(Node &node, const Convolution &conv, int64_t inputs, int64_t outputs) {
  if (conv.filter[0] % conv.groups != 0 ||
      !node.assume({Relation::Equal, node[0].size(1), inputs}, "a number of channels"))
    return node.refuseImpossible(
        "a filter of shape {0} in {1} groups does not fit an input of shape {2}", node[1].shape(),
        conv.groups, node[0].shape());
  node.inputs[0].value = node.slice(node[0], 1, 0, inputs);
  return node.has(2) ? node.checkShape(2, Dim(outputs)) : success();
}

/// `sums` are channels-last.
LogicalResult yieldWithBias(Node &node, Value sums) {
  return node.yield(toChannelsFirst(node, node.has(2) ? node.add(sums, node.weight(2)) : sums));
}

/// The input is channels-last already, and the filter still [O, C / groups, window...].
LogicalResult yieldConvolution(Node &node, const Convolution &conv, Value input, Value filter) {
  FailureOr<WindowAttr> window = conv.window.getAttr(node, input);
  if (failed(window))
    return failure();
  // A pool may have no place for its window, but a convolution must have one.
  for (int64_t axis : llvm::seq(conv.window.rank())) {
    int64_t needed = conv.window.span(axis) - conv.window.low[axis] - conv.window.high[axis];
    if (failed(node.requireAtLeast(getShape(input)[axis + 1], needed, "an input")))
      return failure();
  }
  Axes order = getAxisRange(2, getRank(filter));
  order.append({1, 0});
  return yieldWithBias(node, buildConv(node.builder, node.loc, input, node.transpose(filter, order),
                                       *window, conv.groups));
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

  TransposedConv transposed = {window.strides, window.dilations, {}, {}, groups};
  for (int64_t axis : llvm::seq(window.rank())) {
    int64_t stride = window.strides[axis], span = window.span(axis);
    int64_t low = window.low[axis], high = window.high[axis] - (*extra)[axis];
    Dim size = (node[0].size(axis + 2) - 1) * stride + span - low - high;
    if (!node.assume({Relation::AtLeast, node[0].size(axis + 2), 1}, "an input") ||
        !node.assume({Relation::AtLeast, size, 1}, "an output"))
      return node.refuse("the padding removes all of the input along axis {0}", axis + 2);
    transposed.starts.push_back(low);
    transposed.sizes.push_back(size);
  }
  // From [C, O / groups, window...].
  Value filter = node.replaceAxes(node.weight(1), 0, 1, {groups, inputs / groups});
  filter = node.replaceAxes(node.moveAxis(filter, 1, window.rank() + 2), 0, 2, Dim(outputs));
  FailureOr<Value> sums =
      convolveTransposed(node, toChannelsLast(node, node[0]), filter, transposed);
  return failed(sums) ? failure() : yieldWithBias(node, *sums);
}

} // namespace

void addConvolutionOperators(OperatorTable &table) {
  table.add("Conv", importConv);
  table.add("ConvTranspose", importConvTranspose);
}

} // namespace inlay::onnx_import
