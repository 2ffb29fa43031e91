// Finds a map that adds two products, of which one has a small K, and makes that an inlay.low_rank.
#include "../../Group/Producers.h"
#include "inlay/Codegen/Passes.h"

#include "mlir/Dialect/Arith/IR/Arith.h"

namespace inlay {

#define GEN_PASS_DEF_FUSELOWRANK
#include "inlay/Codegen/Passes.h.inc"

namespace {

/// The second product is neither blocked for the cache nor prefetched, so its K must be small.
constexpr int64_t largestK = 128;

/// Whether `addend` can run in the tiles of `base`: it has no window, and the smaller K.
bool fitsTilesOf(ContractOp base, ContractOp addend) {
  WindowAttr window = addend.getWindow();
  auto getK = [](ContractOp op) { return getShape(op.getPanels()).rbegin()[1].upperBound(); };
  return !base.getWinograd() && base.getType() == addend.getType() &&
         base.getWindow().getRank() == window.getRank() &&
         addend.getEncoding().getRhs() == OperandFormat::F32 && window.getTapCount() == 1 &&
         !window.isPadded() && llvm::product_of(window.getStrides()) == 1 &&
         getK(addend) <= std::min(getK(base), largestK);
}

/// The add in the map, if the map does nothing else with the two results.
arith::AddFOp findSum(MapOp map, const Producer &base, const Producer &addend) {
  Value lhs = map.getBody()->getArgument(base.input),
        rhs = map.getBody()->getArgument(addend.input);
  bool keepsOrder = llvm::all_of(llvm::concat<Operation *const>(base.views, addend.views),
                                 llvm::IsaPred<ReshapeOp>);
  if (!keepsOrder || !lhs.hasOneUse() || !rhs.hasOneUse() || *lhs.user_begin() != *rhs.user_begin())
    return {};
  return dyn_cast<arith::AddFOp>(*lhs.user_begin());
}

bool fuse(MapOp map, const Producer &base, const Producer &addend) {
  auto first = dyn_cast<ContractOp>(base.anchor), second = dyn_cast<ContractOp>(addend.anchor);
  arith::AddFOp sum =
      first && second && fitsTilesOf(first, second) ? findSum(map, base, addend) : nullptr;
  if (!sum)
    return false;
  OpBuilder builder(map);
  Value fused = LowRankOp::create(builder, first.getLoc(), first.getType(), first,
                                  second.getInput(), second.getPanels());
  fused.getDefiningOp()->setDiscardableAttrs(second->getDiscardableAttrDictionary());
  first.getResult().replaceAllUsesExcept(fused, fused.getDefiningOp());
  for (Operation *view : base.views)
    view->moveBefore(map);

  IRRewriter(sum).replaceOp(sum, map.getBody()->getArgument(base.input));
  map.getBody()->eraseArgument(addend.input);
  map.getInputsMutable().erase(addend.input);
  for (Operation *view : llvm::reverse(addend.views))
    view->erase();
  second.erase();
  return true;
}

void fuseFirstPair(MapOp map) {
  SmallVector<Producer, 2> producers = findProducers(map);
  for (const Producer &base : producers)
    for (const Producer &addend : producers)
      if (&base != &addend && fuse(map, base, addend))
        return;
}

struct FuseLowRank : impl::FuseLowRankBase<FuseLowRank> {
  void runOnOperation() override {
    SmallVector<MapOp> maps;
    getOperation().walk([&](MapOp map) { maps.push_back(map); });
    llvm::for_each(maps, fuseFirstPair);
  }
};

} // namespace
} // namespace inlay
