// Turns steps, and the loops and branches around them, into the function that the runtime calls.
#include "FunctionBuilder.h"
#include "inlay/Dialect/Inlay/ControlFlow.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "llvm/ADT/StringSet.h"
#include "llvm/ADT/TypeSwitch.h"

namespace inlay {

namespace {

/// LLVM's time grows faster than a function does, so a longer list of steps is cut into pieces.
constexpr int64_t longestList = 1024, stepsPerPiece = 128;

/// Guards count too, and so do loops and branches, with their bodies.
int64_t countSteps(Operation &root) {
  int64_t count = 0;
  root.walk([&](Operation *op) {
    count += isa<kernel::DispatchOp, kernel::LoopOp, kernel::IfOp, GuardOp>(op);
  });
  return count;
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
  case kernel::Space::RowOffsets: {
    Value rows = b.field(b.i64, offsetof(Environment, rowCount));
    return LLVM::GEPOp::create(
        b, b.pointer, b.i64, b.field(b.pointer, offsetof(Environment, rowOffsets)),
        ValueRange{LLVM::MulOp::create(b, rows, b.integer(b.i64, static_cast<int64_t>(position)))});
  }
  case kernel::Space::Seed:
    return offsetBy(b, b.environment, offsetof(Environment, seed));
  case kernel::Space::Arena:
    return offsetBy(b, b.field(b.pointer, offsetof(Environment, arena)), position);
  }
  llvm_unreachable("a buffer lies nowhere");
}

Value isBroken(FunctionBuilder &b, Relation relation, Value lhs, Value rhs) {
  auto test = [&](Predicate predicate) { return LLVM::ICmpOp::create(b, predicate, lhs, rhs); };
  switch (relation) {
  case Relation::Equal:
    return test(Predicate::ne);
  case Relation::EqualOrOne:
    return b.both(isBroken(b, Relation::Equal, lhs, rhs), b.compare(Predicate::ne, lhs, 1));
  case Relation::Broadcast:
    return b.both(isBroken(b, Relation::EqualOrOne, lhs, rhs), b.compare(Predicate::ne, rhs, 1));
  case Relation::Multiple: {
    Value rest = LLVM::SRemOp::create(b, lhs, LLVM::SMaxOp::create(b, rhs, b.integer(b.i64, 1)));
    Value isLeft = b.compare(Predicate::ne, rest, 0);
    return LLVM::OrOp::create(b, isLeft, b.compare(Predicate::sle, rhs, 0));
  }
  case Relation::AtLeast:
    return test(Predicate::slt);
  case Relation::AtMost:
    return test(Predicate::sgt);
  }
  llvm_unreachable("a guard of no relation");
}

class EntryLowering {
public:
  EntryLowering(func::FuncOp function, StringRef name, const llvm::StringMap<KernelCall> &kernels)
      : name(name), kernels(kernels), runStep(getStepFunction(function)),
        b(function, name, 1, 0, LLVM::Linkage::External), symbols(kernel::getSymbols(function)) {
    size_t slots = 1;
    function.walk([&](kernel::DispatchOp step) {
      slots =
          std::max(slots, 1 + step.getViews().size() + kernels.at(step.getCallee()).symbols.size());
    });
    arguments = allocateSlots(slots);
    LLVM::StoreOp::create(b, b.environment, arguments);
    SmallVector<std::string> bindings;
    function.walk([&](kernel::DispatchOp step) {
      if (auto symbol = step->getAttrOfType<DimAttr>(kernel::bindsAttr))
        bindings.push_back(getName(symbol));
    });
    function.walk([&](kernel::LoopOp loop) { counters.insert({loop, counters.size()}); });
    if (countSteps(*function) > longestList)
      frame = allocateSlots(1 + counters.size() + bindings.size());
    addCells(counters.size());
    if (auto regions = function->getAttrOfType<DimsAttr>(kernel::arenaRegionsAttr))
      regionSizes = regions.getDims();
    findArenaRegions();
    for (auto [number, symbol] : llvm::enumerate(bindings))
      bound[symbol] = counters.size() + number;
    addCells(bindings.size());

    lower(function.front());
    for (auto [number, symbol] : llvm::enumerate(kernel::getOutputSymbols(function))) {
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

  /// A cell holds a loop's counter, or a size that depends on data.
  void addCells(size_t count) {
    for (size_t cell = 0; !frame && cell < count; ++cell)
      cells.push_back(allocateSlots(1));
  }

  Value getCell(size_t cell) { return frame ? offsetBy(b, frame, cell * slotBytes) : cells[cell]; }
  Value loadCell(size_t cell) { return LLVM::LoadOp::create(b, b.i64, getCell(cell)); }

  void findArenaRegions() {
    for (const Dim &dim : regionSizes)
      arenaRegions.push_back(valueOf(dim));
  }

  Value getSymbol(StringRef symbol) {
    if (hasValue.contains(symbol))
      return loadCell(bound.at(symbol));
    if (iterations.contains(symbol))
      return loadCell(iterations[symbol]);
    if (parities.contains(symbol)) {
      Value done = loadCell(parities[symbol]);
      return LLVM::AndOp::create(b, done, b.integer(b.i64, 1));
    }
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
    scaled = LLVM::LShrOp::create(b, scaled, b.integer(b.i64, kernel::arenaScaleBits));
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
    int64_t total = 0;
    for (Operation &op : steps)
      total += countSteps(op);
    if (total <= longestList)
      return lowerInPlace(steps.begin(), steps.end());
    for (Block::iterator end = steps.begin(); end != steps.end();) {
      Block::iterator begin = end;
      for (int64_t count = 0; end != steps.end() && count < stepsPerPiece; ++end)
        count += countSteps(*end);
      Values operands = {b.environment, arguments, frame};
      returnUnlessDone(LLVM::CallOp::create(b, lowerAsPiece(begin, end), operands).getResult());
    }
  }

  void lowerInPlace(Block::iterator begin, Block::iterator end) {
    for (Operation &op : llvm::make_range(begin, end))
      TypeSwitch<Operation *>(&op).Case<kernel::DispatchOp, kernel::LoopOp, kernel::IfOp, GuardOp>(
          [&](auto step) { lower(step); });
  }

  /// Builds `piece(environment, arguments, frame)`, and leaves all as it was for its caller.
  LLVM::LLVMFuncOp lowerAsPiece(Block::iterator begin, Block::iterator end) {
    OpBuilder::InsertionGuard guard(b);
    auto caller =
        std::tuple(b.function, b.environment, arguments, frame, std::exchange(arenaRegions, {}));
    b.setInsertionPoint(b.function);
    b.begin(name + ".piece" + std::to_string(pieceCount++), 3, 0, LLVM::Linkage::Internal);
    LLVM::LLVMFuncOp piece = b.function;
    arguments = piece.getArgument(1);
    frame = piece.getArgument(2);
    findArenaRegions();
    lowerInPlace(begin, end);
    LLVM::ReturnOp::create(b, b.integer(b.i32, INLAY_ABI_DONE));
    std::tie(b.function, b.environment, arguments, frame, arenaRegions) = caller;
    return piece;
  }

  void returnUnlessDone(Value status) {
    b.returnIf(b.compare(Predicate::ne, status, INLAY_ABI_DONE), [&] { return status; });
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
    returnUnlessDone(LLVM::CallOp::create(b, runStep, operands).getResult());
    if (auto symbol = step->getAttrOfType<DimAttr>(kernel::bindsAttr)) {
      Value size = LLVM::LoadOp::create(b, b.i64, getAddress(step.getViews().back()));
      LLVM::StoreOp::create(b, size, getCell(bound.at(getName(symbol))));
      hasValue.insert(getName(symbol));
    }
  }

  void lower(GuardOp guard) {
    Values sizes = {valueOf(guard.getLhs().getValue()), valueOf(guard.getRhs().getValue())};
    b.returnIf(isBroken(b, guard.getRelation(), sizes[0], sizes[1]), [&] {
      auto report = [&](Value value, size_t field) {
        LLVM::StoreOp::create(b, value, offsetBy(b, b.environment, field));
      };
      report(b.integer(b.i64, guardCount++), offsetof(Environment, failedGuard));
      for (auto [side, size] : llvm::enumerate(sizes))
        report(size, offsetof(Environment, failedSizes) + side * slotBytes);
      return b.integer(b.i32, INLAY_ABI_GUARD_FAILED);
    });
  }

  void lower(kernel::LoopOp loop) {
    Value counter = getCell(counters[loop]);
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
    iterations[iteration] = parities[getName(loop.getParity())] = counters[loop];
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

  std::string name;
  const llvm::StringMap<KernelCall> &kernels;
  LLVM::LLVMFuncOp runStep;
  FunctionBuilder b;
  SmallVector<DimToken> symbols;
  Value arguments;
  /// The cells lie together in `frame` if pieces share them, and otherwise apart, so that LLVM
  /// keeps them in registers.
  Value frame;
  Values cells;
  Shape regionSizes;
  Values arenaRegions;
  int64_t stepCount = 0, guardCount = 0, pieceCount = 0;
  /// Where each loop counts its finished iterations: by loop, and by the names of its two symbols.
  DenseMap<Operation *, size_t> counters;
  llvm::StringMap<size_t> iterations, parities;
  /// Where the sizes that depend on data are kept, and those that an earlier step has written.
  llvm::StringMap<size_t> bound;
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
