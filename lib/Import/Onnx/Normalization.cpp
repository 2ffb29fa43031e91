// Operators that normalize a tensor by its own statistics, or by stored ones.
#include "Normalization.h"

#include "Operators.h"

namespace inlay::onnx_import {

Value Norm::apply(Emitter &e, Value input, Value gain, Value shift) const {
  Shape shape = getShape(input);
  Value rows =
      e.replaceAxes(input, axis, getRank(input), product(ArrayRef(shape).drop_front(axis)));
  Value result =
      e.reshape(e.create<NormOp>(rows.getType(), rows, axis, APFloat(epsilon), isCentered), shape);
  if (gain)
    result = e.multiply(result, gain);
  return shift ? e.add(result, shift) : result;
}

std::array<Tensor, 2> Norm::getStatistics(Emitter &e, Value input) const {
  Axes axes = getAxisRange(axis, getRank(input));
  input = e.convert(input, e.builder.getF32Type());
  Value mean = e.reduce(input, Combiner::Mean, axes);
  if (!isCentered)
    mean = e.broadcast(e.scalar(e.builder.getF32Type(), 0), getShape(mean));
  Value squares = e.map({input, mean}, [](const MapScope &x) {
    Scalar deviation = x[0] - x[1];
    return deviation * deviation;
  });
  Value inverse = e.map(e.reduce(squares, Combiner::Mean, axes), [&](const MapScope &x) {
    return 1 / (x[0] + epsilon).apply<math::SqrtOp>();
  });
  return {Tensor{mean, DataType::Float}, Tensor{inverse, DataType::Float}};
}

namespace {

/// A learned input, in the type of the data.
Value getWeight(Node &node, size_t input) {
  return node.convert(node.weight(input), node[0].element());
}

/// Requires that the inputs after the first have one element for each of `count` channels.
LogicalResult checkPerChannel(Node &node, const Dim &count) {
  for (size_t input : llvm::seq<size_t>(1, node.inputs.size()))
    if (failed(node.checkShape(input, count)))
      return failure();
  return success();
}

/// Applies a scale and a shift along axis 1.
Value applyPerChannel(Node &node, Value input, Value scale, Value shift) {
  Value scaled = node.multiply(input, node.along(scale, 1, getRank(input)));
  return node.add(scaled, node.along(shift, 1, getRank(input)));
}

Norm readNorm(Node &node, int64_t axis, bool centered) {
  // Statistics are never computed in less than f32.
  node.ignore({"stash_type"});
  return {axis, centered, node.getFloat("epsilon", 1e-5F)};
}

LogicalResult importBatchNormalization(Node &node) {
  node.ignore({"momentum"});
  if (node.getFlag("training_mode"))
    return node.refuse("training mode is not supported; export the model for inference");
  if (!node.getFlag("spatial", true))
    return node.refuse("'spatial' must be 1");
  if (failed(node.checkRank(0, 2)) || failed(checkPerChannel(node, node[0].size(1))))
    return failure();
  double epsilon = node.getFloat("epsilon", 1e-5F);
  Value scale = node.map({getWeight(node, 1), getWeight(node, 4)}, [&](const MapScope &x) {
    return x[0] / (x[1] + epsilon).apply<math::SqrtOp>();
  });
  Value shift = node.map({getWeight(node, 2), getWeight(node, 3), scale},
                         [](const MapScope &x) { return x[0] - x[1] * x[2]; });
  return node.yield(applyPerChannel(node, node[0], scale, shift));
}

LogicalResult importLayerNorm(Node &node, bool centered) {
  FailureOr<int64_t> axis = node.getAxis(-1, node[0].rank());
  if (failed(axis) || failed(node.checkBroadcastTo(1, node[0].shape())) ||
      (node.has(2) && failed(node.checkBroadcastTo(2, node[0].shape()))))
    return failure();
  Norm norm = readNorm(node, *axis, centered);
  Value result =
      norm.apply(node, node[0], getWeight(node, 1), node.has(2) ? getWeight(node, 2) : Value());
  node.outputs.push_back({node.convert(result, node[1].element()), node[1].type});
  if (!node.wants(1) && !node.wants(2))
    return success();
  if (node.getInt("stash_type", 1) != static_cast<int64_t>(DataType::Float))
    return node.refuse("the statistics can be given only as float");
  auto [mean, inverse] = norm.getStatistics(node, node[0]);
  if (centered)
    node.outputs.push_back(mean);
  return node.yield(inverse, inverse.type);
}

LogicalResult importInstanceNormalization(Node &node) {
  if (failed(node.checkRank(0, 2)) || failed(checkPerChannel(node, node[0].size(1))))
    return failure();
  Value scale = getWeight(node, 1), shift = getWeight(node, 2);
  return node.yield(
      applyPerChannel(node, readNorm(node, 2, true).apply(node, node[0]), scale, shift));
}

LogicalResult importGroupNormalization(Node &node) {
  Dim groups = node.getInt("num_groups", 0);
  if (failed(node.checkRank(0, 2)) || failed(node.checkSizes(groups, "num_groups", 1)))
    return failure();
  std::optional<Dim> members = node.tryDivide(node[0].size(1), groups, "a number of channels");
  if (!members)
    return node.refuseImpossible("{0} groups do not divide {1} channels", groups, node[0].size(1));
  // In the first version, the scale and the bias have one element for each group.
  bool perGroup = node.opset < 21;
  Shape shape = node[0].shape();
  shape[1] = groups * *members;
  if (failed(node.checkShape(0, shape)) ||
      failed(checkPerChannel(node, perGroup ? groups : node[0].size(1))))
    return failure();
  Value scale = getWeight(node, 1), shift = getWeight(node, 2);
  Value normal =
      readNorm(node, 2, true).apply(node, node.replaceAxes(node[0], 1, 2, {groups, *members}));
  if (!perGroup)
    normal = node.reshape(normal, node[0].shape());
  return node.yield(node.reshape(applyPerChannel(node, normal, scale, shift), node[0].shape()));
}

LogicalResult importLpNormalization(Node &node) {
  FailureOr<int64_t> axis = node.getAxis(-1, node[0].rank());
  if (failed(axis))
    return failure();
  int64_t order = node.getInt("p", 2);
  if (order != 1 && order != 2)
    return node.refuse("'p' must be 1 or 2, but is {0}", order);
  Value terms = node.map(
      node[0].value, [&](const MapScope &x) { return order == 1 ? absolute(x[0]) : x[0] * x[0]; });
  Value total = node.reduce(terms, Combiner::Sum, *axis);
  return node.yield(node.map({node[0], total}, [&](const MapScope &x) {
    Scalar norm = order == 1 ? x[1] : x[1].apply<math::SqrtOp>();
    Scalar quotient = x[0] / norm;
    return choose(equal(norm, 0), norm, quotient);
  }));
}

LogicalResult importLRN(Node &node) {
  int64_t size = node.getInt("size", 0);
  if (failed(node.checkRank(0, 2)) || failed(node.checkSizes(Dim(size), "size", 1)))
    return failure();
  double alpha = node.getFloat("alpha", 1e-4F) / static_cast<double>(size);
  double beta = node.getFloat("beta", 0.75F), bias = node.getFloat("bias", 1);
  return node.yield(normalizeLocally(node, node[0], 1, size, bias, alpha, beta));
}

LogicalResult importMeanVariance(Node &node) {
  Axes given = node.getInts("axes", {0, 2, 3});
  int64_t rank = node[0].rank();
  FailureOr<Axes> axes = node.checkAxes(given.empty() ? getAxisRange(0, rank) : given, rank);
  if (failed(axes))
    return failure();
  llvm::sort(*axes);
  double epsilon = node.getFloat("epsilon", 1e-9F);
  Value centered = node.map({node[0], node.reduce(node[0], Combiner::Mean, *axes)},
                            [](const MapScope &x) { return x[0] - x[1]; });
  Value variance = node.reduce(node.multiply(centered, centered), Combiner::Mean, *axes);
  return node.yield(node.map({centered, variance}, [&](const MapScope &x) {
    return x[0] / (x[1].apply<math::SqrtOp>() + epsilon);
  }));
}

} // namespace

void addNormalizationOperators(OperatorTable &table) {
  table.add("BatchNormalization", importBatchNormalization);
  table.add("LayerNormalization", [](Node &node) { return importLayerNorm(node, true); });
  for (StringRef name : {"RMSNormalization", "SimplifiedLayerNormalization"})
    table.add(name, [](Node &node) { return importLayerNorm(node, false); });
  table.add("InstanceNormalization", importInstanceNormalization);
  table.add("GroupNormalization", importGroupNormalization);
  table.add("LpNormalization", importLpNormalization);
  table.add("MeanVarianceNormalization", importMeanVariance);
  table.add("LRN", importLRN);
}

} // namespace inlay::onnx_import
