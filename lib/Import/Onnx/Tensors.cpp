// Element types, and the ops that stand for initializers and constants.
#include "Tensors.h"

#include "../Function.h"
#include "inlay/Import/Limits.h"

namespace inlay::onnx_import {

bool isFloat(DataType type) {
  return llvm::is_contained(
      {DataType::Float16, DataType::BFloat16, DataType::Float, DataType::Double}, type);
}

bool isUnsigned(DataType type) {
  return llvm::is_contained({DataType::UInt2, DataType::UInt4, DataType::UInt8, DataType::UInt16,
                             DataType::UInt32, DataType::UInt64},
                            type);
}

Type getStoredType(MLIRContext *context, DataType type) {
  Builder builder(context);
  switch (type) {
  case DataType::Bool:
    return builder.getI1Type();
  case DataType::Float16:
    return builder.getF16Type();
  case DataType::BFloat16:
    return builder.getBF16Type();
  case DataType::Float:
    return builder.getF32Type();
  case DataType::Double:
    return builder.getF64Type();
  default:
    size_t bytes = onnx::getElementBytes(type);
    return bytes == 0 ? Type() : builder.getIntegerType(bytes * 8);
  }
}

Type getComputedType(MLIRContext *context, DataType type) {
  bool isHalf = type == DataType::Float16 || type == DataType::BFloat16;
  return getStoredType(context, isHalf ? DataType::Float : type);
}

Scalar takeField(Scalar byte, Scalar index, int64_t bits, bool isSigned) {
  Type i32 = byte.builder->getI32Type();
  auto width = static_cast<double>(bits);
  Scalar below = convert(index, i32) * width, above = below.constant(32 - width) - below;
  Scalar top = convert(byte, i32).apply<arith::ShLIOp>(above), drop = top.constant(32 - width);
  return convert(isSigned ? top.apply<arith::ShRSIOp>(drop) : top.apply<arith::ShRUIOp>(drop),
                 byte.type());
}

Value unpack(Emitter &e, Value bytes, int64_t bits, bool isSigned) {
  if (bits == 8)
    return bytes;
  Shape shape = getShape(bytes);
  int64_t rank = std::ssize(shape);
  shape.push_back(8 / bits);
  Value fields = e.map(shape, e.replaceAxes(bytes, rank, rank, Dim(1)), {}, [&](const MapScope &x) {
    return takeField(x[0], x.index(rank), bits, isSigned);
  });
  return e.replaceAxes(fields, rank - 1, rank + 1, shape[rank - 1] * shape[rank]);
}

FailureOr<Value> StoredTensors::get(NodeBase &node, const onnx::Tensor &tensor, bool asWeight) {
  Value &value = values[{&tensor, asWeight}];
  if (value)
    return value;
  Shape shape(tensor.dims.begin(), tensor.dims.end());
  if (std::optional<std::string> problem = findShapeProblem(shape))
    return node.refuse("tensor '{0}': {1}", tensor.name, *problem);
  support::Result<onnx::TensorData> data = file.read(tensor);
  if (!data)
    return node.refuse(data.error());

  // The op is made only once, so it goes outside all control flow, where every later use can see
  // it.
  OpBuilder &builder = node.builder;
  OpBuilder::InsertionGuard guard(builder);
  while (isa<IfOp, LoopOp>(builder.getBlock()->getParentOp()))
    builder.setInsertionPoint(builder.getBlock()->getParentOp());
  int64_t bits = onnx::getPackedBits(tensor.type);
  RankedTensorType type =
      bits != 0 ? getTensorType(Dim(std::ssize(data->bytes)), builder.getI8Type())
                : getTensorType(shape, getStoredType(builder.getContext(), tensor.type));
  if (std::optional<std::string> problem = findShapeProblem(Dim(type.getNumElements()));
      problem && bits != 0)
    return node.refuse("tensor '{0}': {1}", tensor.name, *problem);
  if (!asWeight && type.getNumElements() <= maxKnownElements) {
    value = node.constant(getElements(type, data->bytes));
  } else {
    std::optional<uint32_t> site;
    if (auto found = sites.weights.find(&tensor); asWeight && found != sites.weights.end())
      site = found->second;
    WeightOp weight = buildWeight(node, asWeight ? tensor.name : "", type, *data, site);
    if (!data->file.empty())
      weights[weight] = *data;
    value = weight;
  }
  if (bits == 0) {
    value = node.convert(value, getComputedType(builder.getContext(), tensor.type));
  } else {
    Value all = unpack(node, value, bits, !isUnsigned(tensor.type));
    value = node.reshape(node.slice(all, 0, 0, product(shape)), shape);
  }
  return value;
}

DenseElementsAttr StoredTensors::read(WeightOp weight) {
  builtIn.emplace(weight.getName());
  if (ElementsAttr value = weight.getValueAttr())
    return cast<DenseElementsAttr>(value);
  return getElements(weight.getType(), weights.at(weight).bytes);
}

} // namespace inlay::onnx_import
