// Applies a kernel's schedule through MLIR's tiling: once for tasks, and once for register tiles.
#include "../IndexBuilder.h"
#include "Schedule.h"
#include "inlay/Codegen/Passes.h"

#include "mlir/Dialect/SCF/Transforms/TileUsingInterface.h"

namespace inlay {

#define GEN_PASS_DEF_TILE
#include "inlay/Codegen/Passes.h.inc"

namespace {

using LoopType = scf::SCFTilingOptions::LoopType;

/// Wraps `op` in loops over the axes that `isCut` names, and returns the op inside them.
FailureOr<kernel::KernelOp> tileAxes(kernel::KernelOp op, LoopType loops, ArrayRef<int64_t> sizes,
                                     ArrayRef<int64_t> order, function_ref<bool(size_t)> isCut) {
  IRRewriter rewriter(op);
  SmallVector<OpFoldResult> steps;
  for (auto [axis, size] : llvm::enumerate(sizes))
    steps.push_back(rewriter.getIndexAttr(isCut(axis) ? size : 0));
  auto tileable = cast<TilingInterface>(*op);
  SmallVector<Operation *> tiles;
  if (llvm::all_of(steps, isZeroInteger)) {
    // MLIR would make no loop, and leave the op with no offsets.
    SmallVector<OpFoldResult> whole;
    for (const Range &range : tileable.getIterationDomain(rewriter))
      whole.push_back(range.size);
    tiles =
        tileable.getTiledImplementation(rewriter, steps, whole).value_or(TilingResult()).tiledOps;
  } else {
    auto options =
        scf::SCFTilingOptions().setLoopType(loops).setTileSizes(steps).setInterchange(order);
    tiles =
        scf::tileUsingSCF(rewriter, tileable, options).value_or(scf::SCFTilingResult()).tiledOps;
  }
  if (tiles.empty())
    return op.emitOpError() << "could not be tiled";
  rewriter.eraseOp(op);
  return cast<kernel::KernelOp>(tiles.front());
}

struct Tile : impl::TileBase<Tile> {
  using Base::Base;

  void runOnOperation() override {
    kernel::KernelOp op = kernel::findKernelOp(getOperation());
    if (op && failed(tile(op)))
      signalPassFailure();
  }

  LogicalResult tile(kernel::KernelOp op) {
    FailureOr<const Target *> level = findTarget(op, targetName);
    if (failed(level))
      return failure();
    Target target = fitVectors(op, **level);
    auto map = dyn_cast<kernel::MapOp>(*op);
    if (map && strategy == Strategy::Loops)
      return apply(op, schedulePlainLoops(map));
    std::optional<Schedule> few = scheduleFewRows(op, target);
    Dim isMany = few ? kernel::hasManyRows(op.getDomain()[1]) : 1;
    if (isMany.isConstant())
      return apply(op, isMany == 1 ? schedule(op, target) : *few);

    IndexBuilder b(op.getLoc(), OpBuilder(op));
    std::array<kernel::KernelOp, 2> copies;
    b.when(
        b.equal(isMany, 1), [&] { copies[0] = cast<kernel::KernelOp>(b.clone(*op)); },
        [&] { copies[1] = cast<kernel::KernelOp>(b.clone(*op)); });
    op.erase();
    return success(succeeded(apply(copies[0], schedule(copies[0], target))) &&
                   succeeded(apply(copies[1], *few)));
  }

  static LogicalResult apply(kernel::KernelOp op, const Schedule &plan) {
    if (auto contract = dyn_cast<kernel::ContractOp>(*op))
      contract.setStreamsWeights(plan.streamsWeights);
    op.setBlock(plan.block);
    op.setTile(plan.tile);

    Shape domain = op.getDomain();
    SmallVector<int64_t> extents = getExtents(domain);
    FailureOr<kernel::KernelOp> task =
        tileAxes(op, LoopType::ForallOp, plan.block, {},
                 [&](size_t axis) { return plan.block[axis] < extents[axis]; });
    if (failed(task))
      return failure();
    // A parallel axis whose size is not known always gets a loop, since it may be empty.
    auto iterators = cast<TilingInterface>(**task).getLoopIteratorTypes();
    return tileAxes(*task, LoopType::ForOp, plan.tile, plan.order, [&](size_t axis) {
      return plan.tile[axis] < std::min(plan.block[axis], extents[axis]) ||
             (!domain[axis].isConstant() && iterators[axis] == utils::IteratorType::parallel);
    });
  }
};

} // namespace
} // namespace inlay
