// Looks through views for weights, and holds their magnitudes against the ranges of narrow types.
#include "Weights.h"

#include "inlay/Transforms/Matching.h"

namespace inlay {

static bool isOneMatrix(Value tensor) {
  auto type = cast<RankedTensorType>(tensor.getType());
  return type.getRank() >= 2 && type.hasStaticShape() &&
         llvm::product_of(type.getShape().drop_back(2)) == 1;
}

Matrix Matrix::find(Value tensor) {
  if (!isOneMatrix(tensor))
    return {};
  Operation *op = tensor.getDefiningOp();
  if (!isa_and_present<ReshapeOp, TransposeOp>(op) || !isOneMatrix(op->getOperand(0)))
    return {tensor};
  Matrix inner = find(op->getOperand(0));
  if (auto transpose = dyn_cast<TransposeOp>(op)) {
    ArrayRef<int64_t> last = transpose.getPermutation().take_back(2);
    if (std::min(last[0], last[1]) != getRank(tensor) - 2)
      return {tensor};
    inner.isTransposed ^= last[0] > last[1];
    return inner;
  }
  return getShape(tensor).back() == getShape(op->getOperand(0)).back() ? inner : Matrix{tensor};
}

Matrix Matrix::find(GatherOp op) {
  if (getRank(op.getInput()) != 2)
    return {};
  Matrix matrix = find(op.getInput());
  matrix.isTransposed ^= op.getAxis() == 0;
  return matrix;
}

Value Matrix::build(Emitter &e) const {
  Value matrix = e.reshape(source, ArrayRef<Dim>(getShape(source)).take_back(2));
  return isTransposed ? e.transpose(matrix, {1, 0}) : matrix;
}

MatmulOp findTiedProduct(GatherOp embedding, ArrayRef<MatmulOp> products) {
  Matrix matrix = Matrix::find(embedding);
  const auto *found = llvm::find_if(
      products, [&](MatmulOp product) { return Matrix::find(product.getRhs()) == matrix; });
  return matrix.source && found != products.end() ? *found : nullptr;
}

/// The weight behind views and a widening from 16 bits, or null.
static WeightOp findWeight(Value tensor) {
  while (Operation *op = tensor.getDefiningOp()) {
    bool isWidening =
        op->getNumOperands() == 1 && matchUnary<arith::ExtFOp>(tensor) == op->getOperand(0);
    if (!isWidening && !isa<ReshapeOp, TransposeOp, SliceOp>(op))
      return dyn_cast<WeightOp>(op);
    tensor = op->getOperand(0);
  }
  return {};
}

Type findExactType(Value tensor) {
  WeightOp weight = findWeight(tensor);
  if (!weight)
    return {};
  if (Type element = weight.getType().getElementType(); element.isF16() || element.isBF16())
    return element;
  return weight.getExactIn().value_or(Type());
}

bool isSlot(Value tensor) {
  Value source = Matrix::find(tensor).source;
  if (auto joined = source ? source.getDefiningOp<ConcatOp>() : nullptr)
    return llvm::any_of(joined.getInputs(), isSlot);
  WeightOp weight = findWeight(tensor);
  return weight && weight.isSlot();
}

bool isWeight(Value tensor) { return findWeight(tensor) != nullptr; }

Value skipWidening(Value tensor) {
  auto map = tensor.getDefiningOp<MapOp>();
  if (!map || map.getInputs().size() != 1 || map.getBody()->getOperations().size() != 2)
    return tensor;
  Value source = map.getInputs().front();
  Operation *widening = map.getYielded().getDefiningOp();
  bool fits =
      isa_and_present<arith::ExtFOp>(widening) ||
      (isa_and_present<arith::SIToFPOp>(widening) && getElementTypeOrSelf(source).isInteger(8));
  return fits && getShape(source) == getShape(tensor) ? source : tensor;
}

bool RoundableWeights::contains(OpOperand &operand) const {
  Value weights = operand.get();
  return weightOnly.contains(weights) && !weightOnly.contains(operand.getOwner()->getResult(0)) &&
         getElementTypeOrSelf(weights).isF32() && product(getShape(weights)) != 0;
}

bool RoundableWeights::canRound(OpOperand &operand, Type type) const {
  // Masks start at -10,000.
  constexpr double mostInI8 = 8192, largestF16 = 65504, leastNormalF16 = 0x1p-14;
  double most = magnitudes.lookup(operand.get()).most;
  if (!contains(operand) || isSlot(operand.get()) ||
      (type.isF16() && most > 0 && most < leastNormalF16))
    return false;
  return most <= (type.isInteger(8) ? mostInI8 : largestF16);
}

void RoundableWeights::guard(OpOperand &operand, Type type) const {
  // The first magnitudes that bf16 and f16 round to infinity.
  double limit = type.isBF16() ? 0x1.ffp127 : 65520;
  if (getParts(operand.get()) == 0)
    return;
  OpBuilder builder(operand.getOwner());
  Emitter e(builder, operand.getOwner()->getLoc());
  // The check comes before a matrix's views, so that a tied one stays tied.
  Matrix matrix = Matrix::find(operand.get());
  if (!matrix.source)
    return operand.set(requireBelow(builder, e.loc, operand.get(), limit));
  matrix.source = requireBelow(builder, e.loc, matrix.source, limit);
  operand.set(e.withRank(matrix.build(e), getRank(operand.get())));
}

} // namespace inlay
