// Checks positions, and reverses sequences of given lengths.
#include "Positions.h"

namespace inlay {

Scalar checkFromFront(const MapScope &x, Scalar given, const Dim &size) {
  Scalar index = toIndex(given), end = x.dim(size);
  return x.checkIndex(choose(index < 0, end, index), size);
}

FailureOr<Value> reverseSequences(NodeBase &node, Value input, Value lengths, int64_t timeAxis,
                                  int64_t batchAxis) {
  Shape shape = getShape(input);
  int64_t rank = getRank(input);
  FailureOr<Axes> axes = node.checkAxes({timeAxis, batchAxis}, rank);
  if (failed(axes) || failed(node.checkShapeOf("lengths", lengths, shape[axes->back()])))
    return failure();
  return node.map(shape, node.along(lengths, axes->back(), rank), input, [&](const MapScope &x) {
    SmallVector<Scalar> position = x.indices(rank);
    Scalar &here = position[axes->front()];
    Scalar length = checkFromFront(x, x[0], shape[axes->front()] + 1), isReversed = here < length;
    here = choose(isReversed, length - here - 1, here);
    return x.extract(1, position);
  });
}

} // namespace inlay
