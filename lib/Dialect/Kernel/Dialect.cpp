// Registers the kernel dialect, and implements TilingInterface once for all its kernel ops.
#include "inlay/Dialect/Inlay/Builders.h"
#include "inlay/Dialect/Kernel/Ops.h"

#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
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

/// Whether the op and the value are of the kinds that the attribute's declaration gives.
static std::optional<bool> fitsDeclaration(Operation *op, StringRef name, Attribute value) {
  auto isOneOf = [&](std::initializer_list<StringRef> names) {
    return llvm::is_contained(names, name);
  };
  if (isOneOf({inputSizesAttr, outputSizesAttr, arenaRegionsAttr}))
    return isa<func::FuncOp>(op) && isa<DimsAttr>(value);
  if (isOneOf({arenaBytesAttr, flopsAttr, bytesAttr}))
    return isa<func::FuncOp>(op) && isa<DimAttr>(value);
  if (isOneOf({kindAttr, checkAttr, rowObstacleAttr}))
    return isa<func::FuncOp>(op) && isa<StringAttr>(value);
  if (auto dims = dyn_cast<DimsAttr>(value); name == samplesAttr)
    return isa<inlay::ContractOp, LowRankOp>(op) && dims && dims.getDims().size() == 2;
  if (name == bindsAttr)
    return isa<DispatchOp, KernelOp>(op) && isa<DimAttr>(value);
  if (isOneOf({productLoopAttr, remainderLoopAttr}))
    return isa<scf::ForOp>(op) && isa<UnitAttr>(value);
  return std::nullopt;
}

LogicalResult KernelDialect::verifyOperationAttribute(Operation *op, NamedAttribute attribute) {
  std::optional<bool> fits = fitsDeclaration(op, attribute.getName(), attribute.getValue());
  if (!fits)
    return op->emitOpError() << "has the unknown attribute " << attribute.getName();
  if (!*fits)
    return op->emitOpError() << "cannot have " << attribute.getName() << " = "
                             << attribute.getValue();
  return success();
}

} // namespace inlay::kernel

#include "inlay/Dialect/Kernel/Dialect.cpp.inc"
#include "inlay/Dialect/Kernel/Interface.cpp.inc"
#include "inlay/Dialect/Kernel/Space.cpp.inc"

#define GET_TYPEDEF_CLASSES
#include "inlay/Dialect/Kernel/Types.cpp.inc"

#define GET_OP_CLASSES
#include "inlay/Dialect/Kernel/Ops.cpp.inc"

void inlay::kernel::KernelDialect::initialize() {
  addTypes<
#define GET_TYPEDEF_LIST
#include "inlay/Dialect/Kernel/Types.cpp.inc"
      >();
  addOperations<
#define GET_OP_LIST
#include "inlay/Dialect/Kernel/Ops.cpp.inc"
      >();
}
