// Lets attention read its keys and values as they are stored: unrepeated, and in f16.
#include "Select.h"
#include "Weights.h"
#include "inlay/Dialect/Inlay/Rewriting.h"

namespace inlay {

/// The tensor whose heads `repeated` repeats by a broadcast and a reshape, and the batch between
/// the two.
static std::optional<std::pair<Value, Shape>> findRepeatedHeads(Value repeated) {
  auto reshape = repeated.getDefiningOp<ReshapeOp>();
  auto broadcast = reshape ? reshape.getInput().getDefiningOp<BroadcastOp>() : nullptr;
  if (!broadcast || getRank(broadcast) < 2)
    return std::nullopt;
  Shape shape = getShape(broadcast.getType());
  for (Value other : {repeated, Value(broadcast.getInput())})
    if (ArrayRef<Dim>(getShape(other)).take_back(2) != ArrayRef(shape).take_back(2))
      return std::nullopt;
  return std::pair(Value(broadcast.getInput()), Shape(ArrayRef(shape).drop_back(2)));
}

/// The same views of the f16 that `tensor` is widened from, or null.
static Value findNarrow(OpBuilder &builder, Value tensor) {
  Operation *view = tensor.getDefiningOp();
  if (!isa_and_present<ReshapeOp, TransposeOp, SliceOp, BroadcastOp>(view)) {
    Value source = skipWidening(tensor);
    return getElementTypeOrSelf(source).isF16() ? source : Value();
  }
  Value inner = findNarrow(builder, view->getOperand(0));
  if (!inner)
    return {};
  Operation *copy = builder.clone(*view);
  copy->setOperand(0, inner);
  copy->getResult(0).setType(getTensorType(getShape(tensor), builder.getF16Type()));
  return copy->getResult(0);
}

/// Gives the query heads that share a key an axis of their own, along which it is broadcast.
Value selectKernel(OpBuilder &builder, AttentionOp op) {
  for (OpOperand *cache : {&op.getKeyMutable(), &op.getValueMutable()})
    if (Value narrow = findNarrow(builder, cache->get()))
      cache->set(narrow);
  auto key = findRepeatedHeads(op.getKey()), value = findRepeatedHeads(op.getValue());
  auto getBatch = [](Value matrices) {
    return Shape(ArrayRef<Dim>(getShape(matrices)).drop_back(2));
  };
  Shape batch = getBatch(op);
  if (!key || !value || key->second != value->second || getBatch(op.getQuery()) != batch ||
      getBatch(op.getKey()) != batch || getBatch(op.getValue()) != batch)
    return {};
  auto regroup = [&](Value tensor) -> std::optional<Shape> {
    std::optional<Shape> shape = reshapeOperand(getBatch(tensor), batch, key->second);
    if (shape)
      llvm::append_range(*shape, ArrayRef<Dim>(getShape(tensor)).take_back(2));
    return shape;
  };
  std::optional<Shape> result = regroup(op);
  if (!result || !llvm::all_of(op.getOperands(), regroup))
    return {};
  SmallVector<Value> operands;
  for (Value operand : op.getOperands())
    operands.push_back(
        buildReshape(builder, op.getLoc(), operand, regroup(operand).value_or(Shape())));
  operands[1] = key->first;
  operands[2] = value->first;
  Operation *grouped = builder.clone(*op);
  grouped->setOperands(operands);
  grouped->getResult(0).setType(getTensorType(*result, op.getType().getElementType()));
  return buildReshape(builder, op.getLoc(), grouped->getResult(0), getShape(op.getType()));
}

} // namespace inlay
