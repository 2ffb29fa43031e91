// Pairs each op that has a kernel with the map that can be its epilogue.
#pragma once

#include "inlay/Dialect/Ops.h"

namespace inlay {

/// An op with a kernel of its own, whose one user is a map, perhaps behind views.
struct Fusion {
  Operation *anchor;
  /// The reshapes and transposes between the two, in order.
  SmallVector<Operation *> views;
  /// The map's input that carries the anchor's result.
  unsigned input;
};

inline bool isAnchor(Operation *op) {
  return isa<ContractOp, ConvOp, AttentionOp, SoftmaxOp, NormOp, ReduceOp>(op);
}

/// The fusion that ends in `map`. Of several anchors it takes the last, whose operands are warm.
std::optional<Fusion> findFusion(MapOp map);

} // namespace inlay
