// Operators on quantized tensors. Each is the float operator between a dequantize and a quantize.
#include "Delegate.h"
#include "Operators.h"
#include "Quantization.h"
#include "Window.h"

namespace inlay::onnx_import {
namespace {

/// The plain operator, on the real numbers that the node's inputs stand for.
class Layer : public Delegate {
public:
  using Delegate::Delegate;

  void addReal(size_t input, const Quantization &how) { add(input, dequantize(node, input, how)); }
  /// The input is followed by its scale and zero point.
  void addReal(size_t input) { addReal(input, {input + 1, input + 2}); }

  /// The scale of an int32 bias is the product of inputs 1 and 4, the scales of the two factors.
  void addBias(size_t input, double factor = 1) {
    if (!node.has(input) || node.isRefused())
      return;
    if (node[input].type != DataType::Int32)
      return (void)node.refuse("the bias must hold int32, but holds {0}",
                               toString(node[input].type));
    auto getList = [&](size_t at) {
      return node.reshape(node.convert(node.quantizedWeight(at), node.builder.getF32Type()),
                          product(node[at].shape()));
    };
    Value scale = node.scale(node.multiply(getList(1), getList(4)), factor);
    Value bias = node.quantizedWeight(input);
    FailureOr<Shape> shape = node.checkBroadcast({getShape(bias), getShape(scale)});
    if (failed(shape))
      return;
    bias = node.broadcast(node.stretch(bias, *shape), *shape);
    scale = node.stretch(scale, *shape);
    add(input,
        Tensor{node.create<DequantizeOp>(getTensorType(*shape, node.builder.getF32Type()), bias,
                                         node.withRank(scale, std::ssize(*shape)), Value(), false),
               DataType::Float});
  }

  /// The result's scale is followed by its zero point.
  LogicalResult yield(FailureOr<Value> real, size_t scale) {
    return failed(real) ? failure() : yieldQuantized(node, *real, {scale, scale + 1}, node[0].type);
  }

  LogicalResult yieldSums(FailureOr<Value> sums) {
    return failed(sums) ? failure() : node.yield(*sums, DataType::Int32);
  }
};

Quantization perRow(size_t scale, size_t zero) { return {scale, zero, -2, 0, true}; }
Quantization perColumn(size_t scale, size_t zero) { return {scale, zero, -1, 0, true}; }

LogicalResult importQLinearConv(Node &node) {
  Layer layer(node);
  layer.addReal(0);
  layer.addReal(3, {4, 5, 0});
  layer.addBias(8);
  return layer.yield(layer.run("Conv"), 6);
}

LogicalResult importConvInteger(Node &node) {
  Layer layer(node);
  layer.addReal(0, {noInput, 2});
  layer.addReal(1, {noInput, 3, 0});
  return layer.yieldSums(layer.run("Conv"));
}

LogicalResult importQLinearMatMul(Node &node) {
  Layer layer(node);
  layer.addReal(0, perRow(1, 2));
  layer.addReal(3, perColumn(4, 5));
  return layer.yield(layer.run("MatMul"), 6);
}

LogicalResult importMatMulInteger(Node &node) {
  Layer layer(node);
  layer.addReal(0, perRow(noInput, 2));
  layer.addReal(1, perColumn(noInput, 3));
  return layer.yieldSums(layer.run("MatMul"));
}

LogicalResult importQGemm(Node &node) {
  if (node.hasAttribute("beta"))
    return node.refuse("the attribute 'beta' is not supported");
  Layer layer(node);
  layer.addReal(0);
  layer.addReal(3, {4, 5, node.getFlag("transB") ? 0 : 1});
  layer.addBias(6, node.getFloat("alpha", 1));
  FailureOr<Value> real = layer.run("Gemm");
  return failed(real) || node.has(7) ? layer.yield(real, 7) : node.yield(*real, DataType::Float);
}

/// `count` quantized tensors start at input `first`, and the result's parameters follow them.
auto elementwise(StringRef name, size_t count, size_t first = 0) {
  return [=](Node &node) {
    Layer layer(node);
    for (size_t input : llvm::seq(first))
      layer.add(input, node[input]);
    for (size_t at : llvm::seq(count))
      layer.addReal(first + 3 * at);
    return layer.yield(layer.run(name), first + 3 * count);
  };
}

auto pool(StringRef name) {
  return [=](Node &node) {
    if (failed(node.checkRank(0, 3)))
      return failure();
    bool isChannelsLast = node.getFlag("channels_last");
    Layer layer(node);
    layer.addReal(0);
    if (Value &image = layer.operands.front().value; image && isChannelsLast)
      image = toChannelsFirst(node, image);
    FailureOr<Value> real = layer.run(name);
    return layer.yield(succeeded(real) && isChannelsLast ? toChannelsLast(node, *real) : real, 3);
  };
}

LogicalResult importQLinearSoftmax(Node &node) {
  if (failed(node.requireAttribute("opset")))
    return failure();
  int64_t opset = std::clamp(node.getInt("opset", 0), firstOpset, lastOpset);
  Layer layer(node);
  layer.addReal(0);
  // Its default axis is the last in every opset.
  return layer.yield(layer.run("Softmax", node.hasAttribute("axis") ? opset : lastOpset), 3);
}

LogicalResult importQLinearConcat(Node &node) {
  if (node.inputs.size() % 3 != 2)
    return node.refuse("each tensor must come with a scale and a zero point");
  Layer layer(node);
  for (size_t input = 2; input < node.inputs.size(); input += 3)
    layer.addReal(input);
  return layer.yield(layer.run("Concat"), 0);
}

} // namespace

void addQuantizedLayerOperators(OperatorTable &table) {
  table.add("QLinearConv", importQLinearConv);
  table.add("QLinearMatMul", importQLinearMatMul);
  table.add("ConvInteger", importConvInteger);
  table.add("MatMulInteger", importMatMulInteger);

  // What ONNX Runtime's quantizer writes.
  table.add("com.microsoft.QGemm", importQGemm);
  table.add("com.microsoft.QLinearAdd", elementwise("Add", 2));
  table.add("com.microsoft.QLinearMul", elementwise("Mul", 2));
  table.add("com.microsoft.QLinearWhere", elementwise("Where", 2, 1));
  table.add("com.microsoft.QLinearSigmoid", elementwise("Sigmoid", 1));
  table.add("com.microsoft.QLinearLeakyRelu", elementwise("LeakyRelu", 1));
  table.add("com.microsoft.QLinearSoftmax", importQLinearSoftmax);
  table.add("com.microsoft.QLinearAveragePool", pool("AveragePool"));
  table.add("com.microsoft.QLinearGlobalAveragePool", pool("GlobalAveragePool"));
  table.add("com.microsoft.QLinearConcat", importQLinearConcat);
}

} // namespace inlay::onnx_import
