// Operators that join the elements along some axes: reductions, softmax, running sums and top-k.
#include "../Sorting.h"
#include "Operators.h"

namespace inlay::onnx_import {
namespace {

/// Reduces the node's first input. The axes ascend, and stay with size 1.
using Reducer = Value (*)(Node &, const Axes &);

Value applyTo(Node &node, Value input, Scalar (*body)(Scalar)) {
  return node.map(input,
                  [&](const MapScope &x) { return body(x[0].withSign(isUnsigned(node[0].type))); });
}

Scalar square(Scalar x) { return x * x; }

Value sum(Node &node, const Axes &axes) { return node.reduce(node[0], Combiner::Sum, axes); }
Value prod(Node &node, const Axes &axes) { return node.reduce(node[0], Combiner::Product, axes); }

template <Combiner Signed, Combiner Unsigned>
Value extreme(Node &node, const Axes &axes) {
  if (node[0].type != DataType::Bool)
    return node.reduce(node[0], isUnsigned(node[0].type) ? Unsigned : Signed, axes);
  Value bytes = node.convert(node[0], node.builder.getI8Type());
  return node.convert(node.reduce(bytes, Unsigned, axes), node[0].element());
}
constexpr Reducer greatest = extreme<Combiner::Max, Combiner::UnsignedMax>;
constexpr Reducer least = extreme<Combiner::Min, Combiner::UnsignedMin>;

Value mean(Node &node, const Axes &axes) {
  if (isFloat(node[0].type))
    return node.reduce(node[0], Combiner::Mean, axes);
  Dim count = 1;
  for (int64_t axis : axes)
    count *= node[0].size(axis);
  Type i64 = node.builder.getI64Type();
  bool asUnsigned = isUnsigned(node[0].type);
  Value total = node.reduce(node.convert(node[0], i64, asUnsigned), Combiner::Sum, axes);
  return node.map(total, [&](const MapScope &x) {
    return convert(x[0].withSign(asUnsigned) / convert(x.dim(count), i64), node[0].element());
  });
}

Value l1(Node &node, const Axes &axes) {
  return node.reduce(applyTo(node, node[0], absolute), Combiner::Sum, axes);
}

Value sumSquare(Node &node, const Axes &axes) {
  return node.reduce(applyTo(node, node[0], square), Combiner::Sum, axes);
}

Value l2(Node &node, const Axes &axes) {
  return applyTo(node, sumSquare(node, axes), [](Scalar x) { return x.apply<math::SqrtOp>(); });
}

Scalar logarithm(Scalar x) { return x.apply<math::LogOp>(); }
Value logSum(Node &node, const Axes &axes) { return applyTo(node, sum(node, axes), logarithm); }

Value logSumExp(Node &node, const Axes &axes) {
  Value shift = applyTo(node, greatest(node, axes), [](Scalar x) {
    Scalar isFinite = absolute(x) < INFINITY;
    return choose(isFinite, x, x.constant(0));
  });
  return node.add(logSumShifted(node, node[0], shift, axes), shift);
}

Value dropAxes(Node &node, Value reduced, ArrayRef<int64_t> axes) {
  if (node.getFlag("keepdims", true))
    return reduced;
  Shape shape = getShape(reduced);
  for (int64_t axis : llvm::reverse(axes))
    shape.erase(shape.begin() + axis);
  return node.reshape(reduced, shape);
}

/// `since` is the opset in which the axes became an input.
auto reduction(Reducer reduce, int64_t since = 18) {
  return [=](Node &node) {
    FailureOr<Axes> axes = node.intsOf("axes", 1, since);
    if (failed(axes))
      return failure();
    if (!node.getFlag("noop_with_empty_axes") && axes->empty())
      axes = getAxisRange(0, node[0].rank());
    if (failed(axes = node.checkAxes(*axes, node[0].rank())))
      return failure();
    llvm::sort(*axes);
    return node.yield(dropAxes(node, reduce(node, *axes), *axes));
  };
}

Value findExtreme(Node &node, Reducer reduce, int64_t axis, bool last) {
  return locate(node, node[0], reduce(node, {axis}), axis, last, node.builder.getI64Type());
}

auto argument(Reducer reduce) {
  return [=](Node &node) {
    FailureOr<int64_t> axis = node.getAxis(0, node[0].rank());
    if (failed(axis))
      return failure();
    if (!node.assume({Relation::AtLeast, node[0].size(*axis), 1}, "an axis"))
      return node.refuse("axis {0} must not be empty", *axis);
    Value index = findExtreme(node, reduce, *axis, node.getFlag("select_last_index"));
    return node.yield(dropAxes(node, index, *axis), DataType::Int64);
  };
}

Value softmax(Node &node, int64_t axis) {
  return node.create<SoftmaxOp>(node[0].value.getType(), node[0].value, axis);
}

Value logSoftmax(Node &node, int64_t axis) {
  Value shift = greatest(node, {axis});
  return node.map({node[0], shift, logSumShifted(node, node[0], shift, {axis})},
                  [](const MapScope &x) { return x[0] - x[1] - x[2]; });
}

Value hardmax(Node &node, int64_t axis) {
  Value best = findExtreme(node, greatest, axis, /*last=*/false);
  return node.map(node[0].shape(), best, {}, [&](const MapScope &x) {
    return convert(equal(x[0], convert(x.index(axis), x[0].type())), node[0].element());
  });
}

/// Before opset 13, these work on all axes from the given one on.
auto alongAxis(Value (*build)(Node &, int64_t)) {
  return [=](Node &node) {
    Shape shape = node[0].shape();
    FailureOr<int64_t> axis = node.getAxis(node.opset < 13 ? 1 : -1, node[0].rank());
    if (failed(axis))
      return failure();
    if (node.opset < 13)
      node.inputs[0].value = node.replaceAxes(node[0], *axis, node[0].rank(),
                                              product(ArrayRef(shape).drop_front(*axis)));
    return node.yield(node.reshape(build(node, *axis), shape));
  };
}

auto cumulative(Scalar (*join)(Scalar, Scalar), double identity) {
  return [=](Node &node) {
    FailureOr<Axes> axes = node.knownInts(1, "axis");
    if (failed(axes) || failed(axes = node.checkAxes(*axes, node[0].rank())))
      return failure();
    if (axes->size() != 1)
      return node.checkShape(1, {});
    int64_t axis = axes->front();
    bool exclusive = node.getFlag("exclusive"), reverse = node.getFlag("reverse");
    return node.yield(accumulate(node, node[0], axis, join, identity, exclusive, reverse));
  };
}

/// log(exp(a) + exp(b)).
Scalar addLogarithms(Scalar a, Scalar b) {
  Scalar high = maximum(a, b), gap = minimum(a, b) - high;
  // The difference of two equal infinities would be NaN.
  gap = choose(equal(a, b), a.constant(0), gap);
  return high + gap.apply<math::ExpOp>().apply<math::Log1pOp>();
}

LogicalResult importLogCumSumExp(Node &node) {
  FailureOr<int64_t> axis = node.getAxis(0, node[0].rank());
  if (failed(axis))
    return failure();
  return node.yield(accumulate(node, node[0], *axis, addLogarithms, -INFINITY, /*exclusive=*/false,
                               /*reverse=*/false));
}

LogicalResult importTopK(Node &node) {
  // A sorted result is valid whether or not the node asks for one.
  node.ignore({"sorted"});
  FailureOr<int64_t> axis = node.getAxis(-1, node[0].rank());
  FailureOr<Shape> k = node.has(1) ? node.formulas(1, "K") : Shape{node.getInt("k", -1)};
  if (failed(axis) || failed(k))
    return failure();
  if (k->size() != 1)
    return node.checkShape(1, Dim(1));
  FailureOr<Dim> count = node.data.bind(k->front(), "a count", node[0].size(*axis));
  if (failed(count))
    return failure();
  int64_t last = node[0].rank() - 1;
  SortOrder order = node.getFlag("largest", true) ? SortOrder::Descending : SortOrder::Ascending;
  FailureOr<Selection> best = selectFirst(node, node.moveAxis(node[0], *axis, last),
                                          isUnsigned(node[0].type), order, *count);
  if (failed(best))
    return failure();
  node.outputs.push_back({node.moveAxis(best->values, last, *axis), node[0].type});
  Value positions = node.convert(best->positions, node.builder.getI64Type());
  return node.yield(node.moveAxis(positions, last, *axis), DataType::Int64);
}

} // namespace

void addReductionOperators(OperatorTable &table) {
  table.add("ReduceSum", reduction(sum, 13));
  table.add("ReduceMean", reduction(mean));
  table.add("ReduceProd", reduction(prod));
  table.add("ReduceMax", reduction(greatest));
  table.add("ReduceMin", reduction(least));
  table.add("ReduceL1", reduction(l1));
  table.add("ReduceL2", reduction(l2));
  table.add("ReduceSumSquare", reduction(sumSquare));
  table.add("ReduceLogSum", reduction(logSum));
  table.add("ReduceLogSumExp", reduction(logSumExp));
  table.add("ArgMax", argument(greatest));
  table.add("ArgMin", argument(least));
  table.add("Softmax", alongAxis(softmax));
  table.add("LogSoftmax", alongAxis(logSoftmax));
  table.add("Hardmax", alongAxis(hardmax));
  table.add("CumSum", cumulative(operator+, 0));
  table.add("CumProd", cumulative(operator*, 1));
  table.add("LogCumSumExp", importLogCumSumExp);
  table.add("TopK", importTopK);
}

} // namespace inlay::onnx_import
