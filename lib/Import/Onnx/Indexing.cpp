// Operators that pick elements by index, or by their position.
#include "../Positions.h"
#include "Operators.h"

namespace inlay::onnx_import {
namespace {

LogicalResult importGather(Node &node) {
  FailureOr<int64_t> axis = node.getAxis(0, node[0].rank());
  if (failed(axis))
    return failure();
  FailureOr<Value> result = gather(node, node[0], node[1], *axis, node.findKnown(1));
  return failed(result) ? failure() : node.yield(*result);
}

LogicalResult importGatherElements(Node &node) {
  int64_t rank = node[0].rank();
  FailureOr<int64_t> axis = node.getAxis(0, rank);
  if (failed(axis) || failed(node.checkRank(1, rank, rank)))
    return failure();
  for (int64_t other : llvm::seq(rank))
    if (other != *axis &&
        !node.assume({Relation::AtLeast, node[0].size(other), node[1].size(other)}, "an axis"))
      return node.refuseImpossible("the indices' shape {0} exceeds the data's, {1}",
                                   node[1].shape(), node[0].shape());
  return node.yield(node.map(node[1].shape(), node[1].value, node[0].value, [&](const MapScope &x) {
    SmallVector<Scalar> position;
    for (int64_t along : llvm::seq(rank))
      position.push_back(along == *axis ? x.checkIndex(x[0], node[0].size(along)) : x.index(along));
    return x.extract(1, position);
  }));
}

LogicalResult importGatherND(Node &node) {
  if (failed(node.checkRank(0, 1)) || failed(node.checkRank(1, 1)))
    return failure();
  FailureOr<Value> result = gatherPoints(node, node[0], node[1], node.getInt("batch_dims", 0));
  return failed(result) ? failure() : node.yield(*result);
}

/// A depth may be a float, which counts as its whole part.
FailureOr<Dim> readDepth(Node &node) {
  if (failed(node.checkSingle(1)))
    return failure();
  Value whole = node.convert(node[1], node.builder.getI64Type(), isUnsigned(node[1].type));
  FailureOr<Shape> given = node.data.read(whole, "depth");
  if (failed(given) || failed(given = bindShape(node.data, *given, "depth")))
    return failure();
  return given->front();
}

LogicalResult importOneHot(Node &node) {
  FailureOr<int64_t> axis = node.getAxis(-1, node[0].rank() + 1);
  FailureOr<Dim> depth = readDepth(node);
  if (failed(axis) || failed(depth) || failed(node.checkShape(2, Dim(2))))
    return failure();
  Value indices = node.replaceAxes(node[0], *axis, *axis, Dim(1));
  Shape shape = getShape(indices);
  shape[*axis] = *depth;
  Value off = node.slice(node[2], 0, 0, 1), on = node.slice(node[2], 0, 1, 1);
  Value result = node.map(shape, {indices, on, off}, {}, [&](const MapScope &x) {
    Scalar index = convert(x[0].withSign(isUnsigned(node[0].type)), node.builder.getI64Type());
    Scalar here = convert(x.index(*axis), index.type()), isHot = equal(index, here);
    if (node.opset >= 11 && !isUnsigned(node[0].type))
      isHot = isHot | equal(index, here - convert(x.dim(*depth), here.type()));
    return choose(isHot, x[1], x[2]);
  });
  return node.yield(result, node[2].type);
}

LogicalResult importTrilu(Node &node) {
  if (failed(node.checkRank(0, 2)))
    return failure();
  if (node.has(1) && failed(node.checkSingle(1)))
    return failure();
  bool upper = node.getFlag("upper", true);
  Type i64 = node.builder.getI64Type();
  Value diagonal = node.has(1) ? node.reshape(node[1], {}) : node.scalar(i64, 0);
  return node.yield(node.map({node[0], diagonal}, [&](const MapScope &x) {
    Scalar row = x.index(node[0].rank() - 2);
    Scalar offset = convert(x.index(node[0].rank() - 1) - row, i64), limit = convert(x[1], i64);
    Scalar keeps = upper ? offset >= limit : offset <= limit;
    return choose(keeps, x[0], x[0].constant(0));
  }));
}

LogicalResult importReverseSequence(Node &node) {
  int64_t time = node.getInt("time_axis", 0), batch = node.getInt("batch_axis", 1);
  FailureOr<Value> result = reverseSequences(node, node[0], node[1], time, batch);
  return failed(result) ? failure() : node.yield(*result);
}

} // namespace

void addIndexingOperators(OperatorTable &table) {
  table.add("Gather", importGather);
  table.add("GatherElements", importGatherElements);
  table.add("GatherND", importGatherND);
  table.add("OneHot", importOneHot);
  table.add("ReverseSequence", importReverseSequence);
  table.add("Trilu", importTrilu);
}

} // namespace inlay::onnx_import
