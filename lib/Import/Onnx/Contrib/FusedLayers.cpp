// Activations and products that have taken in their neighbours: a bias, a transpose, a scale.
#include "../Delegate.h"
#include "Families.h"

namespace inlay::onnx_import {
namespace {

using Kind = onnx::Attribute::Kind;

/// Input 1, if there is one, is a bias.
auto withBias(Scalar (*activate)(Scalar)) {
  return [=](Node &node) {
    if (node.has(1) &&
        (failed(node.checkRank(0, 1)) || failed(node.checkShape(1, node[0].shape().back()))))
      return failure();
    Value sum = node.has(1) ? node.add(node[0], node.weight(1)) : node[0];
    return node.yield(node.map(sum, [&](const MapScope &x) { return activate(x[0]); }));
  };
}

Scalar erfGelu(Scalar x) { return x.apply<GeluOp>(); }

LogicalResult importQuickGelu(Node &node) {
  double alpha = node.getFloat("alpha", 1.702F);
  return node.yieldElementwise(
      [&](ArrayRef<Scalar> x) { return x[0] * sigmoid(alpha == 1 ? x[0] : x[0] * alpha); });
}

LogicalResult importFusedMatMul(Node &node) {
  auto arrange = [&](size_t input, StringRef transposes, StringRef movesBatch) -> FailureOr<Value> {
    bool isMoved = node.getFlag(movesBatch);
    if (failed(node.checkRank(input, isMoved ? 3 : 1)))
      return failure();
    int64_t rank = node[input].rank();
    Value matrices = isMoved ? node.moveAxis(node[input], 0, rank - 2) : node[input];
    return node.getFlag(transposes) && rank > 1
               ? buildMatrixTranspose(node.builder, node.loc, matrices)
               : matrices;
  };
  FailureOr<Value> lhs = arrange(0, "transA", "transBatchA"),
                   rhs = arrange(1, "transB", "transBatchB");
  if (failed(lhs) || failed(rhs))
    return failure();
  FailureOr<Value> result = multiplyMatrices(node, *lhs, *rhs);
  double alpha = node.getFloat("alpha", 1);
  return failed(result) ? failure() : node.yield(node.scale(*result, alpha));
}

/// A standard operator that may be fused, and the attributes that it takes, in order.
struct Activation {
  StringRef name;
  std::array<StringRef, 2> parameters = {};
};

constexpr auto activations = std::to_array<Activation>({{"Clip", {"min", "max"}},
                                                        {"Elu", {"alpha"}},
                                                        {"HardSigmoid", {"alpha", "beta"}},
                                                        {"HardSwish"},
                                                        {"LeakyRelu", {"alpha"}},
                                                        {"Relu"},
                                                        {"Selu", {"alpha", "gamma"}},
                                                        {"Sigmoid"},
                                                        {"Softplus"},
                                                        {"Softsign"},
                                                        {"Tanh"},
                                                        {"ThresholdedRelu", {"alpha"}}});

/// Yields the activation of `sum`. Its parameters are one list, or an attribute each.
LogicalResult yieldActivated(Node &node, Value sum) {
  StringRef name = node.getString("activation");
  if (name.empty())
    return node.yield(sum);
  const auto *found = llvm::find_if(activations, [&](const auto &one) { return one.name == name; });
  if (found == activations.end())
    return node.refuse("the activation '{0}' is not supported; compile the model as it was before "
                       "it was optimized",
                       name);
  ArrayRef<StringRef> wanted =
      ArrayRef(found->parameters).take_until(std::mem_fn(&StringRef::empty));
  const onnx::Attribute *list = node.find("activation_params", Kind::Floats);
  if (list && list->floats.size() < wanted.size())
    return node.refuse("{0} takes {1} 'activation_params', but has {2}", name, wanted.size(),
                       list->floats.size());
  std::array<onnx::Attribute, 2> listed;
  SmallVector<NamedAttribute> attributes;
  for (auto [at, parameter] : llvm::enumerate(wanted)) {
    const onnx::Attribute *given = node.find(("activation_" + parameter).str(), Kind::Float);
    if (list) {
      listed[at].kind = Kind::Float;
      listed[at].floats = {list->floats[at]};
      given = &listed[at];
    }
    if (given)
      attributes.push_back({parameter, given});
  }
  Delegate activation(node);
  activation.add(0, Tensor{sum, node[0].type});
  // Clip takes its bounds as attributes up to opset 10.
  FailureOr<Value> result = activation.run(name, name == "Clip" ? 10 : lastOpset, attributes);
  return failed(result) ? failure() : node.yield(*result);
}

/// The plain operator `name` of the first three inputs, plus any fourth, and then the activation.
auto withActivation(StringRef name) {
  return [=](Node &node) {
    constexpr size_t bias = 2, residual = 3;
    Delegate layer(node);
    layer.add(0, node[0]);
    layer.add(1, Tensor{name == "Conv" ? node.weight(1) : node[1].value, node[1].type});
    if (node.has(bias))
      layer.add(bias, Tensor{node.weight(bias), node[bias].type});
    FailureOr<Value> sum = layer.run(name);
    if (failed(sum) || (node.has(residual) && failed(node.checkShape(residual, getShape(*sum)))))
      return failure();
    return yieldActivated(node, node.has(residual) ? node.add(*sum, node[residual]) : *sum);
  };
}

} // namespace

void addFusedLayerOperators(OperatorTable &table) {
  table.add("com.microsoft.Gelu", withBias(erfGelu));
  table.add("com.microsoft.BiasGelu", withBias(erfGelu));
  table.add("com.microsoft.FastGelu", withBias(tanhGelu));
  table.add("com.microsoft.QuickGelu", importQuickGelu);
  table.add("com.microsoft.FusedMatMul", importFusedMatMul);
  table.add("com.microsoft.TransposeMatMul", importFusedMatMul);
  table.add("com.microsoft.FusedGemm", withActivation("Gemm"));
  table.add("com.microsoft.FusedConv", withActivation("Conv"));
}

} // namespace inlay::onnx_import
