// The definitions of matmul, convolution and attention, and of a block-quantized matrix.
#include "../Scalars.h"
#include "Definition.h"
#include "Expand.h"
#include "inlay/Dialect/Inlay/Emitter.h"

#include "mlir/Dialect/Arith/IR/Arith.h"

namespace inlay {

/// Widens an operand from its format to the type of the accumulator.
static Value widen(IndexBuilder &b, Value operand, OperandFormat format, Type wide) {
  if (operand.getType() == wide)
    return operand;
  if (isa<FloatType>(operand.getType()))
    return arith::ExtFOp::create(b, wide, operand);
  if (isa<FloatType>(wide))
    return arith::SIToFPOp::create(b, wide, operand);
  return format == OperandFormat::U8 ? Value(arith::ExtUIOp::create(b, wide, operand))
                                     : arith::ExtSIOp::create(b, wide, operand);
}

static Values addProduct(IndexBuilder &b, ValueRange sum, Value lhs, Value rhs,
                         EncodingAttr encoding) {
  if (encoding && encoding.getBlock() == 0) {
    lhs = widen(b, lhs, encoding.getLhs(), sum[0].getType());
    rhs = widen(b, rhs, encoding.getRhs(), sum[0].getType());
  }
  Value term = buildCombine(b, b.getLoc(), Combiner::Product, lhs, rhs);
  return {buildCombine(b, b.getLoc(), Combiner::Sum, sum[0], term)};
}

/// Reads a table whose axes of size 1 are broadcast.
static Value readBroadcast(IndexBuilder &b, Value table, Position position) {
  for (auto [index, size] : llvm::zip_equal(position, getShape(table)))
    if (size == 1)
      index = 0;
  return read(b, table, position);
}

Value expand(OpBuilder &builder, MatmulOp op) {
  return define(builder, op, {}, op.getOperands(),
                [&](IndexBuilder &b, const Position &output, ValueRange tables) {
                  Value zero = buildScalar(b, b.getLoc(), op.getType().getElementType(), 0);
                  Dim length = getShape(op.getLhs()).back();
                  return b.loop(0, length, 1, zero, [&](const Index &k, ValueRange sum) {
                    Position left = output, right = output;
                    left.back() = right[right.size() - 2] = k;
                    Value lhs = readBroadcast(b, tables[0], left);
                    return addProduct(b, sum, lhs, readBroadcast(b, tables[1], right),
                                      op.getEncodingAttr());
                  })[0];
                });
}

Value expand(OpBuilder &builder, ConvOp op) {
  Shape filter = getShape(op.getFilter());
  Dim channels = filter[filter.size() - 2];
  int64_t groups = op.getGroupsAttr().getInt();
  return define(
      builder, op, {}, op.getOperands(),
      [&](IndexBuilder &b, const Position &output, ValueRange tables) {
        Index first = groups == 1 ? 0 : output.back() / filter.back().floorDiv(groups) * channels;
        Value zero = buildScalar(b, b.getLoc(), op.getType().getElementType(), 0);
        return loopOverWindow(
            b, op.getWindow(), tables[0], output, zero,
            [&](ArrayRef<Index> taps, Position position, ValueRange carried) {
              return b.loop(0, channels, 1, carried, [&](const Index &channel, ValueRange sum) {
                Position weight(taps);
                weight.append({channel, output.back()});
                position.back() = first + channel;
                Value element = read(b, tables[0], position);
                return addProduct(b, sum, element, read(b, tables[1], weight),
                                  op.getEncodingAttr());
              });
            })[0];
      });
}

Value expand(OpBuilder &builder, DequantizeBlocksOp op) {
  Emitter e(builder, op.getLoc());
  return e.map(getShape(op), op.getCodes(),
               llvm::to_vector(ValueRange(op.getOperands().drop_front())), [&](const MapScope &x) {
                 Type f32 = builder.getF32Type();
                 Scalar block = x.index(0) / x.dim(op.getBlockAttr().getInt());
                 auto read = [&](size_t table) {
                   return convert(x.extract(table, {block, x.index(1)}), f32);
                 };
                 Scalar code = convert(x[0].withSign(true), f32), scale = read(1);
                 Scalar offset = op.getOffsets() ? read(2) : code.constant(1 << (op.getBits() - 1));
                 return op.getMinimums() ? code * scale + offset : (code - offset) * scale;
               });
}

/// The bias, with the hidden keys' in it. It may be null.
static Value getWholeBias(Emitter &e, AttentionOp op) {
  if (!op.getHidden())
    return op.getBias();
  int64_t axis = getRank(op.getVisible()) - 1;
  Value bias = op.getBias() ? op.getBias() : e.scalar(op.getType().getElementType(), 0);
  Shape shape = getShape(op);
  shape.back() = getShape(op.getKey())[axis - 1];
  Value first = e.slice(op.getVisible(), axis, 0, 1), end = e.slice(op.getVisible(), axis, 1, 1);
  return e.map(shape, {first, end, bias}, {}, [&](const MapScope &x) {
    Scalar key = convert(x.index(axis), x[0].type()), hasBegun = key >= x[0];
    Scalar isSeen = hasBegun & (key < x[1]);
    return choose(isSeen, x[2], x[2].constant(op.getHiddenAttr().getValueAsDouble()));
  });
}

Value expand(OpBuilder &builder, AttentionOp op) {
  Location loc = op.getLoc();
  Emitter e(builder, loc);
  Type element = op.getType().getElementType();
  Value keys = buildMatrixTranspose(builder, loc, e.convert(op.getKey(), element));
  Value scores = e.matmul(op.getQuery(), keys);
  Value scale = buildSplat(builder, loc, element, getRank(scores), op.getScale().convertToDouble());
  scores = buildMapOf<arith::MulFOp>(builder, loc, {scores, scale});
  if (Value bias = getWholeBias(e, op))
    scores = e.add(scores, bias);
  Value weights = SoftmaxOp::create(builder, loc, scores.getType(), scores, getRank(scores) - 1);
  if (op.getNanToZero())
    weights = buildMap(builder, loc, weights, [](OpBuilder &b, Location l, ValueRange p) -> Value {
      Value isNan = arith::CmpFOp::create(b, l, arith::CmpFPredicate::UNO, p[0], p[0]);
      return arith::SelectOp::create(b, l, isNan, buildScalar(b, l, p[0].getType(), 0), p[0]);
    });
  return e.matmul(weights, e.convert(op.getValue(), element));
}

} // namespace inlay
