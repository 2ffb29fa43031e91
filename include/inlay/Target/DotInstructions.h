// The table of the instructions that multiply and accumulate: which CPUs have each, what it takes,
// what it costs, and how to emit it.
#pragma once

#include "inlay/Dialect/Inlay/Ops.h"
#include "inlay/Target/Target.h"

namespace inlay {

/// One step of a product for one vector of accumulators. It may be a short sequence of
/// instructions.
struct DotInstruction {
  StringRef name;
  /// The feature that a target needs for it.
  StringRef feature;
  /// The widest formats that it multiplies exactly, and how many values along K each lane takes.
  OperandFormat lhs, rhs;
  int64_t group;
  /// The registers that it needs beside the accumulators and one row of the right operand.
  int64_t spareRegisters;
  /// How many multiply instructions it issues.
  double multiplies;
  /// Gives the new accumulators. Each operand has a lane for each accumulator, which holds a group:
  /// an i32 if that has several values. `lhs` may also be one such lane, which is broadcast.
  Value (*emit)(ImplicitLocOpBuilder &builder, Value lhs, Value rhs, Value accumulators);
  /// It serves weights that were packed for another level, and no encoding is chosen for it.
  bool isEmulation = false;
  /// If it is not null, it updates two vectors of one row faster than `emit` does each.
  void (*emitPair)(ImplicitLocOpBuilder &builder, Value lhs, ValueRange rhs,
                   MutableArrayRef<Value> accumulators) = nullptr;

  /// If it is not null, it gives the sums of two products as i16, which `emit` goes on to widen.
  /// With small operands, several of those can be added first.
  Value (*emitPairSums)(ImplicitLocOpBuilder &builder, Value lhs, Value rhs) = nullptr;

  /// If it is not null, it adds such sums to two vectors of one row, in no more registers than
  /// `emitPair`. The row's bytes are the signed operand.
  void (*addPairSums)(ImplicitLocOpBuilder &builder, Value bytes, ValueRange codes,
                      MutableArrayRef<Value> sums) = nullptr;

  /// It multiplies two rows by two columns, with 8 values along K.
  bool isOfMatrices() const { return group == 8; }
  /// An f32 instruction takes narrower weights too, once the kernel has widened them. Any for bytes
  /// takes the codes of a block-quantized product, as its unsigned operand if it has one.
  bool accepts(EncodingAttr encoding) const;
};

/// Those that the target has, the best first.
SmallVector<const DotInstruction *> getDotInstructions(const Target &target);

/// The best one for the encoding. Every target has one for every encoding.
const DotInstruction &chooseDotInstruction(const Target &target, EncodingAttr encoding);
/// The one of this name, or null if the target lacks it or it does not take the encoding.
const DotInstruction *findDotInstruction(const Target &target, EncodingAttr encoding,
                                         StringRef name);

} // namespace inlay
