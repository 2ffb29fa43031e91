// Turns a list of steps into the function that the runtime calls.
#include "Abi.h"
#include "inlay/abi.h"

#include "mlir/Dialect/Arith/IR/Arith.h"

namespace inlay {

namespace {

using Environment = InlayAbiEnvironment;
constexpr StringLiteral stepFunctionName = "inlay.step";

/// What the functions here share: they begin with the environment, and return a status.
class FunctionBuilder : public IndexBuilder {
public:
  FunctionBuilder(Operation *before, StringRef name, size_t pointers, size_t integers,
                  LLVM::Linkage linkage)
      : IndexBuilder(UnknownLoc::get(before->getContext()), OpBuilder(before)) {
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

  Type pointer = getType<LLVM::LLVMPointerType>(), i32 = getI32Type(), i64 = getI64Type();
  LLVM::LLVMFuncOp function;
  Value environment;
};

/// Builds `step(environment, kernel, arguments, tasks, number)`, which all entry functions share.
LLVM::LLVMFuncOp getStepFunction(func::FuncOp user) {
  if (auto known =
          user->getParentOfType<ModuleOp>().lookupSymbol<LLVM::LLVMFuncOp>(stepFunctionName))
    return known;
  FunctionBuilder b(&user->getBlock()->front(), stepFunctionName, 3, 2, LLVM::Linkage::Internal);
  Value kernel = b.function.getArgument(1), arguments = b.function.getArgument(2);
  Value tasks = b.function.getArgument(3), number = b.function.getArgument(4);
  using Predicate = LLVM::ICmpPredicate;

  Value abort = LLVM::LoadOp::create(b, b.i32, b.field(b.pointer, offsetof(Environment, abort)), 4,
                                     false, false, false, false, LLVM::AtomicOrdering::monotonic);
  b.returnIf(b.compare(Predicate::ne, abort, 0),
             [&] { return b.integer(b.i32, INLAY_ABI_ABORTED); });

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

  Value hook = b.field(b.pointer, offsetof(Environment, stepEnded));
  b.when(LLVM::ICmpOp::create(b, Predicate::ne, hook, LLVM::ZeroOp::create(b, b.pointer)),
         [&] { b.call(hook, {b.environment, number}); });
  LLVM::ReturnOp::create(b, b.integer(b.i32, INLAY_ABI_DONE));
  return b.function;
}

Value locate(FunctionBuilder &b, kernel::BufferOp buffer) {
  size_t position = buffer.getPosition().value_or(0);
  auto inTable = [&](size_t table) {
    return loadAt(b, b.pointer, b.field(b.pointer, table), position * slotBytes);
  };
  switch (buffer.getSpace()) {
  case kernel::Space::Input:
    return inTable(offsetof(Environment, inputs));
  case kernel::Space::Output:
    return inTable(offsetof(Environment, outputs));
  case kernel::Space::State:
    return inTable(offsetof(Environment, state));
  case kernel::Space::Updatable:
    return inTable(offsetof(Environment, updatable) + buffer.getPart().value_or(0) * slotBytes);
  case kernel::Space::Frozen:
    return offsetBy(b, b.field(b.pointer, offsetof(Environment, frozen)), position);
  case kernel::Space::Arena:
    return offsetBy(b, b.field(b.pointer, offsetof(Environment, arena)), position);
  }
  llvm_unreachable("a buffer lies nowhere");
}

} // namespace

LogicalResult lowerEntry(func::FuncOp function, StringRef name,
                         const llvm::StringMap<KernelCall> &kernels) {
  for (auto buffer : function.getOps<kernel::BufferOp>())
    if (!buffer.getPosition())
      return buffer.emitOpError() << "must have a position before it is lowered";
  LLVM::LLVMFuncOp runStep = getStepFunction(function);
  FunctionBuilder b(function, name, 1, 0, LLVM::Linkage::External);

  SmallVector<DimToken> symbols = kernel::getSymbols(function);
  std::string unknown;
  auto getSymbol = [&](StringRef symbol) {
    auto *found =
        llvm::find_if(symbols, [&](const DimToken &token) { return token.name == symbol; });
    if (found == symbols.end())
      unknown = symbol;
    return loadAt(b, b.i64, b.field(b.pointer, offsetof(Environment, symbols)),
                  (found - symbols.begin()) * slotBytes);
  };
  auto valueOf = [&](const Dim &dim) {
    return b.createOrFold<arith::IndexCastOp>(b.i64, evaluate(b, dim, getSymbol));
  };

  size_t slots = 1;
  for (auto step : function.getOps<kernel::DispatchOp>())
    slots =
        std::max(slots, 1 + step.getViews().size() + kernels.at(step.getCallee()).symbols.size());
  Value arguments = LLVM::AllocaOp::create(
      b, b.pointer, b.i64, b.integer(b.i64, static_cast<int64_t>(slots)), slotBytes);
  LLVM::StoreOp::create(b, b.environment, arguments);

  for (auto [number, step] : llvm::enumerate(function.getOps<kernel::DispatchOp>())) {
    const KernelCall &call = kernels.at(step.getCallee());
    size_t slot = 0;
    auto pass = [&](Value value) {
      LLVM::StoreOp::create(b, value, offsetBy(b, arguments, ++slot * slotBytes));
    };
    for (Value operand : step.getViews()) {
      auto view = operand.getDefiningOp<kernel::ViewOp>();
      Value start = locate(b, view.getBuffer().getDefiningOp<kernel::BufferOp>());
      Dim bytes = view.getOffset().getValue() * getElementBytes(view.getType().getElementType());
      pass(bytes == 0 ? start
                      : LLVM::GEPOp::create(b, b.pointer, b.getI8Type(), start, valueOf(bytes)));
    }
    for (const std::string &symbol : call.symbols)
      pass(getSymbol(symbol));
    Values operands = {b.environment, LLVM::AddressOfOp::create(b, b.pointer, step.getCallee()),
                       arguments, valueOf(call.tasks),
                       b.integer(b.i64, static_cast<int64_t>(number))};
    Value status = LLVM::CallOp::create(b, runStep, operands).getResult();
    b.returnIf(b.compare(LLVM::ICmpPredicate::ne, status, INLAY_ABI_DONE), [&] { return status; });
  }
  LLVM::ReturnOp::create(b, b.integer(b.i32, INLAY_ABI_DONE));
  if (!unknown.empty())
    return function.emitError() << "the symbol '" << unknown << "' is in no input's shape";
  function.erase();
  return success();
}

} // namespace inlay
