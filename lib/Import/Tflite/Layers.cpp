// Convolutions, pools and matrix products.
#include "Layer.h"
#include "Window.h"

namespace inlay::tflite_import {
namespace {

Axes getStaticShape(Value tensor) { return Axes(cast<ShapedType>(tensor.getType()).getShape()); }

/// The filter is [window..., C / groups, O].
LogicalResult convolve(Node &node, Layer layer, Window window, Activation activation) {
  Axes filter = getStaticShape(layer.filter);
  window.sizes = Axes(ArrayRef(filter).drop_back(2));
  int64_t channels = node[0].shape().back().getConstant().value_or(0),
          groups = channels / filter.end()[-2];
  if (groups == 0 || channels % filter.end()[-2] != 0 || filter.back() % groups != 0)
    return node.refuse("a filter of shape {0} does not fit an input of shape {1}",
                       toString(node[1].shape()), toString(node[0].shape()));
  FailureOr<WindowAttr> attr = window.place(node, layer.input, PadMode::Constant);
  if (failed(attr))
    return failure();
  return yieldLayer(node, layer,
                    buildConv(node.builder, node.loc, layer.input, layer.filter, *attr, groups),
                    activation);
}

template <typename Options>
Window getWindow(const Options &options) {
  return {options.padding(),
          {},
          {options.stride_h(), options.stride_w()},
          {options.dilation_h(), options.dilation_w()}};
}

Window getWindow(const schema::Conv3DOptions &options) {
  return {options.padding(),
          {},
          {options.stride_d(), options.stride_h(), options.stride_w()},
          {options.dilation_d(), options.dilation_h(), options.dilation_w()}};
}

/// A number of channels that varies must be that of the filter's axis 3: the kernel is made for one
/// number of groups.
FailureOr<Layer> readConvolution(Node &node, int64_t rank, int64_t outputAxis) {
  if (failed(node.checkRank(0, rank, rank)) || failed(node.checkRank(1, rank, rank)) ||
      (!node[0].shape().back().isConstant() && failed(node.checkChannels(0, node[1].size(3)))))
    return failure();
  return readLayer(node, 0, 2, rank, outputAxis);
}

LogicalResult importConv(Node &node) {
  const auto &options = node.options<schema::Conv2DOptions>();
  FailureOr<Layer> layer = readConvolution(node, 4, 0);
  if (failed(layer))
    return failure();
  layer->filter = node.moveAxis(layer->filter, 0, 3);
  return convolve(node, *layer, getWindow(options), options.activation());
}

/// The multiplier follows from the shapes, since files state it wrongly.
LogicalResult importDepthwise(Node &node) {
  const auto &options = node.options<schema::DepthwiseConv2DOptions>();
  FailureOr<Layer> layer = readConvolution(node, 4, 3);
  if (failed(layer) ||
      failed(node.checkShape(1, {1, node[1].size(1), node[1].size(2), node[1].size(3)})))
    return failure();
  layer->filter = node.moveAxis(layer->filter, 0, 2);
  return convolve(node, *layer, getWindow(options), options.activation());
}

LogicalResult importConv3D(Node &node) {
  const auto &options = node.options<schema::Conv3DOptions>();
  FailureOr<Layer> layer = readConvolution(node, 5, 4);
  return failed(layer) ? failure()
                       : convolve(node, *layer, getWindow(options), options.activation());
}

LogicalResult importFullyConnected(Node &node) {
  const auto &options = node.options<schema::FullyConnectedOptions>();
  if (options.weights_format() != 0 ||
      (options.quantization_recipe() && options.quantization_recipe()->size() != 0))
    return node.refuse("weights that are shuffled or have a recipe of their own are not supported");
  FailureOr<Layer> layer = readLayer(node, 0, 2, 2, 0);
  if (failed(layer) || failed(node.checkRank(0, 1)))
    return failure();
  FailureOr<Value> rows = layer->input;
  if (!options.keep_rank())
    rows = reshapeInferring(node, layer->input, {-1, node[1].size(1)});
  if (failed(rows) ||
      failed(rows = multiplyMatrices(node, *rows, node.transpose(layer->filter, {1, 0}))))
    return failure();
  return yieldLayer(node, *layer, *rows, options.activation());
}

LogicalResult importBatchMatmul(Node &node) {
  const auto &options = node.options<schema::BatchMatMulOptions>();
  if (failed(node.checkRank(0, 2)) || failed(node.checkRank(1, 2)))
    return failure();
  Value lhs =
      options.transpose_lhs() ? buildMatrixTranspose(node.builder, node.loc, node[0]) : node[0];
  Value rhs =
      options.transpose_rhs() ? buildMatrixTranspose(node.builder, node.loc, node[1]) : node[1];
  return node.yield(multiplyMatrices(node, lhs, rhs));
}

auto pool(Combiner combiner, bool ofSquares = false) {
  return [=](Node &node) {
    const auto &options = node.options<schema::Pool2DOptions>();
    Window window = {options.padding(),
                     {options.size_h(), options.size_w()},
                     {options.stride_h(), options.stride_w()},
                     {1, 1}};
    if (failed(node.checkRank(0, 4, 4)))
      return failure();
    Value input = ofSquares ? node.multiply(node[0], node[0]) : node[0];
    auto attr =
        window.place(node, input, combiner == Combiner::Max ? PadMode::Edge : PadMode::Constant);
    if (failed(attr))
      return failure();
    Value result = buildPool(node.builder, node.loc, input, combiner, *attr);
    if (combiner == Combiner::Mean)
      result = window.leaveOutPadding(node, result, node[0].shape());
    if (ofSquares)
      result = node.map(result, [](const MapScope &x) { return x[0].apply<math::SqrtOp>(); });
    return node.yield(result, options.activation());
  };
}

} // namespace

void addLayerOperators(OperatorTable &table) {
  using enum Builtin;
  table.add(CONV_2D, importConv);
  table.add(DEPTHWISE_CONV_2D, importDepthwise);
  table.add(CONV_3D, importConv3D);
  table.add(FULLY_CONNECTED, importFullyConnected);
  table.add(BATCH_MATMUL, importBatchMatmul);
  table.add(AVERAGE_POOL_2D, pool(Combiner::Mean));
  table.add(MAX_POOL_2D, pool(Combiner::Max));
  table.add(L2_POOL_2D, pool(Combiner::Mean, /*ofSquares=*/true));
}

} // namespace inlay::tflite_import
