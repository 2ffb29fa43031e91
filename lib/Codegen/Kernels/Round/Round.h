// The kernels that round the two sides of a scaled product.
#pragma once

#include "../Kernel.h"

namespace inlay {

struct RoundRowsKernel : Kernel {
  StringRef getName() const override { return "round_rows"; }
  bool computes(Operation *anchor) const override { return isa<RoundRowsOp>(anchor); }
  kernel::KernelOp form(Operation *anchor, OperandViews &views, Call &call) const override;
  Cost getCost(kernel::KernelOp op) const override;
  LogicalResult schedule(kernel::KernelOp op, const Target &target,
                         Strategy strategy) const override;
  LogicalResult emit(TileEmitter &e) const override;
};

struct RoundColumnsKernel : Kernel {
  StringRef getName() const override { return "round_columns"; }
  bool computes(Operation *anchor) const override { return isa<RoundColumnsOp>(anchor); }
  kernel::KernelOp form(Operation *anchor, OperandViews &views, Call &call) const override;
  Cost getCost(kernel::KernelOp op) const override;
  LogicalResult schedule(kernel::KernelOp op, const Target &target,
                         Strategy strategy) const override;
  LogicalResult emit(TileEmitter &e) const override;
};

} // namespace inlay
