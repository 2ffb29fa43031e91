// Decides which ops have a kernel, and replaces the others by their definitions.
#include "../Kernels/Kernel.h"
#include "Expand.h"
#include "inlay/Codegen/Passes.h"

#include "mlir/Transforms/GreedyPatternRewriteDriver.h"

namespace inlay {

#define GEN_PASS_DEF_EXPANDOPS
#include "inlay/Codegen/Passes.h.inc"

namespace {

template <typename Op>
struct Expand : OpRewritePattern<Op> {
  Expand(MLIRContext *context, Strategy strategy)
      : OpRewritePattern<Op>(context), strategy(strategy) {}

  LogicalResult matchAndRewrite(Op op, PatternRewriter &rewriter) const override {
    if (strategy == Strategy::Tuned && findKernelFor(op))
      return failure();
    rewriter.replaceOp(op, expand(rewriter, op));
    return success();
  }

  Strategy strategy;
};

/// Makes one last axis of the trailing axes of a reduction, so that the row kernel serves it.
LogicalResult mergeTrailingAxes(ReduceOp op, PatternRewriter &rewriter) {
  if (op.getAxes().empty() || op.getAxes().front() == op.getType().getRank() - 1)
    return failure();
  Shape shape = getShape(op.getInput()), result = getShape(op.getResult());
  int64_t first = op.getAxes().front();
  if (product(ArrayRef(result).drop_front(first)) != 1)
    return failure();
  Dim length = product(ArrayRef(shape).drop_front(first));
  shape.truncate(first);
  shape.push_back(length);
  Value rows = buildReshape(rewriter, op.getLoc(), op.getInput(), shape);
  Value reduced = buildReduce(rewriter, op.getLoc(), rows, op.getCombiner(), first);
  rewriter.replaceOp(op, buildReshape(rewriter, op.getLoc(), reduced, result));
  return success();
}

struct ExpandOps : impl::ExpandOpsBase<ExpandOps> {
  using Base::Base;

  void runOnOperation() override {
    RewritePatternSet patterns(&getContext());
    patterns.add<Expand<PadOp>, Expand<GatherOp>, Expand<PackOp>, Expand<ReduceOp>, Expand<PoolOp>,
                 Expand<SoftmaxOp>, Expand<NormOp>, Expand<MatmulOp>, Expand<ConvOp>,
                 Expand<AttentionOp>, Expand<DequantizeBlocksOp>>(&getContext(), strategy);
    if (strategy == Strategy::Tuned)
      patterns.add(mergeTrailingAxes, /*benefit=*/2);
    if (failed(applyPatternsGreedily(getOperation(), std::move(patterns))))
      signalPassFailure();
  }
};

} // namespace
} // namespace inlay
