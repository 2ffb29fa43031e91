// Describes compiled graphs in the terms of the context binary's format.
#pragma once

#include "CodeGenerator.h"
#include "Models.h"
#include "inlay/Format/Writer.h"

namespace inlay {

struct LevelCode {
  const Target *level;
  /// It has a function for each graph.
  CompiledCode code;
};

/// The result points into `codes` and `frozen`.
format::Binary describeBinary(llvm::ArrayRef<GraphSignature> graphs,
                              llvm::ArrayRef<LevelCode> codes, llvm::ArrayRef<uint8_t> frozen);

/// Gives the graph's inputs and outputs the quantization that is listed under their names.
void addQuantization(format::Graph &graph,
                     const std::map<std::string, format::Quantization> &quantizations);

} // namespace inlay
