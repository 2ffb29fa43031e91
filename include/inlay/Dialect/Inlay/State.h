// State: a graph's argument that gets, in each execution, what one of its results was in the last.
#pragma once

#include "inlay/Dialect/Inlay/Ops.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace inlay {

/// On an argument that is state: the length of a cache. An execution in which that is 0 computes
/// the state and does not read it; any other gives the argument itself.
constexpr llvm::StringLiteral filledAtZeroAttr = "inlay.filled_at_zero";

struct StateTie {
  unsigned argument = 0, result = 0;
  /// The axis along which it grows, if any. A tensor that grows has one buffer, which the result
  /// extends. Any other has two buffers, which swap roles when an execution succeeds.
  std::optional<int64_t> axis;
  /// The value of `inlay.filled_at_zero`. Such a tensor has one buffer too.
  std::optional<Dim> filledAtZero;
  /// The result's type at the symbols' upper bounds. A tensor that grows is a view of a buffer of
  /// this type.
  RankedTensorType storage;
};

/// The axis along which `after` is `before` with more joined on, also in both bodies of a branch.
std::optional<int64_t> findGrowthAxis(Value before, Value after);
/// Reports ties that break the rules. It needs the graph as it was imported.
LogicalResult verifyState(func::FuncOp graph);
/// In the order of the arguments, for a graph that has passed verifyState.
SmallVector<StateTie> getStateTies(func::FuncOp graph);

} // namespace inlay
