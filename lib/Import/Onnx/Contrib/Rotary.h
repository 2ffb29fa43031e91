// Rotary position embedding, from tables of cosines and sines.
#pragma once

#include "../Node.h"

namespace inlay::onnx_import {

struct Rotation {
  /// Each is [batch, 1, sequence, pairs], where the batch may be 1.
  Value cos, sin;
  /// The elements of a pair are neighbours. Otherwise they lie in two halves.
  bool isInterleaved;

  /// The cosines are the node's input `table`, and the sines the next. `positions` are
  /// [batch, sequence]; one past the tables' end fails the execution.
  static FailureOr<Rotation> read(Node &node, size_t table, Value positions, bool isInterleaved);
  /// Turns the first elements of each head of [batch, heads, sequence, size].
  FailureOr<Value> apply(Node &node, Value heads) const;
};

} // namespace inlay::onnx_import
