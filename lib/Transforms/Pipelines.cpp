// The order of the graph passes, and their names on a command line.
#include "inlay/Transforms/Passes.h"

#include "mlir/Pass/PassRegistry.h"
#include "mlir/Transforms/Passes.h"

namespace inlay {

#define GEN_PASS_REGISTRATION
#include "inlay/Transforms/Passes.h.inc"

static void addCleanup(mlir::OpPassManager &passes) {
  passes.addPass(mlir::createCanonicalizerPass());
  passes.addPass(createMergeEqualOpsPass());
}

void addGraphOptimization(mlir::OpPassManager &passes, const Target &target, WeightStorage storage,
                          bool winograd) {
  passes.addPass(createSinkWeightsPass());
  addCleanup(passes);
  passes.addPass(createLowerQuantizationPass({target.byteDots, winograd}));
  // Twice, since CSE makes equal operands that a map then lists once.
  addCleanup(passes);
  addCleanup(passes);
  passes.addPass(createRaisePass());
  addCleanup(passes);
  passes.addPass(createChooseLayoutPass());
  addCleanup(passes);
  passes.addPass(createFoldScalesPass({storage != WeightStorage::F16}));
  passes.addPass(createNarrowWeightsPass({storage, target.hasF16Conversion()}));
}

void addPrepareSplitting(mlir::OpPassManager &passes) {
  addCleanup(passes);
  passes.addPass(createSplitPreparePass());
  passes.addPass(createFuseMapsPass());
  addCleanup(passes);
}

void registerGraphPasses() {
  registerGeneratedGraphPasses();
  mlir::PassPipelineRegistration<>("inlay-optimize-graph", "All passes before kernel selection",
                                   [](mlir::OpPassManager &passes) {
                                     addGraphOptimization(passes,
                                                          llvm::cantFail(Target::find("x86-64-v3")),
                                                          WeightStorage::F32, /*winograd=*/true);
                                   });
  mlir::PassPipelineRegistration<>("inlay-split-and-fuse",
                                   "All graph passes after kernel selection", addPrepareSplitting);
}

} // namespace inlay
