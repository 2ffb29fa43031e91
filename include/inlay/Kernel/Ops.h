// The kernel dialect: buffers, views, and the kernel ops that tiling and vectorization work on.
#pragma once

#include "inlay/Dialect/Ops.h"

#include "mlir/Dialect/LLVMIR/LLVMTypes.h"
#include "mlir/Interfaces/TilingInterface.h"

#include "inlay/Kernel/Dialect.h.inc"
#include "inlay/Kernel/Interface.h.inc"
#include "inlay/Kernel/Space.h.inc"

#define GET_TYPEDEF_CLASSES
#include "inlay/Kernel/Types.h.inc"

#define GET_OP_CLASSES
#include "inlay/Kernel/Ops.h.inc"

namespace inlay::kernel {

/// On an entry function: the sizes of its inputs that are not constant, and the size of its arena.
constexpr llvm::StringLiteral inputSizesAttr = "kernel.input_sizes";
constexpr llvm::StringLiteral arenaBytesAttr = "kernel.arena_bytes";
/// On a kernel's function: what profiles and errors say of it.
constexpr llvm::StringLiteral kindAttr = "kernel.kind";
constexpr llvm::StringLiteral flopsAttr = "kernel.flops";
constexpr llvm::StringLiteral bytesAttr = "kernel.bytes";
constexpr llvm::StringLiteral checkAttr = "kernel.check";

inline ViewType getViewType(Value view) { return cast<ViewType>(view.getType()); }

/// The kernel op inside a function, or null.
KernelOp findKernelOp(Operation *function);

/// The symbols of an entry function, in the order in which it reads their values.
SmallVector<DimToken> getSymbols(Operation *function);

/// With up to this many rows, a product is bound by reading its right side.
constexpr int64_t mostFewRows = 3;
/// 1 for more rows than that, and otherwise 0.
inline Dim hasManyRows(const Dim &rows) { return Dim::min(Dim::max(rows - mostFewRows, 0), 1); }

/// The sources of an attention kernel.
enum AttentionSource : uint8_t { Query, KeyRows, ValueRows, KeyPanels, ValuePanels, Bias };

/// How many channels of a contraction's input one row of its panels takes.
int64_t getPanelGroup(Value panels);

/// How many leading axes of a contraction's input and output are batch axes.
int64_t getBatchRank(ContractOp op);

} // namespace inlay::kernel
