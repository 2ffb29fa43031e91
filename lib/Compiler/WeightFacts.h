// What passes may know of a weight's values. Only frozen weights tell anything.
#pragma once

#include "mlir/IR/BuiltinOps.h"

namespace inlay {

/// Marks each frozen weight of bytes with its range, and each matrix of f32 that 16 bits hold or
/// that has extreme values.
mlir::LogicalResult addWeightFacts(mlir::ModuleOp module);

} // namespace inlay
