// Builds the vector code of one kernel op: its tile's position, memory accesses and shuffles.
#pragma once

#include "../IndexBuilder.h"
#include "inlay/Dialect/Kernel/Ops.h"
#include "inlay/Target/DotInstructions.h"

namespace inlay {

/// A vector's first `count` lanes, of `width`. With a width of 1, values are scalars.
struct Lanes {
  int64_t width = 1;
  Index count = 1;

  bool isFull() const { return count.getConstant() == width; }
};

inline int64_t countLanes(Value vector) {
  return cast<VectorType>(vector.getType()).getNumElements();
}

/// The offset of a position along the leading axes of a view.
Index getViewOffset(Value view, ArrayRef<Index> position);

class TileEmitter : public IndexBuilder {
public:
  TileEmitter(kernel::KernelOp op, const Target &target);

  kernel::KernelOp op;
  const Target &target;
  /// The width of the op's vectors, and their lanes of f32.
  const int64_t vectorBytes, floatLanes;

  /// Reports a decision that tiling should have recorded on the op.
  LogicalResult requireRecorded(Attribute value, StringRef name);
  /// The instruction that tiling has named. Null, with an error, if the target cannot run it.
  const DotInstruction *findInstruction(StringAttr name, EncodingAttr encoding);

  Lanes wholeVector() const { return {floatLanes, floatLanes}; }

  /// Where the op's tile begins along an axis of the domain, and its size there.
  Index getOffset(size_t axis);
  Index getSize(size_t axis);

  /// Calls `body` with the tile's size along an axis, once for each constant that it can be. If the
  /// last tile's size is not known, `body` gets that as a value.
  void forEachSize(size_t axis, function_ref<void(const Index &size)> body);
  using Unrolled = function_ref<void(const Index &offset, int64_t size)>;
  /// The same for an axis that `body` unrolls: an unknown rest is taken in pieces.
  void forEachUnrolled(size_t axis, Unrolled body);
  /// Covers the tile along an axis with runs whose length divides it, counted from its start.
  void forEachRun(size_t axis, int64_t length, Unrolled body);
  /// Covers `count` positions, `most` at most, with pieces whose sizes are powers of two.
  void forEachPiece(const Index &first, const Index &count, int64_t most, Unrolled body);
  /// Calls `body` for whole vectors of `width` and then for the rest, carrying values through.
  Values forEachVector(const Index &length, int64_t width, ValueRange initial,
                       function_ref<Values(const Index &, const Lanes &, ValueRange)> body);
  /// The registers that `count` floats take, of `most` at most.
  SmallVector<Lanes> splitIntoRegisters(const Index &count, int64_t most);

  Value getAddress(Value view);
  /// The address of a position along the leading axes of a view.
  Value locate(Value view, ArrayRef<Index> position);
  /// The address of position `flat`, in row-major order, of a view's first `rank` axes.
  Value locateFlat(Value view, const Index &flat, size_t rank);
  Value getScratch(int64_t bytes);
  Value getZeros(int64_t bytes);
  Value advance(Value address, Type element, const Index &offset);
  /// The offset of position `flat`, in row-major order, of some axes.
  Index getFlatOffset(const Index &flat, ArrayRef<Dim> sizes, ArrayRef<Dim> strides);
  /// The same for `count` axes of a view, from axis `first` on.
  Index getFlatOffset(const Index &flat, Value view, size_t first, size_t count);

  /// Reads the active lanes, `stride` elements apart, and gives 0 in the others. With a stride of 0
  /// the result is a scalar.
  Value load(Value address, Type element, const Lanes &lanes = {}, const Dim &stride = 1);
  /// The same for adjacent floats of any type, as f32.
  Value loadAsFloats(Value address, Type element, const Lanes &lanes);
  /// `load` for an input of the op. One that is broadcast is not the memory of the output, so
  /// its loads may be merged and moved across stores.
  Value loadInput(Value view, Value address, const Lanes &lanes);
  Value loadUnaligned(Value address, Type type);
  Value loadMasked(Value address, Value mask, Value outside);
  Value gather(Value address, Value offsets, Value mask, Value outside);
  void store(Value value, Value address, const Lanes &lanes = {}, const Dim &stride = 1);
  void prefetch(Value address);

  Value constant(Type element, double value, int64_t width = 1);
  /// A scalar in each lane; a vector is returned as it is.
  Value splat(Value value, int64_t width);
  /// 0, step, 2 * step and so on.
  Value ramp(Type element, int64_t width, int64_t step = 1);
  /// True in the lanes below `count`.
  Value maskBelow(const Index &count, int64_t width);
  /// `value` in the active lanes, and `other` in the rest.
  Value keepActive(Value value, const Lanes &lanes, Value other);
  /// Joins a vector's lanes, halving it each time.
  Value reduceLanes(Value vector, function_ref<Value(Value, Value)> combine);
  /// Transposes a square of vectors, whose size is a power of two.
  void transpose(MutableArrayRef<Value> vectors);
  /// Lane i of the result is the sum of the lanes of vector i.
  Value sumEach(Values vectors);
  /// One step of that. Each operand holds what is left of `count` vectors, and the result of both.
  Value joinSums(Value first, Value second, int64_t count);
  Value multiplyAdd(Value lhs, Value rhs, Value addend);
  /// The larger value in each lane. It passes over a NaN in `next`, which is cheaper than keeping
  /// it.
  Value runningMax(Value next, Value sofar);

private:
  bool usesMasks(const Lanes &lanes) const;
  Value resize(Value vector, int64_t width);
  Value toMemory(Value value);
  Value fromMemory(Value value, Type element);
  Value getLaneOffsets(const Dim &stride, int64_t width);
  Value getLaneAddresses(Value address, Type element, Value offsets);
};

} // namespace inlay
