// Layers with 8-bit weights, whose input is quantized by its own range while the graph runs.
#include "../Quantization.h"
#include "../Recurrent.h"
#include "Families.h"

namespace inlay::onnx_import {
namespace {

/// The tensor, rounded to the 256 steps of its range. Products read it as integers.
Value roundToBytes(Node &node, Value real) {
  auto [bytes, scale, zero] = quantizeByRange(node, real);
  return node.create<DequantizeOp>(real.getType(), bytes, scale, zero, /*is_unsigned=*/true);
}

/// The parameters of input 1, which may be lists for its columns.
FailureOr<Tensor> dequantizeColumns(Node &node, size_t scale, size_t zero) {
  if (int64_t rank = node[scale].rank(); rank > 1 && node[scale].size(rank - 2) != 1)
    return node.refuseMisfit("the scale '{0}' has the shape {1}, but may vary only by column",
                             node.source.inputs[scale], node[scale].shape());
  return dequantize(node, 1, {scale, zero, -1, 0, true});
}

LogicalResult yieldProduct(Node &node, Value lhs, Value rhs, size_t bias, DataType type) {
  if (failed(node.checkRank(0, 1)) || failed(node.checkRank(1, 1)) ||
      (node.has(bias) &&
       (failed(node.checkRank(1, 2)) || failed(node.checkShape(bias, node[1].shape().back())))))
    return failure();
  if (type == DataType::Double)
    return node.refuse("doubles are not supported");
  FailureOr<Value> result = multiplyMatrices(node, lhs, rhs);
  if (failed(result))
    return failure();
  return node.yield(node.has(bias) ? node.add(*result, node.weight(bias)) : *result, type);
}

LogicalResult importDynamicQuantizeMatMul(Node &node) {
  if (node[0].type != DataType::Float)
    return node.refuse("its input must hold float, but holds {0}", toString(node[0].type));
  FailureOr<Tensor> rhs = dequantizeColumns(node, 2, 3);
  return failed(rhs) ? failure()
                     : yieldProduct(node, roundToBytes(node, node[0]), *rhs, 4, node[0].type);
}

LogicalResult importMatMulIntegerToFloat(Node &node) {
  // Both scales multiply the result, and an optimizer may list them in either order.
  bool isExchanged = product(node[2].shape()) != 1;
  if (isExchanged && product(node[3].shape()) != 1)
    return node.refuse("one of the two scales must be a single number");
  FailureOr<Tensor> lhs = dequantize(node, 0, {isExchanged ? 3U : 2U, 4}),
                    rhs = dequantizeColumns(node, isExchanged ? 2 : 3, 5);
  return failed(lhs) || failed(rhs) ? failure() : yieldProduct(node, *lhs, *rhs, 6, node[2].type);
}

/// Inputs 1 and 2 have their scales and zero points in this and the next input.
size_t getScaleOf(size_t matrix) { return 6 + 2 * matrix; }

LogicalResult checkLstmMatrix(Node &node, size_t matrix) {
  size_t scale = getScaleOf(matrix);
  if (failed(node.checkRank(matrix, 3, 3)) || failed(node.checkRank(scale, 1, 2)))
    return failure();
  Shape shape = {node[matrix].size(0), node[matrix].size(2)};
  shape.truncate(node[scale].rank());
  if (node[scale + 1].type != node[matrix].type)
    return node.refuse("the zero point '{0}' must hold {1}", node.source.inputs[scale + 1],
                       toString(node[matrix].type));
  return failure(failed(node.checkShape(scale, shape)) ||
                 failed(node.checkShape(scale + 1, shape)));
}

LogicalResult importDynamicQuantizeLstm(Node &node) {
  if (node[0].type != DataType::Float)
    return node.refuse("its input must hold float, but holds {0}", toString(node[0].type));
  // The matrices are the transposes of an LSTM's.
  for (size_t matrix : {1, 2}) {
    if (failed(checkLstmMatrix(node, matrix)))
      return failure();
    node.inputs[matrix] = {node.moveAxis(node.quantizedWeight(matrix), 1, 2), node[matrix].type};
  }
  auto getMatrix = [&](size_t matrix, int64_t direction, int64_t gate) -> Value {
    Dim units = node[2].size(2);
    auto cut = [&](Value all) {
      Value part = node.slice(all, 0, direction, 1);
      if (getRank(all) == 1)
        return node.withRank(part, 2);
      Dim width = getRank(all) == 3 ? getShape(all)[2] : 1;
      return node.reshape(node.slice(part, 1, units * gate, units), {units, width});
    };
    size_t scale = getScaleOf(matrix);
    Value bytes = cut(node[matrix]);
    return node.create<DequantizeOp>(
        getTensorType(getShape(bytes), node[0].element()), bytes, cut(node.quantizedWeight(scale)),
        cut(node.quantizedWeight(scale + 1)), isUnsigned(node[matrix].type));
  };
  return importLstm(node, {getMatrix, [&](Value real) { return roundToBytes(node, real); }});
}

} // namespace

void addDynamicQuantizedOperators(OperatorTable &table) {
  table.add("com.microsoft.DynamicQuantizeMatMul", importDynamicQuantizeMatMul);
  table.add("com.microsoft.MatMulIntegerToFloat", importMatMulIntegerToFloat);
  table.add("com.microsoft.DynamicQuantizeLSTM", importDynamicQuantizeLstm);
}

} // namespace inlay::onnx_import
