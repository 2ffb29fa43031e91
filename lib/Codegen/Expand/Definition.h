// The vocabulary in which ops are defined: a map that reads whole tensors by position.
#pragma once

#include "../IndexBuilder.h"

#include "mlir/IR/TypeUtilities.h"

namespace inlay {

using Position = SmallVector<Index>;
/// Computes the element at a position from the region's arguments: inputs, and then tables.
using Definition = function_ref<Value(IndexBuilder &, const Position &, ValueRange)>;

/// A map with the shape and location of `op`'s result.
inline Value define(OpBuilder &builder, Operation *op, ValueRange inputs, ValueRange tables,
                    Definition definition) {
  Shape shape = getShape(op->getResult(0));
  return buildMap(builder, op->getLoc(), shape, inputs, tables,
                  [&](OpBuilder &inner, Location loc, ValueRange arguments) {
                    IndexBuilder b(loc, inner);
                    Position position;
                    for (auto [axis, size] : llvm::enumerate(shape))
                      position.push_back(size == 1 ? 0 : b.wrap(IndexOp::create(b, axis)));
                    return definition(b, position, arguments);
                  });
}

inline Value read(IndexBuilder &b, Value table, ArrayRef<Index> position, Value outside = {}) {
  Values indices;
  for (const Index &index : position)
    indices.push_back(b.get(index));
  return ExtractOp::create(b, getElementTypeOrSelf(table), table, indices, outside);
}

/// Loops over the taps of a window that lie inside `table`, which is [batch, spatial..., channels].
/// `body` gets the taps, the position in the table with the last index of `output`, and what the
/// loops carry.
inline Values loopOverWindow(IndexBuilder &b, WindowAttr window, Value table,
                             const Position &output, ValueRange initial,
                             function_ref<Values(ArrayRef<Index>, Position, ValueRange)> body) {
  Position start = output;
  SmallVector<IndexBuilder::Bounds> bounds;
  for (size_t axis = 0; axis < window.getRank(); ++axis) {
    start[axis + 1] = getWindowStart(window, axis, output[axis + 1]);
    bounds.push_back(getTapsInside(b, window, axis, start[axis + 1], getShape(table)[axis + 1]));
  }
  return b.loopNest(bounds, initial, [&](ArrayRef<Index> taps, ValueRange carried) {
    Position position = start;
    for (auto [axis, tap] : llvm::enumerate(taps))
      position[axis + 1] += tap * window.getDilations()[axis];
    return body(taps, position, carried);
  });
}

} // namespace inlay
