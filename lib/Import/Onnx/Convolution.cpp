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

/// Where the result starts in the full output along an axis, and its size. `extra` is the output's
/// padding, and `wanted` the size that the node names, if any.
std::pair<Dim, Dim> placeOutput(Node &node, const Window &window, int64_t axis, int64_t extra,
                                std::optional<int64_t> wanted) {
  Dim size = node[0].size(axis + 2), stride = window.strides[axis];
  Dim full = (size - 1) * stride + extra + window.span(axis);
  if (!wanted && !window.padsToSame())
    return {window.low[axis], full - window.low[axis] - window.high[axis]};
  // An output beyond the full one grows at its end.
  Dim length = wanted ? *wanted : size * stride, total = Dim::max(full - length, 0);
  return {window.autoPad == "SAME_UPPER" ? total.floorDiv(2) : total.ceilDiv(2), length};
}

LogicalResult importConvTranspose(Node &node) {
  FailureOr<Convolution> conv = readConvolution(node);
  if (failed(conv))
    return failure();
  const Window &window = conv->window;
  int64_t groups = conv->groups, inputs = conv->filter[0], outputs = conv->filter[1] * groups;
  FailureOr<Axes> extra = getSpatialList(node, "output_padding", window.rank(), 0);
  FailureOr<Axes> wanted = getSpatialList(node, "output_shape", window.rank(), 1);
  if (failed(extra) || failed(wanted) || failed(checkChannels(node, *conv, inputs, outputs)))
    return failure();

  TransposedConv transposed = {window.strides, window.dilations, {}, {}, groups};
  for (int64_t axis : llvm::seq(window.rank())) {
    auto [low, size] = placeOutput(
        node, window, axis, (*extra)[axis],
        node.hasAttribute("output_shape") ? std::optional((*wanted)[axis]) : std::nullopt);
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
