// Applies --state: ties a graph's outputs to its inputs, by their names.
#pragma once

#include "inlay/Compiler/Compiler.h"

namespace inlay {

class StateTier {
public:
  explicit StateTier(llvm::ArrayRef<StatePattern> patterns)
      : patterns(patterns), isUsed(patterns.size()) {}

  /// Expects the graph as it was imported.
  llvm::Error tie(mlir::func::FuncOp graph);
  /// Fails if a pattern has matched no input of any graph.
  llvm::Error checkAllAreUsed() const;

private:
  llvm::ArrayRef<StatePattern> patterns;
  std::vector<bool> isUsed;
  std::vector<std::string> allInputs;
};

} // namespace inlay
