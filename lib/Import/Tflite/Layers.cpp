// Convolutions, pools and matrix products.
#include "Operators.h"

namespace inlay::tflite_import {
namespace {

using schema::Padding;

bool isClose(double a, double b) { return std::abs(a - b) <= 1e-4 * std::abs(b); }

/// The scale of an integer bias is the input's times the filter's. Most files also state it, and
/// then it stays right when an update changes only one of those.
bool statesItsScale(const tflite::Tensor &bias, const Parameters &input, const Parameters &filter) {
  const tflite::Quantization &own = bias.quantization;
  const std::vector<float> &scales = filter.owner->quantization.scales;
  return bias.isConstant() && bias.type == TensorType::INT32 && own.blockSize == 0 &&
         own.scales.size() == scales.size() &&
         llvm::all_of(own.zeros, [](int64_t zero) { return zero == 0; }) &&
         llvm::all_of(llvm::zip(own.scales, scales), [&](auto pair) {
           return isClose(std::get<0>(pair),
                          input.owner->quantization.scales.front() * std::get<1>(pair));
         });
}

/// A layer's operands as real numbers. The bias is a list, or null.
struct Layer {
  Value input, filter, bias;
};

FailureOr<Value> readBias(Node &node, size_t at, const Parameters &input, const Parameters &filter,
                          const Dim &count) {
  if (!node.has(at) || product(node[at].shape()) == 0)
    return Value();
  Tensor bias = node[at];
  if (product(bias.shape()) != count)
    return node.checkShape(at, count);
  if (bias.source->isConstant() && !bias.parameters) {
    FailureOr<Value> weight = node.scope.buildConstant(node, *bias.source, /*asWeight=*/true);
    if (failed(weight))
      return failure();
    bias.value = *weight;
  }
  if (bias.type == TensorType::FLOAT32)
    return node.reshape(bias, count);
  if ((bias.type != TensorType::INT32 && bias.type != TensorType::INT64) || !input.isPerTensor() ||
      !filter || filter.owner->quantization.blockSize != 0)
    return node.refuse("a bias of {0} does not suit the input and the filter",
                       tflite::toString(bias.type));
  if (!statesItsScale(*bias.source, input, filter))
    return node.multiply(node.convert(node.reshape(bias, count), node.builder.getF32Type()),
                         node.multiply(input.scale, filter.scale));
  FailureOr<Parameters> own = node.scope.buildParameters(node, *bias.source);
  if (failed(own))
    return failure();
  bias.parameters = *own;
  return node.reshape(dequantize(node, bias), count);
}

/// `outputAxis` is the filter's axis of output channels.
FailureOr<Layer> readLayer(Node &node, size_t inputAt, size_t biasAt, int64_t filterRank,
                           int64_t outputAxis) {
  if (failed(node.checkRank(1, filterRank, filterRank)) ||
      failed(node.checkStatic(node[1].shape(), "the filter's shape")) ||
      failed(node.checkSizes(node[1].shape(), "the filter's shape", 1)))
    return failure();
  const Parameters &scales = node[1].parameters;
  if (scales && scales.owner->quantization.scales.size() > 1 &&
      scales.owner->quantization.axis != outputAxis)
    return node.refuse("the filter's scales must lie along axis {0}", outputAxis);
  Tensor input = dequantize(node, node[inputAt]);
  Tensor filter = dequantizeWeights(node, node[1], /*isHybrid=*/!node[inputAt].parameters);
  if (input.type != TensorType::FLOAT32 || filter.type != TensorType::FLOAT32)
    return node.refuse("the input and the filter must be float32 or quantized, but are {0} and {1}",
                       tflite::toString(input.type), tflite::toString(filter.type));
  FailureOr<Value> bias =
      readBias(node, biasAt, node[inputAt].parameters, scales, filter.size(outputAxis));
  if (failed(bias))
    return failure();
  return Layer{input, filter, *bias};
}

LogicalResult yieldLayer(Node &node, const Layer &layer, Value sums, Activation activation) {
  return node.yield(layer.bias ? node.add(sums, layer.bias) : sums, activation);
}

/// Each list has an entry for each spatial axis.
struct Window {
  Padding padding;
  Axes sizes, strides, dilations;

