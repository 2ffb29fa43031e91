// Reads model files of any kind into one module, a graph for each.
#pragma once

#include "inlay/Compiler/Compiler.h"

namespace inlay {

struct Models {
  /// Verified.
  OwningOpRef<ModuleOp> module;
  /// By the name of the graph's function.
  llvm::StringMap<GraphSource> sources;
  /// The model files, and those that hold their weights.
  std::set<std::string> files;
  std::vector<std::string> warnings;
};

FailureOr<Models> importModels(MLIRContext &context, const CompileOptions &options);

} // namespace inlay
