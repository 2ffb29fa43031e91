// Each function emits one register tile of its kernel op.
#pragma once

#include "Region.h"

namespace inlay {

void emitTile(Emitter &e, kernel::MapOp op);
void emitTile(Emitter &e, kernel::ContractOp op);
void emitTile(Emitter &e, kernel::DepthwiseOp op);
void emitTile(Emitter &e, kernel::AttentionOp op);
void emitTile(Emitter &e, kernel::SoftmaxOp op);
void emitTile(Emitter &e, kernel::NormOp op);
void emitTile(Emitter &e, kernel::ReduceOp op);

/// The larger value in each lane. It passes over a NaN in `next`, which is cheaper than keeping it.
Value emitRunningMax(Emitter &e, Value next, Value sofar);

} // namespace inlay
