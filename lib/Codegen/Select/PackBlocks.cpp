// Packs block-quantized matrices as `inlay.block_contract` describes, for products and embeddings.
#include "Select.h"
#include "Weights.h"

namespace inlay {
namespace {

struct PackedBlocks {
  Value codes, scales, offsets;
};

Scalar shiftLeft(Scalar x, int64_t bits) {
  return x.apply<arith::ShLIOp>(x.constant(static_cast<double>(bits)));
}

Scalar takeBits(Scalar x, Scalar first, int64_t count) {
  return x.apply<arith::ShRUIOp>(first) & x.constant((1 << count) - 1);
}

/// Codes, [K, N], as words, [K * bits / 32, N]. `addend` is added to each first.
Value packCodes(Emitter &e, Value codes, int64_t bits, int64_t addend) {
  constexpr int64_t group = 16;
  // The work follows the order in which the codes lie.
  bool isTransposed = codes.getDefiningOp<TransposeOp>() != nullptr;
  Shape shape = getShape(codes);
  Dim groups = shape[0].floorDiv(group);
  Value grouped = isTransposed ? e.reshape(e.transpose(codes, {1, 0}), {shape[1] * groups, group})
                               : e.reshape(codes, {groups, group, shape[1]});
  SmallVector<Value> words;
  for (int64_t word = 0; word < bits / 2; ++word) {
    SmallVector<Value> inputs;
    for (int64_t step : {word, bits == 4 ? word + 2 : 3})
      for (int64_t byte = 0; byte < 4; ++byte)
        inputs.push_back(e.slice(grouped, 1, 4 * step + byte, 1));
    words.push_back(e.map(inputs, [&](const MapScope &x) {
      auto read = [&](int64_t input) {
        return convert(x[input].withSign(true), e.builder.getI32Type()) +
               static_cast<double>(addend);
      };
      Scalar packed = x.constant(e.builder.getI32Type(), 0);
      for (int64_t byte = 0; byte < 4; ++byte) {
        Scalar upper = read(4 + byte);
        upper = takeBits(upper, upper.constant(bits == 6 ? 2 * static_cast<double>(word) : 0),
                         8 - bits);
        packed = packed | shiftLeft(read(byte) | shiftLeft(upper, bits), 8 * byte);
      }
      return packed;
    }));
  }
  Value joined = buildConcat(e.builder, e.loc, words, 1);
  Dim rows = groups * (bits / 2);
  return isTransposed ? e.transpose(e.reshape(joined, {shape[1], rows}), {1, 0})
                      : e.reshape(joined, {rows, shape[1]});
}

PackedBlocks pack(Emitter &e, DequantizeBlocksOp op, EncodingAttr encoding) {
  using enum OperandFormat;
  auto packParameter = [&](Value parameter) {
    Type type = getElementTypeOrSelf(parameter);
    OperandFormat format = type.isF16() ? F16 : type.isBF16() ? BF16 : F32;
    return buildPack(e.builder, e.loc, parameter,
                     EncodingAttr::get(op.getContext(), F32, format, 1));
  };
  // Fewer bits than are stored have another middle.
  int64_t addend = op.getOffsets() ? 0 : encoding.getMiddleCode() - (1 << (op.getBits() - 1));
  Value codes = packCodes(e, fillGroups(e.builder, e.loc, op.getCodes(), 0, encoding.getBlock()),
                          encoding.getCodeBits(), addend);
  // The words are the same for either left side, so an embedding can share them.
  auto ofWords = EncodingAttr::getBlockQuantized(op.getContext(), F32, encoding.getCodeBits(),
                                                 encoding.getBlock());
  return {buildPack(e.builder, e.loc, codes, ofWords), packParameter(op.getScales()),
          op.getOffsets() ? packParameter(op.getOffsets()) : Value()};
}

/// The code at position `k` of a column. `readWord` gives that column's word of some number.
Scalar readCode(Scalar k, int64_t bits, function_ref<Scalar(Scalar)> readWord) {
  Scalar step = takeBits(k, k.constant(2), 2), byte = takeBits(k, k.constant(0), 2) * 8;
  Scalar first = k.apply<arith::ShRUIOp>(k.constant(4)) * (static_cast<double>(bits) / 2);
  if (bits == 8)
    return takeBits(readWord(first + step), byte, 8);
  if (bits == 4)
    return takeBits(readWord(first + (step & k.constant(1))), byte + (step & k.constant(2)) * 2, 4);
  Scalar last = k.constant(0), code = last;
  for (int word = 0; word < 3; ++word) {
    Scalar held = readWord(first + word);
    last = last | shiftLeft(takeBits(held, byte + 6, 2), int64_t{2} * word);
    Scalar isHere = equal(step, word);
    code = choose(isHere, takeBits(held, byte, 6), code);
  }
  return choose(step < 3, code, last);
}

} // namespace

Value selectBlockContract(OpBuilder &builder, MatmulOp op) {
  auto blocks = Matrix::find(op.getRhs()).source.getDefiningOp<DequantizeBlocksOp>();
  if (!blocks)
    return {};
  Emitter e(builder, op.getLoc());
  EncodingAttr encoding = op.getEncodingAttr();
  PackedBlocks packed = pack(e, blocks, encoding);
  Value input =
      fillGroups(builder, e.loc, op.getLhs(), getRank(op.getLhs()) - 1, encoding.getBlock());
  if (encoding.isInteger())
    input = buildQuantizeRows(builder, e.loc, input, encoding);
  return e.create<BlockContractOp>(op.getType(), input, packed.codes, packed.scales, packed.offsets,
                                   encoding, blocks.getMinimums());
}

Value gatherFromBlocks(OpBuilder &builder, GatherOp op, DequantizeBlocksOp blocks) {
  Emitter e(builder, op.getLoc());
  auto encoding = EncodingAttr::getBlockQuantized(op.getContext(), OperandFormat::F32,
                                                  blocks.getBitsAttr().getInt(),
                                                  blocks.getBlockAttr().getInt());
  PackedBlocks packed = pack(e, blocks, encoding);
  SmallVector<Value> tables = {packed.codes, packed.scales};
  if (packed.offsets)
    tables.push_back(packed.offsets);
  return gatherFromPanels(
      e, op, tables, [&](const MapScope &x, Scalar panel, Scalar lane, Scalar k) {
        Type f32 = builder.getF32Type();
        auto read = [&](size_t table, Scalar row) {
          return x.extract(table, {panel, toIndex(row), lane});
        };
        Scalar code =
            readCode(k, encoding.getCodeBits(), [&](Scalar word) { return read(1, word); });
        Scalar block = k / static_cast<double>(encoding.getBlock());
        Scalar real = convert(code, f32), scale = convert(read(2, block), f32);
        Scalar offset = packed.offsets
                            ? convert(read(3, block), f32)
                            : real.constant(static_cast<double>(encoding.getMiddleCode()));
        return blocks.getMinimums() ? real * scale + offset : (real - offset) * scale;
      });
}

} // namespace inlay
