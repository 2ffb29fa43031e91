// The order of the graph passes, and their names on a command line.
#include "inlay/Transforms/Passes.h"

#include "mlir/Pass/PassRegistry.h"
#include "mlir/Transforms/Passes.h"

namespace inlay {

#define GEN_PASS_REGISTRATION
#include "inlay/Transforms/Passes.h.inc"

void addCleanup(mlir::OpPassManager &passes) {
  passes.addPass(mlir::createCanonicalizerPass());
  passes.addPass(createMergeEqualOpsPass());
}

void addWeightSinking(mlir::OpPassManager &passes) {
  passes.addPass(createSinkWeightsPass());
  addCleanup(passes);
}

void addGraphOptimization(mlir::OpPassManager &passes, const FoldScalesPassOptions &folding) {
  passes.addPass(createLowerQuantizationPass());
  // Twice, since CSE makes equal operands that a map then lists once.
  addCleanup(passes);
  addCleanup(passes);
  passes.addPass(createRaisePass());
  addCleanup(passes);
  passes.addPass(createRaiseMasksPass());
  addCleanup(passes);
  passes.addPass(createHoistRowsPass());
  addCleanup(passes);
  passes.addPass(createChooseLayoutPass());
  addCleanup(passes);
  passes.addPass(createFoldScalesPass(folding));
}

void registerGraphPasses() { registerGeneratedGraphPasses(); }

} // namespace inlay
