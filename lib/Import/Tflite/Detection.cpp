// TFLite_Detection_PostProcess, the tail of an SSD: decodes boxes against their anchors, and keeps
// the best that do not overlap.
#include "../Selection.h"
#include "../Sorting.h"
#include "Selection.h"

#include <flatbuffers/flexbuffers.h>

namespace inlay::tflite_import {
namespace {

struct Options {
  int64_t detections, classesPerDetection, detectionsPerClass, classes;
  bool isPerClass;
  float leastScore, overlap;
  /// Of the centre's y and x, the height and the width.
  std::array<float, 4> scales;
};

FailureOr<Options> readOptions(Node &node) {
  const auto *stored = node.source.table->custom_options();
  // A copy is aligned, and the reader needs that.
  std::vector<uint8_t> bytes;
  if (stored)
    bytes.assign(stored->begin(), stored->end());
  if (bytes.empty() || !flexbuffers::VerifyBuffer(bytes.data(), bytes.size()))
    return node.refuse("its options are missing or damaged");
  flexbuffers::Map map = flexbuffers::GetRoot(bytes).AsMap();
  auto get = [&](const char *name, std::optional<double> fallback = {}) {
    flexbuffers::Reference value = map[name];
    if (value.IsNumeric() || value.IsBool())
      return value.AsDouble();
    if (!fallback)
      (void)node.refuse("the option '{0}' is missing", name);
    return fallback.value_or(1);
  };
  auto getCount = [&](const char *name, std::optional<double> fallback = {}) -> int64_t {
    double count = get(name, fallback);
    if (count >= 1 && count <= maxSize)
      return static_cast<int64_t>(count);
    (void)node.refuse("the option '{0}' must be a positive count, but is {1}", name, count);
    return 1;
  };
  auto getFloat = [&](const char *name) { return static_cast<float>(get(name)); };
  Options options = {
      getCount("max_detections"),
      getCount("max_classes_per_detection"),
      getCount("detections_per_class", 100),
      getCount("num_classes"),
      get("use_regular_nms", 0) != 0,
      getFloat("nms_score_threshold"),
      getFloat("nms_iou_threshold"),
      {getFloat("y_scale"), getFloat("x_scale"), getFloat("h_scale"), getFloat("w_scale")}};
  if (node.isRefused())
    return failure();
  return options;
}

/// Gives [boxes, 4]: top, left, bottom and right.
Value decodeBoxes(Node &node, const Options &options) {
  Value codes = getRow(node, node[0], 0);
  SmallVector<Value> sides;
  for (int64_t side : llvm::seq(4)) {
    int64_t axis = side % 2;
    auto column = [&](Value all, int64_t at) { return node.slice(all, 1, at, 1); };
    SmallVector<Value> inputs = {column(codes, axis), column(codes, axis + 2),
                                 column(node[2], axis), column(node[2], axis + 2)};
    sides.push_back(node.map(inputs, [&](const MapScope &x) {
      Scalar centre = x[0] / options.scales[axis] * x[3] + x[2];
      Scalar half = (x[1] / options.scales[axis + 2]).apply<math::ExpOp>() * x[3] * 0.5;
      return side < 2 ? centre - half : centre + half;
    }));
  }
  return buildConcat(node.builder, node.loc, sides, 1);
}

/// `scores` is [classes, boxes]. Gives the class and the box of each that is kept.
std::pair<Value, Value> suppress(Node &node, const Options &options, Value corners, Value scores,
                                 int64_t most) {
  scores = node.withRank(scores, 3);
  Value candidates = node.map(
      scores, [&](const MapScope &x) { return x[0] >= x[0].constant(options.leastScore); });
  Value kept = suppressOverlaps(node, {node.withRank(corners, 3), scores, candidates,
                                       node.scalar(node.builder.getF32Type(), options.overlap),
                                       buildCount(node, most), most});
  kept = node.transpose(kept, {1, 0});
  return {getRow(node, kept, 1), getRow(node, kept, 2)};
}

Value findBest(Node &node, Value scores, const Dim &count) {
  return node.convert(
      sortPositions(node, scores, /*isUnsigned=*/false, SortOrder::Descending, count),
      node.builder.getI64Type());
}

Value getScores(Node &node, Value scores, Value boxes, Value classes) {
  return node.map(getShape(boxes), {boxes, classes}, scores,
                  [](const MapScope &x) { return x.extract(2, {toIndex(x[0]), toIndex(x[1])}); });
}

} // namespace

LogicalResult importDetection(Node &node) {
  FailureOr<Options> options = readOptions(node);
  if (failed(options) || failed(node.checkRank(0, 3, 3)) || failed(node.checkRank(1, 3, 3)) ||
      failed(node.checkRank(2, 2, 2)))
    return failure();
  Dim anchors = getSimpler(node[0].size(1), node[2].size(0));
  Dim columns = node[1].size(2), skipped = columns - options->classes;
  if (failed(node.checkShape(0, {1, anchors, Dim::max(node[0].size(2), 4)})) ||
      failed(node.checkShape(1, {1, anchors, columns})) ||
      failed(node.checkShape(2, {anchors, 4})) ||
      failed(node.checkSizes(anchors * columns, "the number of scores")))
    return failure();
  // The first column may be the background's.
  if (!node.assume({Relation::AtLeast, columns, options->classes}, "a number of scores") ||
      !node.assume({Relation::AtMost, columns, options->classes + 1}, "a number of scores"))
    return node.refuseImpossible("it has {0} classes, but {1} scores for each box",
                                 options->classes, columns);
  if (!llvm::all_of(node.inputs, [](const Tensor &input) { return input.element().isF32(); }))
    return node.refuse("its inputs must be float32 or quantized");
  Value corners = decodeBoxes(node, *options), boxes, classes;
  Value scores = node.slice(getRow(node, node[1], 0), 1, skipped, options->classes);

  Dim found;
  if (options->isPerClass) {
    std::tie(classes, boxes) = suppress(node, *options, corners, node.transpose(scores, {1, 0}),
                                        options->detectionsPerClass);
    found = Dim::min(getShape(boxes).front(), options->detections);
    Value best = findBest(node, getScores(node, scores, boxes, classes), found);
    boxes = pick(node, boxes, best);
    classes = pick(node, classes, best);
  } else {
    // A box competes by its best class, and then reports its best few.
    Value tops = node.reshape(node.reduce(scores, Combiner::Max, 1), {1, anchors});
    boxes = suppress(node, *options, corners, tops, options->detections).second;
    found = getShape(boxes).front();
    int64_t each = options->classesPerDetection;
    if (each > options->classes)
      return node.refuse("'max_classes_per_detection' exceeds the number of classes");
    classes = node.reshape(findBest(node, pick(node, scores, boxes), each), found * each);
    boxes = node.reshape(node.broadcast(node.along(boxes, 0, 2), {found, each}), found * each);
  }

  Type f32 = node.builder.getF32Type();
  for (Value list : {pick(node, corners, boxes), node.convert(classes, f32),
                     getScores(node, scores, boxes, classes)}) {
    Shape shape = getShape(list);
    shape.front() = options->detections * options->classesPerDetection;
    if (failed(node.yield(node.withRank(enlarge(node, list, shape), getRank(list) + 1))))
      return failure();
  }
  return node.yield(node.withRank(node.convert(buildCount(node, found), f32), 1));
}

} // namespace inlay::tflite_import
