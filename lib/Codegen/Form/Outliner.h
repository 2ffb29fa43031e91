// Makes one kernel's function, and the step that calls it.
#pragma once

#include "View.h"

#include "mlir/IR/BuiltinOps.h"

namespace inlay {

/// A kernel before it is outlined. The views follow kernel::KernelOp.
struct KernelPlan {
  /// The inlay op that the kernel computes before its region; null for a map.
  Operation *anchor = nullptr;
  std::vector<View> sources, inputs, tables;
  View output;
  std::unique_ptr<Region> region = std::make_unique<Region>();

  /// Gives the plan a region that yields its one argument.
  void setIdentityRegion(Location loc);
};

/// Orders a map's axes for vectors, drops those of size 1, and merges those that memory allows.
void simplifyAxes(KernelPlan &plan);

class Outliner {
public:
  explicit Outliner(ModuleOp module) : module(module), symbols(module) {}

  /// Appends the step to `entry`, unless its output is empty.
  void addStep(Block &entry, Location loc, KernelPlan plan);

private:
  ModuleOp module;
  SymbolTable symbols;
  int64_t count = 0;
};

} // namespace inlay
