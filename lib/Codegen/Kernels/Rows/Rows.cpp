// The forms, the cost and the schedule of softmax, normalization and reduction.
#include "Rows.h"

#include "../../Tile/CostModel.h"
#include "../../Tile/Tiling.h"

namespace inlay {

/// Shorter rows leave most lanes idle, and do better with vectors across the rows.
constexpr int64_t shortestRow = 4;

/// Whether a kernel that runs along the last axis serves these axes.
static bool isAlongRows(Value input, ArrayRef<int64_t> axes) {
  return axes.size() == 1 && axes[0] == getRank(input) - 1 &&
         getShape(input).back().upperBound() >= shortestRow;
}

bool SoftmaxKernel::computes(Operation *anchor) const {
  auto op = dyn_cast<SoftmaxOp>(anchor);
  return op && isAlongRows(op.getInput(), op.getAxisAttr().getInt());
}

kernel::KernelOp SoftmaxKernel::form(Operation *anchor, OperandViews &views, Call &call) const {
  return call.create<kernel::SoftmaxOp>(
      {views.getWithAdjacentColumns(cast<SoftmaxOp>(anchor).getInput())});
}

bool NormKernel::computes(Operation *anchor) const {
  auto op = dyn_cast<NormOp>(anchor);
  return op && isAlongRows(op.getInput(), op.getAxisAttr().getInt());
}

kernel::KernelOp NormKernel::form(Operation *anchor, OperandViews &views, Call &call) const {
  auto norm = cast<NormOp>(anchor);
  auto op = call.create<kernel::NormOp>({views.getWithAdjacentColumns(norm.getInput())});
  op.setEpsilonAttr(norm.getEpsilonAttr());
  op.setCentered(norm.getCentered());
  return op;
}

bool ReduceKernel::computes(Operation *anchor) const {
  auto op = dyn_cast<ReduceOp>(anchor);
  return op && isAlongRows(op.getInput(), op.getAxes());
}

kernel::KernelOp ReduceKernel::form(Operation *anchor, OperandViews &views, Call &call) const {
  auto reduce = cast<ReduceOp>(anchor);
  auto op = call.create<kernel::ReduceOp>({views.getWithAdjacentColumns(reduce.getInput())});
  op.setCombiner(reduce.getCombiner());
  return op;
}

/// One operation for each element of the input.
Cost RowKernel::getCost(kernel::KernelOp op) const {
  return {product(getInputSizes(op)), countBytes(op)};
}

LogicalResult RowKernel::schedule(kernel::KernelOp op, const Target &target, Strategy) const {
  constexpr double cyclesPerRow = 60, cyclesPerVector = 6;
  double vectors = static_cast<double>(getExtents(getInputSizes(op)).back()) /
                   static_cast<double>(getNativeLanes(op, target));
  double cycles = cyclesPerRow + vectors * (cyclesPerVector + estimateCycles(op));
  return applySchedule(op, {growBlock(op.getDomain(), 1, cycles), {1}, {}}, target);
}

} // namespace inlay
