// Looks behind each input of a map for an op that can take the map as its epilogue.
#include "Epilogues.h"

#include "mlir/Dialect/SCF/IR/SCF.h"

namespace inlay {

std::optional<Fusion> findFusion(MapOp map) {
  bool hasLoop = !map.getBody()->getOps<scf::ForOp>().empty();
  if (map.isPositional() || hasLoop)
    return std::nullopt;
  std::optional<Fusion> best;
  for (OpOperand &input : map.getInputsMutable()) {
    // Under a broadcast, the anchor would have to make each element several times.
    if (getShape(input.get()) != getShape(map.getResult()))
      continue;
    SmallVector<Operation *> views;
    Operation *producer = input.get().getDefiningOp();
    while (isa_and_present<ReshapeOp, TransposeOp>(producer) && producer->hasOneUse()) {
      views.insert(views.begin(), producer);
      producer = producer->getOperand(0).getDefiningOp();
    }
    if (producer && isAnchor(producer) && producer->hasOneUse() &&
        (!best || best->anchor->isBeforeInBlock(producer)))
      best = Fusion{producer, views, input.getOperandNumber()};
  }
  return best;
}

} // namespace inlay
