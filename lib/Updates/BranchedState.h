// State whose next value comes from a branch, as in Optimum's merged decoders. One body extends the
// cache, and gives empty tensors for the encoder's keys. The other runs first, and computes both.
#pragma once

#include "inlay/Dialect/Inlay/State.h"

#include "llvm/ADT/MapVector.h"

namespace inlay {

/// Rewrites a graph's branches so that both bodies give the next value of the state, unpadded.
class BranchedState {
public:
  /// Whether `after` is a result of a branch, less its padding.
  static bool isFromBranch(Value after);
  /// Whether one of its bodies gives an empty tensor, which means that the state stays as it is.
  static bool isFilledOnce(Value after);

  // These return why they cannot tie the two, or nothing. After a failure the graph is of no use.
  std::string tieGrowing(BlockArgument before, OpOperand &after);
  /// Comes after every call of tieGrowing, since the cache's length tells the runs apart.
  std::string tieFilledOnce(BlockArgument before, OpOperand &after);

  /// Removes the padding and the sizes that the ties have left without a use.
  void cleanUp();

private:
  struct Branch {
    /// For each body, the lengths of the caches that it starts anew.
    std::array<SmallVector<Dim>, 2> restarted;
    std::array<bool, 2> needsFilled = {};
  };
  llvm::MapVector<IfOp, Branch> branches;
};

} // namespace inlay
