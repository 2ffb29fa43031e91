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
  FailureOr<Shape> given = node.knownDims(1, "shape");
  if (failed(given))
    return failure();
  bool allowZero = node.getFlag("allowzero");
  Shape shape = *given, from = node[0].shape();
  Dim *inferred = nullptr;
  for (auto [axis, size] : llvm::enumerate(shape)) {
    if (size == 0 && !allowZero) {
      if (axis >= from.size())
        return node.refuse("the 0 in {0} copies a size that {1} lacks", toString(*given),
                           toString(from));
      size = from[axis];
    } else if (size == -1 && !inferred) {
      inferred = &size;
      size = 1;
    } else if (failed(node.checkSizes(size, "shape"))) {
      return failure();
    }
  }
  if (std::optional<std::string> problem = findShapeProblem(shape))
    return node.refuse("{0}", *problem);
  if (inferred)
    *inferred = product(from).exactDiv(product(shape)).value_or(-1);
  if ((inferred && *inferred == -1) || product(shape) != product(from))
    return node.refuse("cannot reshape {0} to {1}", toString(from), toString(*given));
  return node.yield(node.reshape(node[0], shape));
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
  Shape shape, from = node[0].shape();
  for (auto [axis, size] : llvm::enumerate(from)) {
    bool isNamed = llvm::is_contained(*axes, static_cast<int64_t>(axis));
    if (isNamed && size != 1)
      return node.refuse("axis {0} must have size 1, but has {1}", axis, size.str());
    if (axes->empty() && !size.isConstant() && size.lowerBound() <= 1)
      return node.refuse("the result's rank depends on whether {0} is 1", size.str());
    if (axes->empty() ? size != 1 : !isNamed)
      shape.push_back(size);
  }
  return node.yield(node.reshape(node[0], shape));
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
  FailureOr<Shape> shape = node.knownDims(1, "shape");
  if (failed(shape) || failed(node.checkSizes(*shape, "shape")) ||
      failed(shape = node.checkBroadcast({node[0].shape(), *shape})))
    return failure();
  return node.yield(node.broadcast(node[0], *shape));
}

LogicalResult importTile(Node &node) {
  FailureOr<Shape> repeats = node.knownDims(1, "repeats");
  if (failed(repeats) || failed(node.checkShape(1, Dim(node[0].rank()))) ||
      failed(node.checkSizes(*repeats, "repeats")))
    return failure();
  Value result = node[0];
  for (int64_t axis : llvm::seq(node[0].rank())) {
    Dim size = node[0].size(axis), count = (*repeats)[axis];
    if (count == 1)
      continue;
    result = node.replaceAxes(result, axis, axis + 1, {1, size});
    Shape shape = getShape(result);
    shape[axis] = count;
    result = node.replaceAxes(node.broadcast(result, shape), axis, axis + 2, count * size);
  }
  return node.yield(result);
}

} // namespace

void addShapeOperators(OperatorTable &table) {
  table.add("Shape", 1, "t", importShape);
  table.add("Size", 1, "t", importSize);
  table.add("Reshape", 5, "ti", importReshape);
  table.add("Flatten", 1, "t", importFlatten);
  table.add("Squeeze", 1, "t?i", importSqueeze);
  table.add("Unsqueeze", 1, "t", importUnsqueeze);
  table.add("Unsqueeze", 13, "ti", importUnsqueeze);
  table.add("Expand", 8, "ti", importExpand);
  table.add("Tile", 6, "ti", importTile);
}

} // namespace inlay::onnx_import
