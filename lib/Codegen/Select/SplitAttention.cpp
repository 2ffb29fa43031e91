// Gives attention that may have few queries the step that computes its parts.
#include "inlay/Codegen/Passes.h"
#include "inlay/Dialect/Inlay/Builders.h"

namespace inlay {

#define GEN_PASS_DEF_SPLITATTENTION
#include "inlay/Codegen/Passes.h.inc"

namespace {

struct SplitAttention : impl::SplitAttentionBase<SplitAttention> {
  void runOnOperation() override {
    getOperation().walk([](AttentionOp op) {
      if (OpBuilder builder(op); !op.getParts() && hasManyRows(getShape(op).rbegin()[1]) != 1)
        op.getPartsMutable().assign(buildAttentionParts(builder, op));
    });
  }
};

} // namespace
} // namespace inlay
