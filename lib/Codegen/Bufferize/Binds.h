// Sizes that depend on data. An inlay.bind becomes a step that copies the value; the entry function
// reads that copy, and guards the symbol's bounds.
#pragma once

#include "inlay/Dialect/Kernel/Ops.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace inlay {

/// No operand ties an op to the bind of a symbol that it mentions, so a pass may have put it first.
/// Moves such ops after the bind, and each guard as far up as it can go. Records which symbols the
/// outputs need.
void orderAroundBinds(func::FuncOp graph);
/// Makes `copy`, a step that copies the bind's value, bind the symbol, and adds the guards.
void markAsBind(kernel::KernelOp copy, BindOp bind);

} // namespace inlay
