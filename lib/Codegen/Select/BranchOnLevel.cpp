// Gives some CPU levels a copy of the graph, so that their products can have encodings of their
// own.
#include "Encodings.h"
#include "inlay/Dialect/Inlay/ControlFlow.h"
#include "inlay/Dialect/Inlay/Emitter.h"
#include "inlay/Dialect/Inlay/State.h"

#include "mlir/IR/IRMapping.h"

namespace inlay {

Region *branchOnLevel(func::FuncOp graph, ArrayRef<const Target *> levels) {
  Block &body = graph.front();
  // State is written in place, and a size from data does not leave a branch by itself.
  if (!getStateTies(graph).empty() || !body.getOps<BindOp>().empty())
    return nullptr;
  Operation *end = body.getTerminator();
  // Guards stay outside, where they are checked before the run.
  SmallVector<Operation *> ops;
  for (Operation &op : body.without_terminator())
    if (!isa<GuardOp>(op))
      ops.push_back(&op);

  OpBuilder builder(end);
  Emitter e(builder, graph.getLoc());
  auto names =
      llvm::map_to_vector(levels, [](const Target *level) -> StringRef { return level->name; });
  Value condition = e.map(Shape(), {}, {}, [&](const MapScope &x) {
    Scalar isLevel = x.constant(builder.getI1Type(), 0);
    isLevel.value = IsLevelOp::create(*isLevel.builder, e.loc, builder.getStrArrayAttr(names));
    return isLevel;
  });
  auto results = buildIf(builder, e.loc, condition, [&](bool) {
    IRMapping copies;
    for (Operation *op : ops)
      builder.clone(*op, copies);
    return BodyResults{llvm::map_to_vector(
        end->getOperands(), [&](Value result) { return copies.lookupOrDefault(result); })};
  });
  end->setOperands(results.value_or(SmallVector<Value>()));
  for (Operation *op : llvm::reverse(ops))
    op->erase();
  return &cast<IfOp>(*condition.user_begin()).getThenRegion();
}

} // namespace inlay
