// RNN, GRU and LSTM: cuts their joined weights into gates, one direction at a time.
#include "Recurrent.h"

#include "../DataSizes.h"
#include "../Recurrence.h"
#include "Graph.h"

namespace inlay::onnx_import {
namespace {

using Kind = onnx::Attribute::Kind;
using recurrence::Carried;
using recurrence::Function;
using recurrence::Gate;

struct Activation {
  StringRef name;
  /// The defaults of the parameters that it takes.
  std::optional<double> alpha, beta;
  Scalar (*apply)(Scalar x, double alpha, double beta);
};

Scalar relu(Scalar x) { return maximum(x, x.constant(0)); }

constexpr std::array<Activation, 11> activations = {{
    {"Relu", {}, {}, [](Scalar x, double, double) { return relu(x); }},
    {"Tanh", {}, {}, [](Scalar x, double, double) { return x.apply<math::TanhOp>(); }},
    {"Sigmoid", {}, {}, [](Scalar x, double, double) { return sigmoid(x); }},
    {"Affine", 1, 0, [](Scalar x, double a, double b) { return x * a + b; }},
    {"LeakyRelu", 0.01F, {}, [](Scalar x, double a, double) { return belowZero(x, x * a); }},
    {"ThresholdedRelu",
     1,
     {},
     [](Scalar x, double a, double) {
       Scalar passes = x > a;
       return choose(passes, x, x.constant(0));
     }},
    {"ScaledTanh", 1, 1,
     [](Scalar x, double a, double b) { return (x * b).apply<math::TanhOp>() * a; }},
    {"HardSigmoid", 0.2F, 0.5, [](Scalar x, double a, double b) { return clampToUnit(x * a + b); }},
    {"Elu",
     1,
     {},
     [](Scalar x, double a, double) { return belowZero(x, x.apply<math::ExpM1Op>() * a); }},
    {"Softsign", {}, {}, [](Scalar x, double, double) { return x / (absolute(x) + 1); }},
    {"Softplus",
     {},
     {},
     [](Scalar x, double, double) {
       Scalar tail = (-absolute(x)).apply<math::ExpOp>().apply<math::Log1pOp>();
       return relu(x) + tail;
     }},
}};

/// The functions of all directions. Each takes the next alpha and beta, if it has a use for them.
FailureOr<SmallVector<Function>> getActivations(Node &node, ArrayRef<StringRef> usual,
                                                int64_t directions) {
  SmallVector<StringRef> names;
  for (int64_t i = 0; i < directions; ++i)
    llvm::append_range(names, usual);
  if (const onnx::Attribute *given = node.find("activations", Kind::Strings)) {
    // The default of RNN has two names, whatever the direction.
    if (given->strings.size() != names.size() && given->strings.size() != 2 * usual.size())
      return node.refuse("'activations' must have {0} names, but has {1}", names.size(),
                         given->strings.size());
    names.assign(given->strings.begin(), given->strings.end());
  }
  auto getList = [&](StringRef name) {
    const onnx::Attribute *given = node.find(name, Kind::Floats);
    return given ? ArrayRef(given->floats) : ArrayRef<float>();
  };
  ArrayRef<float> alphas = getList("activation_alpha"), betas = getList("activation_beta");
  auto take = [](ArrayRef<float> &list, std::optional<double> fallback) -> double {
    return fallback && !list.empty() ? list.consume_front() : fallback.value_or(0);
  };

  SmallVector<Function> functions;
  for (StringRef name : names) {
    const auto *found = llvm::find_if(
        activations, [&](const Activation &one) { return one.name.equals_insensitive(name); });
    if (found == activations.end())
      return node.refuse("the activation '{0}' is not supported", name);
    functions.push_back([&node, found, alpha = take(alphas, found->alpha),
                         beta = take(betas, found->beta)](Value sum) {
      return node.map(sum, [&](const MapScope &x) { return found->apply(x[0], alpha, beta); });
    });
  }
  return functions;
}

enum Input : uint8_t { X, W, R, B, Lengths, InitialH, InitialC, Peepholes };

/// One direction of a layer.
struct Direction {
  Node &node;
  int64_t number;
  Dim units;
  int64_t gateCount;
  ArrayRef<Function> functions;
  const RecurrentProducts &products;
  recurrence::Sequence sequence;
  SmallVector<Carried, 2> states;

