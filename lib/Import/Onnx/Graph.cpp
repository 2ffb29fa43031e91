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

onnx::NodePath Scope::getPath(const Node &node) const {
  onnx::NodePath result = path;
  result.push_back(&node.source);
  return result;
}

FailureOr<Tensor> GraphImporter::lookUp(NodeBase &node, const Scope &scope, StringRef name) {
  auto entry = scope.tensors.find(name);
  if (entry == scope.tensors.end()) {
    if (scope.parent)
      return lookUp(node, *scope.parent, name);
    return node.refuse("'{0}' is no input, initializer or output of a node", name);
  }
  Tensor tensor = entry->second;
  if (!tensor.value && tensor.initializer) {
    const onnx::Tensor &stored = *tensor.initializer;
    FailureOr<Value> value = state.stored.get(node, stored, isWeightByDefault(stored));
    if (failed(value))
      return failure();
    tensor.value = state.structure.fold(node, *value);
  }
  return tensor;
}

void GraphImporter::noteUse(const Tensor &tensor) {
  if (tensor.initializer && !isWeightByDefault(*tensor.initializer))
    state.stored.builtIn.emplace(tensor.initializer->name);
}

LogicalResult GraphImporter::bindOperands(Node &node, const Scope &scope) {
  if (!node.source.cyclicInput.empty())
    return node.refuse("the graph has a cycle: this node reads '{0}', which depends on its own "
                       "output; export the model again",
                       node.source.cyclicInput);
  for (StringRef name : node.source.inputs) {
    FailureOr<Tensor> input = name.empty() ? Tensor() : lookUp(node, scope, name);
    if (failed(input))
      return failure();
    node.inputs.push_back(*input);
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

/// The ops of a block that follow `previous`, or all if that is null.
static auto getOpsAfter(Block &block, Operation *previous) {
  return llvm::make_range(previous ? ++previous->getIterator() : block.begin(), block.end());
}

/// Whether `value` is `source`, or comes from it through the first operands of ops.
static bool isMadeOf(Value value, Value source) {
  while (value != source) {
    Operation *op = value.getDefiningOp();
    if (!op || op->getNumOperands() == 0)
      return false;
    value = op->getOperand(0);
  }
  return true;
}

/// Writes the site of each of the node's matrices on the products that the node built with it.
void GraphImporter::markLinearLayers(Node &node, const Scope &scope, Operation *previous) {
  for (auto [at, input] : llvm::enumerate(node.inputs)) {
    auto site = state.sites.matrices.find({scope.getPath(node), at});
    if (site == state.sites.matrices.end())
      continue;
    for (Operation &op : getOpsAfter(*builder.getBlock(), previous))
      if (auto product = dyn_cast<MatmulOp>(op); product && isMadeOf(product.getRhs(), input))
        InlayDialect::SiteAttrHelper(builder.getContext())
            .setAttr(product, builder.getI64IntegerAttr(site->second));
  }
}

static bool hasNegativeSize(Operation &op) {
  return llvm::any_of(op.getResultTypes(), [](Type type) {
    return isa<RankedTensorType>(type) && llvm::any_of(getShape(type), [](const Dim &size) {
             return size.isConstant() && size.upperBound() < 0;
           });
  });
}

LogicalResult GraphImporter::bindOutputs(Node &node, Scope &scope, Operation *previous) {
  if (std::optional<std::string> problem = findProblemAfter(*builder.getBlock(), previous)) {
    bool isMisfit = llvm::any_of(getOpsAfter(*builder.getBlock(), previous), hasNegativeSize);
    return node.refuse({*problem, isMisfit ? ErrorKind::Misfit : ErrorKind::TooLarge});
  }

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
  if (support::Status status = importNodes(body, scope); !status)
    return node.refuse(status.error());
  Tensors results;
  for (StringRef name : outputs) {
    FailureOr<Tensor> result = lookUp(node, scope, name);
    if (failed(result))
      return failure();
    results.push_back(*result);
  }
  return results;
}

LogicalResult GraphImporter::inlineFunction(Node &node, const onnx::Function &function,
                                            const Scope &outer, const std::string &name) {
  if (node.inputs.size() > function.inputs.size())
    return node.refuse("the function has only {0} inputs", function.inputs.size());
  for (const onnx::Attribute &fallback : function.defaults)
    node.attributes.push_back({fallback.name, &fallback});
  for (NamedAttribute &attribute : node.attributes)
    attribute.wasRead = true;

  int64_t opset = getDefaultOpset(function.opsets);
  Scope scope = {nullptr,    opset != 0 ? opset : node.opset,
                 name + "/", node.attributes,
                 {},         outer.getPath(node)};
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
  const Importer *known = OperatorTable::get().find(onnx::findOperator(source, node.opset));
  const onnx::Function *function = functions.find(source);
  ControlImporter control = findControl(source);
  if (!function && !takesSequences(source.operatorName))
    for (auto [input, inputName] : llvm::zip_equal(node.inputs, source.inputs))
      if (input.value && !isTensor(input))
        return node.refuse("input '{0}' must be a tensor", inputName);

  LogicalResult result = failure();
  if (function)
    result = inlineFunction(node, *function, scope, name);
  else if (control)
    result = control({node, *this, scope});
  else if (!known)
    return node.refuse({unsupportedOperator, ErrorKind::UnknownOperator});
  else if (succeeded(checkInputs(node)))
    result = (*known)(node);
  if (failed(result) || node.isRefused())
    return failure();
  if ((known || control) && source.operatorName != "Identity")
    for (auto [at, input] : llvm::enumerate(node.inputs))
      if (!llvm::is_contained(node.weightInputs, at))
        noteUse(input);

  for (const NamedAttribute &attribute : node.attributes)
    if (!attribute.wasRead)
      return node.refuse("the attribute '{0}' is not supported", attribute.name);
  markLinearLayers(node, scope, previous);
  return bindOutputs(node, scope, previous);
}

support::Status GraphImporter::importNodes(ArrayRef<onnx::Node> nodes, Scope &scope) {
  for (const onnx::Node &source : nodes) {
    std::string name = scope.prefix + getNodeName(source).str();
    state.bounds.names->noteNode(*state.bounds.options, name, source.isUnused);
    if (source.isUnused)
      continue;
    Node node(Emitter(builder, getNodeLoc(builder.getContext(), name, source.operatorName)), state,
              source, scope.opset);
    if (failed(importNode(node, scope, name)))
      return node.getRefusal().within(
          llvm::formatv("node '{0}' ({1}): ", getNodeName(source), source.operatorName));
  }
  return support::ok();
}

} // namespace inlay::onnx_import
