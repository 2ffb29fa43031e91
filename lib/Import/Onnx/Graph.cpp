// Resolves each node's names, calls its importer, and checks what that built.
#include "Subgraph.h"

#include "llvm/Support/SaveAndRestore.h"

namespace inlay::onnx_import {

int64_t getDefaultOpset(ArrayRef<onnx::Opset> opsets) {
  const auto *found = llvm::find_if(opsets, [](const onnx::Opset &o) { return o.domain.empty(); });
  return found == opsets.end() ? 0 : found->version;
}

StringRef getNodeName(const onnx::Node &node) {
  if (!node.name.empty())
    return node.name;
  auto named = llvm::find_if(node.outputs, [](StringRef output) { return !output.empty(); });
  return named == node.outputs.end() ? "" : *named;
}

using ControlImporter = LogicalResult (*)(const Control &);

static ControlImporter findControl(const onnx::Node &node) {
  return llvm::StringSwitch<ControlImporter>(node.domain.empty() ? node.operatorName : "")
      .Case("If", importIf)
      .Case("Loop", importLoop)
      .Case("Scan", importScan)
      .Case("SequenceMap", importSequenceMap)
      .Default(nullptr);
}

bool isControl(const onnx::Node &node) { return findControl(node); }

FunctionTable::FunctionTable(const onnx::Model &model) {
  for (const onnx::Function &function : model.functions)
    functions[{function.domain, function.name, function.overload}] = &function;
}

const onnx::Function *FunctionTable::find(const onnx::Node &call) const {
  auto found = functions.find({call.domain, call.operatorName, call.overload});
  return found == functions.end() ? nullptr : found->second;
}

void Scope::addInitializers(const onnx::Graph &graph) {
  for (const onnx::Tensor &tensor : graph.initializers)
    tensors[tensor.name] = {{}, tensor.type, &tensor};
}

/// Whether an initializer is a weight wherever it is used.
static bool isAlwaysWeight(const onnx::Tensor &tensor) {
  return (isFloat(tensor.type) || isByte(tensor.type)) && !llvm::is_contained(tensor.dims, 0) &&
         llvm::any_of(tensor.dims, [](int64_t size) { return size > 1; });
}

llvm::Expected<Tensor> GraphImporter::lookUp(Emitter &emitter, const Scope &scope, StringRef name) {
  auto entry = scope.tensors.find(name);
  if (entry == scope.tensors.end()) {
    if (scope.parent)
      return lookUp(emitter, *scope.parent, name);
    return llvm::createStringError("'" + name +
                                   "' is no input, initializer or output of an earlier node");
  }
  Tensor tensor = entry->second;
  if (!tensor.value && tensor.initializer) {
    const onnx::Tensor &stored = *tensor.initializer;
    if (llvm::Error error =
            state.stored.get(emitter, stored, isAlwaysWeight(stored)).moveInto(tensor.value))
      return error;
    tensor.value = state.structure.fold(emitter, tensor.value);
  }
  return tensor;
}

void GraphImporter::noteUse(const Tensor &tensor) {
  if (tensor.initializer && !isAlwaysWeight(*tensor.initializer))
    state.stored.builtIn.emplace(tensor.initializer->name);
}

LogicalResult GraphImporter::bindOperands(Node &node, const Scope &scope) {
  for (StringRef name : node.source.inputs) {
    Tensor &input = node.inputs.emplace_back();
    if (!name.empty())
      if (llvm::Error error = lookUp(node, scope, name).moveInto(input))
        return node.refuse("{0}", llvm::toString(std::move(error)));
  }
  for (const onnx::Attribute &attribute : node.source.attributes) {
    const auto *given = llvm::find_if(scope.attributes, [&](const NamedAttribute &outer) {
      return outer.name == StringRef(attribute.reference);
    });
    if (attribute.reference.empty())
      node.attributes.push_back({attribute.name, &attribute});
    else if (given != scope.attributes.end())
      node.attributes.push_back({attribute.name, given->value});
  }
  return success();
}

LogicalResult GraphImporter::bindOutputs(Node &node, Scope &scope, Operation *previous) {
  if (std::optional<std::string> problem = findProblemAfter(*builder.getBlock(), previous))
    return node.refuse("{0}", *problem);

  for (auto [at, name] : llvm::enumerate(node.source.outputs)) {
    if (name.empty())
      continue;
    if (at >= node.outputs.size() || !node.outputs[at].value)
      return node.refuse("output {0}, '{1}', is not supported", at, name);
    Tensor output = node.outputs[at];
    if (isTensor(output)) {
      if (std::optional<std::string> problem = findShapeProblem(output.shape()))
        return node.refuse("{0}", *problem);
      output.value = state.structure.fold(node, output.value);
    }
    if (!scope.tensors.try_emplace(name, output).second)
      return node.refuse("its output '{0}' is defined twice", name);
  }
  return success();
}

FailureOr<Tensors> GraphImporter::inlineBody(Node &node, ArrayRef<onnx::Node> body, Scope &scope,
                                             ArrayRef<std::string_view> outputs) {
  llvm::SaveAndRestore nested(depth, depth + 1);
  if (depth > maxNesting)
    return node.refuse("{0}", describeExcessNesting());
  // An unrolled body counts even if it is empty.
  if (std::optional<std::string> problem = findNodeCountProblem(++nodeCount))
    return node.refuse("{0}", *problem);
  if (llvm::Error error = importNodes(body, scope))
    return node.refuse("{0}", llvm::toString(std::move(error)));
  Tensors results;
  for (StringRef name : outputs)
    if (llvm::Error error = lookUp(node, scope, name).moveInto(results.emplace_back()))
      return node.refuse("{0}", llvm::toString(std::move(error)));
  return results;
}

std::optional<int64_t> GraphImporter::findBound(const std::string &name) {
  names.dims.insert(name);
  auto given = options.dims.find(name);
  return given == options.dims.end() ? std::nullopt : std::optional(given->second.upper);
}

LogicalResult GraphImporter::inlineFunction(Node &node, const onnx::Function &function,
                                            const std::string &name) {
  if (node.inputs.size() > function.inputs.size())
    return node.refuse("the function has only {0} inputs", function.inputs.size());
  for (const onnx::Attribute &fallback : function.defaults)
    node.attributes.push_back({fallback.name, &fallback});
  for (NamedAttribute &attribute : node.attributes)
    attribute.wasRead = true;

  int64_t opset = getDefaultOpset(function.opsets);
  Scope scope = {nullptr, opset != 0 ? opset : node.opset, name + "/", node.attributes, {}};
  for (auto [at, input] : llvm::enumerate(function.inputs))
    scope.tensors[input] = node.has(at) ? node[at] : Tensor();
  FailureOr<Tensors> outputs = inlineBody(node, function.nodes, scope, function.outputs);
  node.outputs = outputs.value_or(Tensors());
  return outputs;
}

LogicalResult GraphImporter::importNode(Node &node, Scope &scope, const std::string &name) {
  if (std::optional<std::string> problem = findNodeCountProblem(++nodeCount))
    return node.refuse("{0}", *problem);
  Operation *previous = builder.getBlock()->empty() ? nullptr : &builder.getBlock()->back();
  if (failed(bindOperands(node, scope)))
    return failure();

  const onnx::Node &source = node.source;
  const Operator *known = OperatorTable::get().find(source, node.opset);
  const onnx::Function *function = functions.find(source);
  ControlImporter control = findControl(source);
  if (!function && !takesSequences(source.operatorName))
    for (auto [input, inputName] : llvm::zip_equal(node.inputs, source.inputs))
      if (input.value && !isTensor(input))
        return node.refuse("input '{0}' must be a tensor", inputName);

  LogicalResult result = failure();
  if (function)
    result = inlineFunction(node, *function, name);
  else if (control)
    result = control({node, *this, scope});
  else if (!known)
    return node.refuse(unsupportedOperator);
  else if (succeeded(known->checkInputs(node)))
    result = known->import(node);
  if (failed(result) || !node.refusal.empty())
    return failure();
  if ((known || control) && source.operatorName != "Identity")
    for (auto [at, input] : llvm::enumerate(node.inputs))
      if (!llvm::is_contained(node.weightInputs, at))
        noteUse(input);

  for (const NamedAttribute &attribute : node.attributes)
    if (!attribute.wasRead)
      return node.refuse("the attribute '{0}' is not supported", attribute.name);
  return bindOutputs(node, scope, previous);
}

llvm::Error GraphImporter::importNodes(ArrayRef<onnx::Node> nodes, Scope &scope) {
  for (const onnx::Node &source : nodes) {
    std::string name = scope.prefix + getNodeName(source).str();
    Node node(Emitter(builder, getNodeLoc(builder.getContext(), name, source.operatorName)), state,
              source, scope.opset);
    if (failed(importNode(node, scope, name)))
      return llvm::createStringError(llvm::formatv("node '{0}' ({1}): {2}", getNodeName(source),
                                                   source.operatorName, node.refusal));
  }
  return llvm::Error::success();
}

} // namespace inlay::onnx_import
