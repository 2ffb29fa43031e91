// Operators that read a tensor's shape, give its elements another, or make a tensor of a given one.
#include "Graph.h"

namespace inlay::tflite_import {
namespace {

LogicalResult yieldDims(Node &node, ArrayRef<Dim> shape, ArrayRef<Dim> elements) {
  Type element = node.getOutputElement();
  if (!element || (!element.isInteger(32) && !element.isInteger(64)))
    return node.refuse("its output must be int32 or int64");
  return node.yield(node.dims(getTensorType(shape, element), elements));
}

LogicalResult importShape(Node &node) {
  if (!node[0].value)
    return node.refuse("'{0}' is a variable or resource", node.nameOf(0));
  return yieldDims(node, Dim(node[0].rank()), node[0].shape());
}

LogicalResult importRank(Node &node) { return yieldDims(node, {}, Dim(node[0].rank())); }

/// Lists from data need no bound here, since no tensor has these sizes yet.
Value broadcastLists(Node &node, int64_t length) {
  auto lengthen = [&](const Tensor &list) {
    Value one = node.scalar(list.element(), 1);
    return buildPad(node.builder, node.loc, list, one, length - list.size(0), Dim(0),
                    PadMode::Constant);
  };
  return node.map({lengthen(node[0]), lengthen(node[1])}, [](const MapScope &x) {
    Scalar isOne = equal(x[0], 1), fits = equal(x[0], x[1]) | isOne;
    fits = fits | equal(x[1], 1);
    RequireOp::create(*fits.builder, fits.loc, fits.value, "the shapes do not broadcast");
    return choose(isOne, x[1], x[0]);
  });
}

LogicalResult importBroadcastArgs(Node &node) {
  FailureOr<Shape> first = node.formulas(0, "s0"), shape = node.formulas(1, "s1");
  if (failed(first) || failed(shape))
    return failure();
  if (llvm::any_of(llvm::concat<Dim>(*first, *shape), DataOperands::isFromData)) {
    if (failed(node.checkRank(0, 1, 1)) || failed(node.checkRank(1, 1, 1)))
      return failure();
    if (node[0].type != node[1].type)
      return node.refuse("its inputs must have one type");
    return node.yield(broadcastLists(node, std::max(std::ssize(*first), std::ssize(*shape))));
  }
  if (failed(node.checkSizes(*first, "s0")) || failed(node.checkSizes(*shape, "s1")) ||
      failed(shape = node.checkBroadcast({*first, *shape})))
    return failure();
  return yieldDims(node, Dim(std::ssize(*shape)), *shape);
}

LogicalResult importReshape(Node &node) {
  FailureOr<Shape> shape = Shape();
  if (node.has(1) && node[1].rank() == 1) {
    shape = node.formulas(1, "shape");
  } else if (const auto *given = node.options<schema::ReshapeOptions>().shape()) {
    // Old converters write a scalar's shape as [0].
    if (given->size() != 1 || given->Get(0) != 0)
      for (int32_t size : *given)
        shape->push_back(size);
  }
  return failed(shape) ? failure()
                       : node.yield(reshapeTo(node.data, node[0], *shape, ZeroSize::IsEmpty));
}

LogicalResult importSqueeze(Node &node) {
  const auto *given = node.options<schema::SqueezeOptions>().axes();
  auto axes = node.checkAxes(given ? Axes(given->begin(), given->end()) : Axes(), node[0].rank());
  return failed(axes) ? failure() : node.yield(squeeze(node, node[0], *axes));
}

LogicalResult importExpandDims(Node &node) {
  FailureOr<int64_t> axis = node.knownAxis(1, node[0].rank() + 1);
  return failed(axis) ? failure() : node.yield(node.replaceAxes(node[0], *axis, *axis, Dim(1)));
}

LogicalResult importBroadcastTo(Node &node) {
  FailureOr<Shape> shape = node.formulas(1, "shape");
  if (failed(shape))
    return failure();
  // An axis that is not 1 keeps its size, so it needs no bound of the user's.
  Shape from = node[0].shape();
  for (auto [size, wanted] : llvm::zip(llvm::reverse(from), llvm::reverse(*shape)))
    if (size.lowerBound() > 1 && DataOperands::isFromData(wanted) &&
        failed(node.requireValue(std::exchange(wanted, size), size, "a size")))
      return failure();
  if (failed(shape = bindShape(node.data, *shape, "shape")))
    return failure();
  if (std::optional<std::string> problem = findShapeProblem(*shape))
    return node.refuse("{0}", *problem);
  Value stretched = node.tryBroadcastTo(node[0], *shape);
  if (!stretched)
    return node.refuseImpossible("{0} does not broadcast to {1}", from, *shape);
  return node.yield(node.broadcast(stretched, *shape));
}

LogicalResult importTile(Node &node) {
  FailureOr<Shape> repeats = node.formulas(1, "multiples", node[0].rank());
  return failed(repeats) ? failure() : node.yield(tileBy(node.data, node[0], *repeats));
}

LogicalResult importFill(Node &node) {
  FailureOr<Shape> shape = node.readShape(0);
  FailureOr<Value> value = node.getScalar(1);
  return failed(shape) || failed(value) ? failure() : node.yield(node.broadcast(*value, *shape));
}

LogicalResult importZerosLike(Node &node) {
  return node.yield(node.broadcast(node.scalar(node[0].element(), 0), node[0].shape()));
}

FailureOr<Dim> countElements(Node &node, Value start, Value limit, Value step) {
  if (!isFloat(node[0].type))
    return countRange(node.data, start, limit, step);
  // The length is worked out in the elements' own type.
  Value steps =
      node.map({start, limit, step}, [](const MapScope &x) { return (x[1] - x[0]) / x[2]; });
  if (const Elements *known = node.graph.structure.evaluate(steps))
    return countRange(node, 0.0, cast<FloatAttr>(known->front()).getValueAsDouble(), 1.0);
  Value zero = node.scalar(node[0].element(), 0);
  return countRange(node.data, zero, steps, node.scalar(node[0].element(), 1));
}

LogicalResult importRange(Node &node) {
  if (isUnsigned(node[0].type))
    return node.refuse("the type {0} is not supported", tflite::toString(node[0].type));
  FailureOr<Value> start = node.getScalar(0), limit = node.getScalar(1), step = node.getScalar(2);
  if (failed(start) || failed(limit) || failed(step))
    return failure();
  FailureOr<Dim> count = countElements(node, *start, *limit, *step);
  if (failed(count))
    return failure();
  return node.yield(node.map(*count, {*start, *step}, {}, [](const MapScope &x) {
    return x[0] + convert(x.index(0), x[0].type()) * x[1];
  }));
}

} // namespace

void addShapeOperators(OperatorTable &table) {
  using enum Builtin;
  table.add(SHAPE, importShape);
  table.add(RANK, importRank);
  table.add(BROADCAST_ARGS, importBroadcastArgs);
  table.add(RESHAPE, importReshape);
  table.add(SQUEEZE, importSqueeze);
  table.add(EXPAND_DIMS, importExpandDims);
  table.add(BROADCAST_TO, importBroadcastTo);
  table.add(TILE, importTile);
  table.add(FILL, importFill);
  table.add(ZEROS_LIKE, importZerosLike);
  table.add(RANGE, importRange);
}

} // namespace inlay::tflite_import
