// Resolves a model's names, and describes each node in a way that depends on none.
#include "Dataflow.h"

#include "inlay/Support/Limits.h"

#include <algorithm>
#include <bit>
#include <unordered_map>

namespace inlay::onnx {

void appendType(std::string &text, const Tensor &tensor) {
  append(text, static_cast<uint64_t>(tensor.type));
  append(text, tensor.dims.size());
  for (int64_t size : tensor.dims)
    append(text, size);
}

support::Result<std::string> describeValue(ModelFile &file, const Tensor &tensor) {
  std::string text;
  appendType(text, tensor);
  // No graph that computes with another type is compiled.
  if (getElementBytes(tensor.type) == 0 && getPackedBits(tensor.type) == 0)
    return text;
  support::Result<TensorData> data = file.read(tensor);
  if (!data)
    return data.error();
  for (uint64_t half : hashBytes(data->bytes))
    append(text, half);
  return text;
}

namespace {

using Attributes = std::map<std::string_view, const Attribute *>;

struct Scope {
  const Scope *parent = nullptr;
  const std::vector<Opset> *opsets = nullptr;
  const Attributes *attributes = nullptr;
  std::string prefix;
  size_t depth = 0;
  std::unordered_map<std::string_view, Operand> values;
  /// The nodes around those of this scope.
  NodePath path = {};

  Operand find(std::string_view name) const {
    for (const Scope *scope = this; scope && !name.empty(); scope = scope->parent)
      if (auto found = scope->values.find(name); found != scope->values.end())
        return found->second;
    return {};
  }
};

Attributes resolveAttributes(const Node &node, const Scope &scope) {
  Attributes attributes;
  for (const Attribute &attribute : node.attributes)
    if (attribute.reference.empty())
      attributes.emplace(attribute.name, &attribute);
    else if (scope.attributes && scope.attributes->contains(attribute.reference))
      attributes.emplace(attribute.name, scope.attributes->at(attribute.reference));
  return attributes;
}

/// What a node yields if it only passes on a stored tensor or its input.
std::optional<Operand> seeThrough(const Node &node, const Attributes &attributes,
                                  const Scope &scope) {
  if (!node.domain.empty() || node.outputs.size() != 1)
    return std::nullopt;
  if (auto value = attributes.find("value");
      node.operatorName == "Constant" && value != attributes.end() && value->second->tensor) {
    Operand constant;
    constant.tensor = value->second->tensor.get();
    return constant;
  }
  if (node.inputs.size() != 1)
    return std::nullopt;
  Operand input = scope.find(node.inputs[0]);
  if (node.operatorName == "Identity") {
    // PyTorch's exporter replaces a parameter that equals another by an Identity of its name.
    if (!input.isTransposed && node.outputs[0].find('.') != std::string_view::npos &&
        !node.outputs[0].starts_with('/'))
      input.name = node.outputs[0];
    return input;
  }
  auto order = attributes.find("perm");
  if (node.operatorName != "Transpose" || !input.isInitializer || input.tensor->dims.size() != 2 ||
      (order != attributes.end() && order->second->ints != std::vector<int64_t>{1, 0}))
    return std::nullopt;
  input.isTransposed = !input.isTransposed;
  return input;
}

class Flattener {
public:
  explicit Flattener(ModelFile &file) : file(file) {
    for (const Function &function : file.getModel().functions)
      functions[{function.domain, function.name, function.overload}] = &function;
  }

  support::Result<Dataflow> run() {
    const Model &model = file.getModel();
    Scope scope;
    scope.opsets = &model.opsets;
    flow.outputs = addGraph(model.graph, scope);
    if (failure)
      return *failure;
    for (const ValueInfo &input : model.graph.inputs)
      if (!scope.find(input.name).isInitializer)
        addToSignature(input, /*isInput=*/true);
    for (const ValueInfo &output : model.graph.outputs)
      addToSignature(output, /*isInput=*/false);
    return std::move(flow);
  }

private:
  /// Symbols are numbered. Those that only outputs have are made up by the exporter.
  void addToSignature(const ValueInfo &info, bool isInput) {
    append(flow.signature, isInput ? "input" : "output");
    append(flow.signature, static_cast<uint64_t>(info.type));
    append(flow.signature, info.shape ? info.shape->size() + 1 : 0);
    for (const Dimension &dimension : info.shape.value_or(std::vector<Dimension>())) {
      if (isInput && !dimension.size && !dimension.name.empty())
        symbols.emplace(dimension.name, symbols.size() + 1);
      auto symbol = symbols.find(dimension.name);
      append(flow.signature, dimension.size.value_or(-1));
      append(flow.signature, symbol == symbols.end() ? 0 : symbol->second);
    }
  }

  Operand addOperation(Operation operation) {
    flow.operations.push_back(std::move(operation));
    Operand result;
    result.operation = flow.operations.size() - 1;
    return result;
  }

