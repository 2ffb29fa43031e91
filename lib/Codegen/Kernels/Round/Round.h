// The kernels that round the operands of a product to integers.
#pragma once

#include "../Kernel.h"

namespace inlay {

struct RoundingKernel : Kernel {
  Cost getCost(kernel::KernelOp op) const override;
};

struct RoundRowsKernel : RoundingKernel {
  StringRef getName() const override { return "round_rows"; }
  bool computes(Operation *anchor) const override { return isa<RoundRowsOp>(anchor); }
  kernel::KernelOp form(Operation *anchor, OperandViews &views, Call &call) const override;
  LogicalResult schedule(kernel::KernelOp op, const Target &target,
                         Strategy strategy) const override;
  LogicalResult emit(TileEmitter &e) const override;
};

struct RoundColumnsKernel : RoundingKernel {
  StringRef getName() const override { return "round_columns"; }
  bool computes(Operation *anchor) const override { return isa<RoundColumnsOp>(anchor); }
  kernel::KernelOp form(Operation *anchor, OperandViews &views, Call &call) const override;
  LogicalResult schedule(kernel::KernelOp op, const Target &target,
                         Strategy strategy) const override;
  LogicalResult emit(TileEmitter &e) const override;
};

struct QuantizeRowsKernel : RoundingKernel {
  StringRef getName() const override { return "quantize_rows"; }
  bool computes(Operation *anchor) const override { return isa<QuantizeRowsOp>(anchor); }
  kernel::KernelOp form(Operation *anchor, OperandViews &views, Call &call) const override;
  LogicalResult schedule(kernel::KernelOp op, const Target &target,
                         Strategy strategy) const override;
  LogicalResult emit(TileEmitter &e) const override;
};

} // namespace inlay
