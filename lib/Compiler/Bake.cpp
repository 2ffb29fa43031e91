// Lays out the frozen data, and has prepare functions write their results straight into it.
#include "inlay/Compiler/Bake.h"

#include "TensorBytes.h"
#include "inlay/Dialect/Ops.h"

#include "llvm/ADT/MapVector.h"

#include <cfenv>

using llvm::sys::Memory;

namespace inlay {

FailureOr<Pages> Pages::allocate(Location loc, uint64_t size) {
  Pages pages;
  pages.size = size;
  std::error_code problem;
  pages.block = llvm::sys::OwningMemoryBlock(Memory::allocateMappedMemory(
      std::max<uint64_t>(size, 1), nullptr, Memory::MF_READ | Memory::MF_WRITE, problem));
  if (problem)
    return emitError(loc) << "cannot get " << size
                          << " bytes of memory to prepare weights: " << problem.message();
  return pages;
}

OwningOpRef<ModuleOp> detachPrepareModule(ModuleOp module) {
  auto nested = module.lookupSymbol<ModuleOp>(prepareModuleName);
  if (nested)
    nested->remove();
  return nested;
}

LogicalResult callPrepare(Location loc, const PrepareFunction &function,
                          ArrayRef<const void *> inputs, ArrayRef<void *> outputs) {
  FailureOr<Pages> arena = Pages::allocate(loc, function.info.arenaBytes.upperBound());
  FailureOr<Pages> scratch = Pages::allocate(loc, function.info.scratchBytes);
  if (failed(arena) || failed(scratch))
    return failure();
  const int32_t abort = 0;
  InlayAbiEnvironment environment = {};
  environment.inputs = inputs.data();
  environment.outputs = outputs.data();
  environment.arena = arena->data();
  environment.scratch = scratch->data();
  environment.abort = &abort;
  environment.parallelFor = [](InlayAbiEnvironment *self, InlayAbiKernel kernel,
                               const void *arguments,
                               int64_t count) { kernel(arguments, 0, count, self->scratch); };

  // A rounding mode or a flush to zero that the process has set must not reach the weights.
  std::fenv_t saved;
  std::fegetenv(&saved);
  std::fesetenv(FE_DFL_ENV);
  int32_t status = function.entry(&environment);
  std::fesetenv(&saved);
  if (status == INLAY_ABI_DONE)
    return success();

  // Nothing aborts the call, so a check has failed.
  const StepInfo &step = function.info.steps.at(environment.failedStep);
  if (!step.nodes.empty())
    loc = getNodeLoc(loc.getContext(), step.nodes.front(), step.operators);
  return emitError(loc) << "the model's constant data fails a check: " << step.check;
}

namespace {

/// Tensors one after another, each aligned as the ABI says.
struct Layout {
  LogicalResult add(Value tensor) {
    if (positions.contains(tensor))
      return success();
    FailureOr<uint64_t> bytes = getCheckedBytes(tensor);
    if (failed(bytes))
      return failure();
    positions[tensor] = size;
    size = llvm::SaturatingAdd(size, llvm::alignTo(*bytes, INLAY_ABI_ALIGNMENT));
    return success();
  }

  llvm::MapVector<Value, uint64_t> positions;
  uint64_t size = 0;
};

LogicalResult runPrepare(PrepareOp op, const PrepareFunction &function, const Layout &frozenLayout,
                         const Pages &frozen) {
  // Inputs, and results that no graph uses, last for this call alone.
  Layout layout;
  for (Value tensor : llvm::concat<Value>(op.getInputs(), op.getResults()))
    if (!frozenLayout.positions.contains(tensor) && failed(layout.add(tensor)))
      return failure();
  FailureOr<Pages> temporary = Pages::allocate(op.getLoc(), layout.size);
  if (failed(temporary))
    return failure();
  for (auto [tensor, position] : layout.positions)
    if (tensor.getDefiningOp() != op && failed(readTensor(tensor, temporary->data() + position)))
      return failure();

  auto locate = [&](Value tensor) -> void * {
    return layout.positions.contains(tensor)
               ? temporary->data() + layout.positions.lookup(tensor)
               : frozen.data() + frozenLayout.positions.lookup(tensor);
  };
  SmallVector<const void *> inputs(llvm::map_range(op.getInputs(), locate));
  return callPrepare(op.getLoc(), function, inputs, llvm::map_to_vector(op.getResults(), locate));
}

/// Execution then reads the frozen data from its start to its end.
FailureOr<Layout> layOutByFirstUse(ModuleOp module) {
  Layout layout;
  WalkResult walk = module.walk<WalkOrder::PreOrder>([&](Operation *op) {
    if (!isa<PrepareOp>(op))
      for (Value operand : op->getOperands())
        if (isa_and_present<PrepareOp, WeightOp>(operand.getDefiningOp()) &&
            failed(layout.add(operand)))
          return WalkResult::interrupt();
    return WalkResult::advance();
  });
  if (walk.wasInterrupted())
    return failure();
  return layout;
}

void replaceByStored(ModuleOp module, const Layout &layout) {
  for (auto [tensor, position] : layout.positions) {
    OpBuilder builder(tensor.getDefiningOp());
    Value(tensor).replaceAllUsesWith(StoredOp::create(builder, tensor.getLoc(), tensor.getType(),
                                                      position, /*part=*/IntegerAttr()));
  }
  module.walk([](PrepareOp op) { op.erase(); });
  module.walk([](Operation *op) {
    if (isa<WeightOp, ConstantOp>(op) && op->use_empty())
      op->erase();
  });
}

} // namespace

FailureOr<Pages> bakeWeights(ModuleOp module, const llvm::StringMap<PrepareFunction> &functions) {
  FailureOr<Layout> layout = layOutByFirstUse(module);
  if (failed(layout))
    return failure();
  FailureOr<Pages> frozen = Pages::allocate(UnknownLoc::get(module.getContext()), layout->size);
  if (failed(frozen))
    return failure();
  for (auto [tensor, position] : layout->positions)
    if (tensor.getDefiningOp<WeightOp>() && failed(readTensor(tensor, frozen->data() + position)))
      return failure();

  WalkResult walk = module.walk([&](PrepareOp op) -> WalkResult {
    auto function = functions.find(op.getCallee().getLeafReference());
    if (function == functions.end())
      return op.emitOpError() << "calls " << op.getCallee() << ", which was not compiled";
    return runPrepare(op, function->second, *layout, *frozen);
  });
  if (walk.wasInterrupted())
    return failure();
  replaceByStored(module, *layout);
  return frozen;
}

} // namespace inlay
