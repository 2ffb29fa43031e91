// Makes the compiler's dialects and passes known to MLIR.
#pragma once

#include "mlir/IR/DialectRegistry.h"

namespace inlay {

/// Adds every dialect that the compiler reads or makes, and registers every pass by its name.
void registerCompiler(mlir::DialectRegistry &registry);

} // namespace inlay
