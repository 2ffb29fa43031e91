// Finds each node's inputs, calls its importer, and checks what that built.
#include "Graph.h"

#include "llvm/Support/SaveAndRestore.h"

namespace inlay::tflite_import {

StringRef getNodeName(const tflite::Subgraph &subgraph, const tflite::Operator &source) {
  return source.outputs.empty() ? StringRef(source.name)
                                : StringRef(subgraph.tensors[source.outputs.front()].uniqueName);
}

LogicalResult GraphImporter::importNode(Node &node) {
  if (std::optional<std::string> problem = findNodeCountProblem(++nodeCount))
    return node.refuse("{0}", *problem);
  const Operator *known = OperatorTable::get().find(node.source);
  if (!known)
    return node.refuse({"the operator is not supported", ErrorKind::UnknownOperator});
  Block *block = builder.getBlock();
  Operation *previous = block->empty() ? nullptr : &block->back();
  for (int32_t index : node.source.inputs) {
    FailureOr<Tensor> input = node.scope.lookUp(node, index);
    if (failed(input))
      return failure();
    node.inputs.push_back(*input);
  }
  if (failed(known->run(node)) || node.isRefused())
    return failure();

  if (std::optional<std::string> problem = findProblemAfter(*block, previous))
    return node.refuse("{0}", *problem);
  if (node.outputs.size() != node.source.outputs.size())
    return node.refuse("it must have {0} outputs, but has {1}", node.outputs.size(),
                       node.source.outputs.size());
  for (auto [index, output] : llvm::zip(node.source.outputs, node.outputs)) {
    const tflite::Tensor &declared = node.scope.subgraph.tensors[index];
    if (output.type != getComputedType(declared.type) ||
        (output.type == TensorType::COMPLEX64) != static_cast<bool>(output.imaginary))
      return node.refuse("its output '{0}' cannot be {1}", declared.uniqueName,
                         tflite::toString(declared.type));
    if (declared.isConstant() || declared.isVariable || node.scope.tensors[index].source)
      return node.refuse("its output '{0}' is defined twice", declared.uniqueName);
    if (output.value) {
      if (std::optional<std::string> problem = findShapeProblem(output.shape()))
        return node.refuse("{0}", *problem);
      output.value = structure.fold(node, output.value);
    }
    node.scope.tensors[index] = output;
  }
  return success();
}

support::Status GraphImporter::importNodes(Scope &scope) {
  for (const tflite::Operator &source : scope.subgraph.operators) {
    StringRef name = getNodeName(scope.subgraph, source);
    bounds.names->noteNode(*bounds.options, name.str(), source.isUnused);
    if (source.isUnused)
      continue;
    Node node(Emitter(builder, getNodeLoc(builder.getContext(), name, source.name)), *this, scope,
              source);
    if (failed(importNode(node)))
      return node.getRefusal().within(llvm::formatv("node '{0}' ({1}): ", name, source.name));
  }
  return support::ok();
}

FailureOr<SmallVector<Tensor>> GraphImporter::inlineSubgraph(Node &caller, size_t index,
                                                             ArrayRef<Tensor> inputs) {
  llvm::SaveAndRestore nested(depth, depth + 1);
  if (depth > maxNesting)
    return caller.refuse("{0}", describeExcessNesting());
  Scope scope(file, caller.scope.sites, index);
  if (inputs.size() != scope.subgraph.inputs.size())
    return caller.refuse("subgraph {0} takes {1} inputs, but is given {2}", index,
                         scope.subgraph.inputs.size(), inputs.size());
  for (auto [at, input] : llvm::zip(scope.subgraph.inputs, inputs))
    scope.tensors[at] = input;
  if (support::Status status = importNodes(scope); !status)
    return caller.refuse(status.error());
  SmallVector<Tensor> outputs;
  for (int32_t at : scope.subgraph.outputs) {
    FailureOr<Tensor> output = scope.lookUp(caller, at);
    if (failed(output))
      return failure();
    outputs.push_back(*output);
  }
  return outputs;
}

/// A composite operator names a subgraph that implements it.
static LogicalResult importComposite(Node &node) {
  const schema::CompositeOptions *options = node.source.table->newer_options_as_CompositeOptions();
  if (!options)
    return node.refuse("it names no subgraph");
  auto outputs = node.graph.inlineSubgraph(node, options->subgraph(), node.inputs);
  if (succeeded(outputs))
    node.outputs = *outputs;
  return outputs;
}

void addCallOperators(OperatorTable &table) {
  table.add(Builtin::STABLEHLO_COMPOSITE, importComposite);
}

} // namespace inlay::tflite_import
