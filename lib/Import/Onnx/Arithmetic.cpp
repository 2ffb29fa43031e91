// Elementwise arithmetic, logic, comparisons and casts.
#include "Operators.h"

namespace inlay::onnx_import {
namespace {

using Elementwise = ArrayRef<Scalar>;
using Unary = Scalar (*)(Scalar);
using Binary = Scalar (*)(Scalar, Scalar);

auto unary(Unary body, std::optional<DataType> type = std::nullopt) {
  return [=](Node &node) {
    return node.yieldElementwise([&](Elementwise x) { return body(x[0]); }, type);
  };
}

template <typename Op>
auto unaryOp() {
  return unary([](Scalar x) { return x.apply<Op>(); });
}

Scalar joinAll(Elementwise x, Binary join) {
  return std::accumulate(x.begin() + 1, x.end(), x.front(), join);
}

FailureOr<Value> joinInputs(Node &node, Binary join) {
  return joinMany(node, SmallVector<Value>(node.inputs.begin(), node.inputs.end()),
                  isUnsigned(node[0].type), join);
}

auto joined(Binary join, std::optional<DataType> type = std::nullopt) {
  return [=](Node &node) {
    if (node.inputs.size() <= widestJoin)
      return node.yieldElementwise([&](Elementwise x) { return joinAll(x, join); }, type);
    FailureOr<Value> total = joinInputs(node, join);
    return failed(total) ? failure() : node.yield(*total, type);
  };
}

LogicalResult importAdd(Node &node) {
  // What is added to a matrix product is its bias, even where the layer has a single output.
  for (size_t side : {0, 1})
    if (node[side].rank() == 1 && node[1 - side].value.getDefiningOp<MatmulOp>())
      node.inputs[side].value = node.weight(side);
  return joined(operator+)(node);
}

LogicalResult importMul(Node &node) {
  for (size_t side : {0, 1})
    if (node[1 - side].isScale)
      node.inputs[side].value = node.weight(side);
  return joined(operator*)(node);
}

LogicalResult importMean(Node &node) {
  auto count = static_cast<double>(node.inputs.size());
  if (node.inputs.size() <= widestJoin)
    return node.yieldElementwise([&](Elementwise x) { return joinAll(x, operator+) / count; });
  FailureOr<Value> sum = joinInputs(node, operator+);
  if (failed(sum))
    return failure();
  return node.yield(node.map(*sum, [&](const MapScope &x) { return x[0] / count; }));
}

LogicalResult importMod(Node &node) {
  if (node.getFlag("fmod") || isUnsigned(node[0].type))
    return joined(operator%)(node);
  return joined(floorMod)(node);
}

LogicalResult importPow(Node &node) {
  // Shape arithmetic squares sizes, and can be evaluated only without a loop.
  const Elements *known = isFloat(node[1].type) ? nullptr : node.findKnown(1);
  bool squares = known && known->size() == 1 && getDim(known->front()) == 2;
  return node.yieldElementwise([&](Elementwise x) {
    if (x[0].isFloat())
      return x[0].apply<math::PowFOp>(convert(x[1], x[0].type()));
    if (!x[1].isFloat())
      return squares ? x[0] * x[0] : raiseInteger(x[0], x[1]);
    Scalar base = convert(x[0], node.builder.getF64Type());
    return convert(base.apply<math::PowFOp>(convert(x[1], base.type())), x[0].type(),
                   x[0].isUnsigned);
  });
}

LogicalResult importBitShift(Node &node) {
  bool left = node.getChoice("direction", {"LEFT", "RIGHT"}) == "LEFT";
  if (failed(node.requireAttribute("direction")))
    return failure();
  return node.yieldElementwise([&](Elementwise x) {
    double width = x[0].type().getIntOrFloatBitWidth();
    Scalar given = x[1].withSign(true), amount = minimum(given, given.constant(width - 1));
    if (!left && !x[0].isUnsigned)
      return x[0].apply<arith::ShRSIOp>(amount);
    Scalar shifted = left ? x[0].apply<arith::ShLIOp>(amount) : x[0].apply<arith::ShRUIOp>(amount);
    Scalar fits = given < width;
    return choose(fits, shifted, x[0].constant(0));
  });
}

LogicalResult importIsInf(Node &node) {
  bool negative = node.getFlag("detect_negative", true);
  bool positive = node.getFlag("detect_positive", true);
  return node.yieldElementwise(
      [&](Elementwise x) {
        Scalar probe = positive ? (negative ? absolute(x[0]) : x[0]) : -x[0];
        return equal(probe, positive || negative ? INFINITY : NAN);
      },
      DataType::Bool);
}

LogicalResult importWhere(Node &node) {
  return node.yieldElementwise([](Elementwise x) { return choose(x[0], x[1], x[2]); },
                               node[1].type);
}

LogicalResult castTo(Node &node, DataType type) {
  // These two concern only the 8-bit floats.
  node.ignore({"saturate", "round_mode"});
  Type stored = getStoredType(node.builder.getContext(), type);
  if (!stored)
    return node.refuse("the type {0} is not supported", toString(type));
  Type computed = getComputedType(node.builder.getContext(), type);
  if (type == node[0].type || stored == node[0].element())
    return node.yield(node[0], type);
  node.inputs.truncate(1);
  return node.yieldElementwise(
      [&](Elementwise x) {
        Scalar result = convert(x[0], computed, isUnsigned(type));
        return stored == computed ? result : convert(convert(result, stored), computed);
      },
      type);
}

LogicalResult importCast(Node &node) {
  if (failed(node.requireAttribute("to")))
    return failure();
  return castTo(node, static_cast<DataType>(std::clamp<int64_t>(node.getInt("to", 0), 0, maxSize)));
}

void addUnaryOperators(OperatorTable &table) {
  table.add("Abs", 6, "N", unary(absolute));
  table.add("Neg", 6, "N", unary(operator-));
  table.add("Sign", 9, "N", unary(sign));
  table.add("Reciprocal", 6, "F", unary([](Scalar x) { return 1 / x; }));
  table.add("Ceil", 6, "F", unaryOp<math::CeilOp>());
  table.add("Floor", 6, "F", unaryOp<math::FloorOp>());
  table.add("Round", 11, "F", unaryOp<math::RoundEvenOp>());
  table.add("Sqrt", 6, "F", unaryOp<math::SqrtOp>());
  table.add("Exp", 6, "F", unaryOp<math::ExpOp>());
  table.add("Expm1", 29, "F", unaryOp<math::ExpM1Op>());
  table.add("Log", 6, "F", unaryOp<math::LogOp>());
  table.add("Log1p", 29, "F", unaryOp<math::Log1pOp>());
  table.add("Erf", 9, "F", unaryOp<math::ErfOp>());
  table.add("Sin", 7, "F", unaryOp<math::SinOp>());
  table.add("Cos", 7, "F", unaryOp<math::CosOp>());
  table.add("Tan", 7, "F", unaryOp<math::TanOp>());
  table.add("Asin", 7, "F", unaryOp<math::AsinOp>());
  table.add("Acos", 7, "F", unaryOp<math::AcosOp>());
  table.add("Atan", 7, "F", unaryOp<math::AtanOp>());
  table.add("Sinh", 9, "F", unaryOp<math::SinhOp>());
  table.add("Cosh", 9, "F", unaryOp<math::CoshOp>());
  table.add("Tanh", 6, "F", unaryOp<math::TanhOp>());
  table.add("Asinh", 9, "F", unaryOp<math::AsinhOp>());
  table.add("Acosh", 9, "F", unaryOp<math::AcoshOp>());
  table.add("Atanh", 9, "F", unaryOp<math::AtanhOp>());
}

void addLogicalOperators(OperatorTable &table) {
  table.add("Not", 1, "B", unary(operator~));
  table.add("And", 7, "BB", joined(operator&));
  table.add("Or", 7, "BB", joined(operator|));
  table.add("Xor", 7, "BB", joined(operator^));
  table.add("BitwiseNot", 18, "Z", unary(operator~));
  table.add("BitwiseAnd", 18, "ZZ", joined(operator&));
  table.add("BitwiseOr", 18, "ZZ", joined(operator|));
  table.add("BitwiseXor", 18, "ZZ", joined(operator^));
  table.add("BitShift", 11, "ZZ", importBitShift);
  table.add("Equal", 7, "TT", joined(equal, DataType::Bool));
  table.add("Less", 7, "NN", joined(operator<, DataType::Bool));
  table.add("LessOrEqual", 12, "NN", joined(operator<=, DataType::Bool));
  table.add("Greater", 7, "NN", joined(operator>, DataType::Bool));
  table.add("GreaterOrEqual", 12, "NN", joined(operator>=, DataType::Bool));
  table.add("IsNaN", 9, "F", unary(isNaN, DataType::Bool));
  table.add("IsInf", 10, "F", importIsInf);
  table.add("Where", 9, "bTT", importWhere);
}

} // namespace

void addArithmeticOperators(OperatorTable &table) {
  addUnaryOperators(table);
  addLogicalOperators(table);
  table.add("Add", 7, "NN", importAdd);
  table.add("Sub", 7, "NN", joined(operator-));
  table.add("Mul", 7, "NN", importMul);
  table.add("Div", 7, "NN", joined(operator/));
  table.add("Mod", 10, "NN", importMod);
  table.add("Pow", 7, "Nn", importPow);
  table.add("Sum", 6, "N*", joined(operator+));
  table.add("Mean", 6, "F*", importMean);
  table.add("Max", 6, "N*", joined(maximum));
  table.add("Min", 6, "N*", joined(minimum));
  table.add("Cast", 6, "t", importCast);
  table.add("CastLike", 15, "tt", [](Node &node) { return castTo(node, node[1].type); });
}

} // namespace inlay::onnx_import
