// Operators that read a tensor's shape, give its elements another, or make a tensor of a given one.
#include "Operators.h"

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

LogicalResult importBroadcastArgs(Node &node) {
  FailureOr<Shape> first = node.readShape(0), shape = node.readShape(1);
  if (failed(first) || failed(shape) || failed(shape = node.checkBroadcast({*first, *shape})))
    return failure();
  return yieldDims(node, Dim(std::ssize(*shape)), *shape);
}

LogicalResult importReshape(Node &node) {
  FailureOr<Shape> shape = Shape();
  if (node.has(1) && node[1].rank() == 1) {
    shape = node.knownDims(1, "shape");
  } else if (const auto *given = node.options<schema::ReshapeOptions>().shape()) {
    // Old converters write a scalar's shape as [0].
    if (given->size() != 1 || given->Get(0) != 0)
      for (int32_t size : *given)
        shape->push_back(size);
  }
  return failed(shape) ? failure() : node.yield(reshapeInferring(node, node[0], *shape));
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
  FailureOr<Shape> shape = node.readShape(1);
  if (failed(shape))
    return failure();
  if (broadcastAnyRank({node[0].shape(), *shape}) != *shape)
    return node.refuse("{0} does not broadcast to {1}", toString(node[0].shape()),
                       toString(*shape));
  return node.yield(node.broadcast(node[0], *shape));
}

LogicalResult importTile(Node &node) {
  FailureOr<Shape> repeats = node.knownDims(1, "multiples", node[0].rank());
  if (failed(repeats) || failed(node.checkSizes(*repeats, "multiples")))
    return failure();
  return node.yield(tile(node, node[0], *repeats));
}

LogicalResult importFill(Node &node) {
  FailureOr<Shape> shape = node.readShape(0);
  FailureOr<Value> value = node.getScalar(1);
  return failed(shape) || failed(value) ? failure() : node.yield(node.broadcast(*value, *shape));
}

LogicalResult importZerosLike(Node &node) {
  return node.yield(node.broadcast(node.scalar(node[0].element(), 0), node[0].shape()));
}

FailureOr<Dim> countElements(Node &node) {
  SmallVector<Attribute> given;
  for (size_t input : {0, 1, 2}) {
    const Elements *elements = node.findKnown(input);
    if (!elements || elements->size() != 1 || isUnsigned(node[0].type))
      return node.refuse("'{0}' must be one signed number that is known when compiling",
                         node.nameOf(input));
    given.push_back(elements->front());
  }
  if (isFloat(node[0].type)) {
    // The length is worked out in the elements' own type.
    auto number = [&](size_t at) { return cast<FloatAttr>(given[at]).getValue(); };
    return countRange(node, 0.0, ((number(1) - number(0)) / number(2)).convertToDouble(), 1.0);
  }
  FailureOr<Axes> step = node.knownInts(2, "delta");
  if (failed(step))
    return failure();
  return countRange(node, getDim(given[0]), getDim(given[1]), step->front());
}

LogicalResult importRange(Node &node) {
  FailureOr<Dim> count = countElements(node);
  if (failed(count))
    return failure();
  return node.yield(
      node.map(*count, {node.reshape(node[0], {}), node.reshape(node[2], {})}, {},
               [](const MapScope &x) { return x[0] + convert(x.index(0), x[0].type()) * x[1]; }));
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
