// Builds the functions that run a graph's steps.
#pragma once

#include "Abi.h"
#include "inlay/abi.h"

namespace inlay {

using Environment = InlayAbiEnvironment;
using Predicate = LLVM::ICmpPredicate;

/// Its functions begin with the environment, and return a status.
class FunctionBuilder : public IndexBuilder {
public:
  FunctionBuilder(Operation *before, StringRef name, size_t pointers, size_t integers,
                  LLVM::Linkage linkage)
      : IndexBuilder(UnknownLoc::get(before->getContext()), OpBuilder(before)) {
    begin(name, pointers, integers, linkage);
  }

  /// Starts a function where the builder stands, and goes on in it.
  void begin(StringRef name, size_t pointers, size_t integers, LLVM::Linkage linkage) {
    SmallVector<Type> parameters(pointers, pointer);
    parameters.append(integers, i64);
    function = LLVM::LLVMFuncOp::create(*this, name, LLVM::LLVMFunctionType::get(i32, parameters),
                                        linkage);
    function.setNoInline(true);
    setInsertionPointToEnd(function.addEntryBlock(*this));
    environment = function.getArgument(0);
  }

  Value integer(Type type, int64_t value) { return LLVM::ConstantOp::create(*this, type, value); }
  Value field(Type type, size_t offset) { return loadAt(*this, type, environment, offset); }
  Value compare(LLVM::ICmpPredicate predicate, Value value, int64_t constant) {
    return LLVM::ICmpOp::create(*this, predicate, value, integer(value.getType(), constant));
  }

  void call(Value callee, ValueRange arguments) {
    Values operands = {callee};
    llvm::append_range(operands, arguments);
    auto type = LLVM::LLVMFunctionType::get(getType<LLVM::LLVMVoidType>(),
                                            llvm::to_vector(arguments.getTypes()));
    LLVM::CallOp::create(*this, type, operands);
  }

  /// Returns what `leave` gives if the condition holds, and otherwise goes on.
  void returnIf(Value condition, function_ref<Value()> leave) {
    Block *exit = function.addBlock(), *next = function.addBlock();
    LLVM::CondBrOp::create(*this, condition, exit, next);
    setInsertionPointToEnd(exit);
    LLVM::ReturnOp::create(*this, leave());
    setInsertionPointToEnd(next);
  }

  void returnIfAborted() {
    Value abort = LLVM::LoadOp::create(*this, i32, field(pointer, offsetof(Environment, abort)), 4,
                                       false, false, false, false, LLVM::AtomicOrdering::monotonic);
    returnIf(compare(Predicate::ne, abort, 0), [&] { return integer(i32, INLAY_ABI_ABORTED); });
  }

  void callHook(Value step) {
    Value hook = field(pointer, offsetof(Environment, stepEnded));
    when(LLVM::ICmpOp::create(*this, Predicate::ne, hook, LLVM::ZeroOp::create(*this, pointer)),
         [&] { call(hook, {environment, step}); });
  }

  Type pointer = getType<LLVM::LLVMPointerType>(), i32 = getI32Type(), i64 = getI64Type();
  LLVM::LLVMFuncOp function;
  Value environment;
};

/// Builds `step(environment, kernel, arguments, tasks, number)`, which all entry functions share.
LLVM::LLVMFuncOp getStepFunction(func::FuncOp user);

} // namespace inlay
