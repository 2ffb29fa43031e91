// Runs one step: on the pool or in place, between the checks for an abort and for a failure.
#include "FunctionBuilder.h"

namespace inlay {

constexpr StringLiteral stepFunctionName = "inlay.step";

LLVM::LLVMFuncOp getStepFunction(func::FuncOp user) {
  if (auto known =
          user->getParentOfType<ModuleOp>().lookupSymbol<LLVM::LLVMFuncOp>(stepFunctionName))
    return known;
  FunctionBuilder b(&user->getBlock()->front(), stepFunctionName, 3, 2, LLVM::Linkage::Internal);
  Value kernel = b.function.getArgument(1), arguments = b.function.getArgument(2);
  Value tasks = b.function.getArgument(3), number = b.function.getArgument(4);
  b.returnIfAborted();

  Value failedStep = offsetBy(b, b.environment, offsetof(Environment, failedStep));
  LLVM::StoreOp::create(b, b.integer(b.i64, -1), failedStep);
  b.when(
      b.compare(Predicate::sgt, tasks, 1),
      [&] {
        b.call(b.field(b.pointer, offsetof(Environment, parallelFor)),
               {b.environment, kernel, arguments, tasks});
      },
      [&] {
        b.call(kernel, {arguments, b.integer(b.i64, 0), tasks,
                        b.field(b.pointer, offsetof(Environment, scratch))});
      });
  b.returnIf(b.compare(Predicate::sge, LLVM::LoadOp::create(b, b.i64, failedStep), 0), [&] {
    LLVM::StoreOp::create(b, number, failedStep);
    return b.integer(b.i32, INLAY_ABI_CHECK_FAILED);
  });

  b.callHook(number);
  LLVM::ReturnOp::create(b, b.integer(b.i32, INLAY_ABI_DONE));
  return b.function;
}

} // namespace inlay
