// Operators that draw random numbers.
#include "Operators.h"

namespace inlay::onnx_import {
namespace {

using Kind = onnx::Attribute::Kind;

/// Dropout's seed is an integer, and that of the others a float.
Value getKey(Node &node, Kind seedKind = Kind::Float) {
  std::optional<uint64_t> seed;
  if (const onnx::Attribute *given = node.find("seed", seedKind))
    seed = seedKind == Kind::Int ? given->ints.front()
                                 : llvm::bit_cast<uint64_t, double>(given->floats.front());
  return node.state.randomKeys.next(node, &node.source, seed);
}

DataType readType(Node &node, DataType fallback) {
  return static_cast<DataType>(
      std::clamp<int64_t>(node.getInt("dtype", static_cast<int64_t>(fallback)), 0, maxSize));
}

struct Result {
  Shape shape;
  DataType type;
};

/// What the attributes say, or else the input of a `Like` operator.
FailureOr<Result> readResult(Node &node) {
  DataType type = readType(node, node.has(0) ? node[0].type : DataType::Float);
  if (!isFloat(type))
    return node.refuse("it draws only floats, and not {0}; give it another 'dtype'",
                       toString(type));
  if (node.has(0))
    return Result{node[0].shape(), type};
  Axes sizes = node.getInts("shape");
  Shape shape(sizes.begin(), sizes.end());
  if (failed(node.requireAttribute("shape")) || failed(node.checkSizes(shape, "shape")))
    return failure();
  if (std::optional<std::string> problem = findShapeProblem(shape))
    return node.refuse("{0}", *problem);
  return Result{shape, type};
}

LogicalResult importUniform(Node &node) {
  FailureOr<Result> result = readResult(node);
  if (failed(result))
    return failure();
  auto stored = cast<FloatType>(getStoredType(node.builder.getContext(), result->type));
  return node.yield(drawUniform(node, getKey(node), result->shape, stored, node.getFloat("low", 0),
                                node.getFloat("high", 1)),
                    result->type);
}

LogicalResult importNormal(Node &node) {
  FailureOr<Result> result = readResult(node);
  if (failed(result))
    return failure();
  Type element = getComputedType(node.builder.getContext(), result->type);
  return node.yield(drawNormal(node, getKey(node), result->shape, element, node.getFloat("mean", 0),
                               node.getFloat("scale", 1)),
                    result->type);
}

LogicalResult importBernoulli(Node &node) {
  DataType type = readType(node, node[0].type);
  Type element = getComputedType(node.builder.getContext(), type);
  if (!element)
    return node.refuse("the type {0} is not supported", toString(type));
  return node.yield(node.convert(drawBools(node, getKey(node), node[0].shape(), node[0]), element),
                    type);
}

LogicalResult importMultinomial(Node &node) {
  DataType type = readType(node, DataType::Int32);
  if (type != DataType::Int32 && type != DataType::Int64)
    return node.refuse("'dtype' must be int32 or int64, but is {0}", toString(type));
  Dim count = node.getInt("sample_size", 1);
  if (failed(node.checkRank(0, 2, 2)) || failed(node.checkSizes(count, "sample_size")) ||
      failed(node.checkSizes(node[0].size(1), "class_size", 1)))
    return failure();
  Type element = getComputedType(node.builder.getContext(), type);
  return node.yield(drawClasses(node, getKey(node), node[0], count, element), type);
}

/// The chance that Dropout keeps an element, which is 1 unless it is in training mode.
FailureOr<Value> getChanceToStay(Node &node) {
  for (size_t input : {1, 2})
    if (node.has(input) && failed(node.checkSingle(input)))
      return failure();
  Value ratio = node.has(1) ? node.reshape(node[1], {}) : node.scalar(node[0].element(), 0.5);
  return node.map({ratio, node.reshape(node[2], {})}, [&](const MapScope &x) {
    Scalar dropped = convert(x[0], node[0].element()), one = dropped.constant(1);
    return choose(x[1], one - dropped, one);
  });
}

bool mayBeTraining(Node &node) {
  if (!node.has(2))
    return false;
  const Elements *mode = node.state.parameters.evaluate(node[2]);
  return !mode || mode->size() != 1 || getDim(mode->front()) != 0;
}

LogicalResult importDropout(Node &node) {
  node.ignore({"ratio", "seed"});
  if (!mayBeTraining(node)) {
    node.outputs.push_back(node[0]);
    // In early opsets the mask has the input's type.
    bool isBool = node.opset >= 10;
    Value kept = node.scalar(isBool ? node.builder.getI1Type() : node[0].element(), 1);
    return node.yield(node.broadcast(kept, node[0].shape()),
                      isBool ? DataType::Bool : node[0].type);
  }
  FailureOr<Value> chance = getChanceToStay(node);
  if (failed(chance))
    return failure();
  Value mask = drawBools(node, getKey(node, Kind::Int), node[0].shape(), *chance);
  (void)node.yield(node.map({node[0], mask, *chance}, [](const MapScope &x) {
    Scalar scaled = x[0] / x[2];
    return choose(x[1], scaled, scaled.constant(0));
  }));
  return node.yield(mask, DataType::Bool);
}

} // namespace

void addRandomOperators(OperatorTable &table) {
  table.add("RandomUniform", importUniform);
  table.add("RandomUniformLike", importUniform);
  table.add("RandomNormal", importNormal);
  table.add("RandomNormalLike", importNormal);
  table.add("Bernoulli", importBernoulli);
  table.add("Multinomial", importMultinomial);
  table.add("Dropout", importDropout);
}

} // namespace inlay::onnx_import
