// Turns steps, and the loops and branches around them, into the function that the runtime calls.
#include "../Binds.h"
#include "../Form/ArenaRegions.h"
#include "Abi.h"
#include "inlay/Dialect/ControlFlow.h"
#include "inlay/abi.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "llvm/ADT/StringSet.h"
#include "llvm/ADT/TypeSwitch.h"

namespace inlay {

namespace {

using Environment = InlayAbiEnvironment;
using Predicate = LLVM::ICmpPredicate;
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

class EntryLowering {
public:
  EntryLowering(func::FuncOp function, StringRef name, const llvm::StringMap<KernelCall> &kernels)
      : kernels(kernels), runStep(getStepFunction(function)),
        b(function, name, 1, 0, LLVM::Linkage::External), symbols(kernel::getSymbols(function)) {
    size_t slots = 1;
    function.walk([&](kernel::DispatchOp step) {
      slots =
          std::max(slots, 1 + step.getViews().size() + kernels.at(step.getCallee()).symbols.size());
    });
    arguments = allocateSlots(slots);
    LLVM::StoreOp::create(b, b.environment, arguments);
    function.walk([&](kernel::LoopOp loop) { counters[loop] = allocateSlots(1); });
    if (auto regions = function->getAttrOfType<DimsAttr>(arenaRegionsAttr))
      for (const Dim &dim : regions.getDims())
        arenaRegions.push_back(valueOf(dim));
    function.walk([&](kernel::DispatchOp step) {
      if (auto symbol = step->getAttrOfType<DimAttr>(bindsAttr))
        bound[getName(symbol)] = allocateSlots(1);
    });
    lower(function.front());
    for (auto [number, symbol] : llvm::enumerate(getOutputSymbols(function))) {
      Value size = getSymbol(symbol.name);
      Value sizes = b.field(b.pointer, offsetof(Environment, outputSizes));
      LLVM::StoreOp::create(b, size, offsetBy(b, sizes, number * slotBytes));
    }
    LLVM::ReturnOp::create(b, b.integer(b.i32, INLAY_ABI_DONE));
  }

  /// A symbol that was used and has no value, if there is one.
  std::string unknown;

private:
  Value allocateSlots(size_t count) {
    return LLVM::AllocaOp::create(b, b.pointer, b.i64,
                                  b.integer(b.i64, static_cast<int64_t>(count)), slotBytes);
  }

  Value getSymbol(StringRef symbol) {
    if (hasValue.contains(symbol))
      return LLVM::LoadOp::create(b, b.i64, bound.at(symbol));
    if (Value counter = iterations.lookup(symbol))
      return LLVM::LoadOp::create(b, b.i64, counter);
    if (Value counter = parities.lookup(symbol))
      return LLVM::AndOp::create(b, LLVM::LoadOp::create(b, b.i64, counter), b.integer(b.i64, 1));
    auto *found =
        llvm::find_if(symbols, [&](const DimToken &token) { return token.name == symbol; });
    if (found == symbols.end())
      unknown = symbol;
    return loadAt(b, b.i64, b.field(b.pointer, offsetof(Environment, symbols)),
                  (found - symbols.begin()) * slotBytes);
  }

  Value valueOf(const Dim &dim) {
    return b.createOrFold<arith::IndexCastOp>(
        b.i64, evaluate(b, dim, [&](StringRef symbol) { return getSymbol(symbol); }));
  }

  Value getStart(kernel::BufferOp buffer) {
    std::optional<uint64_t> region = buffer.getPart();
    if (buffer.getSpace() != kernel::Space::Arena || !region)
      return locate(b, buffer);
    Value planned = b.integer(b.i64, buffer.getPositionAttr().getInt() / INLAY_ABI_ALIGNMENT);
    Value scaled = LLVM::MulOp::create(b, planned, arenaRegions[2 * *region + 1]);
    scaled = LLVM::LShrOp::create(b, scaled, b.integer(b.i64, arenaScaleBits));
    scaled = LLVM::MulOp::create(b, scaled, b.integer(b.i64, INLAY_ABI_ALIGNMENT));
    Value offset = LLVM::AddOp::create(b, arenaRegions[2 * *region], scaled);
    return LLVM::GEPOp::create(b, b.pointer, b.getI8Type(),
                               b.field(b.pointer, offsetof(Environment, arena)), offset);
  }

  Value getAddress(Value operand) {
    auto view = operand.getDefiningOp<kernel::ViewOp>();
    Value start = getStart(view.getBuffer().getDefiningOp<kernel::BufferOp>());
    Dim bytes = view.getOffset().getValue() * getElementBytes(view.getType().getElementType());
    return bytes == 0 ? start
                      : LLVM::GEPOp::create(b, b.pointer, b.getI8Type(), start, valueOf(bytes));
  }

  Value isTrue(Value view) {
    return b.compare(Predicate::ne, LLVM::LoadOp::create(b, b.getI8Type(), getAddress(view)), 0);
  }

