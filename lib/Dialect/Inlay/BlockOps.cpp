// The shape rules of block-quantized matrices and their products.
#include "Verify.h"
#include "inlay/Dialect/Inlay/Emitter.h"

namespace inlay {

template <typename Op>
static LogicalResult verifyParameters(Op op, ArrayRef<Dim> shape) {
  if (op.getMinimums() && !op.getOffsets())
    return op.emitOpError() << "has minimums, but no offsets";
  if (!op.getType().getElementType().isF32())
    return op.emitOpError() << "must give f32";
  return failure(failed(verifyShape(op, "scales", op.getScales(), shape)) ||
                 (op.getOffsets() && failed(verifyShape(op, "offsets", op.getOffsets(), shape))));
}

LogicalResult DequantizeBlocksOp::verify() {
  int64_t block = getBlockAttr().getInt();
  if (getRank(getCodes()) != 2 || !getCodes().getType().hasStaticShape() || !fitsChunks(block))
    return emitOpError() << "needs a matrix of a fixed shape, in blocks of 16 or a multiple of 32";
  Shape shape = getShape(getCodes());
  return failure(failed(verifyParameters(*this, {shape[0].ceilDiv(block), shape[1]})) ||
                 failed(verifyShape(*this, "result", getResult(), shape)));
}

Value buildDequantizeBlocks(Emitter &e, QuantizedBlocks blocks) {
  auto type = cast<RankedTensorType>(blocks.codes.getType());
  if (type.getRank() != 2 || !type.hasStaticShape() || type.getNumElements() == 0 ||
      !type.getElementType().isInteger(8) || getElementTypeOrSelf(blocks.scales).isF64() ||
      !fitsChunks(blocks.block) || blocks.block / 2 > type.getDimSize(blocks.axis))
    return {};
  auto toUnsigned = [&](Value integers) {
    double middle = 1 << (blocks.bits - 1);
    return !blocks.isSigned ? integers
                            : e.map(integers, [&](const MapScope &x) { return x[0] - -middle; });
  };
  auto orient = [&](Value matrix) {
    return matrix && blocks.axis == 1 ? e.transpose(matrix, {1, 0}) : matrix;
  };
  // bf16 holds every byte.
  if (blocks.offsets && getElementTypeOrSelf(blocks.offsets).isInteger())
    blocks.offsets = e.convert(
        e.convert(toUnsigned(blocks.offsets), e.builder.getF32Type(), /*fromUnsigned=*/true),
        e.builder.getBF16Type());
  Value codes = orient(toUnsigned(blocks.codes)), scales = orient(blocks.scales);
  return orient(e.create<DequantizeBlocksOp>(getTensorType(getShape(codes), e.builder.getF32Type()),
                                             codes, scales, orient(blocks.offsets), blocks.bits,
                                             blocks.block, blocks.hasMinimums, blocks.takesI8));
}

static RankedTensorType getQuantizedType(Value input, EncodingAttr encoding) {
  Shape shape = getShape(input);
  shape.back() = shape.back().floorDiv(encoding.getChunk()) * encoding.countRowWords();
  return getTensorType(shape, encoding.getLhsType());
}

LogicalResult QuantizeRowsOp::verify() {
  EncodingAttr encoding = getEncoding();
  if (!encoding.isBlockQuantized() || !encoding.isInteger())
    return emitOpError() << "needs a block-quantized encoding with i8 on the left";
  if (getRank(getInput()) == 0 || !getElementTypeOrSelf(getInput()).isF32() ||
      !getShape(getInput()).back().isConstant() ||
      !getShape(getInput()).back().exactDiv(encoding.getChunk()))
    return emitOpError() << "input must be f32, with a fixed last axis of whole chunks";
  if (Type expected = getQuantizedType(getInput(), encoding); getType() != expected)
    return emitOpError() << "result must be " << expected;
  return success();
}

Value buildQuantizeRows(OpBuilder &builder, Location loc, Value input, EncodingAttr encoding) {
  return QuantizeRowsOp::create(builder, loc, getQuantizedType(input, encoding), input, encoding);
}

LogicalResult BlockContractOp::verify() {
  EncodingAttr encoding = getEncoding();
  if (!encoding.isBlockQuantized() || getElementTypeOrSelf(getInput()) != encoding.getLhsType())
    return emitOpError() << "needs a block-quantized encoding, and the input that it takes";
  if (getRank(getResult()) < 2 || getRank(getScales()) != 3 ||
      !getScales().getType().hasStaticShape())
    return emitOpError() << "needs a result of rank 2 or more, and fixed scales of rank 3";
  Shape input = getShape(getResult());
  Dim panels = input.back().ceilDiv(panelWidth), blocks = getShape(getScales())[1];
  Dim chunks = blocks * (encoding.getBlock() / encoding.getChunk());
  input.back() = chunks * (encoding.isInteger() ? encoding.countRowWords() : encoding.getChunk());
  return failure(failed(verifyShape(*this, "input", getInput(), input)) ||
                 failed(verifyParameters(*this, {panels, blocks, panelWidth})) ||
                 failed(verifyShape(*this, "codes", getCodes(),
                                    {panels, chunks * encoding.countCodeWords(), panelWidth})));
}

LogicalResult HalvesOp::verify() {
  if (!getBase().getDefiningOp<BlockContractOp>() || !getBase().hasOneUse())
    return emitOpError() << "base must come from an inlay.block_contract with no other user";
  Shape shape = getShape(getBase());
  if (!shape.back().exactDiv(2 * panelWidth))
    return emitOpError() << "whole panels must fill each half";
  shape.back() = shape.back().floorDiv(2);
  return verifyShape(*this, "each half", getLower(), shape);
}

} // namespace inlay
