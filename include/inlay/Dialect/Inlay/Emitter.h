// The dialect's builders with one node's location filled in, and the idioms that importers and
// passes share.
#pragma once

#include "inlay/Dialect/Inlay/Scalar.h"

#include "mlir/IR/TypeUtilities.h"

namespace inlay {

using Axes = SmallVector<int64_t>;

class Emitter {
public:
  using Body = function_ref<Scalar(const MapScope &)>;

  Emitter(OpBuilder &builder, Location loc) : builder(builder), loc(loc) {}

  template <typename Op, typename... Args>
  Op create(Args &&...args) {
    return Op::create(builder, loc, std::forward<Args>(args)...);
  }

  Value map(ArrayRef<Dim> shape, ArrayRef<Value> inputs, ArrayRef<Value> tables, Body body);
  /// A map over inputs that broadcast once their last axes are lined up.
  Value map(ArrayRef<Value> inputs, Body body);
  Value add(Value lhs, Value rhs);
  Value multiply(Value lhs, Value rhs);
  /// Builds nothing for a factor of 1.
  Value scale(Value input, double factor);
  Value convert(Value input, Type element, bool fromUnsigned = false);

  Value constant(DenseElementsAttr value) { return create<ConstantOp>(value.getType(), value); }
  /// A tensor of rank 0.
  Value scalar(Type element, double value) { return buildSplat(builder, loc, element, 0, value); }
  /// A small integer tensor whose elements may depend on the graph's symbols.
  Value dims(RankedTensorType type, ArrayRef<Dim> elements);

  Value reshape(Value input, ArrayRef<Dim> shape) {
    return buildReshape(builder, loc, input, shape);
  }
  /// Puts axes of size 1 in front.
  Value withRank(Value input, int64_t rank);
  /// Gives a list the rank `rank`, with its elements along `axis`.
  Value along(Value list, int64_t axis, int64_t rank);
  /// Puts `sizes` in the place of the axes from `begin` up to `end`.
  Value replaceAxes(Value input, int64_t begin, int64_t end, ArrayRef<Dim> sizes);
  Value transpose(Value input, ArrayRef<int64_t> permutation) {
    return buildTranspose(builder, loc, input, permutation);
  }
  Value moveAxis(Value input, int64_t from, int64_t to);
  Value broadcast(Value input, ArrayRef<Dim> shape);
  Value slice(Value input, int64_t axis, const Dim &start, const Dim &count, int64_t step = 1);
  Value padWithZeros(Value input, ArrayRef<Dim> low, ArrayRef<Dim> high);
  Value reduce(Value input, Combiner combiner, ArrayRef<int64_t> axes) {
    return buildReduce(builder, loc, input, combiner, axes);
  }
  Value matmul(Value lhs, Value rhs) { return buildMatmul(builder, loc, lhs, rhs); }

  OpBuilder &builder;
  Location loc;
};

/// The operands of an `inlay.dequantize_blocks` as a model has them.
struct QuantizedBlocks {
  /// Offsets are integers like the codes, or floats. They may be null.
  Value codes, scales, offsets;
  int64_t bits = 0, block = 0;
  /// The axis of these matrices along which the blocks lie.
  int64_t axis = 0;
  /// Without offsets, a signed code of 0 stands for 0, and so does the middle unsigned one.
  bool isSigned = false;
  bool hasMinimums = false, takesI8 = false;
};

/// The real matrix, in the shape of the codes. Null if the op does not take such blocks.
Value buildDequantizeBlocks(Emitter &e, QuantizedBlocks blocks);

/// The shape with sizes of 1 in front, up to `rank`.
Shape padShape(ArrayRef<Dim> shape, int64_t rank);
/// What shapes of any ranks broadcast to, once their last axes are lined up.
std::optional<Shape> broadcastAnyRank(ArrayRef<Shape> shapes);
/// The axes from `begin` up to `end`.
inline Axes getAxisRange(int64_t begin, int64_t end) {
  return llvm::to_vector(llvm::seq(begin, end));
}

} // namespace inlay
