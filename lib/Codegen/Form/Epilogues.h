// Pairs each op that has a kernel with the map that can be its epilogue.
#pragma once

#include "inlay/Dialect/Ops.h"

namespace inlay {

/// An op with a kernel of its own, whose one user is a map, perhaps behind views.
struct Producer {
  Operation *anchor;
  /// The reshapes and transposes between the two, in order.
  SmallVector<Operation *> views;
  /// The map's input that carries the anchor's result.
  unsigned input;
};

struct Fusion {
  Producer main;
  /// A plain product that the map first adds to the main one, as a low-rank adapter's is.
  std::optional<Producer> addend;

  SmallVector<Producer, 2> getProducers() const {
    return addend ? SmallVector<Producer, 2>{main, *addend} : SmallVector<Producer, 2>{main};
  }
};

inline bool isAnchor(Operation *op) {
  return isa<ContractOp, ConvOp, AttentionOp, SoftmaxOp, NormOp, ReduceOp>(op);
}

/// The fusion that ends in `map`. Of several anchors it takes the last, whose operands are warm.
std::optional<Fusion> findFusion(MapOp map);

/// Copies the map's region as the kernel takes it: the kernel's element, then the other inputs.
void cloneEpilogue(const Fusion &fusion, MapOp map, Region &epilogue);

} // namespace inlay
