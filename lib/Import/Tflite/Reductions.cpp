// Operators that join or compare the elements along some axes.
#include "../Sorting.h"
#include "Operators.h"

namespace inlay::tflite_import {
namespace {

Value reduce(Node &node, Combiner combiner, ArrayRef<int64_t> axes) {
  const Tensor &input = node[0];
  if (input.type == TensorType::BOOL) {
    Value bytes = node.convert(input, node.builder.getI8Type());
    return node.convert(node.reduce(bytes, combiner, axes), input.element());
  }
  if (combiner == Combiner::Mean && !isFloat(input.type)) {
    Dim count = 1;
    for (int64_t axis : axes)
      count *= input.size(axis);
    Value wide = node.convert(input, node.builder.getI64Type(), isUnsigned(input.type));
    return node.map(node.reduce(wide, Combiner::Sum, axes), [&](const MapScope &x) {
      return convert(x[0] / convert(x.dim(count), x[0].type()), input.element());
    });
  }
  if (isUnsigned(input.type) && (combiner == Combiner::Max || combiner == Combiner::Min))
    combiner = combiner == Combiner::Max ? Combiner::UnsignedMax : Combiner::UnsignedMin;
  return node.reduce(input, combiner, axes);
}

auto reduction(Combiner combiner) {
  return [=](Node &node) {
    FailureOr<Axes> axes = node.knownInts(1, "axis");
    if (failed(axes))
      return failure();
    // An axis may be named twice.
    for (int64_t &axis : *axes)
      axis = node.checkAxis(axis, node[0].rank()).value_or(-1);
    llvm::sort(*axes);
    axes->erase(llvm::unique(*axes), axes->end());
    if (node.isRefused())
      return failure();
    if (axes->empty())
      return node.yield(node[0].value);
    Value result = reduce(node, combiner, *axes);
    return node.yield(
        node.options<schema::ReducerOptions>().keep_rank() ? result : squeeze(node, result, *axes));
  };
}

auto argument(Combiner combiner) {
  return [=](Node &node) {
    FailureOr<int64_t> axis = node.knownAxis(1, node[0].rank());
    Type element = node.getOutputElement();
    if (failed(axis) || !element ||
        failed(node.checkSizes(node[0].size(*axis), "the axis's size", 1)))
      return failure();
    Value index =
        locate(node, node[0], reduce(node, combiner, *axis), *axis, /*last=*/false, element);
    return node.yield(node.replaceAxes(index, *axis, *axis + 1, {}));
  };
}

LogicalResult importTopK(Node &node) {
  FailureOr<Shape> k = node.formulas(1, "k", 1);
  Type element = node.getOutputElement(1);
  if (failed(k) || !element || failed(node.checkRank(0, 1)))
    return failure();
  FailureOr<Dim> count = node.data.bind(k->front(), "a count", node[0].shape().back());
  if (failed(count))
    return failure();
  FailureOr<Selection> best =
      selectFirst(node, node[0], isUnsigned(node[0].type), SortOrder::Descending, *count);
  if (failed(best) || failed(node.yield(best->values)))
    return failure();
  return node.yield(node.convert(best->positions, element));
}

LogicalResult importCumsum(Node &node) {
  const auto &options = node.options<schema::CumsumOptions>();
  FailureOr<int64_t> axis = node.knownAxis(1, node[0].rank());
  if (failed(axis))
    return failure();
  return node.yield(
      accumulate(node, node[0], *axis, operator+, 0, options.exclusive(), options.reverse()));
}

auto alongLastAxis(LogicalResult (*import)(Node &, int64_t)) {
  return [=](Node &node) {
    return failed(node.checkRank(0, 1)) ? failure() : import(node, node[0].rank() - 1);
  };
}

LogicalResult importSoftmax(Node &node, int64_t axis) {
  Value scaled = node.scale(node[0], node.options<schema::SoftmaxOptions>().beta());
  return node.yield(node.create<SoftmaxOp>(scaled.getType(), scaled, axis).getResult());
}

LogicalResult importLogSoftmax(Node &node, int64_t axis) {
  Value shift = node.reduce(node[0], Combiner::Max, axis);
  return node.yield(node.map({node[0], shift, logSumShifted(node, node[0], shift, axis)},
                             [](const MapScope &x) { return x[0] - x[1] - x[2]; }));
}

LogicalResult importL2Normalization(Node &node, int64_t axis) {
  Value squares = node.reduce(node.multiply(node[0], node[0]), Combiner::Sum, axis);
  Value result = node.map({node[0], squares}, [](const MapScope &x) {
    Scalar length = x[1].apply<math::SqrtOp>();
    return x[0] / maximum(length, length.constant(1e-6));
  });
  return node.yield(result, node.options<schema::L2NormOptions>().activation());
}

LogicalResult importLocalResponse(Node &node, int64_t axis) {
  const auto &options = node.options<schema::LocalResponseNormalizationOptions>();
  if (failed(node.checkSizes(Dim(options.radius()), "radius")))
    return failure();
  int64_t radius = std::min<int64_t>(options.radius(), node[0].size(axis).upperBound());
  return node.yield(normalizeLocally(node, node[0], axis, 2 * radius + 1, options.bias(),
                                     options.alpha(), options.beta()));
}

} // namespace

void addReductionOperators(OperatorTable &table) {
  using enum Builtin;
  table.add(SUM, reduction(Combiner::Sum));
  table.add(MEAN, reduction(Combiner::Mean));
  table.add(REDUCE_PROD, reduction(Combiner::Product));
  table.add(REDUCE_MAX, reduction(Combiner::Max));
  table.add(REDUCE_MIN, reduction(Combiner::Min));
  table.add(REDUCE_ANY, reduction(Combiner::UnsignedMax));
  table.add(REDUCE_ALL, reduction(Combiner::UnsignedMin));
  // Integers lie in the order of the numbers that they stand for.
  table.add(ARG_MAX, argument(Combiner::Max));
  table.add(ARG_MIN, argument(Combiner::Min));
  table.add(TOPK_V2, importTopK);
  table.add(CUMSUM, importCumsum);
  table.add(SOFTMAX, alongLastAxis(importSoftmax));
  table.add(LOG_SOFTMAX, alongLastAxis(importLogSoftmax));
  table.add(L2_NORMALIZATION, alongLastAxis(importL2Normalization));
  table.add(LOCAL_RESPONSE_NORMALIZATION, alongLastAxis(importLocalResponse));
}

} // namespace inlay::tflite_import
