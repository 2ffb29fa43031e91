// Decides what can be said about sizes, from their ranges and the guards that the graph has so far.
#pragma once

#include "inlay/Dialect/Inlay/Ops.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace inlay {

/// That two sizes are in a relation, or that they are not.
struct Claim {
  Relation relation;
  Dim lhs, rhs;
  bool isTrue = true;

  Claim operator!() const { return {relation, lhs, rhs, !isTrue}; }
};

/// What holds in a block: its guards, and those of the blocks around it. Every answer errs on one
/// side only, since a search that takes too long gives up.
class Facts {
public:
  explicit Facts(Block *block) : block(block) {}

  /// True only if no values of the symbols meet all the claims.
  bool excludes(ArrayRef<Claim> claims) const;
  bool proves(const Claim &claim) const { return excludes(!claim); }

  /// As `Dim::min` and `Dim::max`, but one of the two sizes wherever the facts say which.
  Dim min(const Dim &lhs, const Dim &rhs) const;
  Dim max(const Dim &lhs, const Dim &rhs) const;
  /// Whether `size` may be a 1 that has to be repeated, to meet `other`.
  bool mayStretch(const Dim &size, const Dim &other) const;

private:
  Block *block;
};

/// A later node may rule out a broadcast that an earlier one had to allow for, at a cost. In that
/// case this gives the graph's guards on its inputs, for a second import to start with.
SmallVector<GuardOp> findGuardsToStartWith(func::FuncOp graph);

/// The symbols that the sizes follow, as flags give them: `height=32:640, batch=1:8`.
std::string describeRanges(ArrayRef<Dim> sizes);

} // namespace inlay
