// Builds inlay ops from their operands alone. Each helper works out its result's type, and returns
// its input when the op would change nothing. The caller has checked that the operands fit.
#pragma once

#include "inlay/Dialect/Inlay/Ops.h"

#include "mlir/IR/Builders.h"

namespace inlay {

/// The shape that tensors of one rank broadcast to, or none where two sizes differ and neither
/// is 1.
std::optional<Shape> broadcastShapes(ArrayRef<Shape> shapes);

/// Computes an element from a map's block arguments: its inputs' elements, and then its tables.
using MapBody = llvm::function_ref<Value(OpBuilder &, Location, ValueRange)>;

/// A map of the given shape. Its element type is that of the value which `body` returns.
Value buildMap(OpBuilder &builder, Location loc, ArrayRef<Dim> shape, ValueRange inputs,
               ValueRange tables, MapBody body);
/// A map over inputs of one rank, in the shape that they broadcast to.
Value buildMap(OpBuilder &builder, Location loc, ValueRange inputs, MapBody body);

/// A map of one scalar op.
template <typename ScalarOp>
Value buildMapOf(OpBuilder &builder, Location loc, ValueRange inputs) {
  return buildMap(builder, loc, inputs, [](OpBuilder &b, Location l, ValueRange elements) {
    return ScalarOp::create(b, l, elements.back().getType(), elements)->getResult(0);
  });
}

/// A scalar of a float, integer or index type.
Value buildScalar(OpBuilder &builder, Location loc, Type type, double value);
/// A dimension as a value of type index.
Value buildDim(OpBuilder &builder, Location loc, const Dim &dim);
/// A constant tensor of the given rank that holds one element.
Value buildSplat(OpBuilder &builder, Location loc, Type element, int64_t rank, double value);

Value buildReshape(OpBuilder &builder, Location loc, Value input, ArrayRef<Dim> shape);
Value buildTranspose(OpBuilder &builder, Location loc, Value input, ArrayRef<int64_t> permutation);
/// Exchanges the last two axes.
Value buildMatrixTranspose(OpBuilder &builder, Location loc, Value input);
Value buildBroadcast(OpBuilder &builder, Location loc, Value input, ArrayRef<Dim> shape);
Value buildSlice(OpBuilder &builder, Location loc, Value input, ArrayRef<Dim> starts,
                 ArrayRef<int64_t> steps, ArrayRef<Dim> shape);
Value buildConcat(OpBuilder &builder, Location loc, ValueRange inputs, int64_t axis);
Value buildPad(OpBuilder &builder, Location loc, Value input, Value value, ArrayRef<Dim> low,
               ArrayRef<Dim> high, PadMode mode);
Value buildGather(OpBuilder &builder, Location loc, Value input, Value indices, int64_t axis);
Value buildReduce(OpBuilder &builder, Location loc, Value input, Combiner combiner,
                  ArrayRef<int64_t> axes);
Value buildPool(OpBuilder &builder, Location loc, Value input, Combiner combiner,
                WindowAttr window);
Value buildMatmul(OpBuilder &builder, Location loc, Value lhs, Value rhs);
Value buildConv(OpBuilder &builder, Location loc, Value input, Value filter, WindowAttr window,
                int64_t groups);
Value buildPack(OpBuilder &builder, Location loc, Value input, EncodingAttr encoding);
Value buildRoundRows(OpBuilder &builder, Location loc, Value input, int64_t blocks);
Value buildRoundColumns(OpBuilder &builder, Location loc, Value input, int64_t blocks);
Value buildQuantizeRows(OpBuilder &builder, Location loc, Value input, EncodingAttr encoding);
Value buildAttentionParts(OpBuilder &builder, AttentionOp attention);

/// The location of a model's node, which messages and profiles name.
Location getNodeLoc(MLIRContext *context, StringRef name, StringRef operatorName);

struct NodeName {
  StringRef name, operatorName;
  friend bool operator==(const NodeName &, const NodeName &) = default;
};

/// The nodes that a location stands for, each once: several after fusion.
SmallVector<NodeName> getNodes(Location loc);

} // namespace inlay
