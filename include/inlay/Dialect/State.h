// State: a graph's argument that gets, in each execution, what one of its results was in the last.
#pragma once

#include "inlay/Dialect/Ops.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace inlay {

/// On the argument: the number of the result.
constexpr llvm::StringLiteral stateAttr = "inlay.state";

struct StateTie {
  unsigned argument = 0, result = 0;
  /// Along which it grows. Such a tensor has one place, which the result extends. Any other has
  /// two, which change roles when an execution succeeds.
  std::optional<int64_t> axis;
  /// The result's type at the symbols' upper bounds. A tensor that grows is a corner of this.
  RankedTensorType storage;
};

/// Reports ties that break the rules. It needs the graph as it was imported.
LogicalResult verifyState(func::FuncOp graph);
/// In the order of the arguments, for a graph that has passed verifyState.
SmallVector<StateTie> getStateTies(func::FuncOp graph);

} // namespace inlay
