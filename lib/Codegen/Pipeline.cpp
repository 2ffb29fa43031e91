// The order of the code generation passes.
#include "inlay/Codegen/Passes.h"
#include "inlay/Math/Passes.h"
#include "inlay/Transforms/Passes.h"

#include "mlir/Conversion/AffineToStandard/AffineToStandard.h"
#include "mlir/Conversion/ArithToLLVM/ArithToLLVM.h"
#include "mlir/Conversion/ControlFlowToLLVM/ControlFlowToLLVM.h"
#include "mlir/Conversion/MathToLLVM/MathToLLVM.h"
#include "mlir/Conversion/ReconcileUnrealizedCasts/ReconcileUnrealizedCasts.h"
#include "mlir/Conversion/SCFToControlFlow/SCFToControlFlow.h"
#include "mlir/Conversion/UBToLLVM/UBToLLVM.h"
#include "mlir/Conversion/VectorToLLVM/ConvertVectorToLLVMPass.h"
#include "mlir/Transforms/Passes.h"

namespace inlay {

#define GEN_PASS_DEF_SETTARGET
#define GEN_PASS_REGISTRATION
#include "inlay/Codegen/Passes.h.inc"

namespace {

struct SetTarget : impl::SetTargetBase<SetTarget> {
  using Base::Base;

  void runOnOperation() override {
    llvm::Expected<const Target &> target = Target::find(level);
    if (target)
      return setTarget(getOperation(), *target);
    getOperation().emitError(llvm::toString(target.takeError()));
    signalPassFailure();
  }
};

} // namespace

void addOptimization(OpPassManager &passes, const CodegenOptions &options,
                     ArrayRef<const Target *> levels) {
  auto names = llvm::map_to_vector(levels, [](const Target *level) { return level->name.str(); });
  auto chooseEncodings = [&](Products products) {
    bool isTuned = options.strategy == Strategy::Tuned;
    passes.addNestedPass<func::FuncOp>(createChooseEncodings(
        {products, options.weights, isTuned ? options.activations : Activations::F32,
         options.winograd && isTuned, names}));
  };
  addWeightSinking(passes);
  // Quantized products must be lowered before scales are folded, and the weights of float products
  // can be narrowed only after that.
  chooseEncodings(Products::Quantized);
  addGraphOptimization(passes, {.intoMatmuls = options.weights != WeightStorage::F16});
  chooseEncodings(Products::Float);
}

void addKernelSelection(OpPassManager &passes, const CodegenOptions &options) {
  if (options.strategy != Strategy::Tuned)
    return;
  // A tied embedding and its layer were narrowed separately, and must be one matrix again.
  passes.addNestedPass<func::FuncOp>(createCSEPass());
  passes.addNestedPass<func::FuncOp>(createSelectKernels());
}

void addKernelFormation(OpPassManager &passes, const CodegenOptions &options) {
  OpPassManager &functions = passes.nest<func::FuncOp>();
  functions.addPass(createExpandOps({options.strategy}));
  functions.addPass(createCanonicalizerPass());
  functions.addPass(createMergeEqualOpsPass());
  functions.addPass(createFuseMapsPass());
  functions.addPass(createTraceRows());
  functions.addPass(createSplitAttention());
  functions.addPass(createFuseHalves());
  functions.addPass(createFuseLowRank());
  functions.addPass(createGroupKernels());
  functions.addPass(createAssignBuffers());
  passes.addPass(createOutlineKernels());
  passes.addPass(createShareKernels());
  passes.addPass(createPlanArena());
}

void addTiling(OpPassManager &passes, const CodegenOptions &options) {
  passes.addNestedPass<func::FuncOp>(createTile({options.strategy}));
}

void addVectorization(OpPassManager &passes, const CodegenOptions &) {
  passes.addNestedPass<func::FuncOp>(createVectorize());
  passes.addNestedPass<func::FuncOp>(createCSEPass());
}

void addLoweringToLLVM(OpPassManager &passes, const CodegenOptions &) {
  passes.addPass(createLowerToAbi());
  OpPassManager &functions = passes.nest<LLVM::LLVMFuncOp>();
  functions.addPass(createExpandMath());
  functions.addPass(createLowerAffinePass());
  functions.addPass(createSCFToControlFlowPass());
  passes.addPass(createConvertVectorToLLVMPass());
  passes.addPass(createConvertMathToLLVMPass());
  passes.addPass(createArithToLLVMConversionPass());
  passes.addPass(createConvertControlFlowToLLVMPass());
  passes.addPass(createUBToLLVMConversionPass());
  passes.addPass(createReconcileUnrealizedCastsPass());
}

void registerCodegenPasses() {
  registerGeneratedCodegenPasses();
  PassPipelineRegistration<>("inlay-optimize-graph", "All passes before kernel selection",
                             [](OpPassManager &passes) { addOptimization(passes, {}); });
}

} // namespace inlay
