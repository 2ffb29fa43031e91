// Finds the values of a graph that can be computed before it executes.
#pragma once

#include "inlay/Dialect/Ops.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "llvm/ADT/DenseSet.h"

namespace inlay {

/// Weights, constants, and what ops make of them alone with no symbol and no way to fail.
DenseSet<Value> findWeightOnlyValues(func::FuncOp graph);

} // namespace inlay
