// Operators that reorder, join, cut and pad tensors.
#include "../DataSizes.h"
#include "Operators.h"

#include "mlir/Dialect/Utils/IndexingUtils.h"

namespace inlay::onnx_import {
namespace {

LogicalResult importTranspose(Node &node) {
  int64_t rank = node[0].rank();
  FailureOr<Axes> permutation =
      node.checkAxes(node.getInts("perm", llvm::to_vector(llvm::reverse(llvm::seq(rank)))), rank);
  if (failed(permutation))
    return failure();
  if (std::ssize(*permutation) != rank)
    return node.refuse("'perm' must name all {0} axes", rank);
  return node.yield(node.transpose(node[0], *permutation));
}

LogicalResult importConcat(Node &node) {
  FailureOr<int64_t> axis = node.getAxis(0, node[0].rank());
  if (failed(node.requireAttribute("axis")) || failed(axis))
    return failure();
  for (size_t input : llvm::seq(node.inputs.size()))
    if (failed(node.checkRank(input, node[0].rank(), node[0].rank())))
      return failure();
  return node.yield(
      node.concatenate(SmallVector<Value>(node.inputs.begin(), node.inputs.end()), *axis));
}

LogicalResult importSplit(Node &node) {
  FailureOr<int64_t> axis = node.getAxis(0, node[0].rank());
  FailureOr<Shape> sizes = node.formulasOf("split", 1, 13);
  if (failed(axis) || failed(sizes))
    return failure();
  int64_t count = std::ssize(node.source.outputs);
  if (count == 0 || node.getInt("num_outputs", count) != count)
    return node.refuse("'num_outputs' must be the number of outputs, which is {0}", count);
  Dim total = node[0].size(*axis);
  if (sizes->empty()) {
    sizes->assign(count, total.ceilDiv(count));
    if (node.opset >= 18)
      sizes->back() = total - sizes->front() * (count - 1);
  }
  for (Dim &size : *sizes) {
    FailureOr<Dim> bound = node.data.bind(size, "a length", total);
    if (failed(bound))
      return failure();
    size = *bound;
  }
  if (std::ssize(*sizes) != count)
    return node.refuseMisfit("cannot split a size of {0} into {1} outputs of the sizes {2}", total,
                             count, *sizes);
  FailureOr<SmallVector<Value>> parts = split(node, node[0], *axis, *sizes);
  for (Value part : parts.value_or(SmallVector<Value>()))
    node.outputs.push_back({part, node[0].type});
  return parts;
}

LogicalResult importSlice(Node &node) {
  FailureOr<Shape> starts = node.formulasOf("starts", 1, 10), ends = node.formulasOf("ends", 2, 10);
  FailureOr<Axes> axes = node.intsOf("axes", 3, 10), steps = node.intsOf("steps", 4, 10);
  if (failed(starts) || failed(ends) || failed(axes) || failed(steps))
    return failure();
  if (axes->empty())
    axes = getAxisRange(0, std::ssize(*starts));
  if (steps->empty())
    steps->assign(starts->size(), 1);
  if (!llvm::all_equal({starts->size(), ends->size(), axes->size(), steps->size()}))
    return node.refuse("'starts', 'ends', 'axes' and 'steps' must have one length");
  if (failed(axes = node.checkAxes(*axes, node[0].rank())))
    return failure();

  SmallVector<AxisSlice> slices;
  for (auto [axis, from, to, given] : llvm::zip(*axes, *starts, *ends, *steps)) {
    if (given == 0)
      return node.refuse("a step must not be 0");
    int64_t step = std::clamp(given, -maxSize, maxSize);
    Dim size = node[0].size(axis), most = step > 0 ? size : size - 1;
    FailureOr<Dim> start = clampPosition(node, from, size, 0, most);
    // ONNX Runtime reads either as "to the end", in whichever direction.
    bool isOpen = step < 0 && (to == INT64_MAX || to == INT32_MAX);
    FailureOr<Dim> end = isOpen ? Dim(-1) : clampPosition(node, to, size, step > 0 ? 0 : -1, most);
    if (failed(start) || failed(end))
      return failure();
    slices.push_back({axis, *start, *end, step});
    // A window of a given width at a position from data is shorter only where it meets an end.
    if (Dim width = to - from; step > 0 && DataOperands::isFromData(from) &&
                               !DataOperands::isFromData(width) && width.lowerBound() >= 0 &&
                               width.upperBound() <= maxSize)
      slices.back().longest = width.ceilDiv(step);
  }
  return node.yield(sliceAxes(node.data, node[0], slices));
}

LogicalResult importPad(Node &node) {
  FailureOr<Shape> pads = node.formulasOf("pads", 1, 11);
  FailureOr<Axes> axes = node.has(3) ? node.knownInts(3, "axes") : getAxisRange(0, node[0].rank());
  if (failed(pads) || failed(axes) || failed(axes = node.checkAxes(*axes, node[0].rank())))
    return failure();
  if (pads->size() != 2 * axes->size())
    return node.refuse("'pads' must have {0} entries, but has {1}", 2 * axes->size(), pads->size());
  if (node.has(2) && failed(node.checkSingle(2)))
    return failure();
  PadMode mode = symbolizePadMode(node.getChoice("mode", {"constant", "edge", "reflect", "wrap"}))
                     .value_or(PadMode::Constant);
  Value value =
      node.has(2) ? node.reshape(node[2], {})
                  : node.scalar(node[0].element(), node.opset < 11 ? node.getFloat("value", 0) : 0);
  Shape before(node[0].rank(), 0), after = before;
  for (auto [at, axis] : llvm::enumerate(*axes)) {
    before[axis] = (*pads)[at];
    after[axis] = (*pads)[at + axes->size()];
  }
  return node.yield(padBy(node.data, node[0], before, after, value, mode));
}

LogicalResult importCenterCropPad(Node &node) {
  int64_t rank = node[0].rank();
  FailureOr<Axes> axes = node.checkAxes(node.getInts("axes", getAxisRange(0, rank)), rank);
  FailureOr<Shape> sizes = node.knownDims(1, "shape");
  if (failed(axes) || failed(sizes) || failed(node.checkShape(1, Dim(std::ssize(*axes)))) ||
      failed(node.checkSizes(*sizes, "shape")))
    return failure();
  Value cropped = node[0];
  Shape low(rank, 0), high = low;
  for (auto [axis, size] : llvm::zip(*axes, *sizes)) {
    Dim kept = Dim::min(size, node[0].size(axis));
    cropped = node.slice(cropped, axis, (node[0].size(axis) - kept).floorDiv(2), kept);
    low[axis] = (size - kept).floorDiv(2);
    high[axis] = size - kept - low[axis];
  }
  return node.yield(node.padWithZeros(cropped, low, high));
}

LogicalResult moveBlocks(Node &node, bool toSpace) {
  int64_t block = node.getInt("blocksize", 0);
  bool depthFirst = node.getChoice("mode", {"DCR", "CRD"}) == "DCR";
  if (failed(node.checkRank(0, 4, 4)) || failed(node.checkSizes(Dim(block), "blocksize", 1)))
    return failure();
  Shape shape = node[0].shape();
  std::optional<Dim> c =
      node.tryDivide(shape[1], toSpace ? block * block : 1, "a number of channels");
  std::optional<Dim> h = node.tryDivide(shape[2], toSpace ? 1 : block, "a height");
  std::optional<Dim> w = node.tryDivide(shape[3], toSpace ? 1 : block, "a width");
  if (!c || !h || !w)
    return node.refuseImpossible("blocks of {0} do not divide the shape {1}", block, shape);

  Dim n = shape[0];
  Value input = getCorner(node, node[0],
                          toSpace ? Shape{n, *c * block * block, *h, *w}
                                  : Shape{n, *c, *h * block, *w * block});
  Shape deep = depthFirst ? Shape{n, block, block, *c, *h, *w} : Shape{n, *c, block, block, *h, *w};
  Axes spread = depthFirst ? Axes{0, 3, 4, 1, 5, 2} : Axes{0, 1, 4, 2, 5, 3};
  if (toSpace)
    return node.yield(node.reshape(node.transpose(node.reshape(input, deep), spread),
                                   {n, *c, *h * block, *w * block}));
  Value wide = node.reshape(input, {n, *c, *h, block, *w, block});
  return node.yield(node.reshape(node.transpose(wide, invertPermutationVector(spread)),
                                 {n, *c * block * block, *h, *w}));
}

} // namespace

void addMovementOperators(OperatorTable &table) {
  table.add("Transpose", importTranspose);
  table.add("Concat", importConcat);
  table.add("Split", importSplit);
  table.add("Slice", importSlice);
  table.add("Pad", importPad);
  table.add("CenterCropPad", importCenterCropPad);
  table.add("DepthToSpace", [](Node &node) { return moveBlocks(node, true); });
  table.add("SpaceToDepth", [](Node &node) { return moveBlocks(node, false); });
}

} // namespace inlay::onnx_import
