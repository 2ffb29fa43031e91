// Dequantizes a layer's input, filter and bias.
#include "Layer.h"

namespace inlay::tflite_import {

Tensor dequantizeWeights(Emitter &emitter, Tensor weights, bool isHybrid) {
  if (isHybrid && weights.parameters && weights.source->type == TensorType::UINT8) {
    weights.type = TensorType::INT8;
    weights.parameters.zero = {};
  }
  return dequantize(emitter, weights);
}

static bool isClose(double a, double b) { return std::abs(a - b) <= 1e-4 * std::abs(b); }

/// The scale of an integer bias is the product of the input's and the filter's. Most files also
/// store it. The stored one is preferred, since it stays right when an update changes only one of
/// the factors.
static bool statesItsScale(const tflite::Tensor &bias, const Parameters &input,
                           const Parameters &filter) {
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

static FailureOr<Value> readBias(Node &node, size_t at, const Parameters &input,
                                 const Parameters &filter, const Dim &count) {
  if (!node.has(at) || product(node[at].shape()) == 0)
    return Value();
  if (product(node[at].shape()) != count && failed(node.checkShape(at, count)))
    return failure();
  Tensor bias = node[at];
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

} // namespace inlay::tflite_import
