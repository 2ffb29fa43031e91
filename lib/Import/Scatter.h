// Writing by index, for every importer. A map can only read by index, so the updates are sorted by
// their targets, and each element of the result then finds its own.
#pragma once

#include "NodeBase.h"

namespace inlay {

/// The updates of one element, in their given order, are `read(at)` for `at` in [begin, end).
struct Updates {
  Scalar begin, end;
  function_ref<Scalar(Scalar at)> read;

  Scalar fold(Scalar initial, Scalar (*join)(Scalar, Scalar)) const;
  /// The last update, or `old` if there is none.
  Scalar replace(Scalar old) const;
};
using ScatterBody = function_ref<Scalar(Scalar old, const Updates &updates)>;

/// `targets` count through the first `depth` axes of `data`, and those outside are passed over.
/// `updates` has a slice of the other axes for each.
Value scatter(Emitter &e, Value data, int64_t depth, Value targets, Value updates,
              ScatterBody body);

/// The same with the last axis of `points` holding positions, which are checked.
FailureOr<Value> scatterPoints(NodeBase &node, Value data, Value points, Value updates,
                               ScatterBody body);

} // namespace inlay
