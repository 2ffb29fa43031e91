// What the choices of encodings ask about the weights of products and embeddings.
#pragma once

#include "inlay/Dialect/Inlay/Emitter.h"
#include "inlay/Transforms/Magnitudes.h"

namespace inlay {

/// A matrix behind the views that only transpose it or give it a batch of one.
struct Matrix {
  Value source;
  bool isTransposed = false;

  /// Its source is null unless the tensor is one matrix of a fixed shape.
  static Matrix find(Value tensor);
  /// The [K, N] whose columns an op gathers, if it is an embedding.
  static Matrix find(GatherOp op);
  /// As a tensor of rank 2.
  Value build(Emitter &e) const;
  bool operator==(const Matrix &) const = default;
};

/// The first of the products whose matrix is the embedding, or null.
MatmulOp findTiedProduct(GatherOp embedding, ArrayRef<MatmulOp> products);

/// A type of 16 bits that holds all of the values of a weight, or of a view of one; or null.
Type findExactType(Value tensor);
/// Whether it is an adapter's slot, a view of one, or several that are joined.
bool isSlot(Value tensor);
/// Whether it is a weight, or a view of one.
bool isWeight(Value tensor);
/// What a map widens to make `tensor`, if a kernel can do that in its registers; else `tensor`.
Value skipWidening(Value tensor);

/// Says which operands may be rounded ahead of execution. It knows the graph as it was when this
/// was made.
class RoundableWeights {
public:
  explicit RoundableWeights(func::FuncOp graph)
      : weightOnly(findWeightOnlyValues(graph)), magnitudes(findMagnitudes(graph, weightOnly)) {}

  /// Whether it is f32 that is made from weights alone, for an op that runs in the graph.
  bool contains(OpOperand &operand) const;
  /// The same, if rounding to `type` keeps its magnitudes. That would make large ones infinite or
  /// spread them over a whole block, and in f16 it would flush a matrix of tiny ones.
  bool canRound(OpOperand &operand, Type type) const;
  /// The parts of the updatable data that it depends on.
  unsigned getParts(Value weights) const { return weightOnly.lookup(weights).parts; }
  /// Makes the operand refuse a section that would take it out of the range of `type`.
  void guard(OpOperand &operand, Type type) const;

private:
  WeightOnlyValues weightOnly;
  DenseMap<Value, Magnitudes> magnitudes;
};

} // namespace inlay
