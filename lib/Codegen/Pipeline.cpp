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

FailureOr<const Target *> findTarget(Operation *op, StringRef name) {
  llvm::Expected<const Target &> target = Target::find(name);
  if (!target)
    return op->emitError(llvm::toString(target.takeError()));
  return &*target;
}

void addKernelSelection(OpPassManager &passes, const CodegenOptions &options, bool winograd) {
  if (options.strategy == Strategy::Tuned)
    passes.addNestedPass<func::FuncOp>(createSelectKernels({options.target.name.str(), winograd}));
}

void addKernelFormation(OpPassManager &passes, const CodegenOptions &options) {
  OpPassManager &functions = passes.nest<func::FuncOp>();
  functions.addPass(createExpandOps({options.strategy}));
  functions.addPass(createCanonicalizerPass());
  functions.addPass(createMergeEqualOpsPass());
  functions.addPass(createFuseMapsPass());
  passes.addPass(createFormKernels());
  passes.addPass(createShareKernels());
  passes.addPass(createPlanArena());
}

void addTiling(OpPassManager &passes, const CodegenOptions &options) {
  passes.addNestedPass<func::FuncOp>(createTile({options.target.name.str(), options.strategy}));
}

void addVectorization(OpPassManager &passes, const CodegenOptions &options) {
  passes.addNestedPass<func::FuncOp>(createVectorize({options.target.name.str()}));
  passes.addNestedPass<func::FuncOp>(createCSEPass());
}

void addLoweringToLLVM(OpPassManager &passes, const CodegenOptions &options) {
  passes.addPass(createLowerToAbi());
  OpPassManager &functions = passes.nest<LLVM::LLVMFuncOp>();
  functions.addPass(createExpandMath({options.target.name.str()}));
  functions.addPass(createLowerAffinePass());
  functions.addPass(createSCFToControlFlowPass());
  passes.addPass(createConvertVectorToLLVMPass());
  passes.addPass(createConvertMathToLLVMPass());
  passes.addPass(createArithToLLVMConversionPass());
  passes.addPass(createConvertControlFlowToLLVMPass());
  passes.addPass(createUBToLLVMConversionPass());
  passes.addPass(createReconcileUnrealizedCastsPass());
}

} // namespace inlay
