// GroupQueryAttention: causal attention that rotates its queries and keys, and keeps its own cache.
#include "../../DataSizes.h"
#include "../Attention.h"
#include "Families.h"
#include "Rotary.h"

namespace inlay::onnx_import {
namespace {

enum Input : uint8_t {
  Query,
  Key,
  Values,
  PastKey,
  PastValues,
  LastPositions,
  Total,
  Cosines,
  Sines,
  Positions,
  Bias,
  Sinks,
  FirstForeign
};

LogicalResult checkFeatures(Node &node) {
  for (size_t input = FirstForeign; input < node.inputs.size(); ++input)
    if (node.has(input))
      return refuseForeign(node,
                           onnx::findOperator(node.source, node.opset)->findOperand(input)->name);
  for (StringRef name : {"k_quant_type", "v_quant_type"})
    if (node.getString(name, "NONE") != "NONE")
      return refuseForeign(node, name);
  if (node.getFlag("sliding_window_cache"))
    return refuseForeign(node, "sliding_window_cache");
  // These concern only what has just been refused.
  node.ignore({"kv_cache_bit_width", "qk_norm_epsilon", "q_norm_epsilon", "k_norm_epsilon"});
  if (node.has(Key) != node.has(Values) || node.has(PastKey) != node.has(PastValues))
    return node.refuse("'key' must come with 'value', and 'past_key' with 'past_value'");
  if (node.getInt("qk_output", 0) != (node.wants(3) ? 2 : 0))
    return node.refuse("the scores are given only after the softmax; set 'qk_output' to 2 and "
                       "name a fourth output, or leave out both");
  return success();
}

/// The new tokens' queries, keys and values.
FailureOr<Attention> readOperands(Node &node) {
  Dim heads = node.getInt("num_heads", 0), keyHeads = node.getInt("kv_num_heads", 0);
  if (failed(node.checkRank(Query, 3, 3)) || failed(node.checkSizes(heads, "num_heads", 1)) ||
      failed(node.checkSizes(keyHeads, "kv_num_heads", 1)))
    return failure();
  Shape shape = node[Query].shape();
  Dim count = node.has(Key) ? heads : heads + keyHeads * 2;
  std::optional<Dim> size = shape[2].exactDiv(count);
  if (!size || !size->isConstant())
    return node.refuse("{0} heads do not divide {1}", count.describe(), shape[2].describe());
  shape[2] = keyHeads * *size;
  if (node.has(Key) &&
      (failed(node.checkShape(Key, shape)) || failed(node.checkShape(Values, shape))))
    return failure();
  auto split = [&](Input input, const Dim &first, const Dim &number) {
    Value part = node.has(Key) ? node[input].value
                               : node.slice(node[Query], 2, first * *size, number * *size);
    return node.moveAxis(node.replaceAxes(part, 2, 3, {number, *size}), 2, 1);
  };
  return Attention{split(Query, 0, heads), split(Key, heads, keyHeads),
                   split(Values, heads + keyHeads, keyHeads)};
}

/// Where the new tokens go. Each row of the batch has its own length, and the past tensors may be
/// longer than what is in use.
class Cache {
public:
  static FailureOr<Cache> read(Node &node);

  /// The input `past`, with the new tokens' keys or values.
  FailureOr<Value> extend(Input past, Value fresh) const;
  /// The tokens' positions, as [batch, sequence].
  FailureOr<Value> getPositions() const;
  /// The bias that hides the future, the padding, and what lies before the window.
  Value getMask(bool isCausal, int64_t window) const;

private:
  explicit Cache(Node &node) : node(node) {}
  void chooseLayout();
  Value findStarts() const;