  int64_t span(int64_t axis) const { return (sizes[axis] - 1) * dilations[axis] + 1; }

  LogicalResult check(Node &node) const {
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

  /// At both ends together.
  Dim getPadding(int64_t axis, const Dim &size) const {
    if (padding == Padding::Valid)
      return 0;
    return Dim::max((size.ceilDiv(strides[axis]) - 1) * strides[axis] + span(axis) - size, 0);
  }

  /// Padding that varies with a dimension goes into `input`, if there is a mode for that.
  FailureOr<WindowAttr> place(Node &node, Value &input, std::optional<PadMode> mode) const {
    if (failed(check(node)))
      return failure();
    Axes low(sizes.size(), 0), high = low;
    Shape before(getRank(input), 0), after = before;
    for (int64_t axis : llvm::seq(std::ssize(sizes))) {
      Dim size = getShape(input)[axis + 1], total = getPadding(axis, size);
      if ((size + total).upperBound() < span(axis) || size.lowerBound() < 1)
        return node.refuse("the window spans {0} along axis {1}, but the input only {2}",
                           span(axis), axis + 1, size.str());
      if (total.isConstant()) {
        low[axis] = total.lowerBound() / 2;
        high[axis] = total.lowerBound() - low[axis];
      } else if (mode) {
        before[axis + 1] = total.floorDiv(2);
        after[axis + 1] = total - before[axis + 1];
      } else {
        return LogicalResult(node.checkStatic(total, "the padding"));
      }
    }
    if (llvm::any_of(after, [](const Dim &size) { return size != 0; }))
      input = buildPad(node.builder, node.loc, input, node.scalar(getElementTypeOrSelf(input), 0),
                       before, after, mode.value_or(PadMode::Constant));
    return WindowAttr::get(node.builder.getContext(), sizes, strides, dilations, low, high);
  }
};

Axes getStaticShape(Value tensor) { return Axes(cast<ShapedType>(tensor.getType()).getShape()); }

/// The filter is [window..., C / groups, O].
LogicalResult convolve(Node &node, Layer layer, Window window, Activation activation) {
  Axes filter = getStaticShape(layer.filter);
  if (failed(node.checkRank(0, std::ssize(filter), std::ssize(filter))))
    return failure();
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

LogicalResult importConv(Node &node) {
  const auto &options = node.options<schema::Conv2DOptions>();
  FailureOr<Layer> layer = readLayer(node, 0, 2, 4, 0);
  if (failed(layer))
    return failure();
  layer->filter = node.moveAxis(layer->filter, 0, 3);
  return convolve(node, *layer, getWindow(options), options.activation());
}

/// The multiplier follows from the shapes, since files state it wrongly.
LogicalResult importDepthwise(Node &node) {
  const auto &options = node.options<schema::DepthwiseConv2DOptions>();
  FailureOr<Layer> layer = readLayer(node, 0, 2, 4, 3);
  if (failed(layer) ||
      failed(node.checkShape(1, {1, node[1].size(1), node[1].size(2), node[1].size(3)})))
    return failure();
  layer->filter = node.moveAxis(layer->filter, 0, 2);
  return convolve(node, *layer, getWindow(options), options.activation());
}

LogicalResult importConv3D(Node &node) {
  const auto &options = node.options<schema::Conv3DOptions>();
  FailureOr<Layer> layer = readLayer(node, 0, 2, 5, 4);
  return failed(layer) ? failure()
                       : convolve(node, *layer, getWindow(options), options.activation());
}

/// Outputs a stride apart use the same taps. So each such phase is a group of channels of one plain
/// convolution, which multiplies no inserted zeros.
LogicalResult importTransposeConv(Node &node) {
  const auto &options = node.options<schema::TransposeConvOptions>();
  FailureOr<Layer> layer = readLayer(node, 2, 3, 4, 0);
  FailureOr<Shape> shape = node.knownDims(0, "output_shape", 4);
  if (failed(layer) || failed(shape) || failed(node.checkRank(2, 4, 4)) ||
      failed(node.checkSizes(*shape, "output_shape", 1)))
    return failure();
  Axes given = getStaticShape(layer->filter);
  Window window = {
      options.padding(), {given[1], given[2]}, {options.stride_h(), options.stride_w()}, {1, 1}};
  if (failed(window.check(node)) ||
      failed(node.checkShape(2, {shape->front(), node[2].size(1), node[2].size(2), given[3]})))
    return failure();
  if (shape->back() != given[0])
    return node.refuse("'output_shape' must end in the filter's {0} channels", given[0]);

  Value filter = layer->filter;
  Axes taps, low, high;
  Shape starts(4, 0);
  for (int64_t axis : {0, 1}) {
    int64_t stride = window.strides[axis], at = 1 + 2 * axis;
    Dim size = (*shape)[axis + 1];
    taps.push_back(llvm::divideCeilSigned(window.sizes[axis], stride));
    Shape none(getRank(filter), 0), fill = none;
    fill[at] = taps.back() * stride - window.sizes[axis];
    filter =
        node.replaceAxes(node.padWithZeros(filter, none, fill), at, at + 1, {taps.back(), stride});
    filter = node.slice(filter, at, taps.back() - 1, taps.back(), -1);
    starts[axis + 1] = window.getPadding(axis, size).floorDiv(2);
    Dim beyond = (starts[axis + 1] + size).ceilDiv(stride) - node[2].size(axis + 1);
    FailureOr<Axes> padding = node.checkStatic(Dim::max(beyond, 0), "the padding");
    if (failed(padding))
      return failure();
    low.push_back(taps.back() - 1);
    high.push_back(padding->front());
  }
  // From [O, taps, phases, taps, phases, C].
  filter = node.transpose(filter, {1, 3, 5, 2, 4, 0});
  Shape phases = {window.strides[0], window.strides[1], given[0]};
  if (std::optional<std::string> problem = findSizeProblem(getShape(filter)))
    return node.refuse("{0}", *problem);
  auto attr = WindowAttr::get(node.builder.getContext(), taps, Axes{1, 1}, Axes{1, 1}, low, high);
  Value sums = buildConv(node.builder, node.loc, layer->input,
                         node.replaceAxes(filter, 3, 6, product(phases)), attr, 1);
  Shape coarse = getShape(sums);
  sums = node.reshape(node.moveAxis(node.replaceAxes(sums, 3, 4, phases), 3, 2),
                      {coarse[0], coarse[1] * phases[0], coarse[2] * phases[1], phases[2]});
  return yieldLayer(node, *layer,
                    buildSlice(node.builder, node.loc, sums, starts, Axes(4, 1), *shape),
                    options.activation());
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
    auto attr = window.place(
        node, input, combiner == Combiner::Max ? std::optional(PadMode::Edge) : std::nullopt);
    if (failed(attr))
      return failure();
    Value result = buildPool(node.builder, node.loc, input, combiner, *attr);
    if (ofSquares)
      result = node.map(result, [](const MapScope &x) { return x[0].apply<math::SqrtOp>(); });
    return node.yield(result, options.activation());
  };
}

} // namespace

Tensor dequantizeWeights(Emitter &emitter, Tensor weights, bool isHybrid) {
  if (isHybrid && weights.parameters && weights.source->type == TensorType::UINT8) {
    weights.type = TensorType::INT8;
    weights.parameters.zero = {};
  }
  return dequantize(emitter, weights);
}

void addLayerOperators(OperatorTable &table) {
  using enum Builtin;
  table.add(CONV_2D, "tt?t", importConv);
  table.add(DEPTHWISE_CONV_2D, "tt?t", importDepthwise);
  table.add(CONV_3D, "tt?t", importConv3D);
  table.add(TRANSPOSE_CONV, "itt?t", importTransposeConv);
  table.add(FULLY_CONNECTED, "tt?t", importFullyConnected);
  table.add(BATCH_MATMUL, "FF", importBatchMatmul);
  table.add(AVERAGE_POOL_2D, "f", pool(Combiner::Mean));
  table.add(MAX_POOL_2D, "f", pool(Combiner::Max));
  table.add(L2_POOL_2D, "f", pool(Combiner::Mean, /*ofSquares=*/true));
}

} // namespace inlay::tflite_import
