// WHERE, UNIQUE and non-maximum suppression.
#include "Selection.h"

#include "../Selection.h"

namespace inlay::tflite_import {

namespace {

LogicalResult importWhere(Node &node) {
  if (failed(node.checkSizes(product(node[0].shape()), "the number of elements")))
    return failure();
  return node.yield(node.transpose(findNonZero(node, node[0]), {1, 0}));
}

LogicalResult importUnique(Node &node) {
  Type index = node.getOutputElement(1);
  if (!index || failed(node.checkRank(0, 1, 1)))
    return failure();
  Distinct found =
      findDistinct(node, node.along(node[0], 0, 2), isUnsigned(node[0].type), /*isSorted=*/false);
  if (failed(node.yield(pick(node, node[0], found.firsts))))
    return failure();
  return node.yield(node.convert(found.inverse, index));
}

/// The outputs have `max_output_size` elements, of which the last output counts those that are set.
LogicalResult importSuppression(Node &node) {
  bool hasScores = node.has(5);
  FailureOr<Shape> size = node.readSizes(2, "max_output_size", 1);
  FailureOr<Value> overlap = node.getScalar(3), least = node.getScalar(4);
  if (failed(size) || failed(overlap) || failed(least) || failed(node.checkRank(1, 1, 1)) ||
      failed(node.checkShape(0, {node[1].size(0), 4})))
    return failure();
  if (!node[0].element().isF32())
    return node.refuse("the type {0} is not supported", node[0].element());
  const Elements *sigma = hasScores ? node.findKnown(5) : nullptr;
  if (hasScores &&
      (!sigma || sigma->size() != 1 || !cast<FloatAttr>(sigma->front()).getValue().isZero()))
    return node.refuse(
        "soft suppression is not supported: 'soft_nms_sigma' must be the constant 0");

  Value scores = node.withRank(node[1], 3);
  Value kept = suppressOverlaps(
      node, {orderCorners(node, node.withRank(node[0], 3)), scores,
             node.map({scores, *least}, [](const MapScope &x) { return x[0] > x[1]; }), *overlap,
             buildCount(node, size->front()), size->front(), /*dropsEqual=*/true});
  Dim count = getShape(kept).front();
  Value boxes = node.reshape(node.slice(kept, 1, 2, 1), count);
  Type i32 = node.builder.getI32Type();
  if (failed(node.yield(enlarge(node, node.convert(boxes, i32), *size))) ||
      (hasScores && failed(node.yield(enlarge(node, pick(node, node[1], boxes), *size)))))
    return failure();
  return node.yield(node.convert(buildCount(node, count), i32));
}

} // namespace

void addSelectionOperators(OperatorTable &table) {
  table.add("custom.TFLite_Detection_PostProcess", importDetection);
  table.add(Builtin::WHERE, importWhere);
  table.add(Builtin::UNIQUE, importUnique);
  table.add(Builtin::NON_MAX_SUPPRESSION_V4, importSuppression);
  table.add(Builtin::NON_MAX_SUPPRESSION_V5, importSuppression);
}

} // namespace inlay::tflite_import
