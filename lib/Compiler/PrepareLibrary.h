// Compiles the prepare functions: all of them for this machine, which runs them, and those that
// updates need also for every machine that may make a section.
#pragma once

#include "CodeGenerator.h"
#include "inlay/Compiler/Bake.h"
#include "inlay/Dialect/Ops.h"
#include "inlay/Format/Updates.h"
#include "inlay/Target/MappedImage.h"

namespace inlay {

/// Whether a call has an updatable input.
bool isRecipe(PrepareOp op);

class PrepareLibrary {
public:
  /// A function that the context binary keeps.
  struct Kept {
    /// Its place among the entries of each image.
    uint32_t index = 0;
    /// Of its IR, which says what it computes whatever the code generator makes of it.
    format::Hash hash = {};
  };

  /// Takes the prepare functions out of `graphs`.
  LogicalResult build(ModuleOp graphs, const CompileOptions &options);
  /// The kept functions' code. The result points into this object.
  std::vector<format::PrepareCode> describeKept() const;

  // Both by name.
  llvm::StringMap<PrepareFunction> functions;
  llvm::StringMap<Kept> kept;

private:
  LogicalResult buildKept(ModuleOp module, const CompileOptions &options);
  LogicalResult load(MLIRContext &context, const CompiledCode &code);

  std::vector<MappedImage> images;
  std::vector<std::pair<StringRef, CompiledCode>> keptCodeOfLevel;
};

} // namespace inlay
