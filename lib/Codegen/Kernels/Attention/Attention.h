// The kernels of attention.
#pragma once

#include "../Kernel.h"

namespace inlay {

struct AttentionKernel : Kernel {
  StringRef getName() const override { return "attention"; }
  bool computes(Operation *anchor) const override;
  kernel::KernelOp form(Operation *anchor, OperandViews &views, Call &call) const override;
  Cost getCost(kernel::KernelOp op) const override;
  LogicalResult schedule(kernel::KernelOp op, const Target &target,
                         Strategy strategy) const override;
  LogicalResult emit(TileEmitter &e) const override;
};

struct AttentionPartsKernel : Kernel {
  StringRef getName() const override { return "attention_parts"; }
  bool computes(Operation *anchor) const override { return isa<AttentionPartsOp>(anchor); }
  kernel::KernelOp form(Operation *anchor, OperandViews &views, Call &call) const override;
  Cost getCost(kernel::KernelOp op) const override;
  LogicalResult schedule(kernel::KernelOp op, const Target &target,
                         Strategy strategy) const override;
  LogicalResult emit(TileEmitter &e) const override;
};

/// That of the keys times the queries. The other product differs only in the size of its block.
EncodingAttr getEncoding(kernel::AttentionOp op);

/// The tile of an op with few queries: one row of the output, from its parts.
void joinParts(TileEmitter &e, kernel::AttentionOp op);

} // namespace inlay
