// LSTM, RNN and SVDF, whose state lies in variable tensors. Quantized forms are computed in floats,
// and their state is quantized after each step.
#include "../Recurrence.h"
#include "Graph.h"

namespace inlay::tflite_import {
namespace {

using recurrence::Carried;
using recurrence::Function;
using recurrence::Gate;
using recurrence::Sequence;

/// In an integer LSTM, the scale of a bias after a layer norm is this fraction of the scale of the
/// norm's weights.
constexpr double normBiasUnit = 1.0 / 1024;

/// Reads a node's inputs. After a refusal it gives nulls, so `isRefused` comes before any use.
class Operands {
public:
  explicit Operands(Node &node) : node(node) {}

  bool isRefused() const { return node.isRefused(); }
  bool require(size_t at) {
    if (!node.has(at) || !node[at].value)
      (void)node.refuse("input {0} is missing", at);
    return !isRefused();
  }

  /// The first size of a tensor of weights.
  Dim getRows(size_t at) {
    return require(at) && succeeded(node.checkRank(at, 1, 2)) ? node[at].size(0) : 0;
  }

  Value getWeights(size_t at, ArrayRef<Dim> shape) {
    if (!require(at) || failed(node.checkShape(at, shape)))
      return {};
    return checkFloat(at, dequantizeWeights(node, node[at], /*isHybrid=*/!node[0].parameters));
  }
  Value findWeights(size_t at, ArrayRef<Dim> shape) {
    return node.has(at) ? getWeights(at, shape) : Value();
  }

  /// The scale of an integer bias is the product of these tensors' scales.
  Value findBias(size_t at, const Dim &size, ArrayRef<Parameters> factors, double unit = 1) {
    if (!node.has(at) || node[at].type != TensorType::INT32)
      return findWeights(at, size);
    if (!require(at) || failed(node.checkShape(at, size)))
      return {};
    Value bias = node.scale(node.convert(node[at], node.builder.getF32Type()), unit);
    for (const Parameters &factor : factors) {
      if (!factor.isPerTensor()) {
        (void)node.refuse("the bias '{0}' needs factors with one scale each", node.nameOf(at));
        return {};
      }
      bias = node.multiply(bias, factor.scale);
    }
    return bias;
  }

  /// As [time, batch, features]. With no `isTimeMajor`, the input is a single step.
  Value getSequence(size_t at, std::optional<bool> isTimeMajor) {
    int64_t rank = isTimeMajor ? 3 : 2;
    if (!require(at) || failed(node.checkRank(at, rank, rank)))
      return {};
    // Only an LSTM may lack input 1. The weights are to keep their fixed shape.
    size_t weights = node.has(1) ? 1 : 2;
    if (at == 0 && (!require(weights) || failed(node.checkRank(weights, 2, 2)) ||
                    failed(node.checkChannels(at, node[weights].size(1)))))
      return {};
    Tensor input = node[at];
    input.value = isTimeMajor == false ? node.transpose(input, {1, 0, 2}) : node.withRank(input, 3);
    return checkFloat(at, dequantize(node, input));
  }

  LogicalResult yieldSequence(Value output, std::optional<bool> isTimeMajor) {
    if (!isTimeMajor)
      return node.yield(node.replaceAxes(output, 0, 1, {}));
    return node.yield(*isTimeMajor ? output : node.transpose(output, {1, 0, 2}));
  }

  Carried readState(size_t at, ArrayRef<Dim> shape) {
    if (isRefused())
      return {};
    if (!node.has(at) || node[at].value || !node[at].source->isVariable ||
        (node[at].type != TensorType::FLOAT32 && !node[at].parameters)) {
      (void)node.refuse("input {0} must be a variable of real numbers", at);
      return {};
    }
    Tensor tensor = node[at];
    Type type = getTensorType(shape, getStoredType(node.builder.getContext(), tensor.type));
    FailureOr<size_t> number = node.graph.variables.find(node, node.nameOf(at), type);
    if (failed(number))
      return {};
    variables[at] = *number;
    Carried state = {recode(at, node.graph.variables[*number])};
    if (tensor.parameters) {
      state.load = [this, tensor](Value stored) mutable -> Value {
        tensor.value = stored;
        return dequantize(node, tensor);
      };
      state.store = [this, tensor](Value real) { return quantize(node, real, tensor.parameters); };
    }
    return state;
  }
  void writeState(size_t at, Value last) { node.graph.variables[variables[at]] = recode(at, last); }

