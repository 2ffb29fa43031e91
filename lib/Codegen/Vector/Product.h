// The inner loop of every matrix product: broadcasts from the left, times vectors from the right.
#pragma once

#include "Emitter.h"

namespace inlay {

struct Product {
  /// Of the left operand and of the right one, which takes `group` steps along the depth at once.
  Product(Type left, Type right, int64_t group) : left(left), right(right), group(group) {}
  explicit Product(Type f32) : Product(f32, f32, 1) {}

  Type left, right;
  int64_t group;
  ByteForm bytes = ByteForm::Mixed;

  // Distances count elements on the left, and entries on the right. The depth counts groups.

  /// The first element of each row on the left, and the distance to its next one.
  Values rows;
  Dim rowStep = 1;
  /// The first of each vector of columns on the right, its lanes, and the distance to its next one.
  Values columns;
  SmallVector<Lanes> lanes;
  Dim columnStep = panelWidth;

  Index depth;
  /// A number that is known to divide the depth.
  int64_t depthDivisor = 1;

  /// Addresses to prefetch, each of which moves by `prefetchStep` entries with one step in depth.
  Values prefetches;
  int64_t prefetchStep = panelWidth;

  /// The type of a group of one column in memory, and that of a sum.
  Type getEntryType() const { return group > 1 ? IntegerType::get(left.getContext(), 32) : right; }
  Type getSumType() const { return left.isF32() ? left : getEntryType(); }
  /// Zeros for each accumulator, row by row.
  Values getZeros(TileEmitter &e) const;
  /// Adds the product to the accumulators.
  Values accumulate(TileEmitter &e, ValueRange sums) const;

  /// The address of a column in the first row of packed panels, `panelStride` entries apart. It
  /// lies `column` after `first`, which is a multiple of `alignment`.
  Value locateColumn(TileEmitter &e, Value panels, const Dim &panelStride, const Index &first,
                     int64_t alignment, int64_t column) const;

private:
  Value loadRight(TileEmitter &e, size_t vector, const Index &k, int64_t member) const;
  /// The 32-bit factors that one step takes from each row.
  int64_t countMembers() const { return left.isF32() ? group : 1; }
  bool takesFactorsByLane(const TileEmitter &e) const;
  using GetFactor = function_ref<Value(size_t row, int64_t member)>;
  void addStep(TileEmitter &e, const Index &k, GetFactor getFactor,
               MutableArrayRef<Value> sums) const;
  Values addSteps(TileEmitter &e, const Index &first, int64_t count, ValueRange sums) const;
};

} // namespace inlay
