// Each op's definition, as maps. Every function returns the value that replaces the op's result.
#pragma once

#include "inlay/Dialect/Inlay/Builders.h"

namespace inlay {

Value expand(OpBuilder &builder, PadOp op);
Value expand(OpBuilder &builder, GatherOp op);
Value expand(OpBuilder &builder, PackOp op);
Value expand(OpBuilder &builder, DequantizeBlocksOp op);
Value expand(OpBuilder &builder, ReduceOp op);
Value expand(OpBuilder &builder, PoolOp op);
Value expand(OpBuilder &builder, SoftmaxOp op);
Value expand(OpBuilder &builder, NormOp op);
Value expand(OpBuilder &builder, MatmulOp op);
Value expand(OpBuilder &builder, ConvOp op);
Value expand(OpBuilder &builder, AttentionOp op);

/// The message of a gather's check.
inline std::string describeBadIndex(const Dim &size) {
  return "an index is out of range for an axis of size " + size.describe();
}

/// Pads with zeros. Under a transpose it pads first, so that the copy runs along memory.
Value buildZeroPad(OpBuilder &builder, Location loc, Value input, ArrayRef<Dim> low,
                   ArrayRef<Dim> high);

} // namespace inlay
