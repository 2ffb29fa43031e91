// The form, the cost and the schedule of attention.
#include "Attention.h"

#include "../../Tile/CostModel.h"
#include "../../Tile/RegisterTile.h"
#include "../../Tile/Tiling.h"
#include "inlay/Target/DotInstructions.h"

namespace inlay {

EncodingAttr getEncoding(kernel::AttentionOp op) {
  int64_t depth = op.getQuery().getType().getSizes().back().upperBound();
  return op.getScaled() ? EncodingAttr::getScaled(op.getContext(), depth)
                        : EncodingAttr::getF32(op.getContext());
}

bool AttentionKernel::computes(Operation *anchor) const {
  auto op = dyn_cast<AttentionOp>(anchor);
  if (!op)
    return false;
  Shape value = getShape(op.getValue());
  return op.getType().getElementType().isF32() && value.back().isConstant() &&
         value.rbegin()[1] != 0;
}

kernel::KernelOp AttentionKernel::form(Operation *anchor, OperandViews &views, Call &call) const {
  auto attention = cast<AttentionOp>(anchor);
  if (!attention.getKeyPanels()) {
    attention.emitOpError() << "has no panels: its keys and values must be packed first";
    return {};
  }
  size_t batchRank = getRank(attention.getQuery()) - 2;
  std::optional<View> bias;
  if (attention.getBias()) {
    Shape scores = call.output.sizes;
    scores.back() = getShape(attention.getKey())[batchRank];
    bias = views.get(attention.getBias()).broadcast(scores);
  }
  auto op = call.create<kernel::AttentionOp>(
      {views.getWithAdjacentColumns(attention.getQuery()), views.get(attention.getKey()),
       views.getWithAdjacentColumns(attention.getValue()), views.get(attention.getKeyPanels()),
       views.get(attention.getValuePanels()), bias},
      batchRank);
  op.setScaleAttr(attention.getScaleAttr());
  op.setNanToZero(attention.getNanToZero());
  op.setScaled(attention.getScaled());
  return op;
}

Cost AttentionKernel::getCost(kernel::KernelOp kernelOp) const {
  auto op = cast<kernel::AttentionOp>(*kernelOp);
  Dim elements =
      product(op.getQuery().getType().getSizes()) + product(op.getOutput().getType().getSizes());
  // It reads keys and values either as rows or as panels.
  return {elements * op.getKey().getType().getSizes().rbegin()[1] * 2,
          countBytes(kernelOp) - countBytes(op.getKeyPanels()) - countBytes(op.getValuePanels()),
          op.getScaled() ? ".i16" : ""};
}

/// A tile of the domain is so many queries. Both of its products take `registers`.
static LogicalResult tileQueries(kernel::AttentionOp op, const Target &target, int64_t queries,
                                 RegisterTile registers) {
  SmallVector<int64_t> value = getExtents(op.getValue().getType().getSizes()), tile = {1, queries};
  double cycles = static_cast<double>(value.rbegin()[1]) * static_cast<double>(value.back() + 16) *
                  4 / static_cast<double>(target.vectorBytes);
  op.setRegisters(ArrayRef<int64_t>{registers.rows, registers.columns});
  op.setInstructionAttr(nameInstruction(target, getEncoding(op)));
  return applySchedule(op, {growBlock(op.getDomain(), tile, cycles), tile, {}}, target);
}

LogicalResult AttentionKernel::schedule(kernel::KernelOp kernelOp, const Target &target,
                                        Strategy) const {
  auto op = cast<kernel::AttentionOp>(*kernelOp);
  constexpr int64_t vectors = 2, mostRows = 12, mostTiles = 4, vectorsOfOneQuery = 8;
  int64_t lanes = target.vectorBytes / 4;
  int64_t spare = std::max<int64_t>(
      op.getScaled() ? chooseDotInstruction(target, getEncoding(op)).spareRegisters : 0, 2);
  int64_t rows =
      std::min({getTallestTile(target, vectors, spare), mostRows, getExtents(op.getDomain())[1]});
  // Several register tiles of queries share each strip of keys, as far as their scores stay in L2.
  int64_t keys = getExtents(op.getValue().getType().getSizes()).rbegin()[1];
  int64_t tiles = std::clamp<int64_t>(target.l2Bytes / 3 / 4 / rows / keys, 1, mostTiles);
  return tileBySize(
      op, kernel::hasManyRows(op.getDomain()[1]),
      [&](kernel::AttentionOp many) {
        return tileQueries(many, target, rows * tiles, {rows, vectors * lanes});
      },
      [&](kernel::AttentionOp few) {
        few.setScaled(false);
        return tileQueries(few, target, 1, {1, vectorsOfOneQuery * lanes});
      });
}

} // namespace inlay
