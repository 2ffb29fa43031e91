// Folds and canonical forms of the ops that rearrange elements. Where they commute, a chain of
// views takes the order reshape, transpose, broadcast, so that ops of one kind meet and compose.
#include "inlay/Dialect/Inlay/Builders.h"
#include "inlay/Dialect/Inlay/Rewriting.h"
#include "inlay/Support/Limits.h"

#include "mlir/Dialect/Utils/IndexingUtils.h"
#include "mlir/IR/PatternMatch.h"

namespace inlay {

static Attribute foldSplat(Attribute input, RankedTensorType type) {
  auto elements = dyn_cast_if_present<DenseElementsAttr>(input);
  if (!elements || elements.empty() || !elements.isSplat() || !type.hasStaticShape() ||
      type.getNumElements() == 0)
    return {};
  return elements.resizeSplat(type);
}

/// The view of a constant whose element at some position is the input's at `locate(position)`.
/// Attributes live as long as the context, so a larger view is left to a prepare function.
static Attribute foldView(Attribute input, RankedTensorType type,
                          function_ref<SmallVector<int64_t>(ArrayRef<int64_t>)> locate) {
  if (Attribute splat = foldSplat(input, type))
    return splat;
  auto elements = dyn_cast_if_present<DenseElementsAttr>(input);
  if (!elements || !type.hasStaticShape() || type.getNumElements() == 0 ||
      type.getNumElements() > maxKnownElements)
    return {};
  SmallVector<int64_t> from = computeStrides(elements.getType().getShape());
  SmallVector<int64_t> to = computeStrides(type.getShape());
  auto values = elements.value_begin<Attribute>();
  SmallVector<Attribute> picked;
  for (int64_t index : llvm::seq(type.getNumElements()))
    picked.push_back(values[linearize(locate(delinearize(index, to)), from)]);
  return DenseElementsAttr::get(type, picked);
}

/// Folds an op that has no parameter but its result's type. Two such ops in a row become one.
template <typename ViewOp>
static OpFoldResult foldByType(ViewOp op) {
  if (op.getInput().getType() == op.getType())
    return op.getInput();
  auto inner = op.getInput().template getDefiningOp<ViewOp>();
  if (!inner)
    return {};
  if (inner.getInput().getType() == op.getType())
    return inner.getInput();
  op.getInputMutable().assign(inner.getInput());
  return op.getResult();
}

OpFoldResult ReshapeOp::fold(FoldAdaptor adaptor) {
  if (OpFoldResult folded = foldByType(*this))
    return folded;
  auto elements = dyn_cast_if_present<DenseElementsAttr>(adaptor.getInput());
  if (elements && getType().hasStaticShape() &&
      (elements.isSplat() || elements.size() <= maxKnownElements))
    return elements.reshape(getType());
  return {};
}

static LogicalResult sinkTransposeBelowReshape(ReshapeOp op, PatternRewriter &rewriter) {
  auto transpose = op.getInput().getDefiningOp<TransposeOp>();
  if (!transpose)
    return failure();
  std::optional<ReshapeThenTranspose> steps = commuteReshape(
      getShape(transpose.getInput()), transpose.getPermutation(), getShape(op.getType()));
  if (!steps)
    return failure();
  Value reshaped = buildReshape(rewriter, op.getLoc(), transpose.getInput(), steps->shape);
  rewriter.replaceOp(op,
                     buildTranspose(rewriter, transpose.getLoc(), reshaped, steps->permutation));
  return success();
}

/// Replaces a view of `broadcast` by the broadcast of `viewed`.
static LogicalResult rebroadcast(Operation *view, BroadcastOp broadcast, Value viewed,
                                 PatternRewriter &rewriter) {
  rewriter.replaceOp(
      view, buildBroadcast(rewriter, broadcast.getLoc(), viewed, getShape(view->getResult(0))));
  return success();
}

static LogicalResult sinkBroadcastBelowReshape(ReshapeOp op, PatternRewriter &rewriter) {
  auto broadcast = op.getInput().getDefiningOp<BroadcastOp>();
  if (!broadcast)
    return failure();
  std::optional<Shape> shape = reshapeOperand(
      getShape(broadcast.getInput()), getShape(broadcast.getType()), getShape(op.getType()));
  if (!shape)
    return failure();
  return rebroadcast(op, broadcast,
                     buildReshape(rewriter, op.getLoc(), broadcast.getInput(), *shape), rewriter);
}

void ReshapeOp::getCanonicalizationPatterns(RewritePatternSet &patterns, MLIRContext *) {
  patterns.add(sinkTransposeBelowReshape).add(sinkBroadcastBelowReshape);
}

OpFoldResult TransposeOp::fold(FoldAdaptor adaptor) {
  if (isIdentityPermutation(getPermutation()))
    return getInput();
  if (auto inner = getInput().getDefiningOp<TransposeOp>()) {
    Permutation composed = applyPermutation(inner.getPermutation(), getPermutation());
    if (isIdentityPermutation(composed))
      return inner.getInput();
    setPermutation(composed);
    getInputMutable().assign(inner.getInput());
    return getResult();
  }
  return foldView(adaptor.getInput(), getType(), [&](ArrayRef<int64_t> position) {
    return applyPermutation(position, invertPermutationVector(getPermutation()));
  });
}

static LogicalResult reshapeUnitTranspose(TransposeOp op, PatternRewriter &rewriter) {
  if (!llvm::is_sorted(withoutUnitAxes(op.getPermutation(), getShape(op.getInput()))))
    return failure();
  rewriter.replaceOp(op,
                     buildReshape(rewriter, op.getLoc(), op.getInput(), getShape(op.getType())));
  return success();
}

/// Lifts a transpose above a reshape when it meets another there, as in a channel shuffle.
static LogicalResult joinTransposesAcrossReshape(TransposeOp op, PatternRewriter &rewriter) {
  auto reshape = op.getInput().getDefiningOp<ReshapeOp>();
  auto first = reshape ? reshape.getInput().getDefiningOp<TransposeOp>() : nullptr;
  if (!first || !reshape->hasOneUse())
    return failure();
  // Read backwards, the last two ops are a transpose and then a reshape.
  Shape shape = getShape(op.getType());
  std::optional<ReshapeThenTranspose> back = commuteReshape(
      shape, invertPermutationVector(op.getPermutation()), getShape(first.getType()));
  if (!back)
    return failure();
  Permutation order =
      applyPermutation(first.getPermutation(), invertPermutationVector(back->permutation));
  // A copy that moves whole rows, as in a transposed convolution, stays one. The second transpose
  // is then free to cancel against a later one, unless the graph ends here.
  auto movesRows = [&](ArrayRef<int64_t> permutation) {
    Permutation axes = withoutUnitAxes(permutation, getShape(first.getInput()));
    return !axes.empty() && axes.back() == *llvm::max_element(axes);
  };
  auto endsBlock = [](Operation *user) { return user->hasTrait<OpTrait::IsTerminator>(); };
  if (movesRows(first.getPermutation()) && !movesRows(order) &&
      !llvm::all_of(op->getUsers(), endsBlock))
    return failure();
  Value joined = buildTranspose(rewriter, first.getLoc(), first.getInput(), order);
  rewriter.replaceOp(op, buildReshape(rewriter, reshape.getLoc(), joined, shape));
  return success();
}

static LogicalResult sinkBroadcastBelowTranspose(TransposeOp op, PatternRewriter &rewriter) {
  auto broadcast = op.getInput().getDefiningOp<BroadcastOp>();
  if (!broadcast)
    return failure();
  return rebroadcast(
      op, broadcast,
      buildTranspose(rewriter, op.getLoc(), broadcast.getInput(), op.getPermutation()), rewriter);
}

void TransposeOp::getCanonicalizationPatterns(RewritePatternSet &patterns, MLIRContext *) {
  patterns.add(reshapeUnitTranspose)
      .add(joinTransposesAcrossReshape)
      .add(sinkBroadcastBelowTranspose);
}

OpFoldResult BroadcastOp::fold(FoldAdaptor adaptor) {
  if (OpFoldResult folded = foldByType(*this))
    return folded;
  return foldSplat(adaptor.getInput(), getType());
}

void BroadcastOp::getCanonicalizationPatterns(RewritePatternSet &, MLIRContext *) {}

OpFoldResult SliceOp::fold(FoldAdaptor adaptor) {
  const Shape &starts = getStarts().getDims();
  if (getInput().getType() == getType() &&
      llvm::all_of(getNonUnitAxes(getShape(getType())),
                   [&](int64_t axis) { return getSteps()[axis] == 1; }))
    return getInput();
  if (!llvm::all_of(starts, [](const Dim &start) { return start.isConstant(); }))
    return foldSplat(adaptor.getInput(), getType());
  return foldView(adaptor.getInput(), getType(), [&](ArrayRef<int64_t> position) {
    SmallVector<int64_t> source;
    for (auto [index, start, step] : llvm::zip(position, starts, getSteps()))
      source.push_back(start.lowerBound() + index * step);
    return source;
  });
}

static LogicalResult composeSlices(SliceOp op, PatternRewriter &rewriter) {
  auto inner = op.getInput().getDefiningOp<SliceOp>();
  if (!inner)
    return failure();
  Shape starts = inner.getStarts().getDims();
  SmallVector<int64_t> steps(inner.getSteps());
  for (auto [start, step, outerStart, outerStep] :
       llvm::zip(starts, steps, op.getStarts().getDims(), op.getSteps())) {
    start += outerStart * step;
    if (llvm::MulOverflow(step, outerStep, step))
      return failure();
  }
  rewriter.replaceOp(op, buildSlice(rewriter, op.getLoc(), inner.getInput(), starts, steps,
                                    getShape(op.getType())));
  return success();
}

static LogicalResult sinkBroadcastBelowSlice(SliceOp op, PatternRewriter &rewriter) {
  auto broadcast = op.getInput().getDefiningOp<BroadcastOp>();
  if (!broadcast)
    return failure();
  Shape starts = op.getStarts().getDims(), shape = getShape(op.getType());
  SmallVector<int64_t> steps(op.getSteps());
  for (auto [axis, size] : llvm::enumerate(getShape(broadcast.getInput())))
    if (size == 1) {
      starts[axis] = 0;
      shape[axis] = steps[axis] = 1;
    }
  return rebroadcast(op, broadcast,
                     buildSlice(rewriter, op.getLoc(), broadcast.getInput(), starts, steps, shape),
                     rewriter);
}

/// After a guard, a slice from 0 gives a size its other spelling. An op that only reads tables can
/// have that shape itself, and may then write straight into a concatenation.
static LogicalResult respellProducer(SliceOp op, PatternRewriter &rewriter) {
  Shape from = getShape(op.getInput()), to = getShape(op.getType());
  for (auto [before, after, start, step] :
       llvm::zip(from, to, op.getStarts().getDims(), op.getSteps()))
    if (start != 0 || step != 1 || (before != after && (before - after).isConstant()))
      return failure();
  if (!op.getInput().hasOneUse())
    return failure();
  if (auto map = op.getInput().getDefiningOp<MapOp>(); map && map.getInputs().empty() &&
                                                       !canFail(map) &&
                                                       !op.getInput().getType().hasStaticShape()) {
    Operation *respelled = rewriter.clone(*map);
    respelled->getResult(0).setType(op.getType());
    rewriter.replaceOp(op, respelled);
    return success();
  }
  auto gather = op.getInput().getDefiningOp<GatherOp>();
  if (!gather || getRank(gather.getIndices()) != 1 || gather.getType().hasStaticShape())
    return failure();
  int64_t axis = gather.getAxisAttr().getInt();
  Value indices = buildSlice(rewriter, op.getLoc(), gather.getIndices(), Dim(0), 1, to[axis]);
  to[axis] = getShape(gather.getInput())[axis];
  Value input = buildSlice(rewriter, op.getLoc(), gather.getInput(), op.getStarts().getDims(),
                           op.getSteps(), to);
  rewriter.replaceOp(op, buildGather(rewriter, gather.getLoc(), input, indices, axis));
  return success();
}

void SliceOp::getCanonicalizationPatterns(RewritePatternSet &patterns, MLIRContext *) {
  patterns.add(composeSlices).add(sinkBroadcastBelowSlice).add(respellProducer);
}

OpFoldResult ConcatOp::fold(FoldAdaptor) {
  return getInputs().size() == 1 ? getInputs().front() : OpFoldResult();
}

/// Merges two slices if the second starts where the first ends along `axis`. Otherwise null.
static Value joinSlices(Value lhs, Value rhs, uint64_t axis, PatternRewriter &rewriter) {
  auto first = lhs.getDefiningOp<SliceOp>(), second = rhs.getDefiningOp<SliceOp>();
  if (!first || !second || first.getInput() != second.getInput() ||
      first.getSteps() != second.getSteps())
    return {};
  Shape shape = getShape(lhs), next = first.getStarts().getDims();
  next[axis] += shape[axis] * first.getSteps()[axis];
  if (next != second.getStarts().getDims())
    return {};
  shape[axis] += getShape(rhs)[axis];
  return buildSlice(rewriter, first.getLoc(), first.getInput(), first.getStarts().getDims(),
                    first.getSteps(), shape);
}

static LogicalResult shortenConcat(ConcatOp op, PatternRewriter &rewriter) {
  SmallVector<Value> inputs;
  for (Value input : op.getInputs()) {
    if (getShape(input)[op.getAxis()] == 0)
      continue;
    if (Value joined =
            inputs.empty() ? Value() : joinSlices(inputs.back(), input, op.getAxis(), rewriter))
      inputs.back() = joined;
    else
      inputs.push_back(input);
  }
  if (inputs.empty())
    inputs.push_back(op.getInputs().front());
  if (inputs.size() == op.getInputs().size())
    return failure();
  rewriter.modifyOpInPlace(op, [&] { op.getInputsMutable().assign(inputs); });
  return success();
}

void ConcatOp::getCanonicalizationPatterns(RewritePatternSet &patterns, MLIRContext *) {
  patterns.add(shortenConcat);
}

OpFoldResult PadOp::fold(FoldAdaptor) {
  return getInput().getType() == getType() ? getInput() : OpFoldResult();
}

void PadOp::getCanonicalizationPatterns(RewritePatternSet &, MLIRContext *) {}

} // namespace inlay
