// Elementwise activation functions.
#include "Operators.h"

namespace inlay::onnx_import {
namespace {

/// An operator of one input, whose function may read the node's attributes.
auto activation(Scalar (*body)(Node &, Scalar)) {
  return [=](Node &node) {
    return node.yieldElementwise([&](ArrayRef<Scalar> x) { return body(node, x[0]); });
  };
}

auto activation(Scalar (*body)(Scalar)) {
  return [=](Node &node) {
    return node.yieldElementwise([&](ArrayRef<Scalar> x) { return body(x[0]); });
  };
}

/// An activation of the first input, times the second.
auto gated(Scalar (*body)(Node &, Scalar)) {
  return [=](Node &node) {
    return node.yieldElementwise([&](ArrayRef<Scalar> x) { return body(node, x[0]) * x[1]; });
  };
}

Scalar relu(Node &, Scalar x) { return maximum(x, x.constant(0)); }
Scalar softsign(Node &, Scalar x) { return x / (absolute(x) + 1); }

Scalar leakyRelu(Node &node, Scalar x) { return belowZero(x, x * node.getFloat("alpha", 0.01F)); }

Scalar elu(Node &node, Scalar x) {
  return belowZero(x, x.apply<math::ExpM1Op>() * node.getFloat("alpha", 1));
}

Scalar selu(Node &node, Scalar x) {
  return belowZero(x, x.apply<math::ExpM1Op>() * node.getFloat("alpha", 1.67326319F)) *
         node.getFloat("gamma", 1.05070102F);
}

Scalar celu(Node &node, Scalar x) {
  double alpha = node.getFloat("alpha", 1);
  return belowZero(x, (x / alpha).apply<math::ExpM1Op>() * alpha);
}

Scalar thresholdedRelu(Node &node, Scalar x) {
  Scalar passes = x > node.getFloat("alpha", 1);
  return choose(passes, x, x.constant(0));
}

Scalar hardSigmoid(Node &node, Scalar x) {
  return clampToUnit(x * node.getFloat("alpha", 0.2F) + node.getFloat("beta", 0.5F));
}

/// In the form whose exponential cannot overflow.
Scalar softplus(Node &node, Scalar x) {
  Scalar tail = (-absolute(x)).apply<math::ExpOp>().apply<math::Log1pOp>();
  return relu(node, x) + tail;
}

Scalar mish(Node &node, Scalar x) { return x * softplus(node, x).apply<math::TanhOp>(); }

Scalar swish(Node &node, Scalar x) {
  double alpha = node.getFloat("alpha", 1);
  return x * sigmoid(alpha == 1 ? x : x * alpha);
}

Scalar gelu(Node &node, Scalar x) {
  if (node.getChoice("approximate", {"none", "tanh"}) == "none")
    return x.apply<GeluOp>();
  return tanhGelu(x);
}

Scalar shrink(Node &node, Scalar given) {
  double bias = node.getFloat("bias", 0), limit = node.getFloat("lambd", 0.5F);
  Scalar x = given.isFloat() ? given : convert(given, node.builder.getF64Type());
  Scalar result = x.constant(0), raised = x + bias, lowered = x - bias;
  result = choose(x > limit, lowered, result);
  result = choose(x < -limit, raised, result);
  return convert(result, given.type(), given.isUnsigned);
}

Scalar clipByAttributes(Node &node, Scalar x) {
  using Limits = std::numeric_limits<float>;
  x = maximum(x, x.constant(node.getFloat("min", Limits::lowest())));
  return minimum(x, x.constant(node.getFloat("max", Limits::max())));
}

LogicalResult importClip(Node &node) {
  bool hasLower = node.has(1), hasUpper = node.has(2);
  for (size_t bound : {1, 2})
    if (node.has(bound) && failed(node.checkSingle(bound)))
      return failure();
  llvm::erase_if(node.inputs, [](const Tensor &input) { return !input.value; });
  for (Tensor &bound : llvm::drop_begin(node.inputs))
    bound.value = node.reshape(bound, Shape(node[0].rank(), 1));
  return node.yieldElementwise([&](ArrayRef<Scalar> x) {
    Scalar raised = hasLower ? maximum(x[0], x[1]) : x[0];
    return hasUpper ? minimum(raised, x.back()) : raised;
  });
}

LogicalResult importPRelu(Node &node) {
  if (failed(node.checkBroadcastTo(1, node[0].shape())))
    return failure();
  return node.yieldElementwise([](ArrayRef<Scalar> x) { return belowZero(x[0], x[0] * x[1]); });
}

} // namespace

void addActivationOperators(OperatorTable &table) {
  table.add("Relu", activation(relu));
  table.add("LeakyRelu", activation(leakyRelu));
  table.add("PRelu", importPRelu);
  table.add("ThresholdedRelu", activation(thresholdedRelu));
  table.add("Clip", activation(clipByAttributes));
  table.add("Clip", importClip, /*since=*/11);
  table.add("Elu", activation(elu));
  table.add("Selu", activation(selu));
  table.add("Celu", activation(celu));
  table.add("Sigmoid", activation(sigmoid));
  table.add("HardSigmoid", activation(hardSigmoid));
  table.add("HardSwish", activation(hardSwish));
  table.add("Softplus", activation(softplus));
  table.add("Softsign", activation(softsign));
  table.add("Mish", activation(mish));
  table.add("Swish", activation(swish));
  table.add("Gelu", activation(gelu));
  table.add("Shrink", activation(shrink));
  table.add("SwiGLU", gated(swish));
  table.add("GeGLU", gated(gelu));
}

} // namespace inlay::onnx_import
