// Random numbers, for every importer. Each is a function of the execution's seed, its node, the
// iterations of the loops around that, and its own position. docs/random.md has the formula.
#pragma once

#include "inlay/Dialect/Inlay/Emitter.h"

namespace inlay {

/// Gives each import of a random node a key of its own: an i64 tensor of rank 0.
class RandomKeys {
public:
  /// `node` stands for the node in its file. With `ownSeed`, the key does not depend on the graph's
  /// other nodes.
  Value next(Emitter &e, const void *node, std::optional<uint64_t> ownSeed);

private:
  uint64_t unseeded = 0;
  /// A node is imported again for each call of its function, and in an unrolled loop.
  DenseMap<const void *, uint64_t> imports;
};

/// From `low` up to, but not including, `high`, even after they are rounded to the type `stored`.
/// They are computed in f32, unless that is f64.
Value drawUniform(Emitter &e, Value key, ArrayRef<Dim> shape, FloatType stored, double low = 0,
                  double high = 1);
/// `element` is f32 or f64.
Value drawNormal(Emitter &e, Value key, ArrayRef<Dim> shape, Type element, double mean = 0,
                 double deviation = 1);
/// Bools, each true with the chance that `chances` has for it, which broadcasts to `shape`.
Value drawBools(Emitter &e, Value key, ArrayRef<Dim> shape, Value chances);
/// `count` columns for each row of `logits`, drawn with the chances of the row's softmax. A logit
/// that is not finite has no chance.
Value drawClasses(Emitter &e, Value key, Value logits, const Dim &count, Type element);

} // namespace inlay
