// Matrix products and determinants.
#include "../Positions.h"
#include "Operators.h"
#include "inlay/Dialect/Inlay/ControlFlow.h"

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

/// Each row reads only the matrices that it selects.
LogicalResult importGroupedMatMul(Node &node) {
  if (failed(node.checkRank(0, 2, 2)) || failed(node.checkRank(1, 3, 3)) ||
      failed(node.checkRank(2, 2, 2)))
    return failure();
  Value matrices = node.weight(1);
  if (node.getInt("transB", 0) != 0)
    matrices = node.moveAxis(matrices, 1, 2);
  Shape stack = getShape(matrices), shape = {node[2].size(0), node[2].size(1), stack[2]};
  if (failed(node.checkShape(0, {shape[0], stack[1]})) ||
      (node.has(3) && failed(node.checkShape(3, {stack[0], stack[2]}))))
    return failure();
  Value groups = node.map(node[2].value, [&](const MapScope &x) {
    return convert(checkFromFront(x, x[0], stack[0]), x[0].type());
  });
  SmallVector<Value> tables = {node[0], matrices, groups};
  if (node.has(3))
    tables.push_back(node.weight(3));
  return node.yield(node.map(shape, {}, tables, [&](const MapScope &x) {
    SmallVector<Scalar> at = x.indices(3);
    Scalar group = toIndex(x.extract(2, {at[0], at[1]})), begin = x.dim(0), end = x.dim(stack[1]);
    Scalar sum = loop(begin, end, x.constant(node[0].element(), 0), [&](Scalar k, Scalar total) {
      Scalar factor = x.extract(0, {at[0], k});
      return total + factor * x.extract(1, {group, k, at[2]});
    });
    return node.has(3) ? sum + x.extract(3, {group, at[2]}) : sum;
  }));
}

/// One step of Gaussian elimination on [batch, size, size], with the largest pivot of the column.
/// Gives the matrices, and the products of their signed pivots so far.
BodyResults eliminate(Node &node, Value matrices, Value products, const Dim &step) {
  Shape shape = getShape(matrices);
  Value pivots = node.map(shape[0], {}, matrices, [&](const MapScope &x) {
    Scalar batch = x.index(0), column = x.dim(step), end = x.dim(shape[1]);
    Type i32 = node.builder.getI32Type();
    return loop(column, end, convert(column, i32), [&](Scalar row, Scalar best) {
      Scalar size = absolute(x.extract(0, {batch, row, column}));
      Scalar isLarger = size > absolute(x.extract(0, {batch, toIndex(best), column}));
      return choose(isLarger | isNaN(size), convert(row, i32), best);
    });
  });
  Value reduced = node.map(shape, {}, {matrices, pivots}, [&](const MapScope &x) {
    SmallVector<Scalar> at = x.indices(3);
    Scalar column = x.dim(step), pivotRow = toIndex(x.extract(1, at[0]));
    Scalar row = choose(equal(at[1], pivotRow), column, at[1]);
    Scalar pivot = x.extract(0, {at[0], pivotRow, column});
    Scalar factor = x.extract(0, {at[0], row, column}) / pivot;
    factor = choose(equal(pivot, 0), pivot, factor);
    Scalar removed = factor * x.extract(0, {at[0], pivotRow, at[2]});
    return x.extract(0, {at[0], row, at[2]}) - removed;
  });
  products = node.map(shape[0], {products, pivots}, matrices, [&](const MapScope &x) {
    Scalar column = x.dim(step), row = toIndex(x[1]);
    Scalar pivot = x.extract(2, {x.index(0), row, column}), isInPlace = equal(row, column);
    return x[0] * choose(isInPlace, pivot, -pivot);
  });
  return {{reduced, products}};
}

LogicalResult importDet(Node &node) {
  if (failed(node.checkRank(0, 2)))
    return failure();
  Shape batch = node[0].shape();
  Dim size = batch.pop_back_val();
  if (!node.assume({Relation::Equal, batch.pop_back_val(), size}))
    return node.refuseImpossible("the matrices must be square, but have {0}", node[0].shape());
  Value matrices =
      node.reshape(node.slice(node[0], node[0].rank() - 2, 0, size), {product(batch), size, size});
  Value ones = node.broadcast(node.scalar(node[0].element(), 1), product(batch));
  if (size == 0)
    return node.yield(node.reshape(ones, batch));
  auto results = buildLoop(node.builder, node.loc, size, {}, {matrices, ones},
                           [&](const Dim &step, ValueRange carried) {
                             return std::optional(eliminate(node, carried[0], carried[1], step));
                           });
  return results ? node.yield(node.reshape(results->back(), batch)) : failure();
}

} // namespace

void addMatrixOperators(OperatorTable &table) {
  table.add("MatMul", importMatMul);
  table.add("Gemm", importGemm);
  table.add("GroupedMatMul", importGroupedMatMul);
  table.add("Det", importDet);
}

} // namespace inlay::onnx_import
