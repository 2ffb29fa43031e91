// Grouped-query attention, with no repeated keys or values.
#include "Select.h"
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

/// Gives the query heads that share a key an axis of their own, along which it is broadcast.
Value selectKernel(OpBuilder &builder, AttentionOp op) {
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
  std::optional<Shape> query = regroup(op.getQuery()), result = regroup(op),
                       bias = op.getBias() ? regroup(op.getBias()) : Shape();
  if (!query || !result || !bias)
    return {};
  Location loc = op.getLoc();
  Value queries = buildReshape(builder, loc, op.getQuery(), *query);
  auto grouped = AttentionOp::create(
      builder, loc, getTensorType(*result, op.getType().getElementType()), queries, key->first,
      value->first, op.getBias() ? buildReshape(builder, loc, op.getBias(), *bias) : Value(),
      op.getScale(), op.getNanToZero());
  grouped.setScaled(op.getScaled());
  return buildReshape(builder, loc, grouped, getShape(op.getType()));
}

} // namespace inlay
