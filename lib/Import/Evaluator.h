// Runs inlay ops on small tensors at import, so that shape arithmetic needs no second version of
// each operator.
#pragma once

#include "inlay/Dialect/Inlay/Emitter.h"
#include "inlay/Support/Limits.h"

#include <unordered_map>

namespace inlay {

/// A tensor's elements in row-major order: each a FloatAttr, an IntegerAttr, or a DimAttr for an
/// integer that depends on the graph's symbols.
using Elements = SmallVector<Attribute, 0>;

/// An integer element, read as signed.
Dim getDim(Attribute element);
/// An integer element of the given type; null if it might not fit, or has grown too long.
Attribute getElement(Type type, const Dim &value);

/// Symbolic elements become a select each, and formulas are evaluated for every size. So only
/// tensors as small as a shape may hold them.
constexpr int64_t maxSymbolicElements = 16;

/// Computes one element of a map. Gives null where that depends on more than is known at import.
/// With `hasOpenTruths`, a comparison of sizes that the ranges do not decide is a formula too.
Attribute evaluateRegion(Block &body, ArrayRef<Attribute> inputs, ArrayRef<const Elements *> tables,
                         ArrayRef<int64_t> position, bool hasOpenTruths);

class Evaluator {
public:
  using WeightReader = std::function<DenseElementsAttr(WeightOp)>;

  /// Without a reader, weights are unknown.
  explicit Evaluator(WeightReader readWeight = nullptr) : readWeight(std::move(readWeight)) {}

  /// Gives what stands for an element of an integer tensor that cannot be known.
  using Placeholders = std::function<Dim(Value tensor, int64_t element)>;
  /// An evaluator that goes on where this one gives up, in short lists of 32 or 64 bits.
  Evaluator withPlaceholders(Placeholders placeholders) const;

  /// Null unless every element is known. No op may be erased while the evaluator is in use.
  const Elements *evaluate(Value tensor);
  /// The tensor in its simplest form if it is known, and otherwise as it is.
  Value fold(Emitter &emitter, Value tensor);

private:
  /// As `evaluate`, but floats may be formulas of a size.
  const Elements *lookUp(Value tensor);
  std::optional<Elements> compute(Operation *op);
  bool mayHaveGaps(Value tensor) const;
  void fillGaps(Value tensor, std::optional<Elements> &elements);

  WeightReader readWeight;
  Placeholders placeholders;
  /// By the tensor. Only with placeholders may an element be null, for one that is not known.
  std::unordered_map<const void *, std::optional<Elements>> results;
  int depth = 0;
};

} // namespace inlay