  std::vector<Operand> addGraph(const Graph &graph, Scope &scope) {
    for (const Tensor &tensor : graph.initializers)
      scope.values[tensor.name] = {Operand::none, 0, &tensor, true, false, tensor.name};
    size_t count = 0;
    for (const ValueInfo &input : graph.inputs) {
      if (scope.values.contains(input.name))
        continue;
      Operation operation;
      operation.name = scope.depth == 0 ? input.name : "";
      append(operation.description, scope.depth);
      append(operation.description, count++);
      scope.values[input.name] = addOperation(std::move(operation));
    }
    addNodes(graph.nodes, scope);
    std::vector<Operand> outputs;
    outputs.reserve(graph.outputs.size());
    for (const ValueInfo &output : graph.outputs)
      outputs.push_back(scope.find(output.name));
    return outputs;
  }

  void addNodes(const std::vector<Node> &nodes, Scope &scope) {
    for (const Node &node : nodes) {
      // A graph that is handed to a function counted only once when the file was opened.
      if (scope.depth > maxNesting)
        failure = {describeExcessNesting(), support::ErrorKind::TooLarge};
      if (auto problem = findExcess("the model has at least", ++nodeCount, "nodes", maxNodes))
        failure = {*problem, support::ErrorKind::TooLarge};
      if (failure)
        return;
      Attributes attributes = resolveAttributes(node, scope);
      auto function = functions.find({node.domain, node.operatorName, node.overload});
      if (function != functions.end())
        addCall(node, *function->second, attributes, scope);
      else if (std::optional<Operand> same = seeThrough(node, attributes, scope))
        scope.values[node.outputs[0]] = *same;
      else
        addNode(node, attributes, scope);
    }
  }

  static std::string getName(const Node &node, const Scope &scope) {
    auto named = std::ranges::find_if(node.outputs, [](auto name) { return !name.empty(); });
    bool useOutput = node.name.empty() && named != node.outputs.end();
    return scope.prefix + std::string(useOutput ? *named : node.name);
  }

  void addCall(const Node &node, const Function &function, Attributes &attributes, Scope &outer) {
    for (const Attribute &fallback : function.defaults)
      attributes.emplace(fallback.name, &fallback);
    Scope scope = {nullptr,         function.opsets.empty() ? outer.opsets : &function.opsets,
                   &attributes,     getName(node, outer) + "/",
                   outer.depth + 1, {},
                   outer.path};
    scope.path.push_back(&node);
    for (size_t i = 0; i < std::min(node.inputs.size(), function.inputs.size()); ++i)
      scope.values[function.inputs[i]] = outer.find(node.inputs[i]);
    addNodes(function.nodes, scope);
    for (size_t i = 0; i < std::min(node.outputs.size(), function.outputs.size()); ++i)
      outer.values[node.outputs[i]] = scope.find(function.outputs[i]);
  }

  void addAttribute(const Attribute &attribute, const Scope &scope, Operation &operation) {
    std::string &text = operation.description;
    for (size_t size : {attribute.floats.size(), attribute.ints.size(), attribute.strings.size()})
      append(text, size);
    for (float value : attribute.floats)
      append(text, std::bit_cast<uint32_t>(value));
    for (int64_t value : attribute.ints)
      append(text, value);
    for (std::string_view value : attribute.strings)
      append(text, value);
    if (attribute.tensor) {
      support::Result<std::string> value = describeValue(file, *attribute.tensor);
      if (value)
        append(text, *value);
      else
        failure = value.error();
    }
    if (attribute.graph) {
      Scope inner = {&scope,          scope.opsets, scope.attributes, scope.prefix,
                     scope.depth + 1, {},           operation.path};
      std::vector<Operand> outputs = addGraph(*attribute.graph, inner);
      append(text, outputs.size());
      operation.operands.insert(operation.operands.end(), outputs.begin(), outputs.end());
    }
  }

  void addNode(const Node &node, const Attributes &attributes, Scope &scope) {
    Operation operation = {&node, getName(node, scope), {}, {}};
    auto opset = std::ranges::find(*scope.opsets, node.domain, &Opset::domain);
    operation.spec = findOperator(node, opset == scope.opsets->end() ? INT64_MAX : opset->version);
    operation.path = scope.path;
    operation.path.push_back(&node);
    append(operation.description, node.domain);
    append(operation.description, node.operatorName);
    append(operation.description, opset == scope.opsets->end() ? 0 : opset->version);
    append(operation.description, node.outputs.size());
    for (std::string_view input : node.inputs)
      operation.operands.push_back(scope.find(input));
    for (auto [name, attribute] : attributes) {
      append(operation.description, name);
      addAttribute(*attribute, scope, operation);
    }
    Operand result = addOperation(std::move(operation));
    for (std::string_view output : node.outputs) {
      scope.values[output] = result;
      ++result.result;
    }
  }

  ModelFile &file;
  std::map<std::array<std::string_view, 3>, const Function *> functions;
  std::map<std::string_view, size_t> symbols;
  Dataflow flow;
  int nodeCount = 0;
  std::optional<support::Error> failure;
};

} // namespace

support::Result<Dataflow> getDataflow(ModelFile &file) { return Flattener(file).run(); }

} // namespace inlay::onnx
