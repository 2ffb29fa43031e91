// What the attention operators share: heads, a cache, and the attention itself.
#pragma once

#include "Node.h"

namespace inlay::onnx_import {

/// [batch, sequence, heads * size] as [batch, heads, sequence, size]. `countName` is the attribute
/// that gives the number of heads.
FailureOr<Value> splitHeads(Node &node, Value packed, StringRef countName);
Value joinHeads(Node &node, Value heads);
/// The input `past`, if the node has it, and then `fresh`. Both are split into heads.
FailureOr<Value> appendToPast(Node &node, size_t past, Value fresh);

struct Attention {
  /// Each is [batch, heads, sequence, size]. Several heads of the query may share a key's.
  Value query, key, value;
  /// Of rank 4, and broadcasts to the scores. May be null.
  Value bias = {};
  /// The default is one over the root of a head's size.
  std::optional<double> scale = std::nullopt;
  /// If positive, tanh holds the scores within this, before the bias is added.
  double cap = 0;
  /// For each head, a score that takes its share of the softmax and has no value. May be null.
  Value sinks = {};
  /// Asks for `Attended::scores`.
  bool showsScores = false;

  /// Requires that the query, the key and the value fit each other. Call it before the rest.
  LogicalResult fit(Node &node);
  Shape getScoresShape() const;
};

struct Attended {
  /// Split into heads.
  Value result;
  /// Once they are scaled, capped, biased, and turned into shares.
  std::array<Value, 4> scores = {};
};

/// A query to which the bias hides every key gives zeros.
Attended attend(Node &node, const Attention &attention);

} // namespace inlay::onnx_import