  /// The part of a weight that belongs to a gate; null if the weight is left out.
  Value cut(Input input, int64_t gate) const {
    if (!node.has(input))
      return {};
    if (products.getMatrix && (input == W || input == R))
      return products.getMatrix(input, number, gate);
    Value all = node.replaceAxes(node.slice(node.weight(input), 0, number, 1), 0, 1, {});
    return node.slice(all, 0, units * gate, units);
  }

  Gate getGate(int64_t gate, size_t function) const {
    Gate result = {cut(W, gate), cut(R, gate), cut(B, gate)};
    if (result.bias)
      result.bias = node.add(result.bias, cut(B, gateCount + gate));
    result.activation = functions[function];
    if (node.hasAttribute("clip"))
      result.activation = [&node = node, activate = result.activation,
                           limit = node.getFloat("clip", 0)](Value sum) {
        return activate(node.map(sum, [&](const MapScope &x) {
          Scalar raised = maximum(x[0], x[0].constant(-limit));
          return minimum(raised, x[0].constant(limit));
        }));
      };
    return result;
  }
};

Value buildRnn(Direction &d) {
  return recurrence::buildRnn(d.node, d.sequence, d.getGate(0, 0), d.states[0]);
}

Value buildGru(Direction &d) {
  recurrence::Gru gru = {d.getGate(0, 0), d.getGate(1, 0), d.getGate(2, 1)};
  gru.resetsProduct = d.node.getInt("linear_before_reset", 0) != 0;
  if (gru.resetsProduct) {
    gru.candidate.bias = d.cut(B, 2);
    gru.productBias = d.cut(B, 5);
  }
  return recurrence::buildGru(d.node, d.sequence, gru, d.states[0]);
}

Value buildLstm(Direction &d) {
  recurrence::Lstm lstm = {d.getGate(0, 0), d.getGate(2, 0), d.getGate(3, 1), d.getGate(1, 0)};
  lstm.input.peephole = d.cut(Peepholes, 0);
  lstm.output.peephole = d.cut(Peepholes, 1);
  lstm.forget.peephole = d.cut(Peepholes, 2);
  lstm.cellActivation = d.functions[2];
  if (d.node.getFlag("input_forget"))
    lstm.forget = {};
  return recurrence::buildLstm(d.node, d.sequence, lstm, d.states[0], d.states[1]);
}

struct Cell {
  int64_t gateCount, stateCount;
  SmallVector<StringRef> activations;
  Value (*build)(Direction &);
};

LogicalResult checkShapes(Node &node, const Cell &cell, int64_t directions, bool isBatchFirst) {
  Dim batch = node[X].size(isBatchFirst ? 0 : 1), units = node[R].size(2);
  Dim rows = units * cell.gateCount;
  Shape state = isBatchFirst ? Shape{batch, directions, units} : Shape{directions, batch, units};
  std::array<Shape, 7> expected = {{{directions, rows, node[X].size(2)},
                                    {directions, rows, units},
                                    {directions, rows * 2},
                                    {batch},
                                    state,
                                    state,
                                    {directions, units * 3}}};
  for (auto [at, shape] : llvm::enumerate(expected))
    if (node.has(W + at) && failed(node.checkShape(W + at, shape)))
      return failure();
  if (node.hasAttribute("hidden_size") &&
      !node.assume({Relation::Equal, units, node.getInt("hidden_size", 0)}, "a number of units"))
    return node.refuseImpossible("'hidden_size' is {0}, but the weights have {1} units",
                                 node.getInt("hidden_size", 0), units);
  return success();
}

/// As in ONNX Runtime, a row with no steps ends with zeros, and not with its initial state.
Value zeroIfEmpty(Node &node, Value state, const Dim &time) {
  if (!node.has(Lengths) && time.lowerBound() > 0)
    return state;
  SmallVector<Value> inputs = {state};
  if (node.has(Lengths))
    inputs.push_back(node.along(node[Lengths], 0, 2));
  return node.map(inputs, [&](const MapScope &x) {
    Scalar hasSteps = (node.has(Lengths) ? x[1] : x.dim(time)) > 0;
    return choose(hasSteps, x[0], x[0].constant(0));
  });
}

LogicalResult importLayer(Node &node, const Cell &cell, const RecurrentProducts &products = {}) {
  StringRef direction = node.getChoice("direction", {"forward", "reverse", "bidirectional"});
  int64_t directions = direction == "bidirectional" ? 2 : 1;
  bool isBatchFirst = node.opset >= 14 && node.getFlag("layout");
  FailureOr<SmallVector<Function>> functions = getActivations(node, cell.activations, directions);
  if (failed(functions) || failed(node.checkRank(X, 3, 3)) || failed(node.checkRank(R, 3, 3)) ||
      failed(checkShapes(node, cell, directions, isBatchFirst)))
    return failure();
  auto swapLayout = [&](Value tensor) { return node.moveAxis(tensor, 0, isBatchFirst ? 1 : 0); };
  Value input = products.prepare(swapLayout(node[X]));
  Dim batch = getShape(input)[1], units = node[R].size(2);

  SmallVector<SmallVector<Value>> parts(1 + cell.stateCount);
  size_t perDirection = cell.activations.size();
  for (int64_t number : llvm::seq(directions)) {
    Direction one = {node,
                     number,
                     units,
                     cell.gateCount,
                     ArrayRef(*functions).slice(number * perDirection, perDirection),
                     products,
                     {input},
                     {}};
    one.sequence.isReversed = number == 1 || direction == "reverse";
    one.sequence.lengths = node.has(Lengths) ? node[Lengths].value : Value();
    for (int64_t state : llvm::seq<int64_t>(InitialH, InitialH + cell.stateCount))
      one.states.push_back(
          {node.has(state)
               ? node.reshape(node.slice(swapLayout(node[state]), 0, number, 1), {batch, units})
               : buildZeros(node, {batch, units}, node[X].element())});
    one.states.front().load = products.prepare;
    parts[0].push_back(node.replaceAxes(cell.build(one), 1, 1, Dim(1)));
    for (auto [part, state] : llvm::zip_equal(llvm::drop_begin(parts), one.states))
      part.push_back(node.withRank(zeroIfEmpty(node, state.value, getShape(input)[0]), 3));
  }
  Value all = buildConcat(node.builder, node.loc, parts[0], 1);
  node.outputs.push_back({isBatchFirst ? node.moveAxis(all, 2, 0) : all, node[X].type});
  for (ArrayRef<Value> part : llvm::drop_begin(parts))
    node.outputs.push_back(
        {swapLayout(buildConcat(node.builder, node.loc, part, 0)), node[X].type});
  return success();
}

} // namespace

LogicalResult importLstm(Node &node, const RecurrentProducts &products) {
  return importLayer(node, {4, 2, {"Sigmoid", "Tanh", "Tanh"}, buildLstm}, products);
}

void addRecurrentOperators(OperatorTable &table) {
  auto layer = [](const Cell &cell) { return [=](Node &node) { return importLayer(node, cell); }; };
  table.add("RNN", layer({1, 1, {"Tanh"}, buildRnn}));
  table.add("GRU", layer({3, 1, {"Sigmoid", "Tanh"}, buildGru}));
  table.add("LSTM", [](Node &node) { return importLstm(node, {}); });
}

} // namespace inlay::onnx_import
