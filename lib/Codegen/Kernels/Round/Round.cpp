// The forms, the costs and the schedules of rounding.
#include "Round.h"

#include "../../Tile/CostModel.h"
#include "../../Tile/Tiling.h"

namespace inlay {

template <typename KernelOp, typename GraphOp>
static kernel::KernelOp formRounding(GraphOp anchor, OperandViews &views, Call &call) {
  auto op = call.create<KernelOp>({views.getWithAdjacentColumns(anchor.getInput())});
  op.setBlocksAttr(anchor.getBlocksAttr());
  return op;
}

kernel::KernelOp RoundRowsKernel::form(Operation *anchor, OperandViews &views, Call &call) const {
  return formRounding<kernel::RoundRowsOp>(cast<RoundRowsOp>(anchor), views, call);
}

kernel::KernelOp RoundColumnsKernel::form(Operation *anchor, OperandViews &views,
                                          Call &call) const {
  return formRounding<kernel::RoundColumnsOp>(cast<RoundColumnsOp>(anchor), views, call);
}

kernel::KernelOp QuantizeRowsKernel::form(Operation *anchor, OperandViews &views,
                                          Call &call) const {
  auto quantize = cast<QuantizeRowsOp>(anchor);
  auto op =
      call.create<kernel::QuantizeRowsOp>({views.getWithAdjacentColumns(quantize.getInput())});
  op.setEncodingAttr(quantize.getEncoding());
  return op;
}

/// Each element is measured, and then scaled and rounded.
Cost RoundingKernel::getCost(kernel::KernelOp op) const {
  return {product(getInputSizes(op)) * 4, countBytes(op)};
}

LogicalResult QuantizeRowsKernel::schedule(kernel::KernelOp op, const Target &target,
                                           Strategy) const {
  constexpr double cyclesPerElement = 0.5;
  double cycles = cyclesPerElement * static_cast<double>(getExtents(getInputSizes(op)).back());
  return applySchedule(op, {growBlock(op.getDomain(), 1, cycles), {1}, {}}, target);
}

LogicalResult RoundRowsKernel::schedule(kernel::KernelOp op, const Target &target, Strategy) const {
  // Rows share the sum over lanes, the root and the division. Long ones would crowd the cache.
  constexpr int64_t longRow = 256;
  constexpr double cyclesPerRow = 6, cyclesPerVector = 2;
  int64_t length = getInputSizes(op).back().upperBound(), rows = length < longRow ? 8 : 4;
  double cycles = cyclesPerRow + cyclesPerVector * static_cast<double>(4 * length) /
                                     static_cast<double>(target.vectorBytes);
  return applySchedule(op, {growBlock(op.getDomain(), rows, cycles), {rows}, {}}, target);
}

LogicalResult RoundColumnsKernel::schedule(kernel::KernelOp op, const Target &target,
                                           Strategy) const {
  constexpr double cyclesPerRow = 8;
  Shape domain = op.getDomain();
  double rows = static_cast<double>(getExtents(getInputSizes(op)).rbegin()[1]) /
                static_cast<double>(domain[1].upperBound());
  SmallVector<int64_t> tile = {1, 1, 1};
  return applySchedule(op, {growBlock(domain, tile, rows * cyclesPerRow), tile, {}}, target);
}

} // namespace inlay
