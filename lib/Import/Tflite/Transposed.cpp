// Transposed convolutions: the builtin one, and MediaPipe's.
#include "../TransposedConv.h"
#include "Layer.h"
#include "Window.h"

#include "llvm/Support/Endian.h"

namespace inlay::tflite_import {
namespace {

/// The filter is [O, height, width, C].
FailureOr<Window> readWindow(Node &node, const Layer &layer, Padding padding, const Axes &strides) {
  ArrayRef<int64_t> filter = cast<ShapedType>(layer.filter.getType()).getShape();
  Window window = {padding, {filter[1], filter[2]}, strides, {1, 1}};
  if (failed(window.check(node)))
    return failure();
  return window;
}

/// The most that an output's size can be.
Dim getLargestOutput(const Window &window, int64_t axis, const Dim &input) {
  return input * window.strides[axis] + window.span(axis) - 1;
}

LogicalResult yieldConvolved(Node &node, const Layer &layer, const Window &window,
                             const Shape &sizes, Activation activation) {
  TransposedConv conv = {window.strides, window.dilations, {}, sizes};
  Shape origin(4, 0);
  for (int64_t axis : {0, 1}) {
    Dim input = getShape(layer.input)[axis + 1];
    Dim start = window.getPadding(axis, sizes[axis]).floorDiv(2);
    if (failed(node.requireAtLeast(input, 1, "an input")))
      return failure();
    // A size that does not follow the input's is cut from the largest result.
    if (!(sizes[axis] - input * window.strides[axis]).isConstant()) {
      conv.sizes[axis] = getLargestOutput(window, axis, input);
      if (!node.assume({Relation::AtMost, sizes[axis], conv.sizes[axis] - start}, "an output"))
        return node.refuseImpossible("an output of {0} is too large for an input of {1}",
                                     sizes[axis], input);
      origin[axis + 1] = std::exchange(start, 0);
    }
    conv.starts.push_back(start);
  }
  FailureOr<Value> sums = convolveTransposed(node, layer.input, layer.filter, conv);
  if (failed(sums))
    return failure();
  for (int64_t axis : {1, 2})
    sums = node.slice(*sums, axis, origin[axis], sizes[axis - 1]);
  return yieldLayer(node, layer, *sums, activation);
}

LogicalResult importBuiltin(Node &node) {
  const auto &options = node.options<schema::TransposeConvOptions>();
  FailureOr<Shape> shape = node.formulas(0, "output_shape", 4);
  if (failed(shape) || failed(node.checkRank(1, 4, 4)) || failed(node.checkRank(2, 4, 4)) ||
      failed(node.checkChannels(2, node[1].size(3))) ||
      failed(node.requireValue(shape->front(), node[2].size(0), "an output's batch")) ||
      failed(node.requireValue(shape->back(), node[1].size(0), "a number of output channels")))
    return failure();
  FailureOr<Layer> layer = readLayer(node, 2, 3, 4, 0);
  if (failed(layer))
    return failure();
  FailureOr<Window> window =
      readWindow(node, *layer, options.padding(), {options.stride_h(), options.stride_w()});
  if (failed(window))
    return failure();
  Shape sizes;
  for (int64_t axis : {0, 1}) {
    FailureOr<Dim> size = node.data.bind((*shape)[axis + 1], "a size",
                                         getLargestOutput(*window, axis, node[2].size(axis + 1)));
    if (failed(size) || failed(node.checkSizes(*size, "output_shape", 1)))
      return failure();
    sizes.push_back(*size);
  }
  return yieldConvolved(node, *layer, *window, sizes, options.activation());
}

/// Several sizes give the input's under a convolution with a stride. The file's shapes say which
/// is meant, where they fit the window.
Dim getOutputSize(Node &node, const Window &window, int64_t axis) {
  int64_t stride = window.strides[axis];
  bool isSame = window.padding == Padding::Same;
  // The output has the input's size times the stride, and an excess of `least` or a little more.
  int64_t least = isSame ? 1 - stride : window.span(axis) - stride, excess = isSame ? 0 : least;
  const std::vector<int64_t> &from = node[0].source->shape,
                             &to = node.scope.subgraph.tensors[node.source.outputs.front()].shape;
  if (from.size() == 4 && to.size() == 4 && !node[0].source->isFree[axis + 1])
    if (int64_t declared = to[axis + 1] - from[axis + 1] * stride;
        declared >= least && declared < least + stride)
      excess = declared;
  return node[0].size(axis + 1) * stride + excess;
}

/// Its options are three int32: the padding (1 for SAME, 2 for VALID), and the strides along the
/// width and the height.
LogicalResult importMediaPipe(Node &node) {
  const auto *options = node.source.table->custom_options();
  auto getOption = [&](size_t at) {
    return static_cast<int32_t>(llvm::support::endian::read32le(options->data() + 4 * at));
  };
  if (!options || options->size() < 12 || (getOption(0) != 1 && getOption(0) != 2))
    return node.refuse("its options are missing or damaged");
  if (!node.getOutputElement() || failed(node.checkRank(0, 4, 4)) ||
      failed(node.checkRank(1, 4, 4)) || failed(node.checkChannels(0, node[1].size(3))))
    return failure();
  FailureOr<Layer> layer = readLayer(node, 0, 2, 4, 0);
  if (failed(layer))
    return failure();
  FailureOr<Window> window =
      readWindow(node, *layer, getOption(0) == 1 ? Padding::Same : Padding::Valid,
                 {getOption(2), getOption(1)});
  if (failed(window))
    return failure();
  Shape sizes = {getOutputSize(node, *window, 0), getOutputSize(node, *window, 1)};
  if (failed(node.checkSizes(sizes, "the output's size", 1)))
    return failure();
  return yieldConvolved(node, *layer, *window, sizes, Activation::None);
}

} // namespace

void addTransposedOperators(OperatorTable &table) {
  table.add(Builtin::TRANSPOSE_CONV, importBuiltin);
  table.add("custom.Convolution2DTransposeBias", importMediaPipe);
}

} // namespace inlay::tflite_import
