// Imports the operators that a subgraph needs, in order.
#pragma once

#include "../Random.h"
#include "Operators.h"
#include "Variables.h"

#include <set>

namespace inlay::tflite_import {

/// A node goes by the name of its first output.
StringRef getNodeName(const tflite::Subgraph &subgraph, const tflite::Operator &source);

class GraphImporter {
public:
  GraphImporter(const tflite::ModelFile &file, OpBuilder &builder, UserBounds bounds)
      : file(file), bounds(bounds), builder(builder) {}

  /// Expects the subgraph's inputs in the scope.
  support::Status importNodes(Scope &scope);
  /// Imports a subgraph at the builder's insertion point, and gives its outputs.
  FailureOr<SmallVector<Tensor>> inlineSubgraph(Node &caller, size_t index,
                                                ArrayRef<Tensor> inputs);

  const tflite::ModelFile &file;
  UserBounds bounds;
  /// Never looks at a weight.
  Evaluator structure;
  /// The weights whose values have shaped the graph.
  std::set<std::string> builtIn;
  Variables variables;
  RandomKeys randomKeys;

private:
  LogicalResult importNode(Node &node);

  OpBuilder &builder;
  int64_t depth = 0, nodeCount = 0;
};

} // namespace inlay::tflite_import
