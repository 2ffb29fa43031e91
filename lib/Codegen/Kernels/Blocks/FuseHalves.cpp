// Finds a map of the two halves of a block-quantized product, and gives it an inlay.halves.
#include "inlay/Codegen/Passes.h"
#include "inlay/Dialect/Inlay/Rewriting.h"
#include "inlay/Transforms/Matching.h"

#include "mlir/Dialect/SCF/IR/SCF.h"

namespace inlay {

#define GEN_PASS_DEF_FUSEHALVES
#include "inlay/Codegen/Passes.h.inc"

namespace {

/// The slices of the lower and the upper half, if they are the product's only users.
std::optional<std::array<SliceOp, 2>> findHalves(BlockContractOp op) {
  Shape half = getShape(op), upper(half.size(), 0);
  if (!op.getResult().hasNUses(2) || !half.back().exactDiv(2 * panelWidth))
    return std::nullopt;
  upper.back() = half.back() = half.back().floorDiv(2);
  std::array<SliceOp, 2> slices = {};
  for (Operation *user : op->getUsers()) {
    auto slice = dyn_cast<SliceOp>(user);
    if (!slice || !slice->hasOneUse() || getShape(slice) != half ||
        llvm::any_of(slice.getSteps(), [](int64_t step) { return step != 1; }))
      return std::nullopt;
    if (const Shape &starts = slice.getStarts().getDims(); starts == upper || starts.back() == 0)
      slices[starts == upper] = slice;
  }
  return slices[0] && slices[1] ? std::optional(slices) : std::nullopt;
}

/// The kernel cannot store the halves themselves, so the map must be certain to be its epilogue.
bool isSureEpilogue(MapOp map, ArrayRef<SliceOp> halves) {
  return !map.isPositional() && map.getBody()->getOps<scf::ForOp>().empty() &&
         getShape(map) == getShape(SliceOp(halves[0])) &&
         llvm::all_of(map.getInputs(), [&](Value input) {
           return llvm::is_contained(halves, input.getDefiningOp()) ||
                  skipReshapes(input).getDefiningOp<StoredOp>();
         });
}

void fuse(BlockContractOp op) {
  std::optional<std::array<SliceOp, 2>> slices = findHalves(op);
  auto map = slices ? dyn_cast<MapOp>(*(*slices)[0]->user_begin()) : nullptr;
  if (!map || *(*slices)[1]->user_begin() != map || !isSureEpilogue(map, *slices))
    return;
  IRRewriter rewriter(map);
  Type type = (*slices)[0].getType();
  auto halves = HalvesOp::create(rewriter, op.getLoc(), type, type, op);
  for (auto [slice, half] : llvm::zip_equal(*slices, halves.getResults()))
    rewriter.replaceOp(slice, half);
}

struct FuseHalves : impl::FuseHalvesBase<FuseHalves> {
  void runOnOperation() override {
    SmallVector<BlockContractOp> products;
    getOperation().walk([&](BlockContractOp op) { products.push_back(op); });
    llvm::for_each(products, fuse);
  }
};

} // namespace
} // namespace inlay
