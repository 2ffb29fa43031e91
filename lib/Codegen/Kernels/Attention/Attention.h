// The kernel of attention.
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

/// That of the queries times the keys. The other product differs only in the size of its block.
EncodingAttr getEncoding(kernel::AttentionOp op);

} // namespace inlay