  void lower(Block &steps) {
    for (Operation &op : steps)
      TypeSwitch<Operation *>(&op).Case<kernel::DispatchOp, kernel::LoopOp, kernel::IfOp>(
          [&](auto step) { lower(step); });
  }

  void lower(kernel::DispatchOp step) {
    const KernelCall &call = kernels.at(step.getCallee());
    size_t slot = 0;
    auto pass = [&](Value value) {
      LLVM::StoreOp::create(b, value, offsetBy(b, arguments, ++slot * slotBytes));
    };
    for (Value view : step.getViews())
      pass(getAddress(view));
    for (const std::string &symbol : call.symbols)
      pass(getSymbol(symbol));
    Values operands = {b.environment, LLVM::AddressOfOp::create(b, b.pointer, step.getCallee()),
                       arguments, valueOf(call.tasks), b.integer(b.i64, stepCount++)};
    Value status = LLVM::CallOp::create(b, runStep, operands).getResult();
    b.returnIf(b.compare(Predicate::ne, status, INLAY_ABI_DONE), [&] { return status; });
    if (auto symbol = step->getAttrOfType<DimAttr>(bindsAttr)) {
      Value size = LLVM::LoadOp::create(b, b.i64, getAddress(step.getViews().back()));
      LLVM::StoreOp::create(b, size, bound.at(getName(symbol)));
      hasValue.insert(getName(symbol));
    }
  }

  void lower(kernel::LoopOp loop) {
    Value counter = counters[loop];
    Block *head = b.function.addBlock(), *body = b.function.addBlock();
    Block *after = b.function.addBlock();
    LLVM::StoreOp::create(b, b.integer(b.i64, 0), counter);
    LLVM::BrOp::create(b, head);

    b.setInsertionPointToEnd(head);
    Value done = LLVM::LoadOp::create(b, b.i64, counter);
    Value goesOn = loop.getCondition() ? isTrue(loop.getCondition()) : Value();
    if (DimAttr count = loop.getCountAttr())
      goesOn =
          b.both(goesOn, LLVM::ICmpOp::create(b, Predicate::slt, done, valueOf(count.getValue())));
    LLVM::CondBrOp::create(b, goesOn ? goesOn : b.integer(b.getI1Type(), 1), body, after);

    // A body may have no step, which would look at the clock and the flag.
    b.setInsertionPointToEnd(body);
    b.callHook(b.integer(b.i64, -1));
    b.returnIfAborted();
    std::string iteration = getName(loop.getIteration());
    iterations[iteration] = parities[getName(loop.getParity())] = counter;
    lower(loop.getRegion().front());
    iterations.erase(iteration);
    LLVM::StoreOp::create(b, LLVM::AddOp::create(b, done, b.integer(b.i64, 1)), counter);
    LLVM::BrOp::create(b, head);
    b.setInsertionPointToEnd(after);
  }

  void lower(kernel::IfOp branch) {
    std::array<Block *, 2> bodies = {b.function.addBlock(), b.function.addBlock()};
    Block *after = b.function.addBlock();
    LLVM::CondBrOp::create(b, isTrue(branch.getCondition()), bodies[0], bodies[1]);
    for (auto [body, steps] : llvm::zip_equal(bodies, branch->getRegions())) {
      b.setInsertionPointToEnd(body);
      lower(steps.front());
      LLVM::BrOp::create(b, after);
    }
    b.setInsertionPointToEnd(after);
  }

  /// A symbol with one value is a constant, and has no name.
  static std::string getName(DimAttr symbol) {
    return getSoleSymbol(symbol.getValue()).value_or(DimToken()).name;
  }

  const llvm::StringMap<KernelCall> &kernels;
  LLVM::LLVMFuncOp runStep;
  FunctionBuilder b;
  SmallVector<DimToken> symbols;
  Value arguments;
  Values arenaRegions;
  int64_t stepCount = 0;
  /// Where each loop counts its finished iterations: by loop, and by the names of its two symbols.
  DenseMap<Operation *, Value> counters;
  llvm::StringMap<Value> iterations, parities;
  /// Where the sizes that depend on data are kept, and those that an earlier step has written.
  llvm::StringMap<Value> bound;
  llvm::StringSet<> hasValue;
};

} // namespace

LogicalResult lowerEntry(func::FuncOp function, StringRef name,
                         const llvm::StringMap<KernelCall> &kernels) {
  WalkResult walk = function.walk([](kernel::BufferOp buffer) -> WalkResult {
    if (!buffer.getPosition())
      return buffer.emitOpError() << "must have a position before it is lowered";
    return WalkResult::advance();
  });
  if (walk.wasInterrupted())
    return failure();
  if (std::string unknown = EntryLowering(function, name, kernels).unknown; !unknown.empty())
    return function.emitError() << "the symbol '" << unknown << "' is in no input's shape";
  function.erase();
  return success();
}

} // namespace inlay
