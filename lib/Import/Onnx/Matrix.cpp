// Matrix products.
#include "Operators.h"

namespace inlay::onnx_import {
namespace {

LogicalResult importMatMul(Node &node) {
  if (failed(node.checkRank(0, 1)) || failed(node.checkRank(1, 1)))
    return failure();
  FailureOr<Value> result = multiplyMatrices(node, node[0], node[1]);
  return failed(result) ? failure() : node.yield(*result);
}

LogicalResult importGemm(Node &node) {
  if (failed(node.opset < 29 ? node.checkRank(0, 2, 2) : node.checkRank(0, 1)) ||
      failed(node.checkRank(1, 2, 2)))
    return failure();
  double alpha = node.getFloat("alpha", 1), beta = node.getFloat("beta", 1);
  if (!isFloat(node[0].type) && (alpha != 1 || beta != 1))
    return node.refuse("'alpha' and 'beta' must be 1 for integers");
  Value lhs = node[0];
  if (node.getFlag("transA") && node[0].rank() > 1)
    lhs = buildMatrixTranspose(node.builder, node.loc, lhs);
  Value rhs = node.getFlag("transB") ? node.transpose(node[1], {1, 0}) : node[1];
  FailureOr<Value> matrix = multiplyMatrices(node, lhs, rhs);
  if (failed(matrix) || (node.has(2) && failed(node.checkBroadcastTo(2, getShape(*matrix)))))
    return failure();
  Value result = node.scale(*matrix, alpha);
  if (node.has(2) && beta != 0)
    result = node.add(result, node.scale(node.weight(2), beta));
  return node.yield(result);
}

} // namespace

void addMatrixOperators(OperatorTable &table) {
  table.add("MatMul", 1, "NN", importMatMul);
  table.add("Gemm", 7, "NN?N", importGemm);
}

} // namespace inlay::onnx_import
