// Runs a kernel's scalar region on all lanes of a vector at once.
#pragma once

#include "Emitter.h"

namespace inlay {

/// The region's result for `arguments`, each a scalar or a vector. `position` is that of the first
/// lane, for a region that reads it; the lanes follow the last axis. Loops must run alike in all.
Value emitRegion(TileEmitter &e, ValueRange arguments, ArrayRef<Index> position,
                 const Lanes &lanes);

/// Applies the epilogue to the kernel's `values`, and stores the result. `rowOffset` gives, for an
/// input or the output, the offset of the row; the lanes lie in it from `column` on.
void emitEpilogue(TileEmitter &e, ArrayRef<Value> values, function_ref<Index(Value view)> rowOffset,
                  const Index &column, const Lanes &lanes);
/// The same for registers that follow each other in a row.
void emitEpilogues(TileEmitter &e, ArrayRef<Value> values,
                   function_ref<Index(Value view)> rowOffset, Index column, ArrayRef<Lanes> lanes);

} // namespace inlay
