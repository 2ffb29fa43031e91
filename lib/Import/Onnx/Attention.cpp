// The Attention operator, and the steps that it shares with its relatives.
#include "Attention.h"

#include "Operators.h"

namespace inlay::onnx_import {

FailureOr<Value> splitHeads(Node &node, Value packed, StringRef countName) {
  Dim heads = node.getInt(countName, 0), width = getShape(packed)[2];
  if (failed(node.checkSizes(heads, countName, 1)) ||
      failed(node.checkStatic(width, "the size of all heads")))
    return failure();
  std::optional<Dim> size = width.exactDiv(heads);
  if (!size)
    return node.refuse("{0} heads do not divide {1}", heads.describe(), width.describe());
  return node.moveAxis(node.replaceAxes(packed, 2, 3, {heads, *size}), 2, 1);
}

Value joinHeads(Node &node, Value heads) {
  Shape shape = getShape(heads);
  return node.replaceAxes(node.moveAxis(heads, 1, 2), 2, 4, shape[1] * shape[3]);
}

FailureOr<Value> appendToPast(Node &node, size_t past, Value fresh) {
  if (!node.has(past))
    return fresh;
  if (failed(node.checkRank(past, 4, 4)))
    return failure();
  Shape expected = getShape(fresh);
  expected[2] = node[past].size(2);
  if (failed(node.checkShape(past, expected)))
    return failure();
  return buildConcat(node.builder, node.loc, {node[past].value, fresh}, 2);
}

LogicalResult Attention::fit(Node &node) {
  Shape q = getShape(query), k = getShape(key), v = getShape(value);
  auto differ = [](const Dim &a, const Dim &b) { return (a - b).getConstant().value_or(0) != 0; };
  if (k[1] == 0 || !q[1].exactDiv(k[1]) || !q[3].isConstant() || differ(q[3], k[3]) ||
      differ(q[0], k[0]) || !std::equal(k.begin(), k.begin() + 3, v.begin(), std::not_fn(differ)))
    return node.refuseMisfit("the query {0}, the key {1} and the value {2} do not fit", q, k, v);
  FailureOr<Value> fitKey = node.fit(key, {q[0], k[1], k[2], q[3]});
  FailureOr<Value> fitValue = node.fit(value, {q[0], k[1], k[2], v[3]});
  if (failed(fitKey) || failed(fitValue))
    return failure();
  key = *fitKey;
  value = *fitValue;
  return success();
}

Shape Attention::getScoresShape() const {
  Shape shape = getShape(query);
  shape.back() = getShape(key)[2];
  return shape;
}

static Value takeShares(Node &node, Value scores, Value sinks) {
  Shape shape = getShape(scores);
  int64_t axis = getRank(scores) - 1;
  Dim keys = std::exchange(shape.back(), 1);
  if (sinks)
    scores = buildConcat(node.builder, node.loc, {scores, node.broadcast(sinks, shape)}, axis);
  return node.slice(node.create<SoftmaxOp>(scores.getType(), scores, axis), axis, 0, keys);
}

/// Attention in separate ops, for what inlay.attention cannot do.
static Attended attendInSteps(Node &node, const Attention &a, double scale) {
  Value keys = buildMatrixTranspose(node.builder, node.loc, a.key);
  Value scaled = node.scale(node.matmul(a.query, keys), scale), capped = scaled;
  if (a.cap > 0)
    capped = node.map(
        scaled, [&](const MapScope &x) { return (x[0] / a.cap).apply<math::TanhOp>() * a.cap; });
  Value biased = a.bias ? node.add(capped, a.bias) : capped;
  Value shares = takeShares(node, biased, a.sinks);
  if (a.bias)
    shares = node.map(shares, [](const MapScope &x) {
      Scalar isHidden = isNaN(x[0]);
      return choose(isHidden, x[0].constant(0), x[0]);
    });
  return {node.matmul(shares, a.value), {scaled, capped, biased, shares}};
}

Attended attend(Node &node, const Attention &attention) {
  Shape q = getShape(attention.query);
  Dim keyHeads = getShape(attention.key)[1], group = q[1].exactDiv(keyHeads).value_or(1);
  double scale = attention.scale.value_or(1 / std::sqrt(static_cast<double>(q[3].lowerBound())));

  // The queries that share a key get an axis of their own, along which the key is broadcast.
  Attention a = attention;
  a.sinks = a.sinks ? node.along(a.sinks, 1, 4) : Value();
  for (Value *tensor : {&a.query, &a.key, &a.value, &a.bias, &a.sinks})
    if (*tensor && group != 1) {
      Dim heads = getShape(*tensor)[1];
      *tensor =
          node.replaceAxes(*tensor, 1, 2, heads == q[1] ? Shape{keyHeads, group} : Shape{heads, 1});
    }

  Shape shape = getShape(a.query);
  q.back() = shape.back() = getShape(a.value).back();
  Attended attended;
  if (a.cap > 0 || a.sinks || a.showsScores) {
    attended = attendInSteps(node, a, scale);
    for (Value &scores : attended.scores)
      scores = node.reshape(scores, attention.getScoresShape());
  } else {
    attended.result = node.create<AttentionOp>(getTensorType(shape, getElementTypeOrSelf(a.query)),
                                               a.query, a.key, a.value, a.bias, APFloat(scale),
                                               /*nan_to_zero=*/a.bias != nullptr);
  }
  attended.result = node.reshape(attended.result, q);
  return attended;
}

namespace {

enum Input : uint8_t { Query, Key, Values, Mask, PastKey, PastValues, ValidLengths };

FailureOr<Value> readHeads(Node &node, Input input, StringRef countName) {
  node.ignore({countName});
  return node[input].rank() == 4 ? node[input].value : splitHeads(node, node[input], countName);
}

FailureOr<Value> withPast(Node &node, Input input, Input past) {
  FailureOr<Value> fresh = readHeads(node, input, "kv_num_heads");
  return failed(fresh) ? fresh : appendToPast(node, past, *fresh);
}

/// The given mask as a bias of rank 4; null if there is none.
FailureOr<Value> importMask(Node &node, const Shape &scores) {
  if (!node.has(Mask))
    return Value();
  Type element = node[Query].element();
  if (failed(node.checkRank(Mask, 0, 4)))
    return failure();
  // From opset 24, a mask that is too short hides the remaining keys.
  Shape covered = scores;
  Dim given = padShape(node[Mask].shape(), 4).back();
  if (node.opset >= 24 && (scores[3] - given).lowerBound() >= 0)
    covered[3] = given;
  if (failed(node.checkBroadcastTo(Mask, covered)))
    return failure();
  Value bias = node.withRank(node[Mask], 4);
  if (node[Mask].type != DataType::Bool)
    bias = node.convert(bias, element, isUnsigned(node[Mask].type));
  else
    bias = node.map(bias, [&](const MapScope &x) {
      Scalar open = x.constant(element, 0);
      return choose(x[0], open, open.constant(-INFINITY));
    });
  return buildPad(node.builder, node.loc, bias, node.scalar(element, -INFINITY), Shape(4, 0),
                  {0, 0, 0, scores[3] - covered[3]}, PadMode::Constant);
}

/// The bias that hides keys by their position; null if none is hidden.
Value importPositionMask(Node &node, const Shape &scores) {
  int64_t behind = node.getInt("left_window_size", -1),
          ahead = node.getInt("right_window_size", -1);
  if (failed(node.checkSizes({behind, ahead}, "window_size", -1)))
    return {};
  if (node.getFlag("is_causal"))
    ahead = 0;
  bool hasLengths = node.has(ValidLengths);
  if (behind < 0 && ahead < 0 && !hasLengths)
    return {};
  SmallVector<Value> inputs;
  if (hasLengths)
    inputs.push_back(node.along(node[ValidLengths], 0, 4));
  Shape shape = {hasLengths ? scores[0] : 1, 1, scores[2], scores[3]};
  return node.map(shape, inputs, {}, [&](const MapScope &x) {
    auto wide = [&](Scalar value) { return convert(value, node.builder.getI64Type()); };
    Scalar key = wide(x.index(3)), valid = wide(hasLengths ? x[0] : x.dim(scores[3]));
    Scalar offset = hasLengths ? valid - wide(x.dim(scores[2]))
                               : wide(x.dim(node.has(PastKey) ? node[PastKey].size(2) : 0));
    Scalar query = wide(x.index(2)) + offset, visible = key < valid;
    if (ahead >= 0)
      visible = visible & (key <= query + static_cast<double>(ahead));
    if (behind >= 0)
      visible = visible & (key >= query - static_cast<double>(behind));
    Scalar open = x.constant(node[Query].element(), 0);
    return choose(visible, open, open.constant(-INFINITY));
  });
}

LogicalResult checkOperands(Node &node) {
  // Softmax is never computed in less than f32.
  node.ignore({"softmax_precision"});
  int64_t rank = node[Query].rank();
  if (failed(node.checkRank(Query, 3, 4)) || failed(node.checkRank(Key, rank, rank)) ||
      failed(node.checkRank(Values, rank, rank)))
    return failure();
  if (node.has(PastKey) != node.has(PastValues) || (node.has(PastKey) && node.has(ValidLengths)))
    return node.refuse("'past_key' must come with 'past_value', and without 'nonpad_kv_seqlen'");
  return node.has(ValidLengths) ? node.checkShape(ValidLengths, node[Query].size(0)) : success();
}

LogicalResult importAttention(Node &node) {
  if (failed(checkOperands(node)))
    return failure();
  FailureOr<Value> query = readHeads(node, Query, "q_num_heads");
  FailureOr<Value> key = withPast(node, Key, PastKey), values = withPast(node, Values, PastValues);
  if (failed(query) || failed(key) || failed(values))
    return failure();
  Attention attention = {*query, *key, *values};
  if (failed(attention.fit(node)))
    return failure();

  Shape scores = attention.getScoresShape();
  FailureOr<Value> mask = importMask(node, scores);
  if (failed(mask))
    return failure();
  Value byPosition = importPositionMask(node, scores);
  attention.bias = *mask && byPosition ? node.add(*mask, byPosition) : *mask ? *mask : byPosition;
  if (node.hasAttribute("scale"))
    attention.scale = node.getFloat("scale", 1);
  attention.cap = node.getFloat("softcap", 0);
  attention.showsScores = node.wants(3);
  int64_t stage = node.getInt("qk_matmul_output_mode", 0);
  if (stage < 0 || stage > 3)
    return node.refuse("'qk_matmul_output_mode' must lie between 0 and 3, but is {0}", stage);
  auto [result, shown] = attend(node, attention);
  if (node[Query].rank() == 3)
    result = joinHeads(node, result);
  for (Value output : {result, *key, *values, shown[stage]})
    node.outputs.push_back({output, node[Query].type});
  return success();
}

} // namespace

void addAttentionOperators(OperatorTable &table) { table.add("Attention", importAttention); }

} // namespace inlay::onnx_import
