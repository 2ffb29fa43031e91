// The blocks of tiles that a task of Winograd's method transforms and multiplies.
#include "../../Tile/CostModel.h"
#include "../../Tile/RegisterTile.h"
#include "../../Tile/Tiling.h"
#include "../Contract/Contract.h"
#include "Winograd.h"
#include "inlay/Dialect/Inlay/Winograd.h"

namespace inlay {

/// In groups of 32 bits.
static int64_t getChannels(kernel::WinogradOp op) {
  return op.getEncoding().countSteps(op.getInput().getType().getSizes().back().upperBound());
}

static RegisterTile chooseRegisters(kernel::WinogradOp op, const Target &target) {
  int64_t columns = target.vectorBytes / 2;
  RegisterTile tile = chooseRegisterTile(target, op.getEncoding(), getExtents(op.getDomain())[0],
                                         columns, getChannels(op), getMostRows(1));
  return {std::min(tile.rows, getTallestTile(target, 2)), columns};
}

/// The columns of a task, where the blocks of tiles are too few to keep the threads busy.
static int64_t splitColumns(kernel::WinogradOp op) {
  constexpr int64_t fewestColumns = 128;
  return divideEvenly(getExtents(op.getDomain())[1], 2 * panelWidth, fewestColumns);
}

static Schedule scheduleManyTiles(kernel::WinogradOp op, const Target &target) {
  // A block's transformed input should stay in L2. But each block reads all weights, and each
  // block of columns transforms the input again.
  constexpr int64_t fewestTiles = 18, mostTiles = 48;
  SmallVector<int64_t> extents = getExtents(op.getDomain());
  int64_t points = countWinogradPoints(op.getWindow(), op.getWinograd().getPoints()),
          rows = chooseRegisters(op, target).rows;
  int64_t fitting = std::clamp(getFloatsInL2(target, inputShare) / (points * getChannels(op)),
                               fewestTiles, mostTiles);
  int64_t blocks = llvm::divideCeilSigned(extents[0], fitting);
  if (blocks > 1 && blocks % 2 != 0)
    --blocks;
  int64_t tiles = rows * llvm::divideCeilSigned(llvm::divideCeilSigned(extents[0], rows), blocks);
  int64_t columns = blocks >= fewestTasks ? extents[1] : splitColumns(op);
  return {{tiles, columns}, {tiles, columns}, {}};
}

static LogicalResult tileTransformed(kernel::WinogradOp op, const Target &target) {
  RegisterTile registers = chooseRegisters(op, target);
  op.setRegisters(ArrayRef<int64_t>{registers.rows, registers.columns});
  op.setInstructionAttr(nameInstruction(target, op.getEncoding()));
  // Where the blocks of tiles may be few, those executions split the columns too.
  Schedule many = scheduleManyTiles(op, target), few = many;
  few.block[1] = few.tile[1] = splitColumns(op);
  Dim tiles = op.getDomain()[0];
  bool differ = !tiles.isConstant() && few.block[1] < many.block[1];
  return tileBySize(
      op, differ ? exceeds(tiles, (fewestTasks - 1) * many.block[0]) : 1,
      [&](kernel::WinogradOp large) { return applySchedule(large, many, target); },
      [&](kernel::WinogradOp small) { return applySchedule(small, few, target); });
}

/// Replaces `op` by a contraction with the taps that its panels begin with.
static kernel::ContractOp makeDirect(kernel::WinogradOp op) {
  OpBuilder builder(op);
  auto direct = cast<kernel::ContractOp>(
      *kernel::createKernelOp(builder, op.getLoc(), kernel::ContractOp::getOperationName(),
                              {op.getInput(), op.getPanels(), Value(), Value(), Value(), Value()},
                              op.getInputs(), {}, op.getOutput()));
  direct.setWindowAttr(op.getWindow());
  direct.setEncodingAttr(op.getEncoding());
  direct.getRegion().takeBody(op.getRegion());
  op.erase();
  return direct;
}

LogicalResult WinogradKernel::schedule(kernel::KernelOp kernelOp, const Target &target,
                                       Strategy) const {
  auto op = cast<kernel::WinogradOp>(*kernelOp);
  return tileBySize(
      op, takesWinograd(op.getWinograd(), op.getWindow(), op.getOutput().getType().getSizes()),
      [&](kernel::WinogradOp large) { return tileTransformed(large, target); },
      [&](kernel::WinogradOp small) {
        return scheduleSmallConvolution(makeDirect(small), target);
      });
}

} // namespace inlay
