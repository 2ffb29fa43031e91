// Describes compiled graphs in the terms of the context binary's format.
#pragma once

#include "CodeGenerator.h"
#include "Models.h"
#include "inlay/Format/Writer.h"

namespace inlay {

/// `code` has a function for each graph. The result points into it, and into `frozen`.
format::Binary describeBinary(llvm::ArrayRef<GraphSignature> graphs, const Target &target,
                              const CompiledCode &code, llvm::ArrayRef<uint8_t> frozen);

/// Gives the graph's inputs and outputs the quantization that is listed under their names.
void addQuantization(format::Graph &graph,
                     const std::map<std::string, format::Quantization> &quantizations);

} // namespace inlay
