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

LogicalResult yieldConvolved(Node &node, const Layer &layer, const Window &window,
                             const Shape &sizes, Activation activation) {
  TransposedConv conv = {window.strides, window.dilations, {}, sizes};
  for (int64_t axis : {0, 1})
    conv.starts.push_back(window.getPadding(axis, sizes[axis]).floorDiv(2));
  FailureOr<Value> sums = convolveTransposed(node, layer.input, layer.filter, conv);
  return failed(sums) ? failure() : yieldLayer(node, layer, *sums, activation);
}

LogicalResult importBuiltin(Node &node) {
  const auto &options = node.options<schema::TransposeConvOptions>();
  FailureOr<Shape> shape = node.readSizes(0, "output_shape", 4, 1);
  if (failed(shape) || failed(node.checkRank(1, 4, 4)) || failed(node.checkRank(2, 4, 4)) ||
      failed(
          node.checkShape(2, {shape->front(), node[2].size(1), node[2].size(2), node[1].size(3)})))
    return failure();
  if (shape->back() != node[1].size(0))
    return node.refuse("'output_shape' must end in the filter's {0} channels",
                       node[1].size(0).describe());
  FailureOr<Layer> layer = readLayer(node, 2, 3, 4, 0);
  if (failed(layer))
    return failure();
  FailureOr<Window> window =
      readWindow(node, *layer, options.padding(), {options.stride_h(), options.stride_w()});
  if (failed(window))
    return failure();
  return yieldConvolved(node, *layer, *window, {(*shape)[1], (*shape)[2]}, options.activation());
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
      failed(node.checkRank(1, 4, 4)) ||
      failed(
          node.checkShape(0, {node[0].size(0), node[0].size(1), node[0].size(2), node[1].size(3)})))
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
