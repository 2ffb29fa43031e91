// The kernel dialect: buffers, views, and the kernel ops that tiling and vectorization work on.
#pragma once

#include "inlay/Dialect/Inlay/Ops.h"

#include "mlir/Dialect/LLVMIR/LLVMTypes.h"
#include "mlir/Interfaces/TilingInterface.h"

#include "inlay/Dialect/Kernel/Dialect.h.inc"
#include "inlay/Dialect/Kernel/Interface.h.inc"
#include "inlay/Dialect/Kernel/Space.h.inc"

#define GET_TYPEDEF_CLASSES
#include "inlay/Dialect/Kernel/Types.h.inc"

#define GET_OP_CLASSES
#include "inlay/Dialect/Kernel/Ops.h.inc"

namespace inlay::kernel {

// The names of the attributes that the dialect declares and describes.
constexpr llvm::StringLiteral inputSizesAttr = KernelDialect::InputSizesAttrHelper::getNameStr(),
                              outputSizesAttr = KernelDialect::OutputSizesAttrHelper::getNameStr(),
                              arenaBytesAttr = KernelDialect::ArenaBytesAttrHelper::getNameStr(),
                              arenaRegionsAttr =
                                  KernelDialect::ArenaRegionsAttrHelper::getNameStr(),
                              rowObstacleAttr = KernelDialect::RowObstacleAttrHelper::getNameStr(),
                              samplesAttr = KernelDialect::SamplesAttrHelper::getNameStr(),
                              kindAttr = KernelDialect::KindAttrHelper::getNameStr(),
                              flopsAttr = KernelDialect::FlopsAttrHelper::getNameStr(),
                              bytesAttr = KernelDialect::BytesAttrHelper::getNameStr(),
                              checkAttr = KernelDialect::CheckAttrHelper::getNameStr(),
                              bindsAttr = KernelDialect::BindsAttrHelper::getNameStr(),
                              productLoopAttr = KernelDialect::ProductAttrHelper::getNameStr(),
                              remainderLoopAttr = KernelDialect::RemainderAttrHelper::getNameStr();

/// The arena is cut into regions, each planned at the symbols' upper bounds and shrunk evenly by
/// the most that all its buffers allow. A position of p alignments in a region becomes `p * scale
/// >> arenaScaleBits` alignments. A buffer with no region lies before them all.
constexpr int arenaScaleBits = 16;

inline ViewType getViewType(Value view) { return cast<ViewType>(view.getType()); }

/// The kernel op inside a function, or null.
KernelOp findKernelOp(Operation *function);

/// The symbols of an entry function, in the order in which it reads their values.
SmallVector<DimToken> getSymbols(Operation *function);

/// The symbols from data in the shapes of an entry function's outputs.
SmallVector<DimToken> getOutputSymbols(Operation *function);

/// Creates a kernel op that has no attributes yet, and an empty region. `sources` are its named
/// operands in order, with null for one that is absent.
KernelOp createKernelOp(OpBuilder &builder, Location loc, StringRef name, ArrayRef<Value> sources,
                        ValueRange inputs, ValueRange tables, Value output);

/// The one stride that steps through all positions of some axes in order, if there is one.
std::optional<Dim> getFlatStride(ArrayRef<Dim> sizes, ArrayRef<Dim> strides);

/// How many leading axes of a contraction's input and output are batch axes.
int64_t getBatchRank(ContractOp op);
/// For each row axis of a contraction, how far the input moves with one step of the output.
Shape getRowStrides(ContractOp op);

} // namespace inlay::kernel
