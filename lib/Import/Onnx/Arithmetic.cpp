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
  if (Value rest = divideSizes(node, node.state.structure, node[0], node[1], Floored::Remainder))
    return node.yield(rest);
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
  table.add("Abs", unary(absolute));
  table.add("Neg", unary(operator-));
  table.add("Sign", unary(sign));
  table.add("Reciprocal", unary([](Scalar x) { return 1 / x; }));
  table.add("Ceil", unaryOp<math::CeilOp>());
  table.add("Floor", unaryOp<math::FloorOp>());
  table.add("Round", unaryOp<math::RoundEvenOp>());
  table.add("Sqrt", unaryOp<math::SqrtOp>());
  table.add("Exp", unaryOp<math::ExpOp>());
  table.add("Expm1", unaryOp<math::ExpM1Op>());
  table.add("Log", unaryOp<math::LogOp>());
  table.add("Log1p", unaryOp<math::Log1pOp>());
  table.add("Erf", unaryOp<math::ErfOp>());
  table.add("Sin", unaryOp<math::SinOp>());
  table.add("Cos", unaryOp<math::CosOp>());
  table.add("Tan", unaryOp<math::TanOp>());
  table.add("Asin", unaryOp<math::AsinOp>());
  table.add("Acos", unaryOp<math::AcosOp>());
  table.add("Atan", unaryOp<math::AtanOp>());
  table.add("Sinh", unaryOp<math::SinhOp>());
  table.add("Cosh", unaryOp<math::CoshOp>());
  table.add("Tanh", unaryOp<math::TanhOp>());
  table.add("Asinh", unaryOp<math::AsinhOp>());
  table.add("Acosh", unaryOp<math::AcoshOp>());
  table.add("Atanh", unaryOp<math::AtanhOp>());
}

void addLogicalOperators(OperatorTable &table) {
  table.add("Not", unary(operator~));
  table.add("And", joined(operator&));
  table.add("Or", joined(operator|));
  table.add("Xor", joined(operator^));
  table.add("BitwiseNot", unary(operator~));
  table.add("BitwiseAnd", joined(operator&));
  table.add("BitwiseOr", joined(operator|));
  table.add("BitwiseXor", joined(operator^));
  table.add("BitShift", importBitShift);
  table.add("Equal", joined(equal, DataType::Bool));
  table.add("Less", joined(operator<, DataType::Bool));
  table.add("LessOrEqual", joined(operator<=, DataType::Bool));
  table.add("Greater", joined(operator>, DataType::Bool));
  table.add("GreaterOrEqual", joined(operator>=, DataType::Bool));
  table.add("IsNaN", unary(isNaN, DataType::Bool));
  table.add("IsInf", importIsInf);
  table.add("Where", importWhere);
}

} // namespace

void addArithmeticOperators(OperatorTable &table) {
  addUnaryOperators(table);
  addLogicalOperators(table);
  table.add("Add", importAdd);
  table.add("Sub", joined(operator-));
  table.add("Mul", importMul);
  table.add("Div", joined(operator/));
  table.add("Mod", importMod);
  table.add("Pow", importPow);
  table.add("Sum", joined(operator+));
  table.add("Mean", importMean);
  table.add("Max", joined(maximum));
  table.add("Min", joined(minimum));
  table.add("Cast", importCast);
  table.add("CastLike", [](Node &node) { return castTo(node, node[1].type); });
}

} // namespace inlay::onnx_import
