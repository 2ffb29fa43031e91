// Rounds floats to the words of a product: integers, and a scale after each block of them.
#pragma once

#include "Emitter.h"

namespace inlay {

/// The Euclidean lengths of a rounded block on the left and on the right. Their product is below
/// 2^31, with room for what rounding adds.
constexpr double roundedRowLength = 32000, roundedColumnLength = 64000;

/// Multiplies two vectors of floats by `factors`, and rounds each lane of both to a pair of i16,
/// which the results must fit.
Value roundToPairs(TileEmitter &e, Value first, Value second, Value factors);

/// `inlay.round_rows` of some rows of `length` floats, given by their addresses. A row's words do
/// not depend on the other rows.
void roundRows(TileEmitter &e, ArrayRef<Value> sources, Type element, ArrayRef<Value> targets,
               int64_t length, int64_t block);

struct StridedRows {
  Value address;
  Dim stride;
};

/// `inlay.round_columns` of one block, whose size may be odd. Every level gives the same bits.
void roundColumns(TileEmitter &e, const StridedRows &source, Type element,
                  const StridedRows &target, const Index &rows, const Lanes &columns);

/// `inlay.quantize_rows` of one chunk.
void quantizeChunk(TileEmitter &e, Value source, Value target, EncodingAttr encoding);

} // namespace inlay
