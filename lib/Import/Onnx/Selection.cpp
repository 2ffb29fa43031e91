// Operators whose outputs have a size that depends on data.
#include "../Selection.h"

#include "Graph.h"

namespace inlay::onnx_import {
namespace {

LogicalResult checkSearchable(Node &node, size_t input) {
  if (product(node[input].shape()).upperBound() <= maxSize)
    return success();
  return node.refuse("input '{0}' must have at most {1} elements", node.source.inputs[input],
                     maxSize);
}

/// Flattens the first input if the node names no axis.
FailureOr<int64_t> getAxisOrFlatten(Node &node) {
  if (node.hasAttribute("axis"))
    return node.getAxis(0, node[0].rank());
  node.inputs[0].value = node.reshape(node[0], product(node[0].shape()));
  return 0;
}

/// The positions of a mask that is known, so that shape arithmetic can go on with them.
Value findKnownTrue(Node &node, size_t input) {
  const Elements *known = node[input].rank() == 1 ? node.findKnown(input) : nullptr;
  if (!known || !llvm::all_of(*known, llvm::IsaPred<IntegerAttr>))
    return {};
  Shape positions;
  for (auto [at, element] : llvm::enumerate(*known))
    if (getDim(element) != 0)
      positions.push_back(static_cast<int64_t>(at));
  return node.dims(getTensorType(Dim(std::ssize(positions)), node.builder.getI64Type()), positions);
}

LogicalResult importNonZero(Node &node) {
  if (failed(checkSearchable(node, 0)))
    return failure();
  Value known = findKnownTrue(node, 0);
  return node.yield(known ? node.withRank(known, 2) : findNonZero(node, node[0]), DataType::Int64);
}

LogicalResult importCompress(Node &node) {
  FailureOr<int64_t> axis = getAxisOrFlatten(node);
  if (failed(axis) || failed(node.checkRank(1, 1, 1)))
    return failure();
  // A condition may be longer than the axis, if it is false there.
  Value known = findKnownTrue(node, 1);
  return node.yield(
      buildGather(node.builder, node.loc, node[0], known ? known : findTrue(node, node[1]), *axis));
}

LogicalResult importUnique(Node &node) {
  FailureOr<int64_t> axis = getAxisOrFlatten(node);
  if (failed(axis))
    return failure();
  Value moved = node.moveAxis(node[0], *axis, 0);
  Shape shape = getShape(moved);
  Value rows = node.reshape(moved, {shape.front(), product(ArrayRef(shape).drop_front())});
  Distinct found = findDistinct(node, rows, isUnsigned(node[0].type), node.getFlag("sorted", true));
  node.outputs = {{pick(node, node[0], found.firsts, *axis), node[0].type},
                  {found.firsts, DataType::Int64},
                  {found.inverse, DataType::Int64},
                  {found.counts, DataType::Int64}};
  return success();
}

Value getCornersAround(Node &node, Value boxes) {
  SmallVector<Value> halves = {node.slice(boxes, 2, 0, 2), node.slice(boxes, 2, 2, 2)};
  Value low = node.map(halves, [](const MapScope &x) { return x[0] - x[1] * 0.5; });
  Value high = node.map(halves, [](const MapScope &x) { return x[0] + x[1] * 0.5; });
  return buildConcat(node.builder, node.loc, {low, high}, 2);
}

LogicalResult importNonMaxSuppression(Node &node) {
  if (failed(node.checkRank(1, 3, 3)) || failed(checkSearchable(node, 1)) ||
      failed(node.checkShape(0, {node[1].size(0), node[1].size(2), 4})))
    return failure();
  if (!node[0].element().isF32())
    return node.refuse("the type {0} is not supported", toString(node[0].type));
  for (size_t input : {2, 3, 4})
    if (node.has(input) && failed(node.checkSingle(input)))
      return failure();
  auto getNumber = [&](size_t input, Type type) {
    return node.has(input) ? node.convert(node.reshape(node[input], {}), type)
                           : node.scalar(type, 0);
  };

  Suppression given;
  given.corners = node.getFlag("center_point_box") ? getCornersAround(node, node[0])
                                                   : orderCorners(node, node[0]);
  given.scores = node[1];
  given.candidates =
      node.has(4) ? node.map({node[1], getNumber(4, node[1].element())},
                             [](const MapScope &x) { return x[0] > x[1]; })
                  : node.broadcast(node.scalar(node.builder.getI1Type(), 1), node[1].shape());
  given.overlap = getNumber(3, node[0].element());
  given.limit = getNumber(2, node.builder.getI64Type());
  const Elements *limit = node.state.structure.evaluate(given.limit);
  given.most = limit ? getDim(limit->front()) : node[1].size(2);
  return node.yield(suppressOverlaps(node, given), DataType::Int64);
}

} // namespace

void addSelectionOperators(OperatorTable &table) {
  table.add("NonZero", importNonZero);
  table.add("Compress", importCompress);
  table.add("Unique", importUnique);
  table.add("NonMaxSuppression", importNonMaxSuppression);
}

} // namespace inlay::onnx_import
