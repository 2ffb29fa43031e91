// Looks behind each input of a map for an op that can take the map as its epilogue.
#include "Epilogues.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/IRMapping.h"

namespace inlay {

/// A second product is neither blocked for the cache nor prefetched, so it must be shallow.
constexpr int64_t deepestAddend = 128;

static std::optional<Producer> findProducer(MapOp map, unsigned input) {
  // Under a broadcast, the anchor would have to make each element several times.
  if (getShape(map.getInputs()[input]) != getShape(map.getResult()))
    return std::nullopt;
  SmallVector<Operation *> views;
  Operation *op = map.getInputs()[input].getDefiningOp();
  while (isa_and_present<ReshapeOp, TransposeOp>(op) && op->hasOneUse()) {
    views.push_back(op);
    op = op->getOperand(0).getDefiningOp();
  }
  if (!op || !isAnchor(op) || !op->hasOneUse())
    return std::nullopt;
  std::ranges::reverse(views);
  return Producer{op, views, input};
}

/// Whether the map does nothing with two products but add them, and `addend` can run in the tiles
/// of `main`: it has no window, and is the shallower.
static bool canShareSums(MapOp map, const Producer &main, const Producer &addend) {
  auto first = dyn_cast<ContractOp>(main.anchor), second = dyn_cast<ContractOp>(addend.anchor);
  if (!first || !second || first.getWinograd() != 0 || first.getType() != second.getType() ||
      first.getWindow().getRank() != second.getWindow().getRank() ||
      !llvm::all_of(llvm::concat<Operation *const>(main.views, addend.views),
                    llvm::IsaPred<ReshapeOp>))
    return false;
  WindowAttr window = second.getWindow();
  auto getDepth = [](ContractOp op) { return getShape(op.getPanels()).rbegin()[1].upperBound(); };
  if (!second.getPanels().getType().getElementType().isF32() || window.getTapCount() != 1 ||
      window.isPadded() || llvm::product_of(window.getStrides()) != 1 ||
      getDepth(second) > std::min(getDepth(first), deepestAddend))
    return false;
  Value lhs = map.getBody()->getArgument(main.input),
        rhs = map.getBody()->getArgument(addend.input);
  return lhs.hasOneUse() && rhs.hasOneUse() && *lhs.user_begin() == *rhs.user_begin() &&
         isa<arith::AddFOp>(*lhs.user_begin());
}

std::optional<Fusion> findFusion(MapOp map) {
  if (map.isPositional() || !map.getBody()->getOps<scf::ForOp>().empty())
    return std::nullopt;
  SmallVector<Producer, 2> producers;
  for (unsigned input = 0; input < map.getInputs().size(); ++input)
    if (std::optional<Producer> producer = findProducer(map, input))
      producers.push_back(*producer);
  if (producers.empty())
    return std::nullopt;
  for (const Producer &main : producers)
    for (const Producer &addend : producers)
      if (&main != &addend && canShareSums(map, main, addend))
        return Fusion{main, addend};
  return Fusion{*llvm::max_element(producers,
                                   [](const Producer &a, const Producer &b) {
                                     return a.anchor->isBeforeInBlock(b.anchor);
                                   }),
                std::nullopt};
}

void cloneEpilogue(const Fusion &fusion, MapOp map, Region &epilogue) {
  IRMapping mapping;
  map.getRegion().cloneInto(&epilogue, mapping);
  Block &body = epilogue.front();
  Value old = body.getArgument(fusion.main.input);
  Value element = body.insertArgument(0U, old.getType(), old.getLoc());
  if (fusion.addend) {
    Operation *sum = *old.user_begin();
    sum->getResult(0).replaceAllUsesWith(element);
    sum->erase();
  }
  old.replaceAllUsesWith(element);
  llvm::BitVector replaced(body.getNumArguments());
  for (const Producer &producer : fusion.getProducers())
    replaced.set(producer.input + 1);
  body.eraseArguments(replaced);
}

} // namespace inlay
