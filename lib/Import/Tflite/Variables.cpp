// A variable is a value that each assignment replaces. Also the operators on resource variables.
#include "../DataSizes.h"
#include "Graph.h"
#include "inlay/Dialect/Inlay/State.h"

#include "llvm/Support/SaveAndRestore.h"

namespace inlay::tflite_import {

FailureOr<size_t> Variables::find(NodeBase &node, StringRef name, Type type) {
  auto [entry, isNew] = numbers.try_emplace(name, all.size());
  if (isNew) {
    auto graph = node.builder.getBlock()->getParent()->getParentOfType<func::FuncOp>();
    if (auto problem = findExcess("the graph has", graph.getNumArguments() + 1,
                                  "inputs and variables", maxSignatureTensors))
      return node.refuse("{0}", *problem);
    for (Block *block = node.builder.getBlock(); block; block = block->getParentOp()->getBlock())
      if (isBoundIn(*block, product(getShape(type))))
        return node.refuse("the shape of the variable '{0}' must not depend on data", name);
    NamedAttribute label(tensorNameAttr, node.builder.getStringAttr(name));
    (void)graph.insertArgument(graph.getNumArguments(), type, node.builder.getDictionaryAttr(label),
                               node.loc);
    all.push_back({name.str(), graph.getArguments().back(), graph.getArguments().back()});
  }
  if (Type known = all[entry->second].argument.getType(); known != type)
    return node.refuse("the variable '{0}' must keep its type, but {1} becomes {2}", name, known,
                       type);
  return entry->second;
}

Value Variables::findValue(StringRef name) const {
  auto found = numbers.find(name);
  return found == numbers.end() ? Value() : all[found->second].value;
}

SmallVector<Value> Variables::save() const {
  return llvm::map_to_vector(all, [](const Variable &variable) { return variable.value; });
}

SmallVector<size_t> Variables::restore(ArrayRef<Value> saved) {
  SmallVector<size_t> changed;
  for (auto [number, variable] : llvm::enumerate(all)) {
    Value before = number < saved.size() ? saved[number] : variable.argument;
    if (std::exchange(variable.value, before) != before)
      changed.push_back(number);
  }
  return changed;
}

void Variables::tieResults(func::FuncOp graph) {
  for (const Variable &variable : all) {
    unsigned result = graph.getNumResults();
    graph.setArgAttr(variable.argument.getArgNumber(), stateAttr,
                     Builder(graph).getI64IntegerAttr(result));
    (void)graph.insertResult(result, variable.value.getType(), {});
    graph.front().getTerminator()->insertOperands(result, variable.value);
  }
}

static std::string getResourceName(const schema::VarHandleOptions &options) {
  std::string container = flatbuffers::GetString(options.container());
  return "resource:" + container + (container.empty() ? "" : ":") +
         flatbuffers::GetString(options.name());
}

static LogicalResult importHandle(Node &node) {
  if (node.source.outputs.size() != 1)
    return node.refuse("it must have one output");
  const tflite::Tensor &declared = node.scope.subgraph.tensors[node.source.outputs.front()];
  node.graph.variables.resources[&declared] =
      getResourceName(node.options<schema::VarHandleOptions>());
  node.outputs.push_back({{}, TensorType::RESOURCE, &declared});
  return success();
}

static FailureOr<size_t> findResource(Node &node, Type type) {
  Variables &variables = node.graph.variables;
  if (!variables.resources.contains(node[0].source))
    return node.refuse("'{0}' does not come from a VAR_HANDLE", node.nameOf(0));
  return variables.find(node, variables.resources.at(node[0].source), type);
}

static LogicalResult importRead(Node &node) {
  Type element = node.getOutputElement();
  if (!element)
    return failure();
  const tflite::Tensor &declared = node.scope.subgraph.tensors[node.source.outputs.front()];
  Shape shape(declared.shape.begin(), declared.shape.end());
  if (std::optional<std::string> problem = findShapeProblem(shape))
    return node.refuse("{0}", *problem);
  FailureOr<size_t> number = findResource(node, getTensorType(shape, element));
  return failed(number) ? failure() : node.yield(node.graph.variables[*number]);
}

static bool isSharedBySignatures(const tflite::Model &model, StringRef name) {
  auto isHandle = [&](const tflite::Operator &source) {
    const auto *options = source.table->options_as_VarHandleOptions();
    return options && getResourceName(*options) == name;
  };
  return llvm::count_if(model.signatures, [&](const tflite::Signature &signature) {
           return llvm::any_of(model.subgraphs[signature.subgraph].operators, isHandle);
         }) > 1;
}

static LogicalResult importAssign(Node &node) {
  Variables &variables = node.graph.variables;
  if (Value old = variables.findValue(variables.resources.lookup(node[0].source)))
    if (Value fitted = node.tryFit(node[1], getShape(old)))
      node.inputs[1].value = fitted;
  FailureOr<size_t> number = findResource(node, node[1].value.getType());
  if (failed(number))
    return failure();
  StringRef name = variables.resources.at(node[0].source);
  if (!variables.isInitializing && isSharedBySignatures(node.graph.file.getModel(), name))
    return node.refuse("several signatures use the variable '{0}', and graphs share no state",
                       name);
  variables[*number] = node[1];
  return success();
}

/// State starts as zeros, so a flag in the state records that the subgraph has run. Once it is set,
/// the subgraph's assignments are discarded.
static LogicalResult importCallOnce(Node &node) {
  Variables &variables = node.graph.variables;
  const auto *options = node.source.table->options_as_CallOnceOptions();
  if (!options)
    return node.refuse("it names no subgraph");
  Type bit = node.builder.getI1Type();
  FailureOr<size_t> flag =
      variables.find(node, "called:" + std::to_string(options->subgraph()), getTensorType({}, bit));
  SmallVector<Value> before = variables.save();
  llvm::SaveAndRestore initializing(variables.isInitializing, true);
  if (failed(flag) || failed(node.graph.inlineSubgraph(node, options->subgraph(), {})))
    return failure();
  SmallVector<Value> first = variables.save();
  for (size_t number : variables.restore(before))
    variables[number] = node.map({variables[*flag], variables[number], first[number]},
                                 [](const MapScope &x) { return choose(x[0], x[1], x[2]); });
  variables[*flag] = node.scalar(bit, 1);
  return success();
}

void addVariableOperators(OperatorTable &table) {
  table.add(Builtin::VAR_HANDLE, importHandle);
  table.add(Builtin::READ_VARIABLE, importRead);
  table.add(Builtin::ASSIGN_VARIABLE, importAssign);
  table.add(Builtin::CALL_ONCE, importCallOnce);
}

} // namespace inlay::tflite_import
