// The inner loop of every matrix product: broadcasts from the left, times vectors from the right.
#pragma once

#include "Emitter.h"

namespace inlay {

/// All distances count 32 bits: an f32, or a group of narrow integers.
struct Product {
  /// Null for f32.
  Type integers;
  bool isSevenBit = false;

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

  /// Addresses to prefetch, each of which moves by `prefetchStep` floats with one step in depth.
  Values prefetches;
  int64_t prefetchStep = panelWidth;

  /// The type of 32 bits of an operand, and of a sum.
  Type getLaneType(TileEmitter &e) const {
    return integers ? Type(e.getI32Type()) : e.getF32Type();
  }
  /// Zeros for each accumulator, row by row.
  Values getZeros(TileEmitter &e) const;
  /// Adds the product to the accumulators.
  Values accumulate(TileEmitter &e, ValueRange sums) const;
};

/// The address of a column in the first row of packed panels, `panelStride` floats apart. It lies
/// `column` after `first`, which is a multiple of `alignment`.
Value locateColumn(TileEmitter &e, Value panels, const Dim &panelStride, const Index &first,
                   int64_t alignment, int64_t column);

} // namespace inlay
