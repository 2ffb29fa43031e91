// Imports the nodes that a graph's outputs need, inlining functions.
#pragma once

#include "Operators.h"
#include "inlay/Import/Import.h"

#include "llvm/ADT/StringMap.h"

namespace inlay::onnx_import {

constexpr const char *unsupportedOperator = "the operator is not supported";

/// The version of the default domain; 0 if the list has none.
int64_t getDefaultOpset(ArrayRef<onnx::Opset> opsets);
/// A node without a name goes by its first output's.
StringRef getNodeName(const onnx::Node &node);
/// A line for each operator that has no importer, with the names of its nodes.
SmallVector<std::string> listUnsupportedOperators(const onnx::Model &model);

/// Whether it is an operator with a graph for an attribute. Those are not in `OperatorTable`.
bool isControl(const onnx::Node &node);

void addRecurrentOperators(OperatorTable &table);
void addSelectionOperators(OperatorTable &table);

/// A model's own functions, by what a node calls them.
class FunctionTable {
public:
  explicit FunctionTable(const onnx::Model &model);
  const onnx::Function *find(const onnx::Node &call) const;

private:
  std::map<std::array<std::string_view, 3>, const onnx::Function *> functions;
};

/// The names that a graph or a function body can see.
struct Scope {
  const Scope *parent = nullptr;
  int64_t opset = 0;
  /// Inside a function: the path of the call, and the attributes that it gives.
  std::string prefix;
  ArrayRef<NamedAttribute> attributes;
  /// An initializer has no value here, and gets one where it is first used.
  llvm::StringMap<Tensor> tensors;
  /// The calls and control-flow nodes around this scope.
  onnx::NodePath path = {};

  /// Of a node in this scope.
  onnx::NodePath getPath(const Node &node) const;
  void addInitializers(const onnx::Graph &graph);
};

class GraphImporter {
public:
  GraphImporter(const onnx::Model &model, ModelState &state, OpBuilder &builder,
                const ImportOptions &options, ImportedNames &names)
      : builder(builder), state(state), functions(model) {
    state.bounds = {&options, &names};
  }

  support::Status importNodes(ArrayRef<onnx::Node> nodes, Scope &scope);
  FailureOr<Tensor> lookUp(NodeBase &node, const Scope &scope, StringRef name);
  /// Records a use of the value that `lookUp` gave. If that is a constant made of an initializer,
  /// no update may change the initializer.
  void noteUse(const Tensor &tensor);
  /// Imports the nodes of a function or a subgraph of `node`, and gives its outputs.
  FailureOr<SmallVector<Tensor>> inlineBody(Node &node, ArrayRef<onnx::Node> body, Scope &scope,
                                            ArrayRef<std::string_view> outputs);
  int64_t getNodeCount() const { return nodeCount; }

private:
  LogicalResult importNode(Node &node, Scope &scope, const std::string &name);
  LogicalResult bindOperands(Node &node, const Scope &scope);
  LogicalResult bindOutputs(Node &node, Scope &scope, Operation *previous);
  LogicalResult inlineFunction(Node &node, const onnx::Function &function, const Scope &outer,
                               const std::string &name);
  void markLinearLayers(Node &node, const Scope &scope, Operation *previous);

  OpBuilder &builder;
  ModelState &state;
  FunctionTable functions;
  int64_t depth = 0, nodeCount = 0;
};

} // namespace inlay::onnx_import
