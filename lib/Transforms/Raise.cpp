// Offers each op to the matchers of layers, and folds explicit padding into convolutions.
#include "Raise.h"

#include "MapViews.h"
#include "inlay/Dialect/Builders.h"
#include "inlay/Dialect/ControlFlow.h"
#include "inlay/Transforms/Passes.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/Utils/IndexingUtils.h"
#include "mlir/IR/Matchers.h"

namespace inlay {

#define GEN_PASS_DEF_RAISEPASS
#include "inlay/Transforms/Passes.h.inc"

/// The window that adds the padding itself, or null. `order` leads from the pad's axes to the
/// convolution's.
static WindowAttr getPaddedWindow(WindowAttr window, PadOp pad, ArrayRef<int64_t> order) {
  Shape from = getShape(pad.getInput()), to = getShape(pad.getType());
  if (from[order.front()] != to[order.front()] || from[order.back()] != to[order.back()])
    return {};
  SmallVector<int64_t> low(window.getLow()), high(window.getHigh());
  for (auto [index, axis] : llvm::enumerate(order.drop_front().drop_back())) {
    Dim before = pad.getLow().getDims()[axis], after = to[axis] - from[axis] - before;
    if (!before.isConstant() || !after.isConstant())
      return {};
    low[index] += before.lowerBound();
    high[index] += after.lowerBound();
  }
  return WindowAttr::get(pad.getContext(), window.getSizes(), window.getStrides(),
                         window.getDilations(), low, high);
}

static void absorbPadding(ConvOp conv) {
  Value input = conv.getInput();
  auto transpose = input.getDefiningOp<TransposeOp>();
  auto pad = (transpose ? transpose.getInput() : input).getDefiningOp<PadOp>();
  if (!pad || pad.getMode() != PadMode::Constant ||
      !(matchPattern(pad.getValue(), m_AnyZeroFloat()) || matchPattern(pad.getValue(), m_Zero())))
    return;
  Permutation order =
      transpose ? Permutation(transpose.getPermutation()) : getAllAxes(getRank(input));
  WindowAttr window = getPaddedWindow(conv.getWindow(), pad, order);
  if (!window)
    return;
  OpBuilder builder(conv);
  conv.getInputMutable().assign(buildTranspose(builder, input.getLoc(), pad.getInput(), order));
  conv.setWindowAttr(window);
  conv->setLoc(builder.getFusedLoc({conv.getLoc(), pad.getLoc()}));
  eraseUnusedViews(input);
  if (pad->use_empty())
    pad.erase();
}

namespace {
struct Raise : impl::RaisePassBase<Raise> {
  void runOnOperation() override {
    for (func::FuncOp graph : getOperation().getOps<func::FuncOp>())
      for (Operation &op : getGraphOps(graph)) {
        if (auto conv = dyn_cast<ConvOp>(op))
          absorbPadding(conv);
        else if (auto matmul = dyn_cast<MatmulOp>(op))
          (void)(raiseLookup(matmul) || raiseAttention(matmul));
        else if (auto map = dyn_cast<MapOp>(op); map && !raiseGelu(map) && !raiseRotary(map))
          raiseNorm(map);
      }
  }
};
} // namespace

} // namespace inlay
