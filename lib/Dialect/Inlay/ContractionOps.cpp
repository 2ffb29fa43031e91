// The shape rules of matrix products, convolution and attention.
#include "Verify.h"
#include "inlay/Dialect/Inlay/Builders.h"
#include "inlay/Dialect/Inlay/Winograd.h"

#include "mlir/IR/TypeUtilities.h"

namespace inlay {

static LogicalResult verifyMatrices(Operation *op, Value first, ValueRange others) {
  if (getRank(first) < 2)
    return op->emitOpError() << "operands must have rank 2 or more, but one has " << getRank(first);
  for (Value other : others)
    if (failed(verifyRank(op, "each operand", other, getRank(first))))
      return failure();
  return success();
}

/// What the first `rank` sizes of the tensors broadcast to.
static std::optional<Shape> getBatch(ValueRange tensors, int64_t rank) {
  SmallVector<Shape> batches;
  for (Value tensor : tensors)
    batches.emplace_back(getShape(tensor)).truncate(rank);
  return broadcastShapes(batches);
}

/// Checks that the operand's own batch is followed by `sizes`.
static LogicalResult verifyTail(Operation *op, StringRef what, Value tensor, ArrayRef<Dim> sizes) {
  Shape expected = getShape(tensor);
  llvm::copy(sizes, expected.end() - sizes.size());
  return verifyShape(op, what, tensor, expected);
}

/// Checks that the result is the operands' common batch, followed by `sizes`.
static LogicalResult verifyBatchedResult(Operation *op, int64_t batchRank, ArrayRef<Dim> sizes) {
  std::optional<Shape> shape = getBatch(op->getOperands(), batchRank);
  if (!shape)
    return op->emitOpError() << "batch sizes must be equal or 1";
  llvm::append_range(*shape, sizes);
  return verifyShape(op, "result", op->getResult(0), *shape);
}

static LogicalResult verifyEncoded(Operation *op, EncodingAttr encoding, bool roundsInput = false) {
  std::array expected = {roundsInput ? encoding.getResultType() : encoding.getLhsType(),
                         encoding.getRhsType(), encoding.getResultType()};
  if (!llvm::all_of_zip(ValueRange{op->getOperand(0), op->getOperand(1), op->getResult(0)},
                        expected,
                        [](Value value, Type type) { return getElementTypeOrSelf(value) == type; }))
    return op->emitOpError() << "its encoding takes " << expected[0] << " and " << expected[1]
                             << ", and gives " << expected[2];
  return success();
}

static LogicalResult verifyProductElements(Operation *op, EncodingAttr encoding) {
  Type result = getElementTypeOrSelf(op->getResult(0));
  bool isUniform = llvm::all_of(
      op->getOperands(), [&](Value operand) { return getElementTypeOrSelf(operand) == result; });
  if (!encoding)
    return isUniform ? success()
                     : op->emitOpError() << "must have one element type, or else an encoding";
  if (encoding.getBlock() != 0)
    return isUniform && result.isF32() ? success()
                                       : op->emitOpError() << "must be f32 to be scaled";
  bool awaitsLowering = encoding.isInteger() && llvm::all_of(op->getOperands(), [](Value operand) {
                          return operand.getDefiningOp<DequantizeOp>();
                        });
  return isUniform && awaitsLowering ? success() : verifyEncoded(op, encoding);
}

LogicalResult MatmulOp::verify() {
  if (failed(verifyProductElements(*this, getEncodingAttr())) ||
      failed(verifyMatrices(*this, getLhs(), getRhs())))
    return failure();
  Shape lhs = getShape(getLhs()), rhs = getShape(getRhs());
  int64_t batchRank = getRank(getLhs()) - 2;
  if (failed(verifyTail(*this, "rhs", getRhs(), {lhs.back(), rhs.back()})))
    return failure();
  return verifyBatchedResult(*this, batchRank, {lhs[batchRank], rhs.back()});
}

Value buildMatmul(OpBuilder &builder, Location loc, Value lhs, Value rhs) {
  int64_t batchRank = getRank(lhs) - 2;
  Shape shape = getBatch({lhs, rhs}, batchRank).value_or(Shape());
  shape.append({getShape(lhs)[batchRank], getShape(rhs).back()});
  return MatmulOp::create(builder, loc, getTensorType(shape, getElementTypeOrSelf(lhs)), lhs, rhs,
                          EncodingAttr());
}

static Shape getConvShape(Value input, Value filter, WindowAttr window) {
  Shape shape = slideWindow(getShape(input), window, 1);
  shape.back() = getShape(filter).back();
  return shape;
}

LogicalResult ConvOp::verify() {
  auto rank = static_cast<int64_t>(getWindow().getRank()) + 2;
  if (failed(verifyProductElements(*this, getEncodingAttr())) ||
      failed(verifyRank(*this, "input", getInput(), rank)) ||
      failed(verifyRank(*this, "filter", getFilter(), rank)))
    return failure();
  int64_t groups = getGroupsAttr().getInt();
  Dim inputs = getShape(getInput()).back(), outputs = getShape(getFilter()).back();
  if (!inputs.exactDiv(groups) || !outputs.exactDiv(groups))
    return emitOpError() << groups << " groups must divide the channels, which are " << inputs.str()
                         << " and " << outputs.str();
  if (getWinograd() && (groups != 1 || !getEncoding()))
    return emitOpError() << "Winograd's method needs one group, and an encoding";
  Shape filter(getWindow().getSizes());
  filter.append({inputs.floorDiv(groups), outputs});
  if (failed(verifyShape(*this, "filter", getFilter(), filter)))
    return failure();
  return verifyShape(*this, "result", getResult(),
                     getConvShape(getInput(), getFilter(), getWindow()));
}

bool ConvOp::isDepthwise() {
  int64_t groups = getGroupsAttr().getInt();
  return groups > 1 && getShape(getInput()).back() == groups &&
         getShape(getResult()).back() == groups;
}

Value buildConv(OpBuilder &builder, Location loc, Value input, Value filter, WindowAttr window,
                int64_t groups) {
  Type type = getTensorType(getConvShape(input, filter, window), getElementTypeOrSelf(input));
  return ConvOp::create(builder, loc, type, input, filter, window, groups, EncodingAttr(),
                        WinogradAttr());
}

/// The rules that attention and its parts share. `operands` are those that have the query's rank.
template <typename Op>
static LogicalResult verifyAttention(Op op, ValueRange operands) {
  if (failed(verifyMatrices(op, op.getQuery(), operands)))
    return failure();
  Type element = op.getType().getElementType();
  auto isStoredAs = [&](Value cache) {
    return getElementTypeOrSelf(cache) == element ||
           (element.isF32() && getElementTypeOrSelf(cache).isF16());
  };
  if (getElementTypeOrSelf(op.getQuery()) != element || !isStoredAs(op.getKey()) ||
      !isStoredAs(op.getValue()) || (op.getBias() && getElementTypeOrSelf(op.getBias()) != element))
    return op.emitOpError() << "must have one element type";
  auto getMatrix = [](Value tensor) { return Shape(ArrayRef<Dim>(getShape(tensor)).take_back(2)); };
  Shape query = getMatrix(op.getQuery()), value = getMatrix(op.getValue());
  if (op.getHidden() && !op.getVisible())
    return op.emitOpError() << "can hide keys only beside a visible range";
  if (!getBatch(operands, getRank(op.getQuery()) - 2))
    return op.emitOpError() << "batch sizes must be equal or 1";
  return failure(
      failed(verifyTail(op, "key", op.getKey(), {value[0], query[1]})) ||
      (op.getVisible() && failed(verifyTail(op, "visible", op.getVisible(), {query[0], 2}))) ||
      (op.getBias() &&
       failed(verifyBroadcast(op, "bias", getMatrix(op.getBias()), {query[0], value[0]}))));
}

template <typename Op>
static Shape getPartsShape(Op op, ValueRange operands) {
  int64_t batchRank = getRank(op.getQuery()) - 2;
  Dim queries = getShape(op.getQuery())[batchRank];
  Shape shape = getBatch(operands, batchRank).value_or(Shape()), value = getShape(op.getValue());
  shape.append({Dim::min(queries, mostFewRows) * (1 - hasManyRows(queries)),
                value[batchRank].ceilDiv(keysInPart), value.back() + 2});
  return shape;
}

LogicalResult AttentionOp::verify() {
  ValueRange operands = getOperands().drop_back(getParts() ? 1 : 0);
  if (failed(verifyAttention(*this, operands)) ||
      (getParts() &&
       failed(verifyShape(*this, "parts", getParts(), getPartsShape(*this, operands)))))
    return failure();
  int64_t batchRank = getRank(getQuery()) - 2;
  return verifyBatchedResult(*this, batchRank,
                             {getShape(getQuery())[batchRank], getShape(getValue()).back()});
}

LogicalResult AttentionPartsOp::verify() {
  return failure(
      failed(verifyAttention(*this, getOperands())) ||
      failed(verifyShape(*this, "result", getResult(), getPartsShape(*this, getOperands()))));
}

Value buildAttentionParts(OpBuilder &builder, AttentionOp op) {
  Type type = getTensorType(getPartsShape(op, op.getOperands()), op.getType().getElementType());
  return AttentionPartsOp::create(builder, op.getLoc(), type, op.getQuery(), op.getKey(),
                                  op.getValue(), op.getBias(), op.getVisible(), op.getScaleAttr(),
                                  op.getHiddenAttr());
}

static Shape getPackedShape(Value input, int64_t group) {
  Shape shape = getShape(input);
  Dim columns = shape.pop_back_val(), depth = shape.pop_back_val();
  shape.append({columns.ceilDiv(panelWidth), depth.floorDiv(group), panelWidth * group});
  return shape;
}

LogicalResult PackOp::verify() {
  if (failed(verifyMatrices(*this, getInput(), {})))
    return failure();
  if (getType().getElementType() != getEncoding().getRhsType())
    return emitOpError() << "its encoding takes " << getEncoding().getRhsType();
  int64_t group = getEncoding().getStoredGroup();
  if (!getShape(getInput()).rbegin()[1].exactDiv(group))
    return emitOpError() << "a group of " << group << " must divide K";
  return verifyShape(*this, "result", getResult(), getPackedShape(getInput(), group));
}

Value buildPack(OpBuilder &builder, Location loc, Value input, EncodingAttr encoding) {
  Shape shape = getPackedShape(input, encoding.getStoredGroup());
  return PackOp::create(builder, loc, getTensorType(shape, getElementTypeOrSelf(input)), input,
                        encoding);
}

static RankedTensorType getRoundedType(Value input, int64_t blocks, bool isRight) {
  Shape shape = isRight ? getPackedShape(input, 1) : getShape(input);
  Dim &depth = shape.rbegin()[isRight];
  depth = depth.floorDiv(2) + blocks;
  return getTensorType(shape, IntegerType::get(input.getContext(), 32));
}

static LogicalResult verifyRounding(Operation *op, int64_t blocks, bool isRight) {
  Value input = op->getOperand(0);
  if (getRank(input) <= isRight || !getElementTypeOrSelf(input).isF32())
    return op->emitOpError() << "input must be f32, of rank " << isRight + 1 << " or more";
  Shape shape = getShape(input);
  Dim depth = shape.rbegin()[isRight];
  if (!shape.back().isConstant() || !depth.isConstant() || !depth.exactDiv(2 * blocks))
    return op->emitOpError() << "needs a fixed last axis, and blocks of one even size along K";
  Type expected = getRoundedType(input, blocks, isRight);
  if (op->getResult(0).getType() != expected)
    return op->emitOpError() << "result must be " << expected;
  return success();
}

LogicalResult RoundRowsOp::verify() {
  return verifyRounding(*this, getBlocksAttr().getInt(), false);
}
LogicalResult RoundColumnsOp::verify() {
  return verifyRounding(*this, getBlocksAttr().getInt(), true);
}

Value buildRoundRows(OpBuilder &builder, Location loc, Value input, int64_t blocks) {
  return RoundRowsOp::create(builder, loc, getRoundedType(input, blocks, false), input, blocks);
}

Value buildRoundColumns(OpBuilder &builder, Location loc, Value input, int64_t blocks) {
  return RoundColumnsOp::create(builder, loc, getRoundedType(input, blocks, true), input, blocks);
}

LogicalResult ContractOp::verify() {
  WindowAttr window = getWindow();
  int64_t batchRank = getRank(getInput()) - static_cast<int64_t>(window.getRank()) - 1;
  if (batchRank < 0)
    return emitOpError() << "input must have the window's " << window.getRank()
                         << " axes and one more, but has rank " << getRank(getInput());
  bool roundsInput = getWinograd() && getEncoding().isScaled();
  if (failed(verifyEncoded(*this, getEncoding(), roundsInput)) ||
      failed(verifyRank(*this, "panels", getPanels(), batchRank + 3)) ||
      failed(verifyRank(*this, "result", getResult(), getRank(getInput()))))
    return failure();
  int64_t taps = window.getTapCount(), group = getEncoding().getStoredGroup();
  if (WinogradAttr winograd = getWinogradAttr()) {
    int64_t points = winograd.getPoints();
    OperandFormat weights = getEncoding().getRhs();
    if (!fitsWinograd(window, points) ||
        !(weights == OperandFormat::F32 || (roundsInput && !winograd.hasCrossover()) ||
          (weights == OperandFormat::I9 && points == 4)))
      return emitOpError() << "cannot take " << points << " points for this encoding and window";
    taps = countDirectTaps(winograd, window) + countWinogradPoints(window, points);
  }
  Shape shape = slideWindow(getShape(getInput()), window, batchRank);
  if (EncodingAttr encoding = getEncoding(); encoding.isScaled()) {
    int64_t block = encoding.getBlock(), channels = shape.back().upperBound();
    if (!shape.back().isConstant() ||
        channels % (roundsInput ? block : encoding.countSteps(block)) != 0)
      return emitOpError() << "whole blocks must fill the channels";
    if (roundsInput)
      shape.back() = encoding.countSteps(channels);
  }
  if (!shape.back().exactDiv(group))
    return emitOpError() << "a group of " << group << " must divide the channels";
  Dim steps = shape.back().floorDiv(group) * taps;
  shape.back() = getShape(getResult()).back();
  if (failed(verifyTail(*this, "panels", getPanels(),
                        {shape.back().ceilDiv(panelWidth), steps, panelWidth * group})))
    return failure();
  return verifyBatchedResult(*this, batchRank, ArrayRef(shape).drop_front(batchRank));
}

LogicalResult LowRankOp::verify() {
  auto base = getBase().getDefiningOp<ContractOp>();
  if (!base || base.getWinograd() || !base->hasOneUse())
    return emitOpError() << "base must come from a direct inlay.contract with no other user";
  Shape shape = getShape(getBase());
  if (failed(verifyRank(*this, "input", getInput(), getRank(getBase()))) ||
      failed(verifyRank(*this, "panels", getPanels(), getRank(base.getPanels()))) ||
      failed(
          verifyTail(*this, "panels", getPanels(),
                     {shape.back().ceilDiv(panelWidth), getShape(getInput()).back(), panelWidth})))
    return failure();
  return verifyShape(*this, "result", getResult(), shape);
}

} // namespace inlay
