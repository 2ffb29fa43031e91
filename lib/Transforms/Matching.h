// Reads arithmetic across the borders of maps. A term is a tensor, or a scalar inside a map.
#pragma once

#include "inlay/Dialect/Ops.h"

#include "llvm/ADT/SetVector.h"

namespace inlay {

/// The scalar op that computes a term's elements, or null.
Operation *getScalarOp(Value term);
/// An operand of a scalar op as a term: the map's input, where it is an argument of the region.
Value getTerm(Operation *scalarOp, unsigned operand);
/// The value of a term that is one float everywhere.
std::optional<double> getNumber(Value term);

inline bool isTensor(Value term) { return isa<RankedTensorType>(term.getType()); }
bool hasWideFloats(Value tensor);
/// Whether `value` is `expected`, but for the rounding of a few constants to the term's type.
bool isNear(double value, double expected, Value term);

/// The operand of a term that a unary `ScalarOp` computes, or null.
template <typename ScalarOp>
Value matchUnary(Value term) {
  Operation *op = getScalarOp(term);
  return isa_and_present<ScalarOp>(op) ? getTerm(op, 0) : Value();
}

using TermPair = std::pair<Value, Value>;

/// The ways to read a term as a binary `ScalarOp`: none, one, or two if it commutes.
template <typename ScalarOp>
SmallVector<TermPair, 2> matchBinary(Value term) {
  Operation *op = getScalarOp(term);
  if (!isa_and_present<ScalarOp>(op))
    return {};
  SmallVector<TermPair, 2> readings = {{getTerm(op, 0), getTerm(op, 1)}};
  if (op->hasTrait<OpTrait::IsCommutative>())
    readings.emplace_back(getTerm(op, 1), getTerm(op, 0));
  return readings;
}

struct Scaled {
  Value term;
  double factor;
};

/// Reads a term as another that is multiplied or divided by a number.
std::optional<Scaled> matchScaled(Value term);

Value skipReshapes(Value term);

/// The ops of a matched layer, each after its sources, with its root last.
class Layer {
public:
  /// The ops between `inputs` and `root`. None if something else uses one, or if one can fail.
  static std::optional<Layer> between(ValueRange inputs, Operation *root);

  ArrayRef<Operation *> getOps() const { return ops.getArrayRef(); }
  /// Names all the layer's nodes, with that of `main` first.
  Location getLoc(Operation *main) const;
  /// Gives the root's users `result`, and erases the ops.
  void replaceWith(Value result) const;

private:
  SetVector<Operation *> ops;
};

} // namespace inlay
