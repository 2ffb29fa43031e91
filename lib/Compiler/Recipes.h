// Bakes what depends on updatable weights: runs those prepare calls on the base's values, and keeps
// each as a recipe that the runtime can run on others.
#pragma once

#include "PrepareLibrary.h"

namespace inlay {

struct BakedRecipes {
  /// All but the origins. It points into `storage`, the library, and the raw tensors' owners.
  format::Updates updates;
  format::Id layoutId = {};
  std::vector<Pages> storage;
};

/// Puts an inlay.stored with a part in the place of each result of such a call. Graphs share the
/// calls that have the same function and the same inputs.
FailureOr<BakedRecipes> bakeRecipes(ModuleOp module, ArrayRef<format::RawTensor> raw,
                                    const PrepareLibrary &library);

} // namespace inlay
