// Decides what sections may change: marks the updatable weights, adds the adapters' slots, and
// records what the graphs were made from.
#pragma once

#include "Models.h"
#include "inlay/Compiler/Compiler.h"
#include "inlay/Format/Writer.h"

namespace inlay {

/// On each updatable inlay.weight: its index in UpdatePlan::raw.
constexpr llvm::StringLiteral rawIndexAttr = "inlay.raw";

struct UpdatePlan {
  format::Id modelId = {};
  /// Graphs share one where its name, type, shape and value are the same.
  std::vector<format::RawTensor> raw;
  /// One for each graph. They are complete only if something is updatable.
  std::vector<format::Origin> origins;
  /// For each graph, by the name of the input or output.
  std::vector<std::map<std::string, format::Quantization>> quantizations;
  std::vector<PatternReport> patterns;
  /// What the raw tensors' values point into.
  std::vector<std::shared_ptr<const void>> owners;
};

/// Expects the graphs as they were imported.
mlir::FailureOr<UpdatePlan> planUpdates(llvm::ArrayRef<GraphSignature> graphs,
                                        std::vector<GraphSource> sources,
                                        const UpdateOptions &options);

} // namespace inlay
