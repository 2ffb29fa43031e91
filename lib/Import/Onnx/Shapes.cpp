// Operators that read a tensor's shape, or give its elements another.
#include "Operators.h"

namespace inlay::onnx_import {
namespace {

LogicalResult yieldDims(Node &node, ArrayRef<Dim> shape, ArrayRef<Dim> elements) {
  return node.yield(node.dims(getTensorType(shape, node.builder.getI64Type()), elements),
                    DataType::Int64);
}

LogicalResult importShape(Node &node) {
  int64_t rank = node[0].rank();
  auto getBound = [&](StringRef name, int64_t fallback) {
    int64_t bound = node.getInt(name, fallback);
    return std::clamp<int64_t>(bound < 0 ? bound + rank : bound, 0, rank);
  };
  int64_t start = getBound("start", 0), count = std::max<int64_t>(getBound("end", rank) - start, 0);
  return yieldDims(node, Dim(count), ArrayRef<Dim>(node[0].shape()).slice(start, count));
}

LogicalResult importSize(Node &node) { return yieldDims(node, {}, product(node[0].shape())); }

LogicalResult importReshape(Node &node) {
  FailureOr<Shape> given = node.formulas(1, "shape");
  if (failed(given))
    return failure();
  ZeroSize zero = node.getFlag("allowzero") ? ZeroSize::IsEmpty : ZeroSize::CopiesInput;
  return node.yield(reshapeTo(node.data, node[0], *given, zero));
}

LogicalResult importFlatten(Node &node) {
  Shape shape = node[0].shape();
  int64_t given = node.getInt("axis", 1), rank = node[0].rank();
  FailureOr<int64_t> axis = given == rank ? rank : node.checkAxis(given, rank);
  if (failed(axis))
    return failure();
  return node.yield(node.reshape(node[0], {product(ArrayRef(shape).take_front(*axis)),
                                           product(ArrayRef(shape).drop_front(*axis))}));
}

LogicalResult importSqueeze(Node &node) {
  FailureOr<Axes> axes = node.intsOf("axes", 1, 13);
  if (failed(axes) || failed(axes = node.checkAxes(*axes, node[0].rank())))
    return failure();
  FailureOr<Value> result = squeeze(node, node[0], *axes);
  return failed(result) ? failure() : node.yield(*result);
}

LogicalResult importUnsqueeze(Node &node) {
  FailureOr<Axes> axes = node.intsOf("axes", 1, 13);
  if (failed(axes))
    return failure();
  int64_t rank = node[0].rank() + std::ssize(*axes);
  if (rank > maxRank)
    return node.refuse("a rank of {0} is above the limit of {1}", rank, maxRank);
  if (failed(axes = node.checkAxes(*axes, rank)))
    return failure();
  llvm::sort(*axes);
  Shape shape = node[0].shape();
  for (int64_t axis : *axes)
    shape.insert(shape.begin() + axis, 1);
  return node.yield(node.reshape(node[0], shape));
}

LogicalResult importExpand(Node &node) {
  FailureOr<Shape> shape = node.formulas(1, "shape");
  return failed(shape) ? failure() : node.yield(expandTo(node.data, node[0], *shape));
}

LogicalResult importTile(Node &node) {
  FailureOr<Shape> repeats = node.formulas(1, "repeats");
  if (failed(repeats) || failed(node.checkShape(1, Dim(node[0].rank()))))
    return failure();
  return node.yield(tileBy(node.data, node[0], *repeats));
}

} // namespace

void addShapeOperators(OperatorTable &table) {
  table.add("Shape", importShape);
  table.add("Size", importSize);
  table.add("Reshape", importReshape);
  table.add("Flatten", importFlatten);
  table.add("Squeeze", importSqueeze);
  table.add("Unsqueeze", importUnsqueeze);
  table.add("Expand", importExpand);
  table.add("Tile", importTile);
}

} // namespace inlay::onnx_import
