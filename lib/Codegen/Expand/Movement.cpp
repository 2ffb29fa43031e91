// The definitions of pad, gather and pack.
#include "Definition.h"
#include "Expand.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Utils/IndexingUtils.h"

namespace inlay {

/// Brings an index that lies at most `low` before the start into an axis of that size.
static Index foldInside(IndexBuilder &b, PadMode mode, const Index &index, const Dim &size,
                        const Dim &low) {
  if (mode == PadMode::Edge)
    return b.max(b.min(index, size - 1), 0);
  Dim period = Dim::max(mode == PadMode::Wrap ? size : size * 2 - 2, 1);
  Index phase = (index + low * period) % period;
  return mode == PadMode::Wrap ? phase : b.min(phase, Index(period) - phase);
}

Value expand(OpBuilder &builder, PadOp op) {
  Shape from = getShape(op.getInput()), to = getShape(op.getResult()), low = op.getLow().getDims();
  Value fill = buildReshape(builder, op.getLoc(), op.getValue(), Shape(from.size(), 1));
  return define(builder, op, fill, op.getInput(),
                [&](IndexBuilder &b, Position position, ValueRange arguments) {
                  for (auto [axis, index] : llvm::enumerate(position)) {
                    index = index - low[axis];
                    if (op.getMode() != PadMode::Constant && from[axis] != to[axis])
                      index = foldInside(b, op.getMode(), index, from[axis], low[axis]);
                  }
                  return read(b, arguments[1], position, arguments[0]);
                });
}

Value buildZeroPad(OpBuilder &builder, Location loc, Value input, ArrayRef<Dim> low,
                   ArrayRef<Dim> high) {
  if (auto transpose = input.getDefiningOp<TransposeOp>()) {
    SmallVector<int64_t> inverse = invertPermutationVector(transpose.getPermutation());
    Value padded = buildZeroPad(builder, loc, transpose.getInput(), applyPermutation(low, inverse),
                                applyPermutation(high, inverse));
    return buildTranspose(builder, loc, padded, transpose.getPermutation());
  }
  Value zero = buildSplat(builder, loc, getElementTypeOrSelf(input), 0, 0);
  return buildPad(builder, loc, input, zero, low, high, PadMode::Constant);
}

Value expand(OpBuilder &builder, GatherOp op) {
  int64_t axis = op.getAxisAttr().getInt();
  Shape picked = getShape(op.getIndices()), aligned(op.getType().getRank(), 1);
  llvm::copy(picked, aligned.begin() + axis);
  Value indices = buildReshape(builder, op.getLoc(), op.getIndices(), aligned);
  Dim size = getShape(op.getInput())[axis];
  return define(builder, op, indices, op.getInput(),
                [&](IndexBuilder &b, Position position, ValueRange arguments) {
                  Index index =
                      b.wrap(arith::IndexCastOp::create(b, b.getIndexType(), arguments[0]));
                  index = b.select(b.less(index, 0), index + size, index);
                  RequireOp::create(b, b.within(index, size), describeBadIndex(size));
                  auto *first = position.begin() + axis;
                  position.insert(position.erase(first, first + picked.size()), index);
                  Value zero = buildScalar(b, b.getLoc(), op.getType().getElementType(), 0);
                  return read(b, arguments[1], position, zero);
                });
}

Value expand(OpBuilder &builder, PackOp op) {
  Location loc = op.getLoc();
  Shape shape = getShape(op.getInput()), low(shape.size(), 0), high = low;
  Dim panels = shape.back().ceilDiv(panelWidth);
  high.back() = panels * panelWidth - shape.back();
  Value padded = buildZeroPad(builder, loc, op.getInput(), low, high);
  int64_t group = op.getEncoding().getStoredGroup();
  shape.pop_back();
  shape.back() = shape.back().floorDiv(group);
  auto kAxis = static_cast<int64_t>(shape.size()) - 1;
  shape.append({group, panels, panelWidth});
  auto permutation = llvm::to_vector(llvm::seq(kAxis));
  permutation.append({kAxis + 2, kAxis, kAxis + 3, kAxis + 1});
  Value ordered =
      buildTranspose(builder, loc, buildReshape(builder, loc, padded, shape), permutation);
  return buildReshape(builder, loc, ordered, getShape(op.getType()));
}

} // namespace inlay
