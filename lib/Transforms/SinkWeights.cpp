// Moves weights into the bodies that use them, where the other passes treat them as in any graph.
#include "WeightOnly.h"
#include "inlay/Dialect/ControlFlow.h"
#include "inlay/Transforms/Passes.h"

#include "mlir/IR/IRMapping.h"

namespace inlay {

#define GEN_PASS_DEF_SINKWEIGHTSPASS
#include "inlay/Transforms/Passes.h.inc"

namespace {

/// Captures the tensors that a loop carries unchanged.
void captureUnchanged(LoopOp loop) {
  Block &body = loop.getRegion().front();
  auto end = cast<EndOp>(body.getTerminator());
  SmallVector<Value> results(loop.getResults());
  for (unsigned number = loop.getCarried().size(); number-- > 0;) {
    Value initial = loop.getCarried()[number];
    if (end.getValues()[number] != body.getArgument(number))
      continue;
    end.getValuesMutable().erase(number);
    Value captured = body.addArgument(initial.getType(), initial.getLoc());
    body.getArgument(number).replaceAllUsesWith(captured);
    body.eraseArgument(number);
    loop.getCarriedMutable().erase(number);
    loop.getCapturedMutable().append(initial);
    results[number].replaceAllUsesWith(initial);
    results.erase(results.begin() + number);
  }
  if (results.size() == loop.getNumResults())
    return;

  OpBuilder builder(loop);
  auto rest = LoopOp::create(builder, loop.getLoc(), ValueRange(results).getTypes(),
                             loop.getIterationAttr(), loop.getCountAttr(), loop.getCondition(),
                             loop.getCarried(), loop.getCaptured());
  rest.getRegion().takeBody(loop.getRegion());
  for (auto [before, after] : llvm::zip_equal(results, rest.getResults()))
    before.replaceAllUsesWith(after);
  loop.erase();
}

Value cloneWithSources(OpBuilder &builder, Value tensor, IRMapping &clones) {
  if (!clones.contains(tensor)) {
    for (Value operand : tensor.getDefiningOp()->getOperands())
      cloneWithSources(builder, operand, clones);
    builder.clone(*tensor.getDefiningOp(), clones);
  }
  return clones.lookup(tensor);
}

void sinkInto(Operation *control, const WeightOnlyValues &weightOnly) {
  SmallVector<Value> captured(OperandRange(getCaptured(control)));
  for (Region &body : control->getRegions()) {
    auto builder = OpBuilder::atBlockBegin(&body.front());
    IRMapping clones;
    unsigned position = body.getNumArguments() - captured.size();
    for (Value tensor : captured) {
      if (!weightOnly.contains(tensor)) {
        ++position;
        continue;
      }
      if (Value argument = body.getArgument(position); !argument.use_empty())
        argument.replaceAllUsesWith(cloneWithSources(builder, tensor, clones));
      body.eraseArgument(position);
    }
  }
  llvm::erase_if(captured, [&](Value tensor) { return weightOnly.contains(tensor); });
  getCaptured(control).assign(captured);
}

struct SinkWeights : impl::SinkWeightsPassBase<SinkWeights> {
  void runOnOperation() override {
    getOperation().walk([](LoopOp loop) { captureUnchanged(loop); });
    for (func::FuncOp graph : getOperation().getOps<func::FuncOp>())
      // Outer ones come first, and hand their weights on.
      for (Operation &op : getGraphOps(graph))
        if (isa<LoopOp, IfOp>(op))
          sinkInto(&op, findWeightOnlyValues(graph));
  }
};

} // namespace
} // namespace inlay
