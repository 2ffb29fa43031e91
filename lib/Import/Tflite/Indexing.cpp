// Operators that pick or place elements by index.
#include "../Positions.h"
#include "../Scatter.h"
#include "Operators.h"

namespace inlay::tflite_import {
namespace {

/// Picks from a quantized table, and dequantizes only what was picked.
LogicalResult gatherQuantized(Node &node, const Tensor &table, size_t indices, int64_t axis,
                              bool mayBeSigned) {
  auto pick = [&](Value from, int64_t along) {
    return gather(node, from, node[indices], along, node.findKnown(indices));
  };
  Type element = node.getOutputElement();
  if (!element)
    return failure();
  const Parameters &parameters = table.parameters;
  if (!parameters || (parameters.isPerTensor() && element == table.element())) {
    node.moved = parameters;
    return node.yield(pick(table, axis));
  }
  const tflite::Quantization &given = parameters.owner->quantization;
  if (!parameters.isPerTensor() &&
      (given.blockSize != 0 || given.axis != axis || node[indices].rank() != 1))
    return node.yield(pick(dequantizeWeights(node, table, mayBeSigned), axis));
  Tensor picked = table;
  FailureOr<Value> integers = pick(table, axis);
  if (failed(integers))
    return failure();
  picked.value = *integers;
  for (Value *list : {&picked.parameters.scale, &picked.parameters.zero})
    if (*list && !parameters.isPerTensor())
      *list = pick(*list, 0).value_or(*list);
  return node.yield(dequantizeWeights(node, picked, mayBeSigned).value);
}

LogicalResult importEmbedding(Node &node) {
  if (failed(node.checkRank(0, 1, 1)) || failed(node.checkRank(1, 1)))
    return failure();
  return gatherQuantized(node, node[1], 0, 0, /*mayBeSigned=*/true);
}

LogicalResult importGather(Node &node) {
  const auto &options = node.options<schema::GatherOptions>();
  FailureOr<int64_t> axis = node.checkAxis(options.axis(), node[0].rank());
  if (failed(axis))
    return failure();
  int64_t rank = node[1].rank(),
          batch = options.batch_rank() + (options.batch_rank() < 0 ? rank : 0);
  if (batch == 0)
    return gatherQuantized(node, node[0], 1, *axis, /*mayBeSigned=*/false);
  Shape data = node[0].shape(), picks = node[1].shape();
  auto fits = [&](int64_t at) {
    return node.assume({Relation::Equal, picks[at], data[at]}, "a batch");
  };
  if (batch < 0 || batch > std::min(*axis, rank) || !llvm::all_of(llvm::seq(batch), fits))
    return node.refuseImpossible(
        "indices of shape {0} with {1} batch axes do not fit data of shape {2}", picks, batch,
        data);
  Shape shape = data;
  std::copy_n(picks.begin(), batch, shape.begin());
  shape.insert(shape.erase(shape.begin() + *axis), picks.begin() + batch, picks.end());
  picks.insert(picks.begin() + batch, *axis - batch, 1);
  picks.resize(shape.size(), 1);
  Value indices = node.reshape(node[1], picks);
  return node.yield(
      node.map(shape, indices, dequantize(node, node[0]).value, [&](const MapScope &x) {
        SmallVector<Scalar> position = x.indices(std::ssize(shape));
        auto *picked = position.begin() + *axis;
        position.insert(position.erase(picked, picked + rank - batch),
                        x.checkIndex(x[0], data[*axis]));
        return x.extract(1, position);
      }));
}

LogicalResult importGatherND(Node &node) {
  if (failed(node.checkRank(0, 1)) || failed(node.checkRank(1, 1)))
    return failure();
  return node.yield(gatherPoints(node, node[0], node[1], 0));
}

LogicalResult importOneHot(Node &node) {
  auto axis = node.checkAxis(node.options<schema::OneHotOptions>().axis(), node[0].rank() + 1);
  FailureOr<Shape> depth = node.readSizes(1, "depth", 1);
  FailureOr<Value> on = node.getScalar(2), off = node.getScalar(3);
  if (failed(axis) || failed(depth) || failed(on) || failed(off))
    return failure();
  Value indices = node.replaceAxes(node[0], *axis, *axis, Dim(1));
  Shape shape = getShape(indices);
  shape[*axis] = depth->front();
  return node.yield(node.map(shape, {indices, *on, *off}, {}, [&](const MapScope &x) {
    return choose(equal(x[0], convert(x.index(*axis), x[0].type())), x[1], x[2]);
  }));
}

LogicalResult importScatterND(Node &node) {
  FailureOr<Shape> shape = node.readShape(2);
  if (failed(shape) || failed(node.checkRank(0, 1)))
    return failure();
  Value zeros = node.broadcast(node.scalar(node[1].element(), 0), *shape);
  return node.yield(
      scatterPoints(node, zeros, node[0], node[1], [](Scalar old, const Updates &updates) {
        return updates.fold(old, operator+);
      }));
}

/// An infinite `identity` stands for the end of the type's range.
auto segments(Scalar (*join)(Scalar, Scalar), double identity) {
  return [=](Node &node) {
    FailureOr<Shape> shape = node.readSizes(2, "num_segments", 1);
    if (failed(shape) || failed(node.checkRank(1, 0, node[0].rank())))
      return failure();
    if (node[0].type != TensorType::FLOAT32 && node[0].type != TensorType::INT32)
      return node.refuse("the data must be float32 or int32");
    Shape data = node[0].shape();
    int64_t outer = node[1].rank();
    if (failed(node.checkShape(1, ArrayRef(data).take_front(outer))))
      return failure();
    llvm::append_range(*shape, llvm::drop_begin(data, outer));
    double start = identity;
    if (std::isinf(start))
      start = isFloat(node[0].type) ? std::copysign(std::numeric_limits<float>::max(), start)
                                    : std::clamp<double>(start, INT32_MIN, INT32_MAX);
    Value initial = node.broadcast(node.scalar(node[0].element(), start), *shape);
    return node.yield(
        scatter(node, initial, 1, node[1], node[0],
                [&](Scalar old, const Updates &updates) { return updates.fold(old, join); }));
  };
}

LogicalResult importReverseSequence(Node &node) {
  const auto &options = node.options<schema::ReverseSequenceOptions>();
  return node.yield(
      reverseSequences(node, node[0], node[1], options.sequence_axis(), options.batch_axis()));
}

/// `diagonal` has one axis less than `matrices`.
LogicalResult yieldWithDiagonal(Node &node, Value matrices, Value diagonal) {
  int64_t rank = getRank(matrices);
  return node.yield(node.map(getShape(matrices), matrices, diagonal, [&](const MapScope &x) {
    SmallVector<Scalar> position = x.indices(rank);
    Scalar isOn = equal(position[rank - 2], position[rank - 1]);
    position.pop_back();
    return choose(isOn, x.extract(1, position), x[0]);
  }));
}

LogicalResult importMatrixDiag(Node &node) {
  if (failed(node.checkRank(0, 1)))
    return failure();
  Shape shape = node[0].shape();
  shape.push_back(node[0].shape().back());
  return yieldWithDiagonal(node, node.broadcast(node.scalar(node[0].element(), 0), shape), node[0]);
}

LogicalResult importMatrixSetDiag(Node &node) {
  if (failed(node.checkRank(0, 2)))
    return failure();
  Shape expected = node[0].shape();
  Dim columns = expected.pop_back_val();
  expected.back() = Dim::min(expected.back(), columns);
  return failed(node.checkShape(1, expected)) ? failure()
                                              : yieldWithDiagonal(node, node[0], node[1]);
}

} // namespace

void addIndexingOperators(OperatorTable &table) {
  using enum Builtin;
  table.add(EMBEDDING_LOOKUP, importEmbedding);
  table.add(GATHER, importGather);
  table.add(GATHER_ND, importGatherND);
  table.add(ONE_HOT, importOneHot);
  table.add(SCATTER_ND, importScatterND);
  table.add(UNSORTED_SEGMENT_SUM, segments(operator+, 0));
  table.add(UNSORTED_SEGMENT_PROD, segments(operator*, 1));
  table.add(UNSORTED_SEGMENT_MAX, segments(maximum, -INFINITY));
  table.add(UNSORTED_SEGMENT_MIN, segments(minimum, INFINITY));
  table.add(REVERSE_SEQUENCE, importReverseSequence);
  table.add(MATRIX_DIAG, importMatrixDiag);
  table.add(MATRIX_SET_DIAG, importMatrixSetDiag);
}

} // namespace inlay::tflite_import
