// ONNX Runtime's RotaryEmbedding, and the rotation that GroupQueryAttention has built in.
#include "Rotary.h"

#include "../../Positions.h"
#include "../Attention.h"
#include "Families.h"

namespace inlay::onnx_import {

FailureOr<Rotation> Rotation::read(Node &node, size_t table, Value positions, bool isInterleaved) {
  if (!node.has(table) || !node.has(table + 1))
    return node.refuse("a rotation needs 'cos_cache' and 'sin_cache'");
  if (failed(node.checkRank(table, 2, 2)) ||
      failed(node.checkStatic(node[table].size(1), "the width of 'cos_cache'")) ||
      failed(node.checkShape(table + 1, node[table].shape())))
    return failure();
  Value rows = node.map(node.replaceAxes(positions, 1, 1, Dim(1)), [&](const MapScope &x) {
    return convert(checkFromFront(x, x[0], node[table].size(0)), x[0].type());
  });
  auto pick = [&](size_t input) {
    return buildGather(node.builder, node.loc, node[input], rows, 0);
  };
  return Rotation{pick(table), pick(table + 1), isInterleaved};
}

FailureOr<Value> Rotation::apply(Node &node, Value heads) const {
  Dim pairs = getShape(cos)[3], turned = pairs * 2, rest = getShape(heads)[3] - turned;
  if (pairs == 0 || rest.lowerBound() < 0)
    return node.refuse("cannot rotate {0} of a head's {1} elements", turned.describe(),
                       getShape(heads)[3].describe());
  // With each pair along an axis of its own, exchanging its elements is a stride.
  int64_t axis = isInterleaved ? 4 : 3;
  Value own = node.replaceAxes(node.slice(heads, 3, 0, turned), 3, 4,
                               isInterleaved ? Shape{pairs, 2} : Shape{2, pairs});
  auto spread = [&](Value angles) { return node.replaceAxes(angles, axis, axis, Dim(1)); };
  Value result = node.map({own, spread(cos), node.slice(own, axis, 1, 2, -1), spread(sin)},
                          [&](const MapScope &x) {
                            Scalar straight = x[0] * x[1], isFirst = equal(x.index(axis), 0);
                            return straight + choose(isFirst, -x[2], x[2]) * x[3];
                          });
  result = node.replaceAxes(result, 3, 5, turned);
  if (rest == 0)
    return result;
  return buildConcat(node.builder, node.loc, {result, node.slice(heads, 3, turned, rest)}, 3);
}

namespace {

enum Input : uint8_t { Data, Positions, Cosines };

/// Without 'num_heads', the tables give a head's size.
FailureOr<Value> readHeads(Node &node) {
  if (node.getInt("num_heads", 0) != 0 && node[Data].rank() == 3)
    return splitHeads(node, node[Data], "num_heads");
  if (node[Data].rank() == 4)
    return node[Data].value;
  Dim size = node[Cosines].size(1) * 2;
  FailureOr<Dim> heads = node.divideExactly(node[Data].size(2), size, "a hidden size");
  if (failed(heads))
    return failure();
  FailureOr<Value> all =
      node.fit(node[Data], {node[Data].size(0), node[Data].size(1), *heads * size});
  return failed(all) ? all : node.moveAxis(node.replaceAxes(*all, 2, 3, {*heads, size}), 2, 1);
}

/// A single position is that of the first token.
FailureOr<Value> readPositions(Node &node, const Dim &batch, const Dim &length) {
  if (node[Positions].rank() == 2)
    return failed(node.checkShape(Positions, {batch, length})) ? FailureOr<Value>(failure())
                                                               : node[Positions].value;
  if (node[Positions].rank() != 0 && failed(node.checkShape(Positions, Dim(1))))
    return failure();
  return node.map({1, length}, node[Positions].value, {},
                  [](const MapScope &x) { return x[0] + convert(x.index(1), x[0].type()); });
}

LogicalResult importRotaryEmbedding(Node &node) {
  // It only allows more tokens than the tables have rows.
  node.ignore({"is_packed_batching"});
  if (node.getFloat("scale", 1) != 1)
    return refuseForeign(node, "scale");
  if (failed(node.checkRank(Data, 3, 4)) || failed(node.checkRank(Cosines, 2, 2)) ||
      failed(node.checkSizes(node[Cosines].size(1), "the width of 'cos_cache'", 1)))
    return failure();
  FailureOr<Value> heads = readHeads(node);
  if (failed(heads))
    return failure();
  Shape shape = getShape(*heads);
  Dim given = node.getInt("rotary_embedding_dim", 0), turned = given == 0 ? shape[3] : given;
  if (turned != node[Cosines].size(1) * 2)
    return node.refuseMisfit("tables of shape {0} cannot rotate {1} elements",
                             node[Cosines].shape(), turned);
  FailureOr<Value> positions = readPositions(node, shape[0], shape[2]);
  if (failed(positions))
    return failure();
  FailureOr<Rotation> rotation =
      Rotation::read(node, Cosines, *positions, node.getFlag("interleaved"));
  if (failed(rotation))
    return failure();
  FailureOr<Value> result = rotation->apply(node, *heads);
  if (failed(result))
    return failure();
  return node.yield(node[Data].rank() == 4 ? *result : joinHeads(node, *result));
}

} // namespace

void addRotaryOperator(OperatorTable &table) {
  table.add("com.microsoft.RotaryEmbedding", importRotaryEmbedding);
}

} // namespace inlay::onnx_import
