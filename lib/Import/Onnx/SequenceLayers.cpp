// The layers of language models beside attention: rotary positions, and two mixers with state.
#include "Operators.h"
#include "Window.h"
#include "inlay/Dialect/Inlay/ControlFlow.h"

namespace inlay::onnx_import {
namespace {

/// [batch, time, heads * size] as [batch, time, heads, size].
FailureOr<Value> unpackHeads(Node &node, size_t input, int64_t heads) {
  if (failed(node.checkRank(input, 3, 3)) ||
      failed(node.checkSizes(Dim(heads), "a number of heads", 1)))
    return failure();
  std::optional<Dim> size = node.tryDivide(node[input].size(2), heads, "a width");
  if (!size)
    return node.refuseImpossible("{0} heads do not divide {1}", heads, node[input].size(2));
  return node.replaceAxes(node.slice(node[input], 2, 0, *size * heads), 2, 3, {heads, *size});
}

/// The cosines or sines, in a shape that broadcasts to `shape`: [batch, time, angles].
FailureOr<Value> readAngles(Node &node, size_t input, const Shape &shape) {
  if (!node.has(3)) {
    if (failed(node.checkRank(input, 3, 3)) || failed(node.checkBroadcastTo(input, shape)))
      return failure();
    return node[input].value;
  }
  if (failed(node.checkRank(input, 2, 2)) || failed(node.checkRank(3, 2, 2)) ||
      failed(node.checkShape(input, {node[input].size(0), shape[2]})) ||
      failed(node.checkBroadcastTo(3, ArrayRef(shape).drop_back())))
    return failure();
  return buildGather(node.builder, node.loc, node[input], node[3], 0);
}

LogicalResult importRotaryEmbedding(Node &node) {
  bool hasHeads = node[0].rank() == 4, isInterleaved = node.getFlag("interleaved");
  int64_t heads = node.getInt("num_heads", 0), given = node.getInt("rotary_embedding_dim", 0);
  FailureOr<Value> input = hasHeads ? node[0].value : unpackHeads(node, 0, heads);
  if (failed(input))
    return failure();
  Shape shape = getShape(*input);
  int64_t size = shape[3].getConstant().value_or(-1), turned = given == 0 ? size : given;
  if (turned < 0 || turned > size || turned % 2 != 0)
    return node.refuse("cannot rotate {0} of a head's {1} elements", turned, shape[3].describe());
  int64_t half = turned / 2, headAxis = hasHeads ? 1 : 2;
  SmallVector<Value> operands = {
      node.slice(*input, 3, 0, half, isInterleaved ? 2 : 1),
      node.slice(*input, 3, isInterleaved ? 1 : half, half, isInterleaved ? 2 : 1)};
  for (size_t table : {1, 2}) {
    FailureOr<Value> angles = readAngles(node, table, {shape[0], shape[3 - headAxis], half});
    if (failed(angles))
      return failure();
    operands.push_back(node.replaceAxes(*angles, headAxis, headAxis, Dim(1)));
  }
  SmallVector<Value> parts;
  for (bool isSecond : {false, true}) {
    Value part = node.map(operands, [&](const MapScope &x) {
      Scalar straight = x[isSecond] * x[2], across = x[!isSecond] * x[3];
      return isSecond ? straight + across : straight - across;
    });
    parts.push_back(isInterleaved ? node.replaceAxes(part, 4, 4, Dim(1)) : part);
  }
  if (isInterleaved)
    parts = {node.replaceAxes(buildConcat(node.builder, node.loc, parts, 4), 3, 5, Dim(turned))};
  if (turned < size)
    parts.push_back(node.slice(*input, 3, turned, size - turned));
  return node.yield(node.reshape(buildConcat(node.builder, node.loc, parts, 3), node[0].shape()));
}

LogicalResult importCausalConv(Node &node) {
  enum Input : uint8_t { Signal, Filter, Bias, Past };
  if (failed(node.checkRank(Signal, 3, 3)) || failed(node.checkRank(Filter, 3, 3)))
    return failure();
  FailureOr<Axes> filter = node.checkStatic(node[Filter].shape(), "the filter's shape");
  int64_t dilation = node.getInt("dilation", 1);
  if (failed(filter) || failed(node.checkSizes(Dim(dilation), "dilation", 1)) ||
      failed(node.checkSizes(node[Filter].shape(), "the filter's shape", 1)))
    return failure();
  Shape shape = node[Signal].shape();
  Window window = {{filter->back()}, {1}, {dilation}, {0}, {0}, "NOTSET"};
  Shape state = {shape[0], shape[1], window.span(0) - 1};
  if (failed(node.checkShape(Filter, {shape[1], 1, filter->back()})) ||
      (node.has(Bias) && failed(node.checkShape(Bias, shape[1]))) ||
      (node.has(Past) && failed(node.checkShape(Past, state))))
    return failure();
  bool isGated = node.getChoice("activation", {"none", "silu", "swish"}) != "none";

  Value past = node.has(Past) ? node[Past].value
                              : node.broadcast(node.scalar(node[Signal].element(), 0), state);
  Value all = buildConcat(node.builder, node.loc, {past, node[Signal].value}, 2);
  Value result = node[Signal];
  if (shape[2] != 0) {
    Value input = toChannelsLast(node, all);
    FailureOr<WindowAttr> attribute = window.getAttr(node, input);
    if (failed(attribute))
      return failure();
    result = buildConv(node.builder, node.loc, input,
                       node.transpose(node.weight(Filter), {2, 1, 0}), *attribute, filter->front());
    if (node.has(Bias))
      result = node.add(result, node.weight(Bias));
    if (isGated)
      result = node.map(result, [](const MapScope &x) { return x[0] * sigmoid(x[0]); });
    result = toChannelsFirst(node, result);
  }
  node.outputs.push_back({result, node[Signal].type});
  return node.yield(node.slice(all, 2, shape[2], state[2]));
}

/// Each is [batch, time, heads, size] with the state's heads, or has a size of 1 to broadcast. The
/// queries that read one head lie side by side. `decay` and `rate` are null where the rule has
/// none.
struct LinearInputs {
  Value query, key, value, decay, rate;
};

Value repeatHeads(Node &node, Value input, int64_t times) {
  Shape shape = getShape(input);
  return node.reshape(tile(node, input, {1, 1, 1, times}),
                      {shape[0], shape[1], shape[2] * times, shape[3]});
}

FailureOr<LinearInputs> readLinearInputs(Node &node) {
  enum Input : uint8_t { Query, Key, Values, Past, Decay, Rate };
  StringRef rule = node.getChoice("update_rule", {"gated_delta", "linear", "gated", "delta"});
  if (node.has(Decay) != rule.starts_with("gated") || node.has(Rate) != rule.ends_with("delta"))
    return node.refuse("the rule '{0}' does not fit the presence of 'decay' and 'beta'", rule);
  int64_t queries = node.getInt("q_num_heads", 0), keys = node.getInt("kv_num_heads", 0),
          given = node.getInt("v_num_heads", 0), heads = given == 0 ? keys : given;
  FailureOr<Value> query = unpackHeads(node, Query, queries), key = unpackHeads(node, Key, keys),
                   value = unpackHeads(node, Values, heads);
  if (failed(query) || failed(key) || failed(value))
    return failure();
  if (queries % keys != 0 || heads % keys != 0 || (given != 0 && queries != keys))
    return node.refuse("{0} query, {1} key and {2} value heads do not fit", queries, keys, heads);
  Shape q = getShape(*query);
  auto hasWidth = [&](size_t input, const Dim &width) {
    return node[input].shape() == Shape{q[0], q[1], width};
  };
  if (failed(node.checkStatic(q[3], "a key's size")) ||
      failed(node.checkSizes(q[3], "a key's size", 1)) ||
      failed(node.checkShape(Key, {q[0], q[1], q[3] * keys})) ||
      failed(node.checkShape(Values, {q[0], q[1], node[Values].size(2)})) ||
      (node.has(Decay) && !hasWidth(Decay, heads) &&
       failed(node.checkShape(Decay, {q[0], q[1], q[3] * heads}))) ||
      (node.has(Rate) && !hasWidth(Rate, 1) && failed(node.checkShape(Rate, {q[0], q[1], heads}))))
    return failure();
  Value grouped = node.replaceAxes(*query, 2, 4, {keys, q[3] * (queries / keys)});
  LinearInputs inputs = {repeatHeads(node, grouped, heads / keys),
                         repeatHeads(node, *key, heads / keys),
                         *value,
                         {},
                         {}};
  if (node.has(Decay))
    inputs.decay = node.map(unpackHeads(node, Decay, heads).value_or(*key),
                            [](const MapScope &x) { return x[0].apply<math::ExpOp>(); });
  if (node.has(Rate))
    inputs.rate = node.replaceAxes(node[Rate], 3, 3, Dim(1));
  return inputs;
}

/// Moves a state of [batch, heads, key size, value size] on by one token.
Value updateState(Node &node, const LinearInputs &inputs, const Dim &now, Value state) {
  auto getRow = [&](Value all) { return node.moveAxis(node.slice(all, 1, now, 1), 1, 2); };
  auto getColumn = [&](Value all) { return node.moveAxis(getRow(all), 2, 3); };
  if (inputs.decay)
    state = node.multiply(state, getColumn(inputs.decay));
  Value value = getRow(inputs.value);
  if (inputs.rate)
    value = node.map({getRow(inputs.rate), value, node.matmul(getRow(inputs.key), state)},
                     [](const MapScope &x) { return x[0] * (x[1] - x[2]); });
  return node.add(state, node.multiply(getColumn(inputs.key), value));
}

LogicalResult importLinearAttention(Node &node) {
  constexpr size_t past = 3;
  node.ignore({"chunk_size"});
  FailureOr<LinearInputs> inputs = readLinearInputs(node);
  if (failed(inputs))
    return failure();
  Shape k = getShape(inputs->key), shape = {k[0], k[2], k[3], getShape(inputs->value)[3]};
  if (node.has(past) && (failed(node.checkShape(past, shape))))
    return failure();
  if (node.has(past) && node[past].element() != node[0].element())
    return node.refuse("a state of {0} does not fit a query of {1}", toString(node[past].type),
                       toString(node[0].type));
  double scale = node.getFloat("scale", 0);
  if (scale == 0)
    scale = 1 / std::sqrt(static_cast<double>(k[3].lowerBound()));
  Dim time = k[1], group = getShape(inputs->query)[3].floorDiv(k[3]);
  auto zeros = [&](const Shape &of) {
    return node.broadcast(node.scalar(node[0].element(), 0), of);
  };
  Value initial = node.has(past) ? node[past].value : zeros(shape);

  // The last state, each token's output, and perhaps each token's state.
  std::optional<SmallVector<Value>> results;
  if (time == 0)
    results = {initial, zeros({0, k[0], k[2], group, shape[3]}),
               zeros({0, k[0], k[2], k[3], shape[3]})};
  else
    results = buildLoop(
        node.builder, node.loc, time, {}, initial, [&](const Dim &now, ValueRange carried) {
          Value state = updateState(node, *inputs, now, carried.front());
          Value query =
              node.reshape(node.slice(inputs->query, 1, now, 1), {k[0], k[2], group, k[3]});
          BodyResults next = {{state, node.scale(node.matmul(query, state), scale)}};
          if (node.wants(2))
            next.values.push_back(state);
          return std::optional(next);
        });
  if (!results)
    return failure();
  Value output =
      node.replaceAxes(node.moveAxis((*results)[1], 0, 1), 2, 5, k[2] * group * shape[3]);
  DataType stateType = node[node.has(past) ? past : 0].type;
  node.outputs = {{output, node[0].type}, {results->front(), stateType}};
  return node.wants(2) ? node.yield(node.moveAxis(results->back(), 0, 1), stateType) : success();
}

} // namespace

void addSequenceLayerOperators(OperatorTable &table) {
  table.add("RotaryEmbedding", importRotaryEmbedding);
  table.add("CausalConvWithState", importCausalConv);
  table.add("LinearAttention", importLinearAttention);
}

} // namespace inlay::onnx_import
