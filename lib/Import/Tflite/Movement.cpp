// Operators that reorder, join and pad tensors.
#include "../DataSizes.h"
#include "Operators.h"

#include "mlir/Dialect/Utils/IndexingUtils.h"

namespace inlay::tflite_import {
namespace {

LogicalResult importTranspose(Node &node) {
  FailureOr<Axes> order = node.knownInts(1, "perm");
  if (failed(order) || failed(node.checkShape(1, Dim(node[0].rank()))) ||
      failed(order = node.checkAxes(*order, node[0].rank())))
    return failure();
  return node.yield(node.transpose(node[0], *order));
}

Value reverse(Node &node, Value input, int64_t axis) {
  Dim size = getShape(input)[axis];
  return size == 0 ? input : node.slice(input, axis, size - 1, size, -1);
}

LogicalResult importReverse(Node &node) {
  FailureOr<Axes> axes = node.knownInts(1, "axis");
  if (failed(axes) || failed(axes = node.checkAxes(*axes, node[0].rank())))
    return failure();
  Value result = node[0];
  for (int64_t axis : *axes)
    result = reverse(node, result, axis);
  return node.yield(result);
}

LogicalResult importConcatenation(Node &node) {
  const auto &options = node.options<schema::ConcatenationOptions>();
  if (options.activation() != Activation::None)
    return node.refuse("a fused activation is not supported");
  FailureOr<int64_t> axis = node.checkAxis(options.axis(), node[0].rank());
  if (failed(axis))
    return failure();
  return node.yield(
      node.concatenate(SmallVector<Value>(node.inputs.begin(), node.inputs.end()), *axis));
}

LogicalResult importPack(Node &node) {
  int64_t rank = node[0].rank();
  auto axis = node.checkAxis(node.options<schema::PackOptions>().axis(), rank + 1);
  SmallVector<Value> parts;
  for (auto [at, input] : llvm::enumerate(node.inputs)) {
    if (failed(axis) || failed(node.checkRank(at, rank, rank)))
      return failure();
    parts.push_back(node.replaceAxes(input, *axis, *axis, Dim(1)));
  }
  return node.yield(node.concatenate(parts, *axis));
}

/// How much to add or remove at the two ends of each axis.
struct Margins {
  Shape low, high;
};

/// The input has a pair for each of `count` axes from `first` on.
FailureOr<Margins> readMargins(Node &node, size_t input, int64_t first, int64_t count) {
  FailureOr<Shape> pairs = node.formulas(input, "paddings", 2 * count);
  if (failed(pairs))
    return failure();
  for (Dim &margin : *pairs) {
    FailureOr<Dim> bound = bindPadding(node.data, margin);
    if (failed(bound) || failed(node.checkSizes(*bound, "paddings")))
      return failure();
    margin = *bound;
  }
  Margins margins = {Shape(node[0].rank(), 0), Shape(node[0].rank(), 0)};
  for (int64_t at : llvm::seq(count)) {
    margins.low[first + at] = (*pairs)[2 * at];
    margins.high[first + at] = (*pairs)[2 * at + 1];
  }
  return margins;
}

/// Pads the first input with `value`, or else with what stands for 0.
Value pad(Node &node, const Margins &margins, Value value = {}) {
  if (!value)
    value = node.moved.zero ? node.reshape(node.moved.zero, {}) : node.scalar(node[0].element(), 0);
  return buildPad(node.builder, node.loc, node[0], value, margins.low, margins.high,
                  PadMode::Constant);
}

LogicalResult importPad(Node &node) {
  FailureOr<Margins> margins = readMargins(node, 1, 0, node[0].rank());
  FailureOr<Value> value = node.has(2) ? node.getScalar(2) : Value();
  return failed(margins) || failed(value) ? failure() : node.yield(pad(node, *margins, *value));
}

LogicalResult importMirrorPad(Node &node) {
  FailureOr<Margins> margins = readMargins(node, 1, 0, node[0].rank());
  if (failed(margins))
    return failure();
  bool repeatsEdge = node.options<schema::MirrorPadOptions>().repeats_edge() != 0;
  Value result = node[0];
  for (auto [axis, low, high] : llvm::enumerate(margins->low, margins->high)) {
    auto at = static_cast<int64_t>(axis);
    Dim size = node[0].size(at), widest = Dim::max(low, high);
    Dim needed = repeatsEdge ? widest : widest + Dim::min(widest, 1);
    if (!node.assume({Relation::AtLeast, size, needed}, "an axis"))
      return node.refuseImpossible("axis {0}, of size {1}, is too short to mirror {2} elements",
                                   axis, size, widest);
    if (!repeatsEdge || widest == 0)
      continue;
    SmallVector<Value> parts = {result};
    if (low != 0)
      parts.insert(parts.begin(), reverse(node, node.slice(result, at, 0, low), at));
    if (high != 0)
      parts.push_back(reverse(node, node.slice(result, at, size - high, high), at));
    result = buildConcat(node.builder, node.loc, parts, at);
  }
  if (!repeatsEdge)
    result = buildPad(node.builder, node.loc, result, node.scalar(node[0].element(), 0),
                      margins->low, margins->high, PadMode::Reflect);
  return node.yield(result);
}

LogicalResult moveDepth(Node &node, int64_t block, bool toSpace) {
  if (failed(node.checkRank(0, 4, 4)) || failed(node.checkSizes(Dim(block), "block_size", 1)))
    return failure();
  Shape shape = node[0].shape();
  std::optional<Dim> h = node.tryDivide(shape[1], toSpace ? 1 : block, "a height"),
                     w = node.tryDivide(shape[2], toSpace ? 1 : block, "a width"),
                     c = node.tryDivide(shape[3], toSpace ? block * block : 1,
                                        "a number of channels");
  if (!h || !w || !c)
    return node.refuseImpossible("blocks of {0} do not divide the shape {1}", block, shape);
  Dim n = shape[0];
  Shape deep = {n, *h, *w, *c * block * block}, wide = {n, *h * block, *w * block, *c};
  Value blocks = node.reshape(getCorner(node, node[0], toSpace ? deep : wide),
                              toSpace ? Shape{n, *h, *w, block, block, *c}
                                      : Shape{n, *h, block, *w, block, *c});
  return node.yield(node.reshape(node.moveAxis(blocks, 3, 2), toSpace ? wide : deep));
}

/// What SPACE_TO_BATCH_ND and its inverse share.
struct Blocks {
  Shape sizes;
  Margins margins;
  /// From [batch, (position, phase)..., channels] to [phases..., batch, positions..., channels].
  Axes order;
};

FailureOr<Blocks> readBlocks(Node &node) {
  if (failed(node.checkRank(0, 3, 4)))
    return failure();
  int64_t count = node[0].rank() - 2;
  FailureOr<Shape> sizes = node.knownDims(1, "block_shape", count);
  FailureOr<Margins> margins = readMargins(node, 2, 1, count);
  if (failed(sizes) || failed(margins) || failed(node.checkSizes(*sizes, "block_shape", 1)))
    return failure();
  return Blocks{*sizes, *margins, count == 1 ? Axes{2, 0, 1, 3} : Axes{2, 4, 0, 1, 3, 5}};
}

LogicalResult importSpaceToBatch(Node &node) {
  FailureOr<Blocks> blocks = readBlocks(node);
  if (failed(blocks))
    return failure();
  Value padded = pad(node, blocks->margins);
  Shape from = getShape(padded), split = {from.front()};
  for (auto [size, block] : llvm::zip(llvm::drop_begin(from), blocks->sizes)) {
    std::optional<Dim> positions = node.tryDivide(size, block, "a padded size");
    if (!positions)
      return node.refuseImpossible("blocks of {0} do not divide the shape {1}", blocks->sizes,
                                   from);
    split.append({*positions, block});
    size = *positions * block;
  }
  padded = getCorner(node, padded, from);
  split.push_back(from.back());
  return node.yield(node.replaceAxes(node.transpose(node.reshape(padded, split), blocks->order), 0,
                                     std::ssize(blocks->sizes) + 1,
                                     from.front() * product(blocks->sizes)));
}

LogicalResult importBatchToSpace(Node &node) {
  FailureOr<Blocks> blocks = readBlocks(node);
  if (failed(blocks))
    return failure();
  std::optional<Dim> batch = node.tryDivide(node[0].size(0), product(blocks->sizes), "a batch");
  if (!batch)
    return node.refuseImpossible("blocks of {0} do not divide the batch of {1}", blocks->sizes,
                                 node[0].size(0));
  Shape phases = blocks->sizes;
  phases.push_back(*batch);
  Value result =
      node.transpose(node.replaceAxes(node.slice(node[0], 0, 0, product(phases)), 0, 1, phases),
                     invertPermutationVector(blocks->order));
  for (int64_t axis : llvm::seq<int64_t>(1, node[0].rank() - 1)) {
    Dim size = node[0].size(axis) * blocks->sizes[axis - 1];
    Dim kept = size - blocks->margins.low[axis] - blocks->margins.high[axis];
    if (failed(node.checkSizes(kept, "the cropped size", 1)))
      return failure();
    result = node.slice(node.replaceAxes(result, axis, axis + 2, size), axis,
                        blocks->margins.low[axis], kept);
  }
  return node.yield(result);
}

} // namespace

void addMovementOperators(OperatorTable &table) {
  using enum Builtin;
  table.add(TRANSPOSE, importTranspose);
  table.add(REVERSE_V2, importReverse);
  table.add(CONCATENATION, importConcatenation);
  table.add(PACK, importPack);
  table.add(PAD, importPad);
  table.add(PADV2, importPad);
  table.add(MIRROR_PAD, importMirrorPad);
  table.add(SPACE_TO_BATCH_ND, importSpaceToBatch);
  table.add(BATCH_TO_SPACE_ND, importBatchToSpace);
  table.add(DEPTH_TO_SPACE, [](Node &node) {
    return moveDepth(node, node.options<schema::DepthToSpaceOptions>().block(), /*toSpace=*/true);
  });
  table.add(SPACE_TO_DEPTH, [](Node &node) {
    return moveDepth(node, node.options<schema::SpaceToDepthOptions>().block(), /*toSpace=*/false);
  });
}

} // namespace inlay::tflite_import
