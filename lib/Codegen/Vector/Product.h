// The loop over K of every matrix product: values of the left operand, each broadcast to all lanes,
// times vectors of the right operand.
#pragma once

#include "Emitter.h"

namespace inlay {

/// One *step* takes one group of the encoding along K. An *entry* is one such group of one column
/// of the right operand. Distances count elements on the left, and entries on the right.
struct Product {
  Product(EncodingAttr encoding, const DotInstruction &instruction)
      : encoding(encoding), instruction(&instruction) {}

  EncodingAttr encoding;
  const DotInstruction *instruction;

  /// The first element of each row on the left, and the distance to its next one.
  Values rows;
  Dim rowStep = 1;
  /// The first of each vector of columns on the right, its lanes, and the distance to its next one.
  Values columns;
  SmallVector<Lanes> lanes;
  Dim columnStep = panelWidth;

  Index steps;
  /// A number that is known to divide `steps`.
  int64_t stepsDivisor = 1;

  /// Addresses to prefetch, each of which moves by `prefetchStep` entries with each step.
  Values prefetches;
  int64_t prefetchStep = panelWidth;

  Type getEntryType() const {
    return encoding.getGroup() > 1 ? IntegerType::get(encoding.getContext(), 32)
                                   : encoding.getRhsType();
  }
  /// Zeros for each accumulator, row by row.
  Values getZeros(TileEmitter &e) const;
  /// Adds the product to the accumulators.
  Values accumulate(TileEmitter &e, ValueRange accumulators) const;
  /// The product alone, in the accumulators' own type. No step may be a scale.
  Values sumUnscaled(TileEmitter &e) const;

  /// The address of a column in the first row of packed panels, `panelStride` entries apart. It
  /// lies `column` after `first`, which is a multiple of `alignment`.
  Value locateColumn(TileEmitter &e, Value panels, const Dim &panelStride, const Index &first,
                     int64_t alignment, int64_t column) const;

private:
  /// For one block of a scaled product. Here `steps` does not count its scale.
  Values accumulateBlock(TileEmitter &e, ValueRange accumulators) const;
  Values addAllSteps(TileEmitter &e, ValueRange accumulators) const;
  Value loadRight(TileEmitter &e, size_t vector, const Index &k, int64_t member) const;
  /// How often one step takes the instruction: twice for a pair of bf16.
  int64_t countMembers() const { return encoding.getGroup() / instruction->group; }
  /// Whether each row's next values are loaded as one vector, whose lanes are broadcast in turn.
  bool broadcastsLanes(const TileEmitter &e) const;
  using LoadLeft = function_ref<Value(size_t row, int64_t member)>;
  void addStep(TileEmitter &e, const Index &k, LoadLeft loadLeft,
               MutableArrayRef<Value> accumulators) const;
  Values addSteps(TileEmitter &e, const Index &first, int64_t count, ValueRange accumulators) const;
};

} // namespace inlay
