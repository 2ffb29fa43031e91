// The rewrites that bring ops into the forms that kernels take, once their encodings are chosen.
#pragma once

#include "inlay/Dialect/Inlay/Emitter.h"

namespace inlay {

/// Each returns what replaces the op, or null if it stays as it is.
Value selectKernel(OpBuilder &builder, MatmulOp op);
Value selectKernel(OpBuilder &builder, ConvOp op);
Value selectKernel(OpBuilder &builder, AttentionOp op);
/// `products` are those with weights on their right.
Value selectKernel(OpBuilder &builder, GatherOp op, ArrayRef<MatmulOp> products);

Value selectBlockContract(OpBuilder &builder, MatmulOp op);
/// For a gather of the columns of `blocks`.
Value gatherFromBlocks(OpBuilder &builder, GatherOp op, DequantizeBlocksOp blocks);
/// Gives element `k`, an i32, of the column in that lane of that panel. Tables count from 1.
using ReadElement = function_ref<Scalar(const MapScope &, Scalar panel, Scalar lane, Scalar k)>;
Value gatherFromPanels(Emitter &e, GatherOp op, ArrayRef<Value> tables, ReadElement read);

/// Pads an axis with zeros until whole groups fill it.
Value fillGroups(OpBuilder &builder, Location loc, Value tensor, int64_t axis, int64_t group);

/// `window` with `count` axes in front over which it does not slide; all of them if it is null.
WindowAttr prependAxes(MLIRContext *context, WindowAttr window, size_t count);

/// Packs `weights`, which are [batch..., taps, C, N], and contracts the input with them.
Value buildContract(OpBuilder &builder, Location loc, Type result, Value input, Value weights,
                    WindowAttr window, EncodingAttr encoding, WinogradAttr winograd = {});

/// Turns a filter [taps, C, N] into [points, C, N].
Value buildWinogradFilter(OpBuilder &builder, Location loc, Value filter, WindowAttr window,
                          int64_t points);

} // namespace inlay
