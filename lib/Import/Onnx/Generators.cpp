// Operators that make a tensor from parameters, or pass one on as it is.
#include "Operators.h"

namespace inlay::onnx_import {
namespace {

using Kind = onnx::Attribute::Kind;

FailureOr<Tensor> importStored(Node &node, const onnx::Tensor &tensor) {
  FailureOr<Value> value = node.state.stored.get(node, tensor, /*asWeight=*/false);
  if (failed(value))
    return failure();
  return Tensor{*value, tensor.type};
}

template <typename T>
LogicalResult yieldList(Node &node, ArrayRef<T> values, bool isScalar, DataType type) {
  Shape shape(isScalar ? 0 : 1, static_cast<int64_t>(values.size()));
  RankedTensorType tensor = getTensorType(shape, getStoredType(node.builder.getContext(), type));
  return node.yield(node.constant(DenseElementsAttr::get(tensor, values)), type);
}

LogicalResult importConstant(Node &node) {
  if (node.attributes.size() != 1)
    return node.refuse("it must have one attribute, but has {0}", node.attributes.size());
  for (StringRef name : {"value", "sparse_value"}) {
    if (const onnx::Attribute *given = node.find(name, Kind::Tensor)) {
      FailureOr<Tensor> tensor = importStored(node, *given->tensor);
      return failed(tensor) ? failure() : node.yield(*tensor, tensor->type);
    }
  }
  for (bool isScalar : {true, false}) {
    if (const auto *given =
            isScalar ? node.find("value_int", Kind::Int) : node.find("value_ints", Kind::Ints))
      return yieldList(node, ArrayRef(given->ints), isScalar, DataType::Int64);
    if (const auto *given = isScalar ? node.find("value_float", Kind::Float)
                                     : node.find("value_floats", Kind::Floats))
      return yieldList(node, ArrayRef(given->floats), isScalar, DataType::Float);
  }
  return node.refuse("the attribute '{0}' is not supported", node.attributes.front().name);
}

LogicalResult importConstantOfShape(Node &node) {
  FailureOr<Shape> shape = node.formulas(0, "shape");
  if (failed(shape) || failed(shape = bindShape(node.data, *shape, "shape")))
    return failure();
  FailureOr<Tensor> value = Tensor{node.scalar(node.builder.getF32Type(), 0), DataType::Float};
  if (const onnx::Attribute *given = node.find("value", Kind::Tensor))
    value = importStored(node, *given->tensor);
  if (failed(value))
    return failure();
  if (product(value->shape()) != 1)
    return node.refuseMisfit("'value' must have one element, but has {0}", value->shape());
  Value element = node.state.structure.fold(node, node.reshape(*value, Shape(shape->size(), 1)));
  return node.yield(node.broadcast(element, *shape), value->type);
}

FailureOr<Dim> countElements(Node &node) {
  SmallVector<double> numbers;
  for (const Tensor &input : node.inputs)
    if (const Elements *known =
            isFloat(input.type) ? node.state.parameters.evaluate(input) : nullptr)
      numbers.push_back(cast<FloatAttr>(known->front()).getValueAsDouble());
  return numbers.size() == 3 ? countRange(node, numbers[0], numbers[1], numbers[2])
                             : countRange(node.data, node[0], node[1], node[2]);
}

LogicalResult importRange(Node &node) {
  // The 16-bit floats are computed in f32 in any case.
  node.ignore({"stash_type"});
  for (size_t input : {0, 1, 2})
    if (failed(node.checkSingle(input)))
      return failure();
  if (isUnsigned(node[0].type))
    return node.refuse("the type {0} is not supported", toString(node[0].type));
  FailureOr<Dim> count = countElements(node);
  if (failed(count))
    return failure();
  return node.yield(
      node.map(*count, {node.reshape(node[0], Dim(1)), node.reshape(node[2], Dim(1))}, {},
               [](const MapScope &x) { return x[0] + convert(x.index(0), x[0].type()) * x[1]; }));
}

LogicalResult importEyeLike(Node &node) {
  if (failed(node.checkRank(0, 2, 2)))
    return failure();
  auto type = static_cast<DataType>(
      std::clamp<int64_t>(node.getInt("dtype", static_cast<int64_t>(node[0].type)), 0, maxSize));
  Type element = getComputedType(node.builder.getContext(), type);
  if (!element)
    return node.refuse("the type {0} is not supported", toString(type));
  int64_t diagonal = std::clamp(node.getInt("k", 0), -maxSize, maxSize);
  Value eye = node.map(node[0].shape(), {}, {}, [&](const MapScope &x) {
    SmallVector<Scalar> at = x.indices(2);
    return convert(equal(at[1] - at[0], static_cast<double>(diagonal)), element);
  });
  return node.yield(eye, type);
}

LogicalResult importIdentity(Node &node) {
  node.outputs.push_back(node[0]);
  return success();
}

} // namespace

void addGeneratorOperators(OperatorTable &table) {
  table.add("Constant", importConstant);
  table.add("ConstantOfShape", importConstantOfShape);
  table.add("Range", importRange);
  table.add("EyeLike", importEyeLike);
  table.add("Identity", importIdentity);
}

} // namespace inlay::onnx_import
