// What an operator's importer sees of its node: inputs, options and a place for the outputs.
#pragma once

#include "../Formulas.h"
#include "../Idioms.h"
#include "Tensors.h"

namespace inlay::tflite_import {

using schema::Activation;
class GraphImporter;

/// A node is refused once `refuse` was called, whatever its importer returns.
class Node : public NodeBase {
public:
  Node(const Emitter &emitter, GraphImporter &graph, Scope &scope, const tflite::Operator &source);

  bool has(size_t input) const { return input < inputs.size() && inputs[input].source; }
  const Tensor &operator[](size_t input) const { return inputs[input]; }
  StringRef nameOf(size_t input) const { return inputs[input].source->uniqueName; }

  /// All have their defaults if the node has no options of this kind.
  template <typename Options>
  const Options &options() const {
    // A vtable with no fields, and the table that points back to it.
    alignas(4) static constexpr std::array<uint8_t, 8> empty = {4, 0, 4, 0, 4, 0, 0, 0};
    const Options *given = source.table->options_as<Options>();
    return given ? *given : *reinterpret_cast<const Options *>(&empty[4]);
  }

  /// Null unless the input follows from the graph's structure alone.
  const Elements *findKnown(size_t input);
  /// An input of integers that may come from data. See `DataOperands` for what to do with them.
  FailureOr<Shape> formulas(size_t input, StringRef what,
                            std::optional<int64_t> count = std::nullopt);
  /// An input of integers that must be known at import.
  FailureOr<Shape> knownDims(size_t input, StringRef what,
                             std::optional<int64_t> count = std::nullopt);
  FailureOr<Axes> knownInts(size_t input, StringRef what);
  /// `count` sizes, each at least `least`, which may come from data.
  FailureOr<Shape> readSizes(size_t input, StringRef what, int64_t count, int64_t least = 0);
  /// The sizes of a tensor that the node makes.
  FailureOr<Shape> readShape(size_t input);
  /// Requires that a formula has the one value that is right for it.
  LogicalResult requireValue(const Dim &formula, const Dim &right, StringRef subject);
  FailureOr<int64_t> knownAxis(size_t input, int64_t rank);

  LogicalResult checkRank(size_t input, int64_t least, int64_t most = maxRank);
  /// Replaces the input by one that has these very sizes.
  LogicalResult checkShape(size_t input, ArrayRef<Dim> expected);
  /// The same for the last axis alone.
  LogicalResult checkChannels(size_t input, const Dim &expected);
  /// Requires one element, and gives it the rank 0.
  FailureOr<Value> getScalar(size_t input);

  /// The element type that an output is computed in; null, and refused, if there is none.
  Type getOutputElement(size_t output = 0);
  Value activate(Value value, Activation activation);
  /// Adds the next output. Floats are quantized if the file declares that.
  LogicalResult yield(FailureOr<Value> value, Activation activation = Activation::None);
  /// Yields a map over all inputs, whose elements know their sign.
  LogicalResult yieldElementwise(function_ref<Scalar(ArrayRef<Scalar>)> body,
                                 Activation activation = Activation::None);

  GraphImporter &graph;
  Scope &scope;
  const tflite::Operator &source;
  SmallVector<Tensor> inputs, outputs;
  DataOperands data;
  /// The scale and zero point of the integers that the node copies without dequantizing them. An
  /// output whose own are equal reuses these weights.
  Parameters moved;
};

} // namespace inlay::tflite_import
