// Rounds floats to the words of a scaled product: pairs of i16, and a scale after each block.
#pragma once

#include "Emitter.h"

namespace inlay {

/// The Euclidean lengths of a rounded block on the left and on the right. Their product is below
/// 2^31, with room for what rounding adds.
constexpr double roundedRowLength = 32000, roundedColumnLength = 64000;

/// Multiplies floats by `factor`, and rounds them to i16, to which the results must fit.
Value roundToI16(TileEmitter &e, Value floats, Value factor);

/// `inlay.round_rows` of some rows of `length` floats, given by their addresses. A row's words do
/// not depend on the other rows.
void roundRows(TileEmitter &e, ArrayRef<Value> sources, ArrayRef<Value> targets, int64_t length,
               int64_t block);

struct StridedRows {
  Value address;
  Dim stride;
};

/// `inlay.round_columns` of one block. Every level gives the same bits.
void roundColumns(TileEmitter &e, const StridedRows &source, const StridedRows &target,
                  const Dim &rows, const Lanes &columns);

} // namespace inlay
