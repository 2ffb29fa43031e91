// What an operator's importer sees of its node: inputs, attributes and a place for the outputs.
#pragma once

#include "../Formulas.h"
#include "../Idioms.h"
#include "../Random.h"
#include "Tensors.h"

namespace inlay::onnx_import {

/// What all nodes of one model share.
struct ModelState {
  ModelState(onnx::ModelFile &file, const onnx::SiteNumbers &sites)
      : sites(sites), stored(file, sites),
        parameters([this](WeightOp weight) { return stored.read(weight); }) {}

  const onnx::SiteNumbers &sites;
  StoredTensors stored;
  /// As in `ImportOptions`.
  bool hasState = false;
  /// `structure` never looks at a weight; `parameters` does, for an operator that needs its value.
  Evaluator structure, parameters;
  UserBounds bounds;
  RandomKeys randomKeys;
};

struct NamedAttribute {
  StringRef name;
  const onnx::Attribute *value;
  bool wasRead = false;
};

/// A node is refused once `refuse` was called, whatever its importer returns. So a getter that has
/// a fallback returns that for a bad attribute, and its caller need not check.
class Node : public NodeBase {
public:
  Node(const Emitter &emitter, ModelState &state, const onnx::Node &source, int64_t opset)
      : NodeBase(emitter), state(state), source(source), opset(opset),
        data(*this, state.parameters, state.bounds) {}

  bool has(size_t input) const { return input < inputs.size() && inputs[input].value; }
  const Tensor &operator[](size_t input) const { return inputs[input]; }
  /// The input. A float initializer becomes a named weight even if it has a single element. Use it
  /// for operands whose role is `Weight` or `Bias`.
  Value weight(size_t input);
  /// The same for an initializer of any type: quantized numbers, a scale or a zero point.
  Value quantizedWeight(size_t input);
  /// Null unless the input follows from the graph's structure alone.
  const Elements *findKnown(size_t input) { return state.structure.evaluate(inputs[input]); }

  /// An input that must be known at import. `what` is its name in the operator's specification.
  FailureOr<Shape> knownDims(size_t input, StringRef what);
  FailureOr<Axes> knownInts(size_t input, StringRef what);
  FailureOr<SmallVector<double>> knownFloats(size_t input, StringRef what);
  /// An input whose integers may come from data. See `DataOperands`.
  FailureOr<Shape> formulas(size_t input, StringRef what);
  /// A list that was the attribute `name` until opset `since` made it an input; empty if absent.
  FailureOr<Shape> dimsOf(StringRef name, size_t input, int64_t since);
  FailureOr<Axes> intsOf(StringRef name, size_t input, int64_t since);
  FailureOr<Shape> formulasOf(StringRef name, size_t input, int64_t since);

  /// Null if the attribute is absent. One that no importer has asked for is refused.
  const onnx::Attribute *find(StringRef name, onnx::Attribute::Kind kind);
  bool hasAttribute(StringRef name) const;
  /// Accepts attributes that make no difference to inference on the supported types.
  void ignore(ArrayRef<StringRef> names);
  LogicalResult requireAttribute(StringRef name);
  int64_t getInt(StringRef name, int64_t fallback);
  bool getFlag(StringRef name, bool fallback = false);
  double getFloat(StringRef name, float fallback);
  Axes getInts(StringRef name, ArrayRef<int64_t> fallback = {});
  StringRef getString(StringRef name, StringRef fallback = "");
  /// The first choice is the fallback.
  StringRef getChoice(StringRef name, ArrayRef<StringRef> choices);
  FailureOr<int64_t> getAxis(int64_t fallback, int64_t rank);

  LogicalResult checkRank(size_t input, int64_t least, int64_t most = maxRank);
  /// Requires this shape, and replaces the input by one whose sizes are spelled so.
  LogicalResult checkShape(size_t input, ArrayRef<Dim> expected);
  /// The same for an input that must broadcast to exactly this shape.
  LogicalResult checkBroadcastTo(size_t input, ArrayRef<Dim> shape);
  /// Requires one element, in any rank.
  LogicalResult checkSingle(size_t input);

  bool wants(size_t output) const {
    return output < source.outputs.size() && !source.outputs[output].empty();
  }
  /// Adds the next output, by default of the first input's type.
  LogicalResult yield(Value value, std::optional<DataType> type = std::nullopt);
  template <std::same_as<FailureOr<Value>> Result>
  LogicalResult yield(const Result &value) {
    return failed(value) ? failure() : yield(*value);
  }
  /// Yields a map over all inputs, whose elements know their sign.
  LogicalResult yieldElementwise(function_ref<Scalar(ArrayRef<Scalar>)> body,
                                 std::optional<DataType> type = std::nullopt);

  ModelState &state;
  const onnx::Node &source;
  int64_t opset;
  DataOperands data;
  SmallVector<Tensor> inputs, outputs;
  /// The inputs that `weight` has made weights.
  SmallVector<size_t> weightInputs;
  SmallVector<NamedAttribute> attributes;
};

} // namespace inlay::onnx_import
