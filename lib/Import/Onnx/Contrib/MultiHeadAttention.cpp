// MultiHeadAttention; and Attention and QAttention, which first project their input with one
// matrix.
#include "../Attention.h"
#include "../Quantization.h"
#include "Families.h"

namespace inlay::onnx_import {
namespace {

/// Which keys a list of lengths leaves visible, as [batch, 1, 1, keys]. The lengths may be followed
/// by each row's first position, or by offsets that only other devices read.
FailureOr<Value> readLengths(Node &node, size_t mask, const Dim &batch, const Dim &keys) {
  Dim count = node[mask].size(0);
  bool hasStarts = count == batch * 2;
  if (!hasStarts && count != batch * 3 + 2 && failed(node.checkShape(mask, batch)))
    return failure();
  auto getPart = [&](const Dim &first) {
    return node.along(node.slice(node[mask], 0, first, batch), 0, 4);
  };
  Value starts = hasStarts ? getPart(batch) : node.scalar(node[mask].element(), 0);
  return node.map({batch, 1, 1, keys}, {starts, getPart(0)}, {}, [](const MapScope &x) {
    Scalar key = convert(x.index(3), x[0].type()), hasBegun = key >= x[0];
    return hasBegun & (key < x[1]);
  });
}

/// Which keys the mask leaves visible, in a shape that broadcasts to the scores.
FailureOr<Value> readVisible(Node &node, size_t mask, const Shape &scores) {
  if (failed(node.checkRank(mask, 1, 3)))
    return failure();
  if (node[mask].rank() == 1)
    return readLengths(node, mask, scores[0], scores[3]);
  Dim queries = node[mask].rank() == 3 ? scores[2] : 1;
  if (failed(node[mask].rank() == 3 ? node.checkShape(mask, {scores[0], queries, scores[3]})
                                    : node.checkBroadcastTo(mask, {scores[0], scores[3]})))
    return failure();
  Shape shape = {node[mask].size(0), 1, queries, node[mask].shape().back()};
  return node.map(node.reshape(node[mask], shape), [](const MapScope &x) { return x[0] > 0; });
}

/// Sums the node's inputs `mask` and `bias`, and the causal mask.
LogicalResult readBias(Node &node, Attention &attention, size_t mask, size_t bias) {
  Shape scores = attention.getScoresShape();
  Type element = getElementTypeOrSelf(attention.query);
  auto add = [&](Value term) {
    attention.bias = attention.bias ? node.add(attention.bias, term) : term;
  };
  double filter = node.getFloat("mask_filter_value", -10000);
  if (node.has(mask)) {
    FailureOr<Value> visible = readVisible(node, mask, scores);
    if (failed(visible))
      return failure();
    add(node.map(*visible, [&](const MapScope &x) {
      Scalar open = x.constant(element, 0);
      return choose(x[0], open, open.constant(filter));
    }));
  }
  if (node.has(bias)) {
    if (failed(node.checkRank(bias, 4, 4)) || failed(node.checkBroadcastTo(bias, scores)))
      return failure();
    add(node[bias]);
  }
  if (node.getFlag("unidirectional"))
    add(node.map({1, 1, scores[2], scores[3]}, {}, {}, [&](const MapScope &x) {
      Scalar key = x.index(3), query = x.index(2) + x.dim(scores[3] - scores[2]);
      Scalar isVisible = key <= query, open = x.constant(element, 0);
      return choose(isVisible, open, open.constant(-INFINITY));
    }));
  return success();
}

FailureOr<Value> attendWithMasks(Node &node, Attention attention, size_t mask, size_t bias) {
  if (failed(attention.fit(node)) || failed(readBias(node, attention, mask, bias)))
    return failure();
  if (double scale = node.getFloat("scale", 0); scale != 0)
    attention.scale = scale;
  return joinHeads(node, attend(node, attention).result);
}

/// The parts of the last axis that are the query, the key and the value, split into heads.
FailureOr<std::array<Value, 3>> splitProjection(Node &node, Value all) {
  FailureOr<Axes> width = node.checkStatic(getShape(all)[2], "the width of the weights");
  if (failed(width))
    return failure();
  Axes sizes = node.getInts("qkv_hidden_sizes", Axes(3, width->front() / 3));
  if (failed(node.checkSizes(Shape(ArrayRef(sizes)), "qkv_hidden_sizes", 1)))
    return failure();
  if (sizes.size() != 3 || sizes[0] + sizes[1] + sizes[2] != width->front())
    return node.refuse("the weights' {0} columns cannot be those of a query, a key and a value of "
                       "the sizes {1}",
                       width->front(), toString(Shape(ArrayRef(sizes))));
  std::array<Value, 3> parts;
  int64_t start = 0;
  for (auto [part, size] : llvm::zip_equal(parts, sizes)) {
    part = splitHeads(node, node.slice(all, 2, start, size), "num_heads").value_or(Value());
    start += size;
  }
  return node.isRefused() ? FailureOr<std::array<Value, 3>>(failure()) : parts;
}

/// The inputs that Attention and QAttention have in different places.
struct Places {
  size_t mask, past, bias;
};

/// Inputs 0 and 1 are given as real numbers. The cache holds the keys and then the values.
LogicalResult yieldSelfAttention(Node &node, Tensor input, Value matrix, const Places &at) {
  constexpr size_t shift = 2;
  for (StringRef name : {"do_rotary", "past_present_share_buffer"})
    if (node.getFlag(name))
      return refuseForeign(node, name);
  node.ignore({"rotary_embedding_dim"});
  if (failed(node.checkRank(0, 3, 3)) || failed(node.checkRank(1, 2, 2)) ||
      (node.has(shift) && failed(node.checkShape(shift, node[1].size(1)))))
    return failure();
  FailureOr<Value> all = multiplyMatrices(node, input, matrix);
  if (failed(all))
    return failure();
  auto parts = splitProjection(node, node.has(shift) ? node.add(*all, node.weight(shift)) : *all);
  if (failed(parts))
    return failure();
  auto [query, key, value] = *parts;

  Value present;
  if (node.has(at.past) || node.wants(1)) {
    if (key.getType() != value.getType())
      return node.refuse("keys and values of different sizes cannot share a cache");
    present =
        buildConcat(node.builder, node.loc, {node.withRank(key, 5), node.withRank(value, 5)}, 0);
  }
  if (node.has(at.past)) {
    Shape shape = getShape(present);
    if (failed(node.checkRank(at.past, 5, 5)))
      return failure();
    shape[3] = node[at.past].size(3);
    if (failed(node.checkShape(at.past, shape)))
      return failure();
    present = buildConcat(node.builder, node.loc, {node[at.past].value, present}, 3);
    key = node.replaceAxes(node.slice(present, 0, 0, 1), 0, 1, {});
    value = node.replaceAxes(node.slice(present, 0, 1, 1), 0, 1, {});
  }
  FailureOr<Value> result = attendWithMasks(node, {query, key, value}, at.mask, at.bias);
  if (failed(result))
    return failure();
  node.outputs = {{*result, input.type}, {present, input.type}};
  return success();
}

LogicalResult importAttention(Node &node) {
  if (node.has(6))
    return refuseForeign(node, "past_sequence_length");
  return yieldSelfAttention(node, node[0], node[1], {3, 4, 5});
}

LogicalResult importQAttention(Node &node) {
  FailureOr<Tensor> input = dequantize(node, 0, {3, 6}), matrix = dequantize(node, 1, {4, 7, -1});
  if (failed(input) || failed(matrix))
    return failure();
  if (node[3].type == DataType::Double)
    return node.refuse("scales of doubles are not supported");
  return yieldSelfAttention(node, {*input, node[3].type}, *matrix, {5, 8, noInput});
}

enum Input : uint8_t {
  Query,
  Key,
  Values,
  Shift,
  Mask,
  Bias,
  PastKey,
  PastValues,
  PastLength,
  Indirection
};

LogicalResult checkOperands(Node &node) {
  if (node.has(PastLength) || node.has(Indirection))
    return refuseForeign(node, node.has(PastLength) ? "past_sequence_length" : "cache_indirection");
  if (!node.has(Key) || !node.has(Values))
    return node.refuse("a packed query, key and value are not supported; export or optimize the "
                       "model for the CPU, which gives three inputs");
  if (node.has(PastKey) != node.has(PastValues))
    return node.refuse("'past_key' must come with 'past_value'");
  int64_t rank = node[Key].rank();
  return failure(failed(node.checkRank(Query, 3, 3)) || failed(node.checkRank(Key, 3, 4)) ||
                 failed(node.checkRank(Values, rank, rank)));
}

LogicalResult importMultiHeadAttention(Node &node) {
  if (failed(checkOperands(node)))
    return failure();
  Dim hidden = node[Query].size(2);
  Dim valueWidth = node[Values].size(node[Values].rank() - 1) *
                   (node[Values].rank() == 4 ? node[Values].size(1) : 1);
  if (node.has(Shift) && failed(node.checkShape(Shift, hidden * 2 + valueWidth)))
    return failure();
  // Keys and values that come as heads are an earlier run's, and have had their bias.
  auto read = [&](Input input, const Dim &width) -> FailureOr<Value> {
    if (node[input].rank() == 4)
      return node[input].value;
    if (failed(node.checkShape(input, {node[Query].size(0), node[input].size(1), width})))
      return failure();
    Value packed = node[input];
    if (node.has(Shift))
      packed = node.add(packed, node.slice(node.weight(Shift), 0, hidden * input, width));
    return splitHeads(node, packed, "num_heads");
  };
  FailureOr<Value> query = read(Query, hidden), key = read(Key, hidden),
                   values = read(Values, valueWidth);
  if (failed(query) || failed(key) || failed(values))
    return failure();
  // ONNX Runtime's answer for other lengths is neither causal nor documented.
  if (node.getFlag("unidirectional") && node[Query].size(1) != 1 &&
      failed(node.requireEqual(getShape(*key)[2], node[Query].size(1), "a number of new keys")))
    return failure();
  key = appendToPast(node, PastKey, *key);
  values = appendToPast(node, PastValues, *values);
  if (failed(key) || failed(values))
    return failure();
  FailureOr<Value> result = attendWithMasks(node, {*query, *key, *values}, Mask, Bias);
  if (failed(result))
    return failure();
  for (Value output : {*result, *key, *values})
    node.outputs.push_back({output, node[Query].type});
  return success();
}

} // namespace

void addMultiHeadAttentionOperators(OperatorTable &table) {
  table.add("com.microsoft.Attention", importAttention);
  table.add("com.microsoft.QAttention", importQAttention);
  table.add("com.microsoft.MultiHeadAttention", importMultiHeadAttention);
}

} // namespace inlay::onnx_import
