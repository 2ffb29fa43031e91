// Reads an embedding from panels, so that one that is also a product's matrix is stored once.
#include "../Expand/Expand.h"
#include "Select.h"
#include "Weights.h"

namespace inlay {

Value gatherFromPanels(Emitter &e, GatherOp op, ArrayRef<Value> tables, ReadElement read) {
  int64_t axis = op.getAxisAttr().getInt();
  Shape picked = getShape(op.getIndices());
  picked.insert(axis == 0 ? picked.end() : picked.begin(), 1);
  Dim size = getShape(op.getInput())[axis];
  return e.map(getShape(op), e.reshape(op.getIndices(), picked), tables, [&](const MapScope &x) {
    Scalar column = toIndex(x[0]);
    column = choose(column < 0, column + x.dim(size), column);
    RequireOp::create(*column.builder, column.loc, (column.withSign(true) < x.dim(size)).value,
                      describeBadIndex(size));
    Scalar k = convert(x.index(axis == 0 ? std::ssize(picked) - 1 : 0), e.builder.getI32Type());
    Scalar panel = column.apply<arith::ShRUIOp>(column.constant(llvm::Log2_64(panelWidth)));
    return read(x, panel, column & column.constant(panelWidth - 1), k);
  });
}

Value selectKernel(OpBuilder &builder, GatherOp op, ArrayRef<MatmulOp> products) {
  Matrix matrix = Matrix::find(op);
  if (!matrix.source)
    return {};
  if (auto blocks = matrix.source.getDefiningOp<DequantizeBlocksOp>())
    return matrix.isTransposed ? Value() : gatherFromBlocks(builder, op, blocks);
  MatmulOp tied = findTiedProduct(op, products);
  if (!tied || !tied.getEncoding() || tied.getEncoding()->isInteger())
    return {};
  Emitter e(builder, op.getLoc());
  EncodingAttr encoding = tied.getEncodingAttr();
  auto group = static_cast<double>(encoding.getGroup());
  Value panels = buildPack(builder, e.loc, matrix.build(e), encoding);
  return gatherFromPanels(
      e, op, panels, [&](const MapScope &x, Scalar panel, Scalar lane, Scalar k) {
        Scalar step = k / group;
        return x.extract(1, {panel, toIndex(step), lane * group + toIndex(k - step * group)});
      });
}

} // namespace inlay