  Function activation(Activation kind) {
    return [this, kind](Value value) { return node.activate(value, kind); };
  }

  /// A limit of 0 means no clipping.
  Value clip(Value value, float limit) {
    return limit > 0 ? node.map(value,
                                [&](const MapScope &x) {
                                  return minimum(maximum(x[0], x[0].constant(-limit)),
                                                 x[0].constant(limit));
                                })
                     : value;
  }

  Node &node;

private:
  Value checkFloat(size_t at, const Tensor &real) {
    if (real.type == TensorType::FLOAT32)
      return real;
    (void)node.refuse("input '{0}' must hold floats or quantized numbers", node.nameOf(at));
    return {};
  }

  /// A quantized variable starts at its zero point, but state starts at 0. This converts between
  /// the two, in either direction.
  Value recode(size_t at, Value value) {
    if (node[at].type != TensorType::INT8)
      return value;
    return node.map({value, node[at].parameters.zero},
                    [](const MapScope &x) { return x[0] ^ x[1]; });
  }

  DenseMap<size_t, size_t> variables;
};

/// Where one direction's inputs begin. Absent ones lie past the last input.
struct Places {
  size_t weights = 1, state = 0, auxiliary = 100, norms = 100;
};

struct LstmOptions {
  template <typename Options>
  explicit LstmOptions(const Options &given)
      : activation(given.activation()), cellClip(given.cell_clip()),
        projectionClip(given.projection_clip()) {}

