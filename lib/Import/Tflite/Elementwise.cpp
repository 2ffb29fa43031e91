// Elementwise arithmetic, activations, logic and comparisons.
#include "Graph.h"

#include <numbers>

namespace inlay::tflite_import {
namespace {

using Elementwise = ArrayRef<Scalar>;
using Binary = Scalar (*)(Scalar, Scalar);

auto unary(Scalar (*body)(Scalar)) {
  return
      [=](Node &node) { return node.yieldElementwise([&](Elementwise x) { return body(x[0]); }); };
}

template <typename Op>
auto unaryOp() {
  return unary([](Scalar x) { return x.apply<Op>(); });
}

LogicalResult join(Node &node, Binary body, Activation activation) {
  if (node.inputs.size() > widestJoin) {
    FailureOr<Value> total =
        joinMany(node, SmallVector<Value>(node.inputs.begin(), node.inputs.end()),
                 isUnsigned(node[0].type), body);
    return failed(total) ? failure() : node.yield(*total, activation);
  }
  return node.yieldElementwise(
      [&](Elementwise x) { return std::accumulate(x.begin() + 1, x.end(), x.front(), body); },
      activation);
}

auto joined(Binary body) {
  return [=](Node &node) { return join(node, body, Activation::None); };
}

template <typename Options>
auto activated(Binary body) {
  return [=](Node &node) { return join(node, body, node.options<Options>().activation()); };
}

/// Shape arithmetic gets short formulas.
auto floored(Binary body, Floored wanted) {
  return [=](Node &node) {
    Value sizes = isUnsigned(node[0].type)
                      ? Value()
                      : divideSizes(node, node.graph.structure, node[0], node[1], wanted);
    return sizes ? node.yield(sizes) : join(node, body, Activation::None);
  };
}

auto clamped(Activation activation) {
  return [=](Node &node) { return node.yield(node[0].value, activation); };
}

Scalar power(Scalar a, Scalar b) {
  return a.isFloat() ? a.apply<math::PowFOp>(b) : raiseInteger(a, b);
}

Scalar squaredDifference(Scalar a, Scalar b) {
  Scalar difference = a - b;
  return difference * difference;
}

Scalar shiftRight(Scalar a, Scalar b) {
  Scalar amount = maximum(b, b.constant(0));
  amount = minimum(amount, b.constant(a.type().getIntOrFloatBitWidth() - 1));
  return a.isUnsigned ? a.apply<arith::ShRUIOp>(amount) : a.apply<arith::ShRSIOp>(amount);
}

Scalar arcTangent(Scalar y, Scalar x) {
  Scalar rise = absolute(y), run = absolute(x), isDiagonal = equal(rise, run);
  // The quotient of two zeros or two infinities is not a number.
  Scalar diagonal = convert(rise > 0, y.type());
  Scalar angle = choose(isDiagonal, diagonal, rise / run).apply<math::AtanOp>();
  Scalar isLeft = x.constant(1).apply<math::CopySignOp>(x) < 0;
  return choose(isLeft, -angle + std::numbers::pi, angle).apply<math::CopySignOp>(y);
}

LogicalResult importLeakyRelu(Node &node) {
  double alpha = node.options<schema::LeakyReluOptions>().alpha();
  return node.yieldElementwise([&](Elementwise x) { return belowZero(x[0], x[0] * alpha); });
}

LogicalResult importGelu(Node &node) {
  return node.options<schema::GeluOptions>().approximate() ? unary(tanhGelu)(node)
                                                           : unaryOp<GeluOp>()(node);
}

LogicalResult importSelect(Node &node) {
  return node.yieldElementwise([](Elementwise x) { return choose(x[0], x[1], x[2]); });
}

/// Here a list of conditions picks along the first axis.
LogicalResult importFirstSelect(Node &node) {
  if (node[0].rank() == 1 && node[1].rank() > 1)
    node.inputs[0].value = node.along(node[0], 0, node[1].rank());
  return importSelect(node);
}

LogicalResult importBucketize(Node &node) {
  const auto *given = node.options<schema::BucketizeOptions>().boundaries();
  if (!given || given->size() == 0)
    return node.refuse("it has no boundaries");
  SmallVector<double> numbers(given->begin(), given->end());
  Dim count = std::ssize(numbers);
  Type f64 = node.builder.getF64Type(), i32 = node.builder.getI32Type();
  Value bounds =
      node.constant(DenseElementsAttr::get(getTensorType(count, f64), ArrayRef(numbers)));
  return node.yield(node.map(node[0].shape(), node[0].value, bounds, [&](const MapScope &x) {
    Scalar value = convert(x[0].withSign(isUnsigned(node[0].type)), f64), begin = x.dim(0),
           end = x.dim(count);
    return loop(begin, end, x.constant(i32, 0), [&](Scalar at, Scalar passed) {
      return passed + convert(~(value < x.extract(1, at)), i32);
    });
  }));
}

void addActivations(OperatorTable &table) {
  using enum Builtin;
  table.add(RELU, clamped(Activation::Relu));
  table.add(RELU6, clamped(Activation::Relu6));
  table.add(RELU_N1_TO_1, clamped(Activation::ReluN1To1));
  table.add(RELU_0_TO_1, unary(clampToUnit));
  table.add(LEAKY_RELU, importLeakyRelu);
  table.add(PRELU, joined([](Scalar x, Scalar slope) { return belowZero(x, x * slope); }));
  table.add(ELU, unary([](Scalar x) { return belowZero(x, x.apply<math::ExpM1Op>()); }));
  table.add(GELU, importGelu);
  table.add(HARD_SWISH, unary(hardSwish));
  table.add(LOGISTIC, unary(sigmoid));
  table.add(TANH, unaryOp<math::TanhOp>());
}

void addArithmetic(OperatorTable &table) {
  using enum Builtin;
  table.add(ADD, activated<schema::AddOptions>(operator+));
  table.add(SUB, activated<schema::SubOptions>(operator-));
  table.add(MUL, activated<schema::MulOptions>(operator*));
  table.add(DIV, activated<schema::DivOptions>(operator/));
  table.add(ADD_N, joined(operator+));
  table.add(FLOOR_DIV, floored(floorDivide, Floored::Quotient));
  table.add(FLOOR_MOD, floored(floorMod, Floored::Remainder));
  table.add(POW, joined(power));
  table.add(MAXIMUM, joined(maximum));
  table.add(MINIMUM, joined(minimum));
  table.add(SQUARED_DIFFERENCE, joined(squaredDifference));
  table.add(ATAN2, joined(arcTangent));
  table.add(ABS, unary(absolute));
  table.add(NEG, unary(operator-));
  table.add(SIGN, unary(sign));
  table.add(SQUARE, unary([](Scalar x) { return x * x; }));
  table.add(SQRT, unaryOp<math::SqrtOp>());
  table.add(RSQRT, unary([](Scalar x) { return 1 / x.apply<math::SqrtOp>(); }));
  table.add(EXP, unaryOp<math::ExpOp>());
  table.add(LOG, unaryOp<math::LogOp>());
  table.add(SIN, unaryOp<math::SinOp>());
  table.add(COS, unaryOp<math::CosOp>());
  table.add(CEIL, unaryOp<math::CeilOp>());
  table.add(FLOOR, unaryOp<math::FloorOp>());
  table.add(ROUND, unaryOp<math::RoundEvenOp>());
}

void addLogic(OperatorTable &table) {
  using enum Builtin;
  table.add(LOGICAL_NOT, unary(operator~));
  table.add(LOGICAL_AND, joined(operator&));
  table.add(LOGICAL_OR, joined(operator|));
  table.add(BITWISE_XOR, joined(operator^));
  table.add(RIGHT_SHIFT, joined(shiftRight));
  table.add(EQUAL, joined(equal));
  table.add(NOT_EQUAL, joined(notEqual));
  table.add(LESS, joined(operator<));
  table.add(LESS_EQUAL, joined(operator<=));
  table.add(GREATER, joined(operator>));
  table.add(GREATER_EQUAL, joined(operator>=));
  table.add(SELECT, importFirstSelect);
  table.add(SELECT_V2, importSelect);
}

} // namespace

void addElementwiseOperators(OperatorTable &table) {
  using enum Builtin;
  addActivations(table);
  addArithmetic(table);
  addLogic(table);
  table.add(BUCKETIZE, importBucketize);
}

} // namespace inlay::tflite_import
