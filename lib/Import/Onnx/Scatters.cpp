// Operators that put elements in given places.
#include "../Positions.h"
#include "../Scatter.h"
#include "Operators.h"
#include "Window.h"

namespace inlay::onnx_import {
namespace {

Scalar average(Scalar old, const Updates &updates) {
  Scalar count = updates.end - updates.begin + 1;
  auto sum = [&](function_ref<Scalar(Scalar)> term) {
    return loop(updates.begin, updates.end, term(old), [&](Scalar at, Scalar total) {
      return total + term(updates.read(at).withSign(old.isUnsigned));
    });
  };
  if (old.isFloat()) {
    Type f64 = old.builder->getF64Type();
    Scalar total = sum([&](Scalar x) { return convert(x, f64); });
    return convert(total / convert(count, f64), old.type());
  }
  // Quotients and remainders are summed apart, since the plain sum may overflow.
  auto widen = [&](Scalar x) { return convert(x, old.builder->getI64Type(), old.isUnsigned); };
  Scalar divisor = widen(count);
  Scalar whole = sum([&](Scalar x) { return widen(x) / divisor; });
  Scalar rest = sum([&](Scalar x) { return widen(x) % divisor; });
  rest = choose(rest < 0, rest - divisor + 1, rest);
  return convert(whole + rest / divisor, old.type());
}

/// What the attribute `reduction` makes of an element and its updates.
auto readReduction(Node &node) {
  StringRef name = node.getChoice("reduction", {"none", "add", "mul", "max", "min", "mean"});
  bool isBool = node[0].type == DataType::Bool, asUnsigned = isBool || isUnsigned(node[0].type);
  if (isBool && name == "mean")
    (void)node.refuse("bool has no mean");
  if (isBool && name == "add")
    name = "max";
  return [=](Scalar old, const Updates &updates) {
    old.isUnsigned = asUnsigned;
    if (name == "none")
      return updates.replace(old);
    if (name == "mean")
      return average(old, updates);
    if (name == "add")
      return updates.fold(old, operator+);
    if (name == "mul")
      return updates.fold(old, operator*);
    return updates.fold(old, name == "max" ? maximum : minimum);
  };
}

LogicalResult importScatterND(Node &node) {
  if (failed(node.checkRank(1, 1)))
    return failure();
  FailureOr<Value> result = scatterPoints(node, node[0], node[1], node[2], readReduction(node));
  return failed(result) ? failure() : node.yield(*result);
}

LogicalResult importScatterElements(Node &node) {
  int64_t rank = node[0].rank();
  FailureOr<int64_t> axis = node.getAxis(0, rank);
  if (failed(axis) || failed(node.checkRank(1, rank, rank)) ||
      failed(node.checkShape(2, node[1].shape())))
    return failure();
  Shape data = node[0].shape(), shape = node[1].shape();
  for (int64_t other : llvm::seq(rank))
    if (other != *axis && !node.assume({Relation::AtLeast, data[other], shape[other]}, "an axis"))
      return node.refuseImpossible("the indices' shape {0} exceeds the data's, {1}", shape, data);

  // Exports expand one index over a whole row, which can then move as one.
  Value indices = node[1];
  int64_t depth = rank;
  if (auto repeat = indices.getDefiningOp<BroadcastOp>()) {
    indices = repeat.getInput();
    while (depth > *axis + 1 && getShape(indices)[depth - 1] == 1 &&
           shape[depth - 1] == data[depth - 1])
      shape[--depth] = 1;
  }
  Value targets = node.map(shape, indices, {}, [&](const MapScope &x) {
    Scalar flat = x.dim(0);
    for (int64_t along : llvm::seq(depth)) {
      Scalar index = along == *axis ? x.checkIndex(x[0], data[along]) : x.index(along);
      flat = flat * x.dim(data[along]) + index;
    }
    return convert(flat, node.builder.getI32Type());
  });
  return node.yield(scatter(node, node[0], depth, targets, node[2], readReduction(node)));
}

/// One run of positions for each entry of the batch, which needs no sorting.
LogicalResult importTensorScatter(Node &node) {
  int64_t rank = node[0].rank();
  FailureOr<int64_t> axis = node.getAxis(-2, rank);
  if (failed(axis) || failed(node.checkRank(1, rank, rank)))
    return failure();
  if (*axis == 0)
    return node.refuse("'axis' must not be the batch's");
  Shape expected = node[0].shape();
  Dim length = node[1].size(*axis), room = std::exchange(expected[*axis], length);
  if (failed(node.checkShape(1, expected)) ||
      (node.has(2) && failed(node.checkShape(2, expected[0]))))
    return failure();
  if (!node.assume({Relation::AtLeast, room, length}, "an axis"))
    return node.refuseImpossible("an update of length {0} does not fit into {1}", length, room);
  bool wraps = node.getChoice("mode", {"linear", "circular"}) == "circular";
  Value given = node.has(2) ? node[2] : node.scalar(node.builder.getI64Type(), 0);
  Value starts = node.map(expected[0], given, {}, [&](const MapScope &x) {
    Scalar start = wraps ? floorMod(x[0], convert(x.dim(room), x[0].type()))
                         : checkFromFront(x, x[0], Dim::max(room - length + 1, 0));
    return convert(start, x[0].type());
  });
  return node.yield(
      node.map(node[0].shape(), node[0].value, {starts, node[1]}, [&](const MapScope &x) {
        SmallVector<Scalar> position = x.indices(rank);
        Scalar &offset = position[*axis];
        offset = offset - toIndex(x.extract(1, position[0]));
        if (wraps)
          offset = belowZero(offset, offset + x.dim(room));
        Scalar isNew = offset.withSign(true) < x.dim(length);
        return choose(isNew, x.extract(2, position), x[0]);
      }));
}

FailureOr<Shape> getUnpooledShape(Node &node) {
  FailureOr<Axes> sizes = getSpatialList(node, "kernel_shape", node[0].rank() - 2, 1);
  if (failed(sizes))
    return failure();
  FailureOr<Window> window = Window::read(node, *sizes);
  if (failed(window) || (node.has(2) && failed(node.checkShape(2, Dim(node[0].rank())))))
    return failure();
  if (node.has(2))
    return node.knownDims(2, "output_shape");
  Shape shape = node[0].shape();
  for (int64_t axis : llvm::seq(window->rank()))
    shape[axis + 2] = (shape[axis + 2] - 1) * window->strides[axis] + window->span(axis) -
                      window->low[axis] - window->high[axis];
  return shape;
}

LogicalResult importMaxUnpool(Node &node) {
  if (failed(node.checkRank(0, 3)) || failed(node.checkShape(1, node[0].shape())) ||
      failed(node.requireAttribute("kernel_shape")))
    return failure();
  FailureOr<Shape> shape = getUnpooledShape(node);
  if (failed(shape) || failed(node.checkSizes(*shape, "output_shape")))
    return failure();
  Value targets = node.map(node[1].value, [&](const MapScope &x) {
    return convert(checkFromFront(x, x[0], product(*shape)), node.builder.getI32Type());
  });
  Value zeros = node.broadcast(node.scalar(node[0].element(), 0), *shape);
  return node.yield(scatter(node, zeros, node[0].rank(), targets, node[0],
                            [](Scalar old, const Updates &all) { return all.replace(old); }));
}

/// Each pixel sums the taps that fall on it.
LogicalResult importCol2Im(Node &node) {
  FailureOr<Shape> image = node.knownDims(1, "image_shape");
  FailureOr<Axes> block = node.knownInts(2, "block_shape");
  if (failed(image) || failed(block) || failed(node.checkRank(0, 3, 3)) ||
      failed(node.checkSizes(*image, "image_shape")) ||
      failed(node.checkShape(2, Dim(std::max<int64_t>(std::ssize(*image), 1)))) ||
      failed(node.checkShape(1, Dim(std::ssize(*block)))))
    return failure();
  FailureOr<Window> window = Window::read(node, *block);
  if (failed(window))
    return failure();
  Shape counts = window->countPlaces(*image);
  int64_t taps = llvm::product_of(*block);
  Dim channels = node[0].size(1).floorDiv(taps);
  if (failed(node.checkShape(0, {node[0].size(0), channels * taps, product(counts)})))
    return failure();
  Shape shape = {node[0].size(0), channels};
  llvm::append_range(shape, *image);
  Value columns = node.replaceAxes(node[0], 1, 2, {channels, taps});
  return node.yield(node.map(shape, {}, columns, [&](const MapScope &x) {
    SmallVector<Scalar> here = x.indices(std::ssize(shape));
    Scalar begin = x.dim(0), end = x.dim(taps);
    return loop(begin, end, x.constant(node[0].element(), 0), [&](Scalar tap, Scalar total) {
      Scalar rest = tap, column = begin, isHit = x.constant(node.builder.getI1Type(), 1);
      for (int64_t axis : llvm::reverse(llvm::seq(window->rank()))) {
        Scalar size = x.dim(window->sizes[axis]), stride = x.dim(window->strides[axis]);
        Scalar start = here[axis + 2] + x.dim(window->low[axis]);
        start = start - rest % size * x.dim(window->dilations[axis]);
        rest = rest / size;
        Scalar place = start / stride;
        isHit = isHit & equal(place * stride, start);
        isHit = isHit & (place.withSign(true) < x.dim(counts[axis]));
        column = column + place * x.dim(product(ArrayRef(counts).drop_front(axis + 1)));
      }
      return total + x.extract(0, {here[0], here[1], tap, choose(isHit, column, x.dim(-1))});
    });
  }));
}

} // namespace

void addScatterOperators(OperatorTable &table) {
  table.add("Scatter", importScatterElements);
  table.add("ScatterElements", importScatterElements);
  table.add("ScatterND", importScatterND);
  table.add("TensorScatter", importTensorScatter);
  table.add("MaxUnpool", importMaxUnpool);
  table.add("Col2Im", importCol2Im);
}

} // namespace inlay::onnx_import
