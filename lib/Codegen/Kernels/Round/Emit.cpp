// The tiles of rounding: a few rows, or one block of one panel.
#include "../../Vector/Rounding.h"
#include "Round.h"

namespace inlay {

LogicalResult RoundRowsKernel::emit(TileEmitter &e) const {
  auto op = cast<kernel::RoundRowsOp>(*e.op);
  ArrayRef<Dim> sizes = op.getInput().getType().getSizes();
  int64_t length = sizes.back().upperBound();
  e.forEachUnrolled(0, [&](const Index &first, int64_t rows) {
    Values sources, targets;
    for (int64_t row = 0; row < rows; ++row) {
      sources.push_back(e.locateFlat(op.getInput(), first + row, sizes.size() - 1));
      targets.push_back(e.locateFlat(op.getOutput(), first + row, sizes.size() - 1));
    }
    roundRows(e, sources, e.getF32Type(), targets, length, length / op.getBlocksAttr().getInt());
  });
  return success();
}

LogicalResult QuantizeRowsKernel::emit(TileEmitter &e) const {
  auto op = cast<kernel::QuantizeRowsOp>(*e.op);
  EncodingAttr encoding = op.getEncoding();
  ArrayRef<Dim> sizes = op.getInput().getType().getSizes();
  Value source = e.locateFlat(op.getInput(), e.getOffset(0), sizes.size() - 1);
  Value target = e.locateFlat(op.getOutput(), e.getOffset(0), sizes.size() - 1);
  e.loop(0, sizes.back().floorDiv(encoding.getChunk()), 1, [&](const Index &chunk) {
    quantizeChunk(e, e.advance(source, e.getF32Type(), chunk * encoding.getChunk()),
                  e.advance(target, e.getI32Type(), chunk * encoding.countRowWords()), encoding);
  });
  return success();
}

LogicalResult RoundColumnsKernel::emit(TileEmitter &e) const {
  enum Axis : uint8_t { Batch, Blocks, Panels };
  auto op = cast<kernel::RoundColumnsOp>(*e.op);
  kernel::ViewType input = op.getInput().getType(), output = op.getOutput().getType();
  size_t batchRank = input.getRank() - 2;
  Dim rows = input.getSizes()[batchRank].floorDiv(op.getBlocksAttr().getInt());
  Dim sourceStride = input.getStrides()[batchRank],
      targetStride = output.getStrides()[batchRank + 1];
  Index block = e.getOffset(Blocks), panel = e.getOffset(Panels);
  Value source = e.advance(e.locateFlat(op.getInput(), e.getOffset(Batch), batchRank),
                           e.getF32Type(), block * (rows * sourceStride) + panel * panelWidth);
  Value target = e.advance(
      e.locateFlat(op.getOutput(), e.getOffset(Batch), batchRank), e.getF32Type(),
      block * ((rows.floorDiv(2) + 1) * targetStride) + panel * output.getStrides()[batchRank]);
  auto round = [&](int64_t columns) {
    roundColumns(e, {source, sourceStride}, e.getF32Type(), {target, targetStride}, rows,
                 {panelWidth, columns});
  };
  int64_t columns = input.getSizes().back().upperBound();
  e.when(
      columns % panelWidth == 0 ? Value() : e.less(panel, columns / panelWidth),
      [&] { round(panelWidth); }, [&] { round(columns % panelWidth); });
  return success();
}

} // namespace inlay
