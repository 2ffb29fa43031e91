// Sizes that depend on data. An inlay.bind becomes a step that checks the value against the
// symbol's bounds and copies it; the entry function then reads that copy.
#pragma once

#include "Form/Outliner.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace inlay {

/// On a step: the symbol whose value it writes.
constexpr llvm::StringLiteral bindsAttr = "kernel.binds";
/// On an entry function: the bound symbols in its outputs' shapes, in the order of `outputSizes`.
constexpr llvm::StringLiteral outputSizesAttr = "kernel.output_sizes";

/// No operand ties an op to the bind of a symbol that it mentions, so a pass may have put it first.
/// Moves such ops after the bind, and records which symbols the outputs need.
void orderAroundBinds(func::FuncOp graph);
/// Appends the step. `copy` is room for one int64.
void addBindStep(Outliner &outliner, Block &entry, BindOp bind, const View &value,
                 const View &copy);
SmallVector<DimToken> getOutputSymbols(Operation *function);

} // namespace inlay
