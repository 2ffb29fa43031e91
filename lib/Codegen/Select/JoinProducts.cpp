// Joins the layers that read the same activations, so that they run as one step.
#include "Blocks.h"
#include "inlay/Transforms/Matching.h"

namespace inlay {

/// Moves what computes a tensor of weights up to `place`.
static void hoist(Value tensor, Operation *place) {
  Operation *op = tensor.getDefiningOp();
  if (!op || op->isBeforeInBlock(place))
    return;
  for (Value operand : op->getOperands())
    hoist(operand, place);
  op->moveBefore(place);
}

/// The operand of the map that adds a bias to the product, if nothing else reads that; or null.
static OpOperand *findBias(MatmulOp product, const RoundableWeights &weights) {
  auto map = product->hasOneUse() ? dyn_cast<MapOp>(*product->user_begin()) : nullptr;
  if (!map || map.getNumOperands() != 2 || map.getType() != product.getType() ||
      map.getBody()->getOperations().size() != 2)
    return nullptr;
  OpOperand &bias = map->getOpOperand(map->getOperand(0) == product.getResult() ? 1 : 0);
  Shape shape = getShape(bias.get());
  bool isBias =
      llvm::is_contained(matchBinary<arith::AddFOp>(map), TermPair(product, bias.get())) &&
      weights.contains(bias) && shape.back() == getShape(product).back() &&
      inlay::product(shape) == shape.back();
  return isBias ? &bias : nullptr;
}

void joinProducts(ArrayRef<MatmulOp> products, const RoundableWeights &weights,
                  function_ref<Value(Emitter &)> build) {
  MatmulOp first = products.front();
  IRRewriter rewriter(first);
  SmallVector<Location> locs;
  SmallVector<OpOperand *> biases;
  for (MatmulOp product : products) {
    hoist(product.getRhs(), first);
    locs.push_back(product.getLoc());
    biases.push_back(findBias(product, weights));
  }
  Emitter e(rewriter, rewriter.getFusedLoc(locs));
  Value joined = build(e);
  int64_t axis = getRank(joined) - 1;

  // Two products are most likely a gated unit, whose map takes in their biases.
  bool joinsBiases =
      products.size() > 2 && llvm::all_of(biases, [&](OpOperand *bias) {
        return bias && weights.getParts(bias->get()) == weights.getParts(biases.front()->get());
      });
  if (joinsBiases) {
    SmallVector<Value> parts;
    for (OpOperand *bias : biases) {
      hoist(bias->get(), first);
      parts.push_back(bias->get());
    }
    joined = e.add(joined, buildConcat(rewriter, e.loc, parts, axis));
  }
  SmallVector<Value> slices;
  for (Dim start; MatmulOp product : products) {
    Dim columns = getShape(product).back();
    slices.push_back(e.slice(joined, axis, std::exchange(start, start + columns), columns));
  }
  for (auto [product, bias, slice] : llvm::zip_equal(products, biases, slices)) {
    if (joinsBiases)
      rewriter.replaceOp(bias->getOwner(), slice);
    rewriter.replaceOp(product, slice);
  }
}

} // namespace inlay
