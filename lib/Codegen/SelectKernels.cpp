// Brings matrix products and convolutions into the forms that the tuned kernels take.
#include "Expand/Expand.h"
#include "inlay/Codegen/Passes.h"

namespace inlay {

#define GEN_PASS_DEF_SELECTKERNELS
#include "inlay/Codegen/Passes.h.inc"

/// The depthwise kernel unrolls a row of the window, with its weights in registers.
constexpr int64_t widestDepthwiseWindow = 15;
/// With fewer channels, a test for the border at each tap costs more than a padded copy.
constexpr int64_t fewestChannelsForBorderTests = 9;

static bool hasOneChannelPerGroup(ConvOp op) {
  int64_t groups = op.getGroupsAttr().getInt();
  return groups > 1 && getShape(op.getInput()).back() == groups &&
         getShape(op.getResult()).back() == groups;
}

bool isDepthwise(ConvOp op) {
  return op.getType().getElementType().isF32() && hasOneChannelPerGroup(op) &&
         op.getWindow().getSizes().back() <= widestDepthwiseWindow;
}

/// `window` with `count` axes in front over which it does not slide; all of them if it is null.
static WindowAttr prependAxes(MLIRContext *context, WindowAttr window, size_t count) {
  auto extend = [&](int64_t fill, ArrayRef<int64_t> (WindowAttr::*list)() const) {
    SmallVector<int64_t> values(count, fill);
    if (window)
      llvm::append_range(values, (window.*list)());
    return values;
  };
  return WindowAttr::get(context, extend(1, &WindowAttr::getSizes),
                         extend(1, &WindowAttr::getStrides), extend(1, &WindowAttr::getDilations),
                         extend(0, &WindowAttr::getLow), extend(0, &WindowAttr::getHigh));
}

static Value selectKernel(OpBuilder &builder, MatmulOp op) {
  Value rhs = op.getRhs();
  Shape shape = getShape(rhs);
  // With one matrix on the right, all of the left's batch is rows.
  bool shared = product(ArrayRef(shape).drop_back(2)) == 1;
  if (shared)
    rhs = buildReshape(builder, op.getLoc(), rhs, ArrayRef(shape).take_back(2));
  return ContractOp::create(builder, op.getLoc(), op.getType(), op.getLhs(),
                            buildPack(builder, op.getLoc(), rhs),
                            prependAxes(op.getContext(), {}, shared ? shape.size() - 1 : 1));
}

/// A 1-D depthwise convolution is a 2-D one of height 1.
static Value addHeight(OpBuilder &builder, ConvOp op) {
  auto withUnitAxis = [&](Value tensor, int64_t axis) {
    Shape shape = getShape(tensor);
    shape.insert(shape.begin() + axis, 1);
    return buildReshape(builder, op.getLoc(), tensor, shape);
  };
  Value input = withUnitAxis(op.getInput(), 1), filter = withUnitAxis(op.getFilter(), 0);
  Value result =
      buildConv(builder, op.getLoc(), input, filter,
                prependAxes(op.getContext(), op.getWindow(), 1), op.getGroupsAttr().getInt());
  return buildReshape(builder, op.getLoc(), result, getShape(op.getResult()));
}

/// [..., groups * C] as [groups, ..., C].
static Value groupsFirst(OpBuilder &builder, Location loc, Value tensor, int64_t groups) {
  Shape shape = getShape(tensor);
  Dim channels = shape.pop_back_val().floorDiv(groups);
  auto axis = static_cast<int64_t>(shape.size());
  shape.append({groups, channels});
  SmallVector<int64_t> permutation = {axis};
  llvm::append_range(permutation, llvm::seq(axis));
  permutation.push_back(axis + 1);
  return buildTranspose(builder, loc, buildReshape(builder, loc, tensor, shape), permutation);
}

static Value selectKernel(OpBuilder &builder, ConvOp op) {
  if (hasOneChannelPerGroup(op))
    return isDepthwise(op) && op.getWindow().getRank() == 1 ? addHeight(builder, op) : Value();
  Location loc = op.getLoc();
  int64_t groups = op.getGroupsAttr().getInt();
  Value input = op.getInput();
  WindowAttr window = prependAxes(op.getContext(), op.getWindow(), 1);
  Dim channels = getShape(input).back().floorDiv(groups);
  if (window.isPadded() && channels.upperBound() < fewestChannelsForBorderTests) {
    Shape low(window.getLow()), high(window.getHigh());
    low.push_back(0);
    high.push_back(0);
    input = buildZeroPad(builder, loc, input, low, high);
    SmallVector<int64_t> none(window.getRank(), 0);
    window = WindowAttr::get(op.getContext(), window.getSizes(), window.getStrides(),
                             window.getDilations(), none, none);
  }

  Shape shape = getShape(op.getResult());
  Value matrix =
      buildReshape(builder, loc, op.getFilter(), {channels * window.getTapCount(), shape.back()});
  if (groups == 1)
    return ContractOp::create(builder, loc, op.getType(), input, buildPack(builder, loc, matrix),
                              window);

  Shape grouped = shape;
  grouped.back() = shape.back().floorDiv(groups);
  grouped.insert(grouped.begin(), groups);
  input = groupsFirst(builder, loc, input, groups);
  Value panels = buildPack(builder, loc, groupsFirst(builder, loc, matrix, groups));
  Value result = ContractOp::create(builder, loc, getTensorType(grouped, builder.getF32Type()),
                                    input, panels, window);
  int64_t rank = op.getType().getRank();
  auto permutation = llvm::to_vector(llvm::seq<int64_t>(1, rank));
  permutation.append({0, rank});
  return buildReshape(builder, loc, buildTranspose(builder, loc, result, permutation), shape);
}

namespace {

struct SelectKernels : impl::SelectKernelsBase<SelectKernels> {
  void runOnOperation() override {
    getOperation().walk([](Operation *op) {
      if (!isa<MatmulOp, ConvOp>(op) || !getElementTypeOrSelf(op->getResult(0)).isF32())
        return;
      IRRewriter rewriter(op);
      Value selected = isa<MatmulOp>(op) ? selectKernel(rewriter, cast<MatmulOp>(op))
                                         : selectKernel(rewriter, cast<ConvOp>(op));
      if (selected)
        rewriter.replaceOp(op, selected);
    });
  }
};

} // namespace
} // namespace inlay
