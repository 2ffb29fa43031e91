// The operators whose results have a size that depends on data, for every importer. Positions are
// int64, and a list that is searched has fewer than 2^31 elements.
#pragma once

#include "DataSizes.h"

namespace inlay {

/// The positions, in ascending order, at which a list of bools is true.
Value findTrue(Emitter &e, Value mask);
/// A column of coordinates for each element that is not zero, in row-major order.
Value findNonZero(Emitter &e, Value input);
/// Gathers by a list of positions that are known to lie inside.
Value pick(Emitter &e, Value input, Value positions, int64_t axis = 0);

struct Distinct {
  /// For each distinct row: where it first occurs, and how often.
  Value firsts, counts;
  /// For each row: which of the distinct ones it is.
  Value inverse;
};

/// The distinct rows of a matrix, in ascending order or by first occurrence. NaNs are equal to each
/// other, and greater than numbers.
Distinct findDistinct(Emitter &e, Value rows, bool isUnsigned, bool isSorted);

struct Suppression {
  /// [batch, boxes, 4]: the least coordinates along two axes, and then the greatest.
  Value corners;
  /// [batch, classes, boxes]: f32 scores, and bools that say which take part.
  Value scores, candidates;
  /// Of rank 0: the overlap above which a box is dropped, and how many a class may keep.
  Value overlap, limit;
  /// The most that `limit` can be.
  Dim most;
  /// Whether an overlap that equals the threshold drops a box too.
  bool dropsEqual = false;
};

/// Non-maximum suppression. Gives a row (batch, class, box) for each box that is kept. Those of a
/// class are ordered by falling score, and then by position.
Value suppressOverlaps(Emitter &e, const Suppression &given);
/// Orders the coordinates of boxes that are given by any two opposite corners.
Value orderCorners(Emitter &e, Value boxes);

} // namespace inlay
