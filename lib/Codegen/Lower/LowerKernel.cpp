// Turns a kernel's function into one that runs a range of its tasks.
#include "Abi.h"
#include "inlay/abi.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Utils/StaticValueUtils.h"
#include "llvm/ADT/TypeSwitch.h"

namespace inlay {

Value evaluate(IndexBuilder &b, const Dim &dim, function_ref<Value(StringRef)> getSymbol) {
  using Kind = DimToken::Kind;
  Values stack;
  for (const DimToken &token : dim.postfix()) {
    if (token.kind == Kind::Constant || token.kind == Kind::Symbol) {
      stack.push_back(token.kind == Kind::Constant
                          ? b.get(token.value)
                          : arith::IndexCastOp::create(b, b.getIndexType(), getSymbol(token.name)));
      continue;
    }
    Value rhs = stack.pop_back_val(), &lhs = stack.back();
    lhs = token.kind == Kind::Add   ? b.createOrFold<arith::AddIOp>(lhs, rhs)
          : token.kind == Kind::Mul ? b.createOrFold<arith::MulIOp>(lhs, rhs)
          : token.kind == Kind::Min ? b.createOrFold<arith::MinSIOp>(lhs, rhs)
          : token.kind == Kind::Max ? b.createOrFold<arith::MaxSIOp>(lhs, rhs)
                                    : b.createOrFold<arith::FloorDivSIOp>(lhs, rhs);
  }
  return stack.back();
}

/// How many steps the loop takes along each axis. Tiling makes all its loops start at 0.
static Shape getTaskCounts(scf::ForallOp loop) {
  Shape counts;
  for (auto [end, step] : llvm::zip_equal(loop.getMixedUpperBound(), loop.getStaticStep())) {
    std::optional<int64_t> known = getConstantIntValue(end);
    Dim extent = known ? *known : cast<Value>(end).getDefiningOp<DimOp>().getValue().getValue();
    counts.push_back(extent.ceilDiv(step));
  }
  return counts;
}

/// Replaces the loop over all tasks by one over [begin, end), and returns how many there are.
static Dim distribute(scf::ForallOp loop, Value begin, Value end) {
  IndexBuilder b(loop.getLoc(), OpBuilder(loop));
  auto toIndex = [&](Value v) {
    return b.wrap(arith::IndexCastOp::create(b, b.getIndexType(), v));
  };
  Shape counts = getTaskCounts(loop);
  Index first = toIndex(begin);
  b.loop(first, toIndex(end), 1, [&](const Index &task) {
    for (auto [variable, index, step] : llvm::zip_equal(
             loop.getInductionVars(), b.delinearize(task, counts), loop.getStaticStep()))
      variable.replaceAllUsesWith(b.get(index * step));
    Block::OpListType &body = loop.getBody()->getOperations();
    b.getBlock()->getOperations().splice(b.getInsertionPoint(), body, body.begin(),
                                         std::prev(body.end()));
  });
  loop.erase();
  return product(counts);
}

/// The same for the kernel code in a block, which a dimension of 0 or 1 may split in two.
static Dim distribute(Block &block, Value begin, Value end) {
  for (Operation &op : block) {
    if (auto loop = dyn_cast<scf::ForallOp>(op))
      return distribute(loop, begin, end);
    auto branch = dyn_cast<scf::IfOp>(op);
    if (!branch ||
        !branch.walk([](scf::ForallOp) { return WalkResult::interrupt(); }).wasInterrupted())
      continue;
    Dim taken = branch.getCondition()
                    .getDefiningOp()
                    ->getOperand(0)
                    .getDefiningOp<DimOp>()
                    .getValue()
                    .getValue();
    Dim first = distribute(*branch.thenBlock(), begin, end);
    return taken * first + (1 - taken) * distribute(*branch.elseBlock(), begin, end);
  }
  return 1;
}

/// Zeros are shared by all kernels that need up to the same power of two.
static Value getZeros(IndexBuilder &b, ModuleOp module, uint64_t bytes) {
  bytes = llvm::PowerOf2Ceil(bytes);
  std::string name = "inlay.zeros." + std::to_string(bytes);
  auto global = module.lookupSymbol<LLVM::GlobalOp>(name);
  if (!global) {
    OpBuilder outer = OpBuilder::atBlockBegin(module.getBody());
    global = LLVM::GlobalOp::create(outer, module.getLoc(),
                                    LLVM::LLVMArrayType::get(b.getI8Type(), bytes),
                                    /*isConstant=*/true, LLVM::Linkage::Internal, name,
                                    b.getStringAttr(std::string(bytes, 0)), INLAY_ABI_ALIGNMENT);
  }
  return LLVM::AddressOfOp::create(b, global);
}

KernelCall lowerKernel(func::FuncOp kernel) {
  IndexBuilder b(kernel.getLoc(), OpBuilder(kernel));
  Type pointer = b.getType<LLVM::LLVMPointerType>(), i64 = b.getI64Type();
  auto function = LLVM::LLVMFuncOp::create(
      b, kernel.getName(),
      LLVM::LLVMFunctionType::get(b.getType<LLVM::LLVMVoidType>(), {pointer, i64, i64, pointer}),
      LLVM::Linkage::Internal);
  function.setNoInline(true);
  Block *body = function.addEntryBlock(b);
  b.setInsertionPointToEnd(body);
  auto end = LLVM::ReturnOp::create(b, ValueRange());
  Block::OpListType &old = kernel.front().getOperations();
  body->getOperations().splice(end->getIterator(), old, old.begin(), std::prev(old.end()));

  KernelCall call = {distribute(*body, body->getArgument(1), body->getArgument(2)), {}};

  // Each slot is loaded once, at the start.
  DenseMap<size_t, Value> slots;
  auto getSlot = [&](size_t slot, Type type) {
    OpBuilder::InsertionGuard guard(b);
    b.setInsertionPointToStart(body);
    if (!slots.contains(slot))
      slots[slot] = loadAt(b, type, body->getArgument(0), slot * slotBytes);
    return slots[slot];
  };
  auto getSymbol = [&](StringRef name) {
    if (!llvm::is_contained(call.symbols, name))
      call.symbols.emplace_back(name);
    size_t number = llvm::find(call.symbols, name) - call.symbols.begin();
    return getSlot(1 + kernel.getNumArguments() + number, i64);
  };
  function.walk([&](Operation *op) {
    b.setInsertionPoint(op);
    if (isa<kernel::FailOp>(op)) {
      Value flag = offsetBy(b, getSlot(0, pointer), offsetof(InlayAbiEnvironment, failedStep));
      LLVM::StoreOp::create(b, LLVM::ConstantOp::create(b, i64, 0), flag, slotBytes, false, false,
                            false, LLVM::AtomicOrdering::monotonic);
      return op->erase();
    }
    Value value =
        TypeSwitch<Operation *, Value>(op)
            .Case([&](kernel::AddressOp address) {
              return getSlot(1 + cast<BlockArgument>(address.getView()).getArgNumber(), pointer);
            })
            .Case([&](kernel::ScratchOp) { return body->getArgument(3); })
            .Case([&](kernel::ZerosOp zeros) {
              return getZeros(b, kernel->getParentOfType<ModuleOp>(), zeros.getBytes());
            })
            .Case([&](DimOp dim) { return evaluate(b, dim.getValue().getValue(), getSymbol); })
            .Default(Value());
    if (value)
      IRRewriter(b).replaceOp(op, value);
  });
  kernel.erase();
  return call;
}

} // namespace inlay
