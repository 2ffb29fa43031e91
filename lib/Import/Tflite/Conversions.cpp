// Operators that give numbers another type or coding.
#include "Operators.h"

namespace inlay::tflite_import {
namespace {

using Elementwise = ArrayRef<Scalar>;

LogicalResult importCast(Node &node) {
  Type computed = node.getOutputElement();
  if (!computed)
    return failure();
  TensorType type = node.scope.subgraph.tensors[node.source.outputs.front()].type;
  Type stored = getStoredType(node.builder.getContext(), type);
  if (!stored)
    return node.refuse("the type {0} is not supported", tflite::toString(type));
  if (stored == node[0].element())
    return node.yield(node[0].value);
  return node.yieldElementwise([&](Elementwise x) {
    Scalar result = convert(x[0], computed, isUnsigned(type));
    return stored == computed ? result : convert(convert(result, stored), computed);
  });
}

/// The input arrives dequantized.
LogicalResult importDequantize(Node &node) { return node.yield(node[0].value); }

/// The scale and the zero point of one side of a QUANTIZE, in f64. Those of floats are 1 and 0.
FailureOr<std::pair<Value, Value>> readCoding(Node &node, const tflite::Tensor &tensor,
                                              Parameters parameters) {
  if (tflite::isQuantizedInt32(tensor)) {
    FailureOr<Parameters> own = node.scope.buildParameters(node, tensor);
    if (failed(own))
      return failure();
    parameters = *own;
  }
  if (!parameters.isPerTensor() && !isFloat(tensor.type))
    return node.refuse("'{0}' must hold floats, or have one scale", tensor.uniqueName);
  Type f64 = node.builder.getF64Type();
  auto widen = [&](Value list, double fallback) {
    return list ? node.convert(node.reshape(list, {}), f64, isUnsigned(tensor.type))
                : node.scalar(f64, fallback);
  };
  Value scale = widen(parameters.scale, 1);
  return std::pair(scale, widen(parameters.zero, 0));
}

/// From or to int32, in f64, since f32 has too few bits for that.
LogicalResult quantizeWide(Node &node, const tflite::Tensor &output, Type element) {
  FailureOr<Tensor> result = node.scope.wrap(node, output, {});
  if (failed(result))
    return failure();
  auto from = readCoding(node, *node[0].source, node[0].parameters),
       to = readCoding(node, output, result->parameters);
  if (failed(from) || failed(to))
    return failure();
  auto recode = [&](const MapScope &x) {
    Scalar steps = convert(x[0].withSign(isUnsigned(node[0].type)), x[1].type()) - x[2];
    steps = steps * (x[1] / x[3]);
    if (isFloat(output.type))
      return convert(steps, element);
    return convert(steps.apply<math::RoundEvenOp>() + x[4], element, isUnsigned(output.type));
  };
  return node.yield(node.map({node[0], from->first, from->second, to->first, to->second}, recode));
}

LogicalResult importQuantize(Node &node) {
  Type element = node.getOutputElement();
  if (!element)
    return failure();
  const tflite::Tensor &output = node.scope.subgraph.tensors[node.source.outputs.front()];
  if (tflite::isQuantizedInt32(*node[0].source) || tflite::isQuantizedInt32(output))
    return quantizeWide(node, output, element);
  Tensor real = dequantize(node, node[0]);
  if (!isFloat(real.type))
    return node.refuse("input '{0}' must hold floats or quantized numbers, but holds {1}",
                       node.nameOf(0), tflite::toString(real.type));
  return node.yield(real.value);
}

/// The reader has already made the constant dense.
LogicalResult importDensify(Node &node) {
  node.outputs.push_back(node[0]);
  return success();
}

/// Rounds to the grid of `bits` bits between two bounds, which are first moved to put 0 on it.
LogicalResult importFakeQuant(Node &node) {
  const auto &options = node.options<schema::FakeQuantOptions>();
  if (options.bits() < 2 || options.bits() > 16 || options.narrow_range() ||
      !(options.least() < options.most()))
    return node.refuse("it needs 2 to 16 bits, bounds in order, and no narrow range");
  auto steps = static_cast<float>((1 << options.bits()) - 1);
  float scale = (options.most() - options.least()) / steps;
  float zero = std::round(std::clamp(-options.least() / scale, 0.0F, steps));
  return node.yieldElementwise([&](Elementwise x) {
    Scalar raised = maximum(x[0], x[0].constant(-zero * scale));
    Scalar held = minimum(raised, x[0].constant((steps - zero) * scale)) + zero * scale;
    return (held * (1 / scale) + 0.5).apply<math::FloorOp>() * scale - zero * scale;
  });
}

} // namespace

void addConversionOperators(OperatorTable &table) {
  using enum Builtin;
  table.add(CAST, importCast);
  table.add(QUANTIZE, importQuantize);
  table.add(DEQUANTIZE, importDequantize);
  table.add(DENSIFY, importDensify);
  table.add(FAKE_QUANT, importFakeQuant);
}

} // namespace inlay::tflite_import
