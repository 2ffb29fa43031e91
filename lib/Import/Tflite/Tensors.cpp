// Element types, and the ops that stand for constants and for quantization.
#include "Tensors.h"

#include "../Evaluator.h"
#include "../Function.h"

namespace inlay::tflite_import {

using enum TensorType;
using reader::WeightKind;

bool isFloat(TensorType type) {
  return llvm::is_contained({FLOAT32, FLOAT64}, getComputedType(type));
}

bool isUnsigned(TensorType type) {
  return llvm::is_contained({UINT4, UINT8, UINT16, UINT32, UINT64}, type);
}

Type getStoredType(MLIRContext *context, TensorType type) {
  Builder builder(context);
  switch (type) {
  case BOOL:
    return builder.getI1Type();
  case FLOAT16:
    return builder.getF16Type();
  case BFLOAT16:
    return builder.getBF16Type();
  case FLOAT32:
    return builder.getF32Type();
  case FLOAT64:
    return builder.getF64Type();
  default:
    size_t bytes = tflite::getElementBytes(type);
    return bytes == 0 || type == COMPLEX64 ? Type() : builder.getIntegerType(bytes * 8);
  }
}

TensorType getComputedType(TensorType type) {
  if (type == FLOAT16 || type == BFLOAT16)
    return FLOAT32;
  if (type == INT2 || type == INT4)
    return INT8;
  return type == UINT4 ? UINT8 : type;
}

SiteNumbers::SiteNumbers(const reader::Manifest &manifest) {
  for (const reader::Weight &weight : manifest.weights)
    sites.emplace(std::pair(weight.name, weight.kind), weight.sites.front());
}

std::optional<uint32_t> SiteNumbers::find(const std::string &name, WeightKind kind) const {
  auto found = sites.find({name, kind});
  return found == sites.end() ? std::nullopt : std::optional(found->second);
}

FailureOr<Value> Scope::buildConstant(NodeBase &node, const tflite::Tensor &tensor, bool asWeight,
                                      WeightKind kind) {
  Shape shape(tensor.shape.begin(), tensor.shape.end());
  if (std::optional<std::string> problem = findShapeProblem(shape))
    return node.refuse("tensor '{0}': {1}", tensor.uniqueName, *problem);
  MLIRContext *context = node.builder.getContext();
  Type stored = getStoredType(context, tensor.type);
  if (!stored)
    return node.refuse("tensor '{0}' has the type {1}, which is not supported", tensor.uniqueName,
                       tflite::toString(tensor.type));
  support::Result<tflite::TensorData> data = file.read(tensor);
  if (!data)
    return node.refuse(data.error());
  RankedTensorType type = getTensorType(shape, stored);
  std::optional<uint32_t> site = asWeight ? sites.find(tensor.uniqueName, kind) : std::nullopt;
  Value value =
      !asWeight && type.getNumElements() <= maxKnownElements
          ? node.constant(getElements(type, data->bytes))
          : buildWeight(node, asWeight ? tensor.uniqueName : "", type, *data, site).getResult();
  return node.convert(value, getStoredType(context, getComputedType(tensor.type)));
}

static FailureOr<Parameters> buildBlockParameters(NodeBase &node, Scope &scope,
                                                  const tflite::Tensor &tensor) {
  const tflite::Quantization &given = tensor.quantization;
  if (!tensor.isConstant() || given.blockZeros >= 0)
    return node.refuse(
        "tensor '{0}': only constants whose zero points are 0 may be quantized in blocks",
        tensor.uniqueName);
  Shape blocks(tensor.shape.begin(), tensor.shape.end());
  blocks.back() = tensor.shape.back() / given.blockSize;
  FailureOr<Value> scale = scope.buildConstant(node, scope.subgraph.tensors[given.blockScales],
                                               /*asWeight=*/true, WeightKind::Scale);
  if (failed(scale))
    return failure();
  if (!getElementTypeOrSelf(*scale).isF32() || product(getShape(*scale)) != product(blocks))
    return node.refuse("tensor '{0}' needs a float scale for each of its {1} blocks",
                       tensor.uniqueName, toString(blocks));
  return Parameters{&tensor, node.reshape(*scale, blocks), {}};
}

FailureOr<Parameters> Scope::buildParameters(NodeBase &node, const tflite::Tensor &tensor) {
  const tflite::Quantization &given = tensor.quantization;
  if (given.blockSize != 0)
    return buildBlockParameters(node, *this, tensor);
  if (!tensor.isConstant() && given.scales.size() != 1)
    return node.refuse("tensor '{0}' is no constant, so it must have one scale, but has {1}",
                       tensor.uniqueName, given.scales.size());
  for (float scale : given.scales)
    if (!std::isfinite(scale) || (scale <= 0 && !tensor.isConstant()))
      return node.refuse("tensor '{0}' has the scale {1}, which must be {2}", tensor.uniqueName,
                         scale, std::isfinite(scale) ? "positive" : "finite");
  Type element = getStoredType(node.builder.getContext(), tensor.type);
  unsigned bits = element.getIntOrFloatBitWidth();
  SmallVector<APInt> zeros;
  for (int64_t zero : given.zeros) {
    if (isUnsigned(tensor.type) ? !llvm::isUIntN(bits, zero) : !llvm::isIntN(bits, zero))
      return node.refuse("tensor '{0}' has the zero point {1}, which is no {2}", tensor.uniqueName,
                         zero, tflite::toString(tensor.type));
    zeros.emplace_back(bits, zero, !isUnsigned(tensor.type));
  }

  auto buildList = [&](const char *suffix, WeightKind kind, Type type, auto elements) -> Value {
    auto value = DenseElementsAttr::get(getTensorType(Dim(std::ssize(elements)), type), elements);
    auto weight = node.create<WeightOp>(value.getType(),
                                        node.builder.getStringAttr(tensor.uniqueName + suffix),
                                        StringAttr(), IntegerAttr(), value, UnitAttr());
    if (std::optional<uint32_t> site = sites.find(tensor.uniqueName + suffix, kind))
      weight.setSiteAttr(node.builder.getI64IntegerAttr(*site));
    return weight;
  };
  WeightKind scaleKind = tensor.isConstant() ? WeightKind::Scale : WeightKind::PositiveScale;
  Parameters result = {
      &tensor,
      buildList(tflite::scaleSuffix, scaleKind, node.builder.getF32Type(), ArrayRef(given.scales)),
      {}};
  if (hasZeroPointWeight(tensor))
    result.zero =
        buildList(tflite::zeroPointSuffix, WeightKind::ZeroPoint, element, ArrayRef(zeros));
  return result;
}

FailureOr<Tensor> Scope::wrap(NodeBase &node, const tflite::Tensor &declared, Value value) {
  if (!declared.unsupported.empty())
    return node.refuse("tensor '{0}': {1}", declared.uniqueName, declared.unsupported);
  FailureOr<Parameters> parameters =
      isQuantized(declared) ? buildParameters(node, declared) : Parameters();
  if (failed(parameters))
    return failure();
  return Tensor{value, getComputedType(declared.type), &declared, *parameters};
}

FailureOr<Tensor> Scope::lookUp(NodeBase &node, int32_t index) {
  if (index < 0)
    return Tensor();
  if (tensors[index].source)
    return tensors[index];
  const tflite::Tensor &declared = subgraph.tensors[index];
  bool isEmpty = llvm::is_contained(declared.shape, 0);
  FailureOr<Value> value = Value();
  if (!declared.isVariable) {
    if (!declared.isConstant() && !isEmpty && declared.unsupported.empty())
      return node.refuse("'{0}' is no input, constant or output of an earlier node",
                         declared.uniqueName);
    value = buildConstant(node, declared, isWeightByDefault(declared));
  }
  if (failed(value))
    return failure();
  FailureOr<Tensor> tensor = wrap(node, declared, *value);
  if (succeeded(tensor))
    tensors[index] = *tensor;
  return tensor;
}

/// Gives a list of scales or zero points the rank of their tensor.
static Value align(Emitter &emitter, Value list, const Parameters &parameters, int64_t rank) {
  if (!list)
    return list;
  return parameters.isPerTensor() ? emitter.reshape(list, Shape(rank, 1))
                                  : emitter.along(list, parameters.owner->quantization.axis, rank);
}

Tensor dequantize(Emitter &emitter, const Tensor &tensor) {
  const Parameters &parameters = tensor.parameters;
  if (!parameters)
    return tensor;
  Value integers = tensor, scale = parameters.scale;
  int64_t rank = tensor.rank();
  bool hasFourBits = llvm::is_contained({INT2, INT4, UINT4}, parameters.owner->type);
  if (int64_t block = parameters.owner->quantization.blockSize) {
    QuantizedBlocks blocks = {integers,         scale, {}, hasFourBits ? 4 : 8, block, 1,
                              /*isSigned=*/true};
    if (Value matrix = isUnsigned(tensor.type) ? Value() : buildDequantizeBlocks(emitter, blocks))
      return {matrix, FLOAT32, tensor.source};
    integers = emitter.replaceAxes(integers, rank - 1, rank, {getShape(scale).back(), block});
    scale = emitter.replaceAxes(scale, rank, rank, Dim(1));
  } else {
    scale = align(emitter, scale, parameters, rank);
  }
  Value real = emitter.create<DequantizeOp>(
      getTensorType(getShape(integers), emitter.builder.getF32Type()), integers, scale,
      align(emitter, parameters.zero, parameters, rank), isUnsigned(tensor.type), hasFourBits);
  return {emitter.reshape(real, tensor.shape()), FLOAT32, tensor.source};
}

Value quantize(Emitter &emitter, Value real, const Parameters &parameters, float low, float high) {
  auto bound = [&](float limit) {
    return std::isfinite(limit) ? emitter.builder.getF32FloatAttr(limit) : FloatAttr();
  };
  TensorType type = parameters.owner->type;
  Value scale = align(emitter, parameters.scale, parameters, getRank(real));
  Value zero = align(emitter, parameters.zero, parameters, getRank(real));
  return emitter.create<QuantizeOp>(
      getTensorType(getShape(real), getStoredType(emitter.builder.getContext(), type)), real, scale,
      zero, isUnsigned(type), bound(low), bound(high));
}

} // namespace inlay::tflite_import
