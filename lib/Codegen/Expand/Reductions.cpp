// The definitions of reduce, pool, softmax and norm.
#include "../Scalars.h"
#include "Definition.h"
#include "Expand.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Math/IR/Math.h"

namespace inlay {

Value expand(OpBuilder &builder, ReduceOp op) {
  Shape shape = getShape(op.getInput());
  Type element = op.getType().getElementType();
  SmallVector<IndexBuilder::Bounds> bounds;
  Dim count = 1;
  for (int64_t axis : op.getAxes()) {
    bounds.emplace_back(0, shape[axis]);
    count *= shape[axis];
  }
  return define(
      builder, op, {}, op.getInput(),
      [&](IndexBuilder &b, Position position, ValueRange tables) -> Value {
        Value identity = buildIdentity(b, b.getLoc(), op.getCombiner(), element);
        Value total = b.loopNest(bounds, identity, [&](ArrayRef<Index> indices, ValueRange sum) {
          for (auto [axis, index] : llvm::zip(op.getAxes(), indices))
            position[axis] = index;
          Value next = read(b, tables[0], position);
          return Values{buildCombine(b, b.getLoc(), op.getCombiner(), sum[0], next)};
        })[0];
        if (op.getCombiner() != Combiner::Mean)
          return total;
        return arith::DivFOp::create(b, total, buildCount(b, b.getLoc(), b.get(count), element));
      });
}

Value expand(OpBuilder &builder, PoolOp op) {
  Type element = op.getType().getElementType();
  WindowAttr window = op.getWindow();
  return define(builder, op, {}, op.getInput(),
                [&](IndexBuilder &b, const Position &output, ValueRange tables) -> Value {
                  Value identity = buildIdentity(b, b.getLoc(), op.getCombiner(), element);
                  Value total = loopOverWindow(
                      b, window, tables[0], output, identity,
                      [&](ArrayRef<Index>, const Position &position, ValueRange sum) {
                        Value next = read(b, tables[0], position);
                        return Values{buildCombine(b, b.getLoc(), op.getCombiner(), sum[0], next)};
                      })[0];
                  if (op.getCombiner() != Combiner::Mean)
                    return total;
                  Value count = b.get(1);
                  for (size_t axis = 0; axis < window.getRank(); ++axis) {
                    auto [first, end] = getTapsInside(
                        b, window, axis, getWindowStart(window, axis, output[axis + 1]),
                        getShape(tables[0])[axis + 1]);
                    count = b.createOrFold<arith::MulIOp>(count, b.get(b.max(end - first, 0)));
                  }
                  return arith::DivFOp::create(b, total, buildCount(b, b.getLoc(), count, element));
                });
}

Value expand(OpBuilder &builder, SoftmaxOp op) {
  Location loc = op.getLoc();
  int64_t axis = op.getAxisAttr().getInt();
  Value largest = buildReduce(builder, loc, op.getInput(), Combiner::Max, axis);
  Value powers = buildMap(
      builder, loc, {op.getInput(), largest}, [](OpBuilder &b, Location l, ValueRange x) -> Value {
        return math::ExpOp::create(b, l, arith::SubFOp::create(b, l, x[0], x[1]));
      });
  Value total = buildReduce(builder, loc, powers, Combiner::Sum, axis);
  return buildMapOf<arith::DivFOp>(builder, loc, {powers, total});
}

Value expand(OpBuilder &builder, NormOp op) {
  Location loc = op.getLoc();
  int64_t axis = op.getAxisAttr().getInt();
  Value deviation = op.getInput();
  if (op.getCentered())
    deviation = buildMapOf<arith::SubFOp>(
        builder, loc, {deviation, buildReduce(builder, loc, deviation, Combiner::Mean, axis)});
  Value squares = buildMapOf<arith::MulFOp>(builder, loc, {deviation, deviation});
  Value spread = buildMap(
      builder, loc, buildReduce(builder, loc, squares, Combiner::Mean, axis),
      [&](OpBuilder &b, Location l, ValueRange variance) -> Value {
        Value epsilon = buildScalar(b, l, variance[0].getType(), op.getEpsilon().convertToDouble());
        return math::SqrtOp::create(b, l, arith::AddFOp::create(b, l, variance[0], epsilon));
      });
  return buildMapOf<arith::DivFOp>(builder, loc, {deviation, spread});
}

} // namespace inlay
