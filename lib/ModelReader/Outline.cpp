// Numbers a model's operations from its outputs backwards, and hashes them in that order.
#include "inlay/ModelReader/Outline.h"

#include "SiteNames.h"

#include <algorithm>

namespace inlay::onnx {
namespace {

/// Whether a float at this input is trained even if it is a single number.
bool isLayerParameter(const Use &use, const Dataflow &flow) {
  const Operation &operation = *use.operation;
  if (operation.is("Add") && operation.operands.size() == 2) {
    size_t other = operation.operands[1 - use.input].operation;
    return use.operand.tensor->dims.size() == 1 && other != Operand::none &&
           flow.operations[other].is("MatMul");
  }
  if (operation.is("Gemm"))
    return use.input == 2;
  constexpr std::array layers = {"Conv",
                                 "ConvTranspose",
                                 "BatchNormalization",
                                 "LayerNormalization",
                                 "RMSNormalization",
                                 "GroupNormalization",
                                 "InstanceNormalization"};
  return use.input > 0 &&
         std::ranges::any_of(layers, [&](const char *name) { return operation.is(name); });
}

bool isWeight(const Use &use, const Dataflow &flow) {
  const Tensor &tensor = *use.operand.tensor;
  if (!use.operand.isInitializer || !isFloatType(tensor.type) ||
      std::ranges::count(tensor.dims, 0) != 0)
    return false;
  // Scales and regions decide shapes.
  if (use.operation && use.input > 0 &&
      (use.operation->is("Resize") || use.operation->is("Upsample")))
    return false;
  return std::ranges::any_of(tensor.dims, [](int64_t size) { return size > 1; }) ||
         (use.operation && isLayerParameter(use, flow));
}

std::optional<LinearLayer> getLinearLayer(const Use &use) {
  const std::vector<int64_t> &dims = use.operand.tensor->dims;
  if (!use.operation || use.input != 1 || dims.size() != 2 ||
      !(use.operation->is("MatMul") || use.operation->is("Gemm")))
    return std::nullopt;
  const Node &node = *use.operation->node;
  auto flag = std::ranges::find(node.attributes, "transB", &Attribute::name);
  bool transB = flag != node.attributes.end() && !flag->ints.empty() && flag->ints[0] != 0;
  bool isOutByIn = transB != use.operand.isTransposed;
  return LinearLayer{dims[isOutByIn ? 1 : 0], dims[isOutByIn ? 0 : 1], isOutByIn, &node,
                     use.operation->name};
}

class OutlineBuilder {
public:
  OutlineBuilder(ModelFile &file, const Dataflow &flow)
      : file(file), flow(flow), numbers(flow.operations.size(), Operand::none) {}

  support::Result<Outline> run() {
    append(text, flow.signature);
    for (const Operand &output : flow.outputs) {
      visit(output.operation);
      addOperand({nullptr, 0, output});
    }
    if (failure)
      return *failure;
    outline.structure = hashBytes(text);
    nameSites(outline, uses, flow);
    return std::move(outline);
  }

private:
  /// Depth first, without recursion: a chain of nodes may be longer than the stack allows.
  void visit(size_t root) {
    std::vector<std::pair<size_t, size_t>> stack;
    auto push = [&](size_t operation) {
      if (operation != Operand::none && numbers[operation] == Operand::none)
        stack.emplace_back(operation, 0);
    };
    for (push(root); !stack.empty();) {
      auto [at, next] = stack.back();
      const Operation &operation = flow.operations[at];
      if (next < operation.operands.size()) {
        ++stack.back().second;
        push(operation.operands[next].operation);
        continue;
      }
      stack.pop_back();
      numbers[at] = count++;
      append(text, operation.description);
      append(text, operation.operands.size());
      for (size_t input = 0; input < operation.operands.size(); ++input)
        addOperand({&operation, input, operation.operands[input]});
    }
  }

  void addOperand(const Use &use) {
    const Operand &operand = use.operand;
    if (!operand.tensor) {
      append(text, "result");
      append(text, operand.operation == Operand::none ? Operand::none : numbers[operand.operation]);
      append(text, operand.result);
      return;
    }
    append(text, operand.isTransposed ? "transposed" : "stored");
    if (isWeight(use, flow))
      addSite(use);
    else
      addConstant(operand);
  }

  void addSite(const Use &use) {
    const Tensor &tensor = *use.operand.tensor;
    append(text, "weight");
    appendType(text, tensor);
    auto [entry, isNew] = weights.emplace(&tensor, outline.weights.size());
    if (isNew)
      outline.weights.push_back(
          {std::string(tensor.name), tensor.type, tensor.dims, check(file.read(tensor)), {}, {}});
    outline.weights[entry->second].sites.push_back(outline.sites.size());
    Site &site = outline.sites.emplace_back();
    site.weight = entry->second;
    site.linear = getLinearLayer(use);
    uses.push_back(use);
  }

  void addConstant(const Operand &operand) {
    const Tensor &tensor = *operand.tensor;
    auto [entry, isNew] = constants.emplace(&tensor, "");
    if (isNew)
      entry->second = check(describeValue(file, tensor));
    append(text, entry->second);
    if (operand.isInitializer && isFloatType(tensor.type) && isParameterName(operand.name) &&
        std::ranges::count(outline.constants, operand.name, &NamedConstant::name) == 0)
      outline.constants.push_back(
          {std::string(operand.name), tensor.type, tensor.dims, check(file.read(tensor))});
  }

  template <typename T>
  T check(support::Result<T> result) {
    if (result)
      return std::move(*result);
    if (!failure)
      failure = result.error();
    return {};
  }

  ModelFile &file;
  const Dataflow &flow;
  std::vector<size_t> numbers;
  size_t count = 0;
  std::string text;
  std::map<const Tensor *, uint32_t> weights;
  std::map<const Tensor *, std::string> constants;
  std::vector<Use> uses;
  Outline outline;
  std::optional<support::Error> failure;
};

} // namespace

support::Result<Outline> getOutline(ModelFile &file) {
  support::Result<Dataflow> flow = getDataflow(file);
  if (!flow)
    return flow.error();
  return OutlineBuilder(file, *flow).run();
}

} // namespace inlay::onnx
