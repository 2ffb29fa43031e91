// Each function emits one register tile of its kernel op.
#pragma once

#include "Region.h"

namespace inlay {

void emitTile(TileEmitter &e, kernel::MapOp op);
void emitTile(TileEmitter &e, kernel::ContractOp op);
void emitTile(TileEmitter &e, kernel::WinogradOp op);
void emitTile(TileEmitter &e, kernel::DepthwiseOp op);
void emitTile(TileEmitter &e, kernel::AttentionOp op);
void emitTile(TileEmitter &e, kernel::SoftmaxOp op);
void emitTile(TileEmitter &e, kernel::NormOp op);
void emitTile(TileEmitter &e, kernel::ReduceOp op);

/// The larger value in each lane. It passes over a NaN in `next`, which is cheaper than keeping it.
Value emitRunningMax(TileEmitter &e, Value next, Value sofar);

} // namespace inlay
