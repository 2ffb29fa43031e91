// Brings matrix products and convolutions into the forms that the tuned kernels take.
#include "Expand/Expand.h"
#include "Winograd.h"
#include "inlay/Codegen/Passes.h"
#include "inlay/Dialect/Rewriting.h"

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

/// Whether the op multiplies f32, or narrow integers into i32.
static bool hasTunedElements(Operation *op) {
  Type result = getElementTypeOrSelf(op->getResult(0));
  return result.isF32() || result != getElementTypeOrSelf(op->getOperand(0));
}

bool isDepthwise(ConvOp op) {
  return hasTunedElements(op) && !getElementTypeOrSelf(op.getInput()).isInteger(8) &&
         hasOneChannelPerGroup(op) && op.getWindow().getSizes().back() <= widestDepthwiseWindow;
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

/// Pads an axis with zeros until whole groups of a dot product fill it.
static Value fillGroups(OpBuilder &builder, Location loc, Value tensor, int64_t axis,
                        int64_t group) {
  Shape shape = getShape(tensor), low(shape.size(), 0), high = low;
  high[axis] = shape[axis].ceilDiv(group) * group - shape[axis];
  return high[axis] == 0 ? tensor : buildZeroPad(builder, loc, tensor, low, high);
}

/// `weights` are [batch..., taps, C, N], and `shape` is the result's.
template <typename Op>
static Value buildContract(OpBuilder &builder, Op op, Value input, Value weights, WindowAttr window,
                           ArrayRef<Dim> shape, int64_t winograd = 0) {
  Location loc = op.getLoc();
  int64_t group = getDotGroup(getElementTypeOrSelf(input));
  input = fillGroups(builder, loc, input, getRank(input) - 1, group);
  weights = fillGroups(builder, loc, weights, getRank(weights) - 2, group);
  Shape matrix = getShape(weights);
  matrix.rbegin()[2] *= matrix.rbegin()[1];
  matrix.erase(matrix.end() - 2);
  // A shift and a mask take a pair of bf16 apart, which is cheaper than widening each.
  bool isPaired = getElementTypeOrSelf(weights).isBF16() && getShape(input).back().exactDiv(2);
  Value panels =
      buildPack(builder, loc, buildReshape(builder, loc, weights, matrix), isPaired ? 2 : group);
  return ContractOp::create(builder, loc, getTensorType(shape, op.getType().getElementType()),
                            input, panels, window, op.getSevenBitAttr(),
                            winograd == 0 ? IntegerAttr() : builder.getI64IntegerAttr(winograd));
}

/// What a map widens to make `tensor`, if the kernel can do that in its registers; else `tensor`.
static Value skipWidening(Value tensor) {
  auto map = tensor.getDefiningOp<MapOp>();
  if (!map || map.getInputs().size() != 1 || !map.getType().getElementType().isF32() ||
      map.getBody()->getOperations().size() != 2)
    return tensor;
  Value source = map.getInputs().front();
  Operation *widening = map.getYielded().getDefiningOp();
  bool fits =
      isa_and_present<arith::ExtFOp>(widening) ||
      (isa_and_present<arith::SIToFPOp>(widening) && getElementTypeOrSelf(source).isInteger(8));
  return fits && getShape(source) == getShape(tensor) ? source : tensor;
}

static Value selectKernel(OpBuilder &builder, MatmulOp op) {
  Shape shape = getShape(op.getRhs());
  // With one matrix on the right, all of the left's batch is rows.
  bool shared = product(ArrayRef(shape).drop_back(2)) == 1;
  WindowAttr window = prependAxes(op.getContext(), {}, shared ? shape.size() - 1 : 1);
  if (shared)
    shape.erase(shape.begin(), shape.end() - 2);
  shape.insert(shape.end() - 2, 1);
  return buildContract(builder, op, op.getLhs(),
                       buildReshape(builder, op.getLoc(), skipWidening(op.getRhs()), shape), window,
                       getShape(op.getResult()));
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
  result.setType(getTensorType(getShape(result), op.getType().getElementType()));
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

/// With no target, every convolution is direct.
static Value selectKernel(OpBuilder &builder, ConvOp op, const Target *target) {
  if (hasOneChannelPerGroup(op))
    return isDepthwise(op) && op.getWindow().getRank() == 1 ? addHeight(builder, op) : Value();
  Location loc = op.getLoc();
  int64_t groups = op.getGroupsAttr().getInt();
  Value input = op.getInput();
  WindowAttr window = prependAxes(op.getContext(), op.getWindow(), 1);
  Dim channels = getShape(input).back().floorDiv(groups);
  Shape shape = getShape(op.getResult());
  Value weights =
      buildReshape(builder, loc, op.getFilter(), {window.getTapCount(), channels, shape.back()});
  if (target && groups == 1 && op.getType().getElementType().isF32())
    if (int64_t tile = chooseWinogradTile(*target, window, channels, shape))
      return buildContract(builder, op, input, buildWinogradFilter(builder, loc, weights, tile),
                           window, shape, tile);

  if (window.isPadded() && channels.upperBound() < fewestChannelsForBorderTests) {
    Shape low(window.getLow()), high(window.getHigh());
    low.push_back(0);
    high.push_back(0);
    input = buildZeroPad(builder, loc, input, low, high);
    window = window.getUnpadded();
  }
  if (groups == 1)
    return buildContract(builder, op, input, weights, window, shape);

  Shape grouped = shape;
  grouped.back() = shape.back().floorDiv(groups);
  grouped.insert(grouped.begin(), groups);
  input = groupsFirst(builder, loc, input, groups);
  Value result = buildContract(builder, op, input, groupsFirst(builder, loc, weights, groups),
                               window, grouped);
  int64_t rank = op.getType().getRank();
  auto permutation = llvm::to_vector(llvm::seq<int64_t>(1, rank));
  permutation.append({0, rank});
  return buildReshape(builder, loc, buildTranspose(builder, loc, result, permutation), shape);
}

/// The tensor whose heads `repeated` repeats by a broadcast and a reshape, and the batch between
/// the two.
static std::optional<std::pair<Value, Shape>> findRepeatedHeads(Value repeated) {
  auto reshape = repeated.getDefiningOp<ReshapeOp>();
  auto broadcast = reshape ? reshape.getInput().getDefiningOp<BroadcastOp>() : nullptr;
  if (!broadcast || getRank(broadcast) < 2)
    return std::nullopt;
  Shape shape = getShape(broadcast.getType());
  for (Value other : {repeated, Value(broadcast.getInput())})
    if (ArrayRef<Dim>(getShape(other)).take_back(2) != ArrayRef(shape).take_back(2))
      return std::nullopt;
  return std::pair(Value(broadcast.getInput()), Shape(ArrayRef(shape).drop_back(2)));
}

/// Gives the query heads that share a key an axis of their own, along which it is broadcast.
static Value selectKernel(OpBuilder &builder, AttentionOp op) {
  auto key = findRepeatedHeads(op.getKey()), value = findRepeatedHeads(op.getValue());
  auto getBatch = [](Value matrices) {
    return Shape(ArrayRef<Dim>(getShape(matrices)).drop_back(2));
  };
  Shape batch = getBatch(op);
  if (!key || !value || key->second != value->second || getBatch(op.getQuery()) != batch ||
      getBatch(op.getKey()) != batch || getBatch(op.getValue()) != batch)
    return {};
  auto regroup = [&](Value tensor) -> std::optional<Shape> {
    std::optional<Shape> shape = reshapeOperand(getBatch(tensor), batch, key->second);
    if (shape)
      llvm::append_range(*shape, ArrayRef<Dim>(getShape(tensor)).take_back(2));
    return shape;
  };
  std::optional<Shape> query = regroup(op.getQuery()), result = regroup(op),
                       bias = op.getBias() ? regroup(op.getBias()) : Shape();
  if (!query || !result || !bias)
    return {};
  Location loc = op.getLoc();
  Value queries = buildReshape(builder, loc, op.getQuery(), *query);
  Value grouped = AttentionOp::create(
      builder, loc, getTensorType(*result, op.getType().getElementType()), queries, key->first,
      value->first, op.getBias() ? buildReshape(builder, loc, op.getBias(), *bias) : Value(),
      op.getScale(), op.getNanToZero());
  return buildReshape(builder, loc, grouped, getShape(op.getType()));
}

namespace {

struct SelectKernels : impl::SelectKernelsBase<SelectKernels> {
  using Base::Base;

  void runOnOperation() override {
    FailureOr<const Target *> target = findTarget(getOperation(), targetName);
    if (failed(target))
      return signalPassFailure();
    getOperation().walk([&](Operation *op) {
      if (!isa<MatmulOp, ConvOp, AttentionOp>(op) || !hasTunedElements(op))
        return;
      IRRewriter rewriter(op);
      Value selected = TypeSwitch<Operation *, Value>(op)
                           .Case([&](ConvOp conv) {
                             return selectKernel(rewriter, conv, winograd ? *target : nullptr);
                           })
                           .Case<MatmulOp, AttentionOp>(
                               [&](auto known) { return selectKernel(rewriter, known); });
      if (selected)
        rewriter.replaceOp(op, selected);
    });
  }
};

} // namespace
} // namespace inlay
