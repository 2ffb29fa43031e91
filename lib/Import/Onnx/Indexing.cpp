// Operators that pick elements by index, or by their position.
#include "Operators.h"

namespace inlay::onnx_import {
namespace {

/// The start of a run of ascending indices, each one more than the last.
std::optional<Dim> findRun(const Elements &indices, const Dim &size) {
  if (indices.empty())
    return std::nullopt;
  Dim first = getDim(indices.front());
  for (auto [at, index] : llvm::enumerate(indices))
    if (getDim(index) != first + static_cast<int64_t>(at))
      return std::nullopt;
  if (first.lowerBound() < -maxSize || first.upperBound() > maxSize)
    return std::nullopt;
  if (first.upperBound() < 0)
    first += size;
  bool inside = first.lowerBound() >= 0 && (size - first - std::ssize(indices)).lowerBound() >= 0;
  return inside ? std::optional(first) : std::nullopt;
}

LogicalResult importGather(Node &node) {
  FailureOr<int64_t> axis = node.getAxis(0, node[0].rank());
  if (failed(axis))
    return failure();
  Dim size = node[0].size(*axis);
  if (const Elements *indices = node.findKnown(1)) {
    for (Dim index : llvm::map_range(*indices, getDim))
      if (index.lowerBound() >= size.upperBound() || index.upperBound() < -size.upperBound())
        return node.refuse("index {0} is out of range for a size of {1}", index.str(), size.str());
    // A slice is a view, and needs no check.
    if (std::optional<Dim> start = findRun(*indices, size))
      return node.yield(node.replaceAxes(node.slice(node[0], *axis, *start, std::ssize(*indices)),
                                         *axis, *axis + 1, node[1].shape()));
  }
  return node.yield(buildGather(node.builder, node.loc, node[0], node[1], *axis));
}

LogicalResult importGatherElements(Node &node) {
  int64_t rank = node[0].rank();
  FailureOr<int64_t> axis = node.getAxis(0, rank);
  if (failed(axis) || failed(node.checkRank(1, rank, rank)))
    return failure();
  for (int64_t other : llvm::seq(rank))
    if (other != *axis && Dim::max(node[0].size(other), node[1].size(other)) != node[0].size(other))
      return node.refuse("the indices' shape {0} exceeds the data's, {1}",
                         toString(node[1].shape()), toString(node[0].shape()));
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
  Shape data = node[0].shape(), shape = node[1].shape();
  int64_t batch = node.getInt("batch_dims", 0);
  int64_t depth = shape.pop_back_val().getConstant().value_or(-1), outer = std::ssize(shape);
  if (batch < 0 || batch > outer || depth < 0 || batch + depth > node[0].rank() ||
      ArrayRef(data).take_front(batch) != ArrayRef(shape).take_front(batch))
    return node.refuse("indices of shape {0} with {1} batch axes do not fit data of shape {2}",
                       toString(node[1].shape()), batch, toString(data));

  llvm::append_range(shape, llvm::drop_begin(data, batch + depth));
  SmallVector<Value> indices;
  for (int64_t part : llvm::seq(depth))
    indices.push_back(node.replaceAxes(node.slice(node[1], outer, part, 1), outer, outer + 1,
                                       Shape(shape.size() - outer, 1)));
  return node.yield(node.map(shape, indices, node[0].value, [&](const MapScope &x) {
    SmallVector<Scalar> position = x.indices(batch);
    for (int64_t part : llvm::seq(depth))
      position.push_back(x.checkIndex(x[part], data[batch + part]));
    for (int64_t axis : llvm::seq<int64_t>(outer, std::ssize(shape)))
      position.push_back(x.index(axis));
    return x.extract(depth, position);
  }));
}

LogicalResult importOneHot(Node &node) {
  FailureOr<int64_t> axis = node.getAxis(-1, node[0].rank() + 1);
  FailureOr<SmallVector<double>> given = node.knownFloats(1, "depth");
  if (failed(axis) || failed(given) || failed(node.checkShape(2, Dim(2))))
    return failure();
  if (given->size() != 1 || !(given->front() >= 0 && given->front() <= maxSize))
    return node.refuse("'depth' must be one number between 0 and {0}", maxSize);
  double depth = std::trunc(given->front());
  Value indices = node.replaceAxes(node[0], *axis, *axis, Dim(1));
  Shape shape = getShape(indices);
  shape[*axis] = static_cast<int64_t>(depth);
  Value off = node.slice(node[2], 0, 0, 1), on = node.slice(node[2], 0, 1, 1);
  Value result = node.map(shape, {indices, on, off}, {}, [&](const MapScope &x) {
    Scalar index = convert(x[0].withSign(isUnsigned(node[0].type)), node.builder.getI64Type());
    Scalar here = convert(x.index(*axis), index.type()), isHot = equal(index, here);
    if (node.opset >= 11 && !isUnsigned(node[0].type))
      isHot = isHot | equal(index, here - depth);
    return choose(isHot, x[1], x[2]);
  });
  return node.yield(result, node[2].type);
}

LogicalResult importTrilu(Node &node) {
  if (failed(node.checkRank(0, 2)))
    return failure();
  if (node.has(1) && product(node[1].shape()) != 1)
    return node.checkShape(1, {});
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

} // namespace

void addIndexingOperators(OperatorTable &table) {
  table.add("Gather", 1, "ti", importGather);
  table.add("GatherElements", 11, "ti", importGatherElements);
  table.add("GatherND", 11, "ti", importGatherND);
  table.add("OneHot", 9, "nnt", importOneHot);
  table.add("Trilu", 14, "t?i", importTrilu);
}

} // namespace inlay::onnx_import
