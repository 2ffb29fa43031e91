// Registers the kernel dialect, and implements TilingInterface once for all its kernel ops.
#include "inlay/Dialect/Builders.h"
#include "inlay/Kernel/Ops.h"

#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/IR/DialectImplementation.h"
#include "llvm/ADT/TypeSwitch.h"

namespace inlay::kernel {

static SmallVector<utils::IteratorType> getIteratorTypes(KernelOp op, size_t reductions) {
  SmallVector<utils::IteratorType> types(op.getDomain().size() - reductions,
                                         utils::IteratorType::parallel);
  types.append(reductions, utils::IteratorType::reduction);
  return types;
}

/// The op's own part of the domain, counted from that part's start.
static SmallVector<Range> getSelectedDomain(KernelOp op, OpBuilder &builder) {
  SmallVector<Range> ranges;
  for (auto [axis, extent] : llvm::enumerate(op.getDomain())) {
    Value size =
        op.getSizes().empty() ? buildDim(builder, op.getLoc(), extent) : op.getSizes()[axis];
    ranges.push_back({builder.getIndexAttr(0), getAsOpFoldResult(size), builder.getIndexAttr(1)});
  }
  return ranges;
}

static TilingResult selectTile(KernelOp op, OpBuilder &builder, ArrayRef<OpFoldResult> offsets,
                               ArrayRef<OpFoldResult> sizes) {
  SmallVector<Value> starts = getValueOrCreateConstantIndexOp(builder, op.getLoc(), offsets);
  for (auto [start, outer] : llvm::zip(starts, op.getOffsets()))
    start = builder.createOrFold<arith::AddIOp>(op.getLoc(), outer, start);
  SmallVector<Value> counts = getValueOrCreateConstantIndexOp(builder, op.getLoc(), sizes);
  auto tile = cast<KernelOp>(builder.clone(*op));
  tile.getOffsetsMutable().assign(starts);
  tile.getSizesMutable().assign(counts);
  return {{tile}, {}, {}};
}

} // namespace inlay::kernel

#include "inlay/Kernel/Dialect.cpp.inc"
#include "inlay/Kernel/Interface.cpp.inc"
#include "inlay/Kernel/Space.cpp.inc"

#define GET_TYPEDEF_CLASSES
#include "inlay/Kernel/Types.cpp.inc"

#define GET_OP_CLASSES
#include "inlay/Kernel/Ops.cpp.inc"

void inlay::kernel::KernelDialect::initialize() {
  addTypes<
#define GET_TYPEDEF_LIST
#include "inlay/Kernel/Types.cpp.inc"
      >();
  addOperations<
#define GET_OP_LIST
#include "inlay/Kernel/Ops.cpp.inc"
      >();
}