  Node &node;
  Dim batch, freshLength, pastLength, presentLength;
  /// The new tokens follow the whole past tensor, so the present one is a concatenation.
  bool isAppended = false;
  /// The number of tokens in the longest row, of rank 0; and for each row, the position of its last
  /// token and of its first new one. All are i64.
  Value total, lasts, starts;
};

FailureOr<Cache> Cache::read(Node &node) {
  Cache cache(node);
  cache.batch = node[Query].size(0);
  cache.freshLength = node[Query].size(1);
  // Exporters give the lengths as a list or as a column.
  Shape lengths(std::clamp<int64_t>(node[LastPositions].rank(), 1, 2), 1);
  lengths.front() = cache.batch;
  if ((node.has(PastKey) && failed(node.checkRank(PastKey, 4, 4))) ||
      (node[LastPositions].rank() == 0 ? failed(node.requireEqual(cache.batch, 1, "a batch"))
                                       : failed(node.checkShape(LastPositions, lengths))) ||
      failed(node.checkShape(Total, Shape(node[Total].rank(), 1))))
    return failure();
  cache.pastLength = node.has(PastKey) ? node[PastKey].size(2) : 0;
  Type i64 = node.builder.getI64Type();
  cache.total = node.convert(node.reshape(node[Total], {}), i64);
  cache.lasts = node.convert(node.along(node[LastPositions], 0, 1), i64);
  cache.chooseLayout();
  cache.starts = cache.findStarts();
  return cache;
}

void Cache::chooseLayout() {
  presentLength = pastLength + freshLength;
  const Elements *elements = node.findKnown(Total);
  std::optional<Dim> known = elements ? std::optional(getDim(elements->front())) : std::nullopt;
  bool isBuffer = known && (pastLength - *known).lowerBound() >= 0;
  // State can grow in no other way, so there a run that needs another layout fails.
  isAppended = pastLength == 0 || (!isBuffer && node.state.hasState) ||
               (known == presentLength && batch == 1);
  if (isBuffer)
    presentLength = pastLength;
  else if (!isAppended)
    presentLength = Dim::max(pastLength, known ? *known : bindSize(node, total, presentLength));
}

Value Cache::findStarts() const {
  return node.map(batch, {lasts, total}, {}, [&](const MapScope &x) {
    auto require = [&](Scalar holds, StringRef message) {
      RequireOp::create(*holds.builder, holds.loc, holds.value, message);
    };
    Scalar fresh = convert(x.dim(freshLength), x[0].type()), zero = fresh.constant(0);
    Scalar past = convert(x.dim(pastLength), x[0].type());
    // Only a first prompt may have padding after its tokens.
    Scalar start = choose(equal(x[1], fresh), zero, x[0] + 1 - fresh);
    Scalar isPossible = (x[0] >= zero) & (x[0] < x[1]) & (start >= zero) & (start <= past);
    require(isPossible, "'seqlens_k' does not fit the cache: it must be each row's number of past "
                        "and new tokens, less one, and below 'total_sequence_length'");
    if (isAppended)
      require(~isPossible | (equal(start, past) & equal(x[1], past + fresh)),
              "the new tokens must follow the whole cache, but 'seqlens_k' or "
              "'total_sequence_length' says otherwise; give an attention mask of ones for all past "
              "and new tokens, or pass a padded cache in and out without --state");
    return start;
  });
}

FailureOr<Value> Cache::extend(Input past, Value fresh) const {
  Shape shape = getShape(fresh);
  shape[2] = pastLength;
  if (node.has(past) && failed(node.checkShape(past, shape)))
    return failure();
  if (isAppended)
    return appendToPast(node, past, fresh);
  shape[2] = presentLength;
  return node.map(shape, node.along(starts, 0, 4), {node[past], fresh}, [&](const MapScope &x) {
    SmallVector<Scalar> position = x.indices(4);
    Scalar old = x.extract(1, position), start = toIndex(x[0]), isOld = position[2] < start;
    position[2] = position[2] - start;
    return choose(isOld, old, x.extract(2, position));
  });
}

FailureOr<Value> Cache::getPositions() const {
  Shape shape = {batch, freshLength};
  auto step = [](const MapScope &x) { return x[0] + convert(x.index(1), x[0].type()); };
  if (!node.has(Positions))
    return node.map(shape, node.along(starts, 0, 2), {}, step);
  if (failed(node.checkShape(Positions, shape)))
    return failure();
  // A first prompt counts on from the first position.
  Value given = node.convert(node[Positions], node.builder.getI64Type());
  return node.map(shape, {given, total}, given, [&](const MapScope &x) {
    Scalar first = x.extract(2, {x.dim(0), x.dim(0)});
    Scalar counted = first + convert(x.index(1), first.type());
    return choose(equal(x[1], convert(x.dim(freshLength), first.type())), counted, x[0]);
  });
}

Value Cache::getMask(bool isCausal, int64_t window) const {
  auto body = [&](const MapScope &x) {
    Type i32 = node.builder.getI32Type();
    Scalar key = convert(x.index(3), i32), query = convert(x[0], i32) + convert(x.index(2), i32);
    Scalar visible = key <= convert(x[1], i32);
    if (isCausal)
      visible = visible & (key <= query);
    if (window >= 0)
      visible = visible & (key > query - static_cast<double>(window));
    Scalar open = x.constant(node[Query].element(), 0);
    return choose(visible, open, open.constant(-INFINITY));
  };
  return node.map({batch, 1, freshLength, presentLength},
                  {node.along(starts, 0, 4), node.along(lasts, 0, 4)}, {}, body);
}

LogicalResult rotate(Node &node, const Cache &cache, Attention &attention) {
  bool isInterleaved = node.getFlag("rotary_interleaved");
  if (!node.getFlag("do_rotary"))
    return success();
  FailureOr<Value> positions = cache.getPositions();
  if (failed(positions))
    return failure();
  FailureOr<Rotation> rotation = Rotation::read(node, Cosines, *positions, isInterleaved);
  if (failed(rotation))
    return failure();
  for (Value *heads : {&attention.query, &attention.key}) {
    FailureOr<Value> turned = rotation->apply(node, *heads);
    if (failed(turned))
      return failure();
    *heads = *turned;
  }
  return success();
}

LogicalResult readBias(Node &node, const Cache &cache, Attention &attention) {
  int64_t window = node.getInt("local_window_size", -1);
  bool isCausal = node.getFlag("causal", true);
  if (failed(node.checkSizes(Dim(window), "local_window_size", -1)))
    return failure();
  if (!isCausal && window != -1)
    return node.refuse("'local_window_size' must be -1 unless the attention is causal");
  attention.bias = cache.getMask(isCausal, window);
  if (!node.has(Bias))
    return success();
  if (failed(node.checkRank(Bias, 4, 4)))
    return failure();
  // It covers the tokens in use, which may be fewer than the cache has room for.
  Shape scores = attention.getScoresShape();
  const Elements *total = node.findKnown(Total);
  Dim room = scores[3];
  scores[3] = total ? getDim(total->front()) : room;
  if (failed(node.checkBroadcastTo(Bias, scores)) ||
      failed(node.requireEqual(node[Bias].size(3), scores[3], "a bias's number of keys")))
    return failure();
  Shape padded = node[Bias].shape();
  padded[3] = room;
  attention.bias = node.add(attention.bias, enlarge(node, node[Bias], padded));
  return success();
}

LogicalResult readSoftmax(Node &node, Attention &attention) {
  if (double scale = node.getFloat("scale", 0); scale != 0)
    attention.scale = scale;
  attention.cap = node.getFloat("softcap", 0);
  attention.showsScores = node.wants(3);
  // Exporters write -1 for "no", which is the default in some releases.
  if (node.getInt("smooth_softmax", 0) == 1)
    attention.sinks = node.scalar(node[Query].element(), 0);
  if (!node.has(Sinks))
    return success();
  if (failed(node.checkShape(Sinks, getShape(attention.query)[1])))
    return failure();
  attention.sinks = node[Sinks];
  return success();
}

LogicalResult importGroupQueryAttention(Node &node) {
  if (failed(checkFeatures(node)))
    return failure();
  FailureOr<Attention> attention = readOperands(node);
  if (failed(attention))
    return failure();
  FailureOr<Cache> cache = Cache::read(node);
  if (failed(cache) || failed(rotate(node, *cache, *attention)))
    return failure();
  FailureOr<Value> key = cache->extend(PastKey, attention->key);
  FailureOr<Value> values = cache->extend(PastValues, attention->value);
  if (failed(key) || failed(values))
    return failure();
  attention->key = *key;
  attention->value = *values;
  if (failed(attention->fit(node)) || failed(readBias(node, *cache, *attention)) ||
      failed(readSoftmax(node, *attention)))
    return failure();
  auto [result, scores] = attend(node, *attention);
  Value shares = scores.back();
  if (const Elements *total = node.findKnown(Total); shares && total) {
    Dim used = Dim::min(Dim::max(getDim(total->front()), 0), getShape(shares)[3]);
    shares = node.slice(shares, 3, 0, used);
  }
  for (Value output : {joinHeads(node, result), *key, *values, shares})
    node.outputs.push_back({output, node[Query].type});
  return success();
}

} // namespace

void addGroupQueryAttention(OperatorTable &table) {
  table.add("com.microsoft.GroupQueryAttention", importGroupQueryAttention);
}

} // namespace inlay::onnx_import
