// Positions that come from data and never count from the end, for every importer.
#pragma once

#include "NodeBase.h"

namespace inlay {

/// As `MapScope::checkIndex`, except that a negative index is out of range too.
Scalar checkFromFront(const MapScope &x, Scalar given, const Dim &size);

/// Reverses the first `lengths[i]` elements of sequence i. A length out of range fails the
/// execution.
FailureOr<Value> reverseSequences(NodeBase &node, Value input, Value lengths, int64_t timeAxis,
                                  int64_t batchAxis);

} // namespace inlay