  Activation activation;
  float cellClip, projectionClip;
};

/// The integer form has a scale for the hidden state before its projection.
Parameters findHiddenParameters(Node &node) {
  const std::vector<int32_t> &tensors = node.source.intermediates;
  if (tensors.size() != 5 || tensors[4] < 0 ||
      !isQuantized(node.scope.subgraph.tensors[tensors[4]]))
    return {};
  return node.scope.buildParameters(node, node.scope.subgraph.tensors[tensors[4]])
      .value_or(Parameters());
}

Value runLstm(Operands &operands, const Sequence &sequence, Places at, LstmOptions options) {
  Node &node = operands.node;
  Shape input = getShape(sequence.input);
  size_t projectionAt = at.weights + 15;
  Dim cells = operands.getRows(at.weights + 3);
  Dim outputs = node.has(projectionAt) ? operands.getRows(projectionAt) : cells;
  Function logistic = [&](Value sum) {
    return node.map(sum, [](const MapScope &x) { return sigmoid(x[0]); });
  };

  recurrence::Lstm lstm;
  const std::array gates = {&lstm.input, &lstm.forget, &lstm.candidate, &lstm.output};
  for (size_t number = node.has(at.weights) ? 0 : 1; number < gates.size(); ++number) {
    Gate &gate = *gates[number];
    size_t first = at.weights + number;
    gate.input = operands.getWeights(first, {cells, input[2]});
    bool isDiagonal =
        operands.require(first + 4) && node[first + 4].rank() == 1 && cells == outputs;
    gate.recurrent =
        operands.getWeights(first + 4, isDiagonal ? Shape{cells} : Shape{cells, outputs});
    if (&gate != &lstm.candidate)
      gate.peephole = operands.findWeights(at.weights + 8 + std::min<size_t>(number, 2), cells);
    gate.normScale = operands.findWeights(at.norms + number, cells);
    if (sequence.auxiliary)
      gate.auxiliary =
          operands.getWeights(at.auxiliary + number, {cells, getShape(sequence.auxiliary)[2]});
    if (operands.isRefused())
      return {};
    gate.bias =
        gate.normScale
            ? operands.findBias(first + 11, cells, node[at.norms + number].parameters, normBiasUnit)
            : operands.findBias(first + 11, cells, {node[0].parameters, node[first].parameters});
    gate.activation = logistic;
  }
  // LiteRT's integer kernels support no other activation.
  lstm.cellActivation = lstm.candidate.activation =
      operands.activation(node[0].parameters ? Activation::Tanh : options.activation);
  lstm.clipCell = [&](Value cell) { return operands.clip(cell, options.cellClip); };

  if (Value matrix = operands.findWeights(projectionAt, {outputs, cells})) {
    Parameters inner = findHiddenParameters(node);
    Value bias =
        operands.findBias(projectionAt + 1, outputs, {inner, node[projectionAt].parameters});
    lstm.project = [&, matrix, bias, inner](Value gated) {
      if (inner)
        gated =
            dequantize(node, {quantize(node, gated, inner), inner.owner->type, inner.owner, inner});
      Value product = recurrence::applyMatrix(node, gated, matrix);
      return operands.clip(bias ? node.add(product, bias) : product, options.projectionClip);
    };
  }
  Carried hidden = operands.readState(at.state, {input[1], outputs});
  Carried cell = operands.readState(at.state + 1, {input[1], cells});
  if (operands.isRefused())
    return {};
  Value all = recurrence::buildLstm(node, sequence, lstm, hidden, cell);
  operands.writeState(at.state, hidden.value);
  operands.writeState(at.state + 1, cell.value);
  return all;
}

Value runRnn(Operands &operands, const Sequence &sequence, Places at, Activation activation) {
  Shape input = getShape(sequence.input);
  Dim units = operands.getRows(at.weights);
  Gate gate = {operands.getWeights(at.weights, {units, input[2]}),
               operands.getWeights(at.weights + 1, {units, units}),
               operands.getWeights(at.weights + 2, units)};
  if (sequence.auxiliary)
    gate.auxiliary = operands.getWeights(at.auxiliary, {units, getShape(sequence.auxiliary)[2]});
  gate.activation = operands.activation(activation);
  Carried hidden = operands.readState(at.state, {input[1], units});
  if (operands.isRefused())
    return {};
  Value all = recurrence::buildRnn(operands.node, sequence, gate, hidden);
  operands.writeState(at.state, hidden.value);
  return all;
}

/// Runs one direction of a layer, and gives null if it is refused.
template <typename Options>
using Run = Value (*)(Operands &, const Sequence &, Places, Options);

template <typename Options>
LogicalResult importOneWay(Node &node, Run<Options> run, Options options, Places places,
                           std::optional<bool> isTimeMajor) {
  Operands operands(node);
  Value input = operands.getSequence(0, isTimeMajor);
  Value output = input ? run(operands, {input}, places, options) : Value();
  return output ? operands.yieldSequence(output, isTimeMajor) : failure();
}

/// A second input that has no weights of its own is the input of the backward direction.
template <typename Options, typename Given>
LogicalResult importBothWays(Node &node, Run<Options> run, Options options, const Given &given,
                             size_t secondAt, std::array<Places, 2> places) {
  Operands operands(node);
  bool isTimeMajor = given.time_major();
  Value first = operands.getSequence(0, isTimeMajor);
  Value second = node.has(secondAt) ? operands.getSequence(secondAt, isTimeMajor) : Value();
  if (operands.isRefused())
    return failure();
  if (second) {
    Shape other = getShape(second), wanted = getShape(first);
    wanted.back() = other.back();
    second = node.tryFit(second, wanted);
    if (!second)
      return node.refuseImpossible("its two inputs must have the same steps and batch, but have "
                                   "the shapes {0} and {1}",
                                   getShape(first), other);
  }
  bool hasWeights = node.has(places[1].auxiliary - 1);
  Value auxiliary = hasWeights ? second : Value();
  Value forward = run(operands, {first, auxiliary}, places[0], options);
  Value backward =
      run(operands, {second && !hasWeights ? second : first, auxiliary, true}, places[1], options);
  if (operands.isRefused())
    return failure();
  if (!given.merge_outputs())
    return success(succeeded(operands.yieldSequence(forward, isTimeMajor)) &&
                   succeeded(operands.yieldSequence(backward, isTimeMajor)));
  if (getElementTypeOrSelf(forward) != getElementTypeOrSelf(backward))
    return node.refuse("the states of its two directions must have one type");
  return operands.yieldSequence(buildConcat(node.builder, node.loc, {forward, backward}, 2),
                                isTimeMajor);
}

/// Each filter remembers its last responses, which a second set of weights then sums over time.
LogicalResult importSvdf(Node &node) {
  const auto &options = node.options<schema::SVDFOptions>();
  Operands operands(node);
  Value input = operands.getSequence(0, std::nullopt);
  Dim filters = operands.getRows(1);
  if (!operands.require(2) || failed(node.checkRank(2, 2, 2)))
    return failure();
  Dim batch = getShape(input)[1], memory = node[2].size(1);
  std::optional<Dim> units = options.rank() > 0 ? filters.exactDiv(options.rank()) : std::nullopt;
  if (!units || memory == 0)
    return node.refuse("it needs a memory, and its rank {0} must divide its {1} filters",
                       options.rank(), filters.describe());
  Value features = operands.getWeights(1, {filters, getShape(input)[2]});
  Value times = operands.getWeights(2, {filters, memory});
  Carried state = operands.readState(4, {batch, filters, memory});
  if (operands.isRefused())
    return failure();
  Value bias = operands.findBias(3, *units, {node[4].parameters, node[2].parameters});

  Value newest = state.store(recurrence::applyMatrix(node, input, features));
  Value next = buildConcat(
      node.builder, node.loc,
      {node.slice(state.value, 2, 1, memory - 1), node.reshape(newest, {batch, filters, 1})}, 2);
  operands.writeState(4, next);
  Value terms = node.reshape(node.multiply(state.load(next), times),
                             {batch, *units, memory * options.rank()});
  Value sum = node.reshape(node.reduce(terms, Combiner::Sum, 2), {batch, *units});
  if (bias)
    sum = node.add(sum, bias);
  // LiteRT's integer kernel applies no activation.
  return node.yield(node[0].parameters ? sum : node.activate(sum, options.activation()));
}

} // namespace

void addRecurrentOperators(OperatorTable &table) {
  constexpr Places lstm = {.state = 18, .norms = 20}, rnn = {.state = 4};
  table.add(Builtin::LSTM, [=](Node &node) {
    const auto &given = node.options<schema::LSTMOptions>();
    if (given.kernel_type() != 0)
      return node.refuse("the basic kernel is not supported; convert with the full one");
    return importOneWay(node, runLstm, LstmOptions(given), lstm, std::nullopt);
  });
  table.add(Builtin::UNIDIRECTIONAL_SEQUENCE_LSTM, [=](Node &node) {
    const auto &given = node.options<schema::UnidirectionalSequenceLSTMOptions>();
    return importOneWay(node, runLstm, LstmOptions(given), lstm, given.time_major());
  });
  table.add(Builtin::BIDIRECTIONAL_SEQUENCE_LSTM, [](Node &node) {
    const auto &given = node.options<schema::BidirectionalSequenceLSTMOptions>();
    return importBothWays(node, runLstm, LstmOptions(given), given, 39,
                          {{{1, 35, 40}, {18, 37, 44}}});
  });
  table.add(Builtin::RNN, [=](Node &node) {
    return importOneWay(node, runRnn, node.options<schema::RNNOptions>().activation(), rnn,
                        std::nullopt);
  });
  table.add(Builtin::UNIDIRECTIONAL_SEQUENCE_RNN, [=](Node &node) {
    const auto &given = node.options<schema::SequenceRNNOptions>();
    return importOneWay(node, runRnn, given.activation(), rnn, given.time_major());
  });
  table.add(Builtin::BIDIRECTIONAL_SEQUENCE_RNN, [](Node &node) {
    const auto &given = node.options<schema::BidirectionalSequenceRNNOptions>();
    return importBothWays(node, runRnn, given.activation(), given, 9, {{{1, 4, 10}, {5, 8, 11}}});
  });
  table.add(Builtin::SVDF, importSvdf);
}

} // namespace inlay::tflite_import
