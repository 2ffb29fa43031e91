// Gives attention its keys and values as panels too, which many queries multiply faster.
#include "inlay/Codegen/Passes.h"
#include "inlay/Dialect/Inlay/Emitter.h"

namespace inlay {

#define GEN_PASS_DEF_PACKATTENTION
#include "inlay/Codegen/Passes.h.inc"

namespace {

void packWords(AttentionOp op, const Dim &isNeeded) {
  OpBuilder builder(op);
  Emitter e(builder, op.getLoc());
  int64_t axis = getRank(op.getKey()) - 2;
  auto takeIfNeeded = [&](Value rows) {
    return e.slice(rows, axis, 0, getShape(rows)[axis] * isNeeded);
  };
  Value keys = buildRoundRows(builder, e.loc, takeIfNeeded(op.getKey()), 1);
  op.getKeyPanelsMutable().assign(
      buildCopyToPanels(builder, e.loc, keys, isNeeded, /*isTransposed=*/true));
  op.getValuePanelsMutable().assign(
      buildRoundColumns(builder, e.loc, takeIfNeeded(op.getValue()), 1));
}

struct PackAttention : impl::PackAttentionBase<PackAttention> {
  void runOnOperation() override {
    getOperation().walk([](AttentionOp op) {
      if (op.getKeyPanels())
        return;
      OpBuilder builder(op);
      Dim isNeeded = kernel::hasManyRows(getShape(op.getType()).rbegin()[1]);
      if (op.getScaled())
        return packWords(op, isNeeded);
      op.getKeyPanelsMutable().assign(
          buildCopyToPanels(builder, op.getLoc(), op.getKey(), isNeeded, /*isTransposed=*/true));
      op.getValuePanelsMutable().assign(
          buildCopyToPanels(builder, op.getLoc(), op.getValue(), isNeeded, /*isTransposed=*/false));
    });
  }
};

} // namespace
} // namespace inlay
