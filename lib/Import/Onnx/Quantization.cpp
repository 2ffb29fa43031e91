// The operators that go between real numbers and the integers that stand for them.
#include "Quantization.h"

#include "Operators.h"

namespace inlay::onnx_import {

static Value repeatBlocks(Node &node, Value blocks, ArrayRef<Dim> shape, int64_t axis,
                          int64_t block) {
  if (shape[axis].isConstant() && shape[axis].exactDiv(block)) {
    Value each = node.replaceAxes(blocks, axis + 1, axis + 1, Dim(1));
    Shape spread = getShape(each);
    spread[axis + 1] = block;
    return node.reshape(node.broadcast(each, spread), shape);
  }
  return node.map(shape, {}, blocks, [&](const MapScope &x) {
    SmallVector<Scalar> position = x.indices(std::ssize(shape));
    position[axis] = position[axis] / x.dim(block);
    return x.extract(0, position);
  });
}

FailureOr<Value> getParameter(Node &node, size_t input, ArrayRef<Dim> shape,
                              const Quantization &how) {
  if (!node.has(input))
    return Value();
  // Call it after the checks, which may change the input.
  auto read = [&] {
    Value parameter = node.quantizedWeight(input);
    return input != how.scale
               ? parameter
               : node.convert(parameter, node.builder.getF32Type(), isUnsigned(node[input].type));
  };
  int64_t rank = std::ssize(shape);
  if (!how.axis && failed(node.checkSingle(input)))
    return failure();
  if (!how.axis || product(node[input].shape()) == 1)
    return node.reshape(read(), Shape(rank, 1));
  FailureOr<int64_t> axis = node.checkAxis(*how.axis, rank);
  if (failed(axis))
    return failure();
  if (how.block > 0) {
    Shape expected(shape);
    expected[*axis] = shape[*axis].ceilDiv(how.block);
    if (failed(node.checkShape(input, expected)))
      return failure();
    return repeatBlocks(node, read(), shape, *axis, how.block);
  }
  if (how.broadcasts && node[input].rank() > 1)
    return failed(node.checkBroadcastTo(input, shape)) ? FailureOr<Value>(failure())
                                                       : node.withRank(read(), rank);
  if (failed(node.checkShape(input, shape[*axis])))
    return failure();
  return node.along(read(), *axis, rank);
}

static bool isNarrow(DataType type) {
  return onnx::getPackedBits(type) != 0 ||
         llvm::is_contained({DataType::Int8, DataType::UInt8, DataType::Int16, DataType::UInt16},
                            type);
}

/// A matrix in blocks, whose parameters have been checked. Null for any other tensor.
static Value keepBlocks(Node &node, DataType type, Value integers, const Quantization &how) {
  if (how.block == 0 || !how.axis || !node.has(how.scale) || getRank(integers) != 2 ||
      product(node[how.scale].shape()) == 1 ||
      (node.has(how.zero) && node[how.zero].shape() != node[how.scale].shape()))
    return {};
  QuantizedBlocks blocks = {integers,
                            node.convert(node.quantizedWeight(how.scale), node.builder.getF32Type(),
                                         isUnsigned(node[how.scale].type)),
                            {}};
  if (node.has(how.zero))
    blocks.offsets = node.quantizedWeight(how.zero);
  else if (isUnsigned(type))
    blocks.offsets =
        node.broadcast(node.scalar(node.builder.getI8Type(), 0), getShape(blocks.scales));
  blocks.bits = onnx::getPackedBits(type) != 0 ? onnx::getPackedBits(type) : 8;
  blocks.block = how.block;
  blocks.axis = (*how.axis + 2) % 2;
  blocks.isSigned = !isUnsigned(type);
  return buildDequantizeBlocks(node, blocks);
}

FailureOr<Value> dequantize(Node &node, size_t input, Value integers, const Quantization &how) {
  DataType type = node[input].type;
  if (!isNarrow(type) && type != DataType::Int32)
    return node.refuse("input '{0}' must hold integers of up to 16 bits or int32, but holds {1}",
                       node.source.inputs[input], toString(type));
  if (node.has(how.zero) && node[how.zero].type != type)
    return node.refuse("the zero point '{0}' must hold {1}, but holds {2}",
                       node.source.inputs[how.zero], toString(type), toString(node[how.zero].type));
  Shape shape = getShape(integers);
  FailureOr<Value> scale = getParameter(node, how.scale, shape, how),
                   zero = getParameter(node, how.zero, shape, how);
  if (failed(scale) || failed(zero))
    return failure();
  if (Value matrix = keepBlocks(node, type, integers, how))
    return matrix;
  Type element = *scale ? Type(node.builder.getF32Type()) : node.builder.getI32Type();
  return Value(node.create<DequantizeOp>(getTensorType(shape, element), integers, *scale, *zero,
                                         isUnsigned(type), onnx::getPackedBits(type) != 0));
}

FailureOr<Tensor> dequantize(Node &node, size_t input, const Quantization &how) {
  FailureOr<Value> real = dequantize(node, input, node.quantizedWeight(input), how);
  if (failed(real))
    return failure();
  return Tensor{*real, node.has(how.scale) ? DataType::Float : DataType::Int32};
}

static Value buildQuantize(Emitter &e, Value real, Value scale, Value zero, DataType type) {
  int64_t bits = onnx::getPackedBits(type);
  Type element = bits != 0 ? e.builder.getI8Type() : getStoredType(e.builder.getContext(), type);
  Value integers = e.create<QuantizeOp>(getTensorType(getShape(real), element), real, scale, zero,
                                        isUnsigned(type), FloatAttr(), FloatAttr());
  if (bits == 0)
    return integers;
  return e.map(integers, [&](const MapScope &x) {
    Scalar byte = x[0].withSign(isUnsigned(type));
    double count = 1 << bits, least = isUnsigned(type) ? 0 : -count / 2;
    Scalar raised = maximum(byte, byte.constant(least));
    return minimum(raised, byte.constant(least + count - 1));
  });
}

RangeQuantized quantizeByRange(Emitter &e, Value real) {
  Axes all = getAxisRange(0, getRank(real));
  Value least = e.reduce(real, Combiner::Min, all), most = e.reduce(real, Combiner::Max, all);
  Value scale = e.map({least, most}, [](const MapScope &x) {
    Scalar range = maximum(x[1], x[1].constant(0)) - minimum(x[0], x[0].constant(0));
    return choose(equal(range, 0), range.constant(1), range / 255);
  });
  Value zero = e.map({least, scale}, [&](const MapScope &x) {
    return convert((-x[0] / x[1]).apply<math::RoundEvenOp>(), e.builder.getI8Type(), true);
  });
  return {buildQuantize(e, real, scale, zero, DataType::UInt8), scale, zero};
}

LogicalResult yieldQuantized(Node &node, Value real, const Quantization &how, DataType fallback) {
  DataType type = node.has(how.zero) ? node[how.zero].type : fallback;
  if (!isNarrow(type))
    return node.refuse("it must give integers of up to 16 bits, but gives {0}", toString(type));
  FailureOr<Value> scale = getParameter(node, how.scale, getShape(real), how),
                   zero = getParameter(node, how.zero, getShape(real), how);
  if (failed(scale) || failed(zero))
    return failure();
  return node.yield(buildQuantize(node, real, *scale, *zero, type), type);
}

static FailureOr<Quantization> readQuantization(Node &node) {
  Quantization how = {1, 2, node.getInt("axis", 1), node.getInt("block_size", 0)};
  if (failed(node.checkSizes(Dim(how.block), "block_size")))
    return failure();
  return how;
}

static DataType getTypeAttribute(Node &node, StringRef name, DataType fallback) {
  int64_t number = node.getInt(name, 0);
  return number == 0 ? fallback : static_cast<DataType>(std::clamp<int64_t>(number, -1, INT32_MAX));
}

static LogicalResult importQuantize(Node &node) {
  // The attribute concerns only 8-bit floats.
  node.ignore({"saturate"});
  DataType type =
      getTypeAttribute(node, "output_dtype", node.has(2) ? node[2].type : DataType::UInt8);
  if (node.has(2) && type != node[2].type)
    return node.refuse("'output_dtype' is {0}, but the zero point holds {1}", toString(type),
                       toString(node[2].type));
  DataType precision = getTypeAttribute(node, "precision", node[1].type);
  if (precision == DataType::Double || node[0].type == DataType::Double)
    return node.refuse("a division of doubles is not supported");
  FailureOr<Quantization> how = readQuantization(node);
  if (failed(how))
    return failure();
  Value real = node.convert(node.weight(0), node.builder.getF32Type(), isUnsigned(node[0].type));
  return yieldQuantized(node, real, *how, type);
}

static LogicalResult importDequantize(Node &node) {
  DataType type = getTypeAttribute(node, "output_dtype", node[1].type);
  if (!isFloat(type) || type == DataType::Double)
    return node.refuse("it must give floats of 16 or 32 bits, but gives {0}", toString(type));
  FailureOr<Quantization> how = readQuantization(node);
  if (failed(how))
    return failure();
  FailureOr<Tensor> real = dequantize(node, 0, *how);
  return failed(real) ? failure() : node.yield(*real, type);
}

static LogicalResult importDynamicQuantize(Node &node) {
  if (node[0].type != DataType::Float)
    return node.refuse("its input must hold float, but holds {0}", toString(node[0].type));
  auto [bytes, scale, zero] = quantizeByRange(node, node[0]);
  node.outputs = {{bytes, DataType::UInt8},
                  {node.reshape(scale, {}), DataType::Float, nullptr, /*isScale=*/true},
                  {node.reshape(zero, {}), DataType::UInt8}};
  return success();
}

void addQuantizationOperators(OperatorTable &table) {
  table.add("QuantizeLinear", importQuantize);
  table.add("DequantizeLinear", importDequantize);
  table.add("DynamicQuantizeLinear", importDynamicQuantize);
  table.add("com.microsoft.QuantizeLinear", importQuantize);
  table.add("com.microsoft.DequantizeLinear", importDequantize);
}

} // namespace inlay::onnx_import
