// Sorting, and picking the greatest or least elements, for every importer.
#pragma once

#include "NodeBase.h"

namespace inlay {

enum class SortOrder : uint8_t { Ascending, Descending };

/// The i32 positions of the first `count` elements of each sorted row along the last axis. Equal
/// elements keep their order, and NaN is the greatest. Places past the row's end hold `maxSize`.
Value sortPositions(Emitter &e, Value input, bool isUnsigned, SortOrder order, const Dim &count);

struct Selection {
  Value values, positions;
};
/// The first `count` elements in that order. A row with fewer fails the execution.
FailureOr<Selection> selectFirst(NodeBase &node, Value input, bool isUnsigned, SortOrder order,
                                 const Dim &count);

/// The greatest n up to `most` for which `holds(n)`, or else 0. What holds for n must hold for all
/// below it. `holds` may be asked about numbers above `most`, and its answer is then ignored.
Scalar searchLast(const MapScope &x, Scalar most, int64_t boundOfMost,
                  function_ref<Scalar(Scalar)> holds);

} // namespace inlay
