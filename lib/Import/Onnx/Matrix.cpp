// Matrix products.
#include "Operators.h"

namespace inlay::onnx_import {
namespace {

/// Multiplies operands of rank 2 or more, whose leading axes broadcast.
FailureOr<Value> multiplyMatrices(Node &node, Value lhs, Value rhs) {
  Shape left = getShape(lhs), right = getShape(rhs);
  if (left.back() != right[right.size() - 2])
    return node.refuse("cannot multiply {0} by {1}", toString(left), toString(right));
  left.pop_back_n(2);
  right.pop_back_n(2);
  if (failed(node.checkBroadcast({left, right})))
    return failure();
  int64_t rank = std::max(getRank(lhs), getRank(rhs));
  lhs = node.withRank(lhs, rank);
  return node.matmul(lhs, node.withRank(rhs, rank));
}

LogicalResult importMatMul(Node &node) {
  if (failed(node.checkRank(0, 1)) || failed(node.checkRank(1, 1)))
    return failure();
  bool isRow = node[0].rank() == 1, isColumn = node[1].rank() == 1;
  Value lhs = isRow ? node.withRank(node[0], 2) : node[0];
  Value rhs = isColumn ? node.along(node[1], 0, 2) : node[1];
  FailureOr<Value> result = multiplyMatrices(node, lhs, rhs);
  if (failed(result))
    return failure();
  Shape shape = getShape(*result);
  if (isRow)
    shape.erase(shape.end() - 2);
  if (isColumn)
    shape.pop_back();
  return node.yield(node.reshape(*result, shape));
}

LogicalResult importGemm(Node &node) {
  if (failed(node.checkRank(0, 2, 2)) || failed(node.checkRank(1, 2, 2)))
    return failure();
  double alpha = node.getFloat("alpha", 1), beta = node.getFloat("beta", 1);
  if (!isFloat(node[0].type) && (alpha != 1 || beta != 1))
    return node.refuse("'alpha' and 'beta' must be 1 for integers");
  Value lhs = node.getFlag("transA") ? node.transpose(node[0], {1, 0}) : node[0];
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
