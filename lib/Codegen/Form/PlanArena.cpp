// Gives each intermediate buffer an offset, in one pass over the steps.
#include "inlay/Codegen/Passes.h"
#include "inlay/abi.h"

#include <map>
#include <set>

namespace inlay {

#define GEN_PASS_DEF_PLANARENA
#include "inlay/Codegen/Passes.h.inc"

namespace {

/// Far more than any machine has, and far from overflow.
constexpr int64_t largestArena = int64_t{1} << 46;

/// A best-fit allocator over a range that grows at its end.
class Arena {
public:
  int64_t allocate(int64_t bytes) {
    auto best = bySize.lower_bound({bytes, 0});
    if (best == bySize.end()) {
      bool endsFree = !holes.empty() && holes.rbegin()->first + holes.rbegin()->second == end;
      int64_t offset = endsFree ? holes.rbegin()->first : end;
      if (endsFree)
        remove(offset);
      end = offset + bytes;
      return offset;
    }
    auto [size, offset] = *best;
    remove(offset);
    if (size > bytes)
      release(offset + bytes, size - bytes);
    return offset;
  }

  void release(int64_t offset, int64_t bytes) {
    if (holes.contains(offset + bytes))
      bytes += remove(offset + bytes);
    if (auto below = std::make_reverse_iterator(holes.lower_bound(offset));
        below != holes.rend() && below->first + below->second == offset) {
      offset = below->first;
      bytes += remove(offset);
    }
    holes[offset] = bytes;
    bySize.emplace(bytes, offset);
  }

  int64_t getSize() const { return end; }

private:
  int64_t remove(int64_t offset) {
    int64_t size = holes[offset];
    holes.erase(offset);
    bySize.erase({size, offset});
    return size;
  }

  std::map<int64_t, int64_t> holes;
  std::set<std::pair<int64_t, int64_t>> bySize;
  int64_t end = 0;
};

/// The arena buffer behind a view, or null.
kernel::BufferOp getArenaBuffer(Value view) {
  auto buffer = view.getDefiningOp<kernel::ViewOp>().getBuffer().getDefiningOp<kernel::BufferOp>();
  return buffer.getSpace() == kernel::Space::Arena ? buffer : kernel::BufferOp();
}

int64_t getBytes(kernel::BufferOp buffer) {
  int64_t bytes =
      std::clamp<int64_t>(buffer.getBytes().getValue().upperBound(), 1, largestArena + 1);
  return static_cast<int64_t>(llvm::alignTo(bytes, INLAY_ABI_ALIGNMENT));
}

/// A buffer that the step reads for the last time, each element just before it writes the same
/// element of its output. Writing there spares the cache a second tensor.
kernel::BufferOp findOverwritable(kernel::DispatchOp step, kernel::KernelOp op,
                                  const DenseMap<Operation *, Operation *> &lastUse) {
  auto output = step.getViews().back().getDefiningOp<kernel::ViewOp>();
  for (Value input : step.getViews().slice(op.getSources().size(), op.getInputs().size())) {
    kernel::BufferOp buffer = getArenaBuffer(input);
    auto isOfBuffer = [&](Value view) { return getArenaBuffer(view) == buffer; };
    if (buffer && lastUse.lookup(buffer) == step && input.getType() == output.getType() &&
        input.getDefiningOp<kernel::ViewOp>().getOffset() == output.getOffset() &&
        getBytes(buffer) == getBytes(getArenaBuffer(output)) &&
        llvm::count_if(step.getViews(), isOfBuffer) == 1)
      return buffer;
  }
  return {};
}

/// The arena buffers of `block` that a step uses, also in its bodies. So what a loop uses from
/// outside lives through all its iterations.
SetVector<Operation *> getBuffersOf(Block &block, Operation &step) {
  SetVector<Operation *> buffers;
  step.walk([&](Operation *op) {
    if (isa<kernel::DispatchOp, kernel::LoopOp, kernel::IfOp>(op))
      for (Value view : op->getOperands())
        if (auto buffer = getArenaBuffer(view); buffer && buffer->getBlock() == &block)
          buffers.insert(buffer);
  });
  return buffers;
}

LogicalResult plan(Block &block, Arena &arena, const SymbolTable &symbols) {
  DenseMap<Operation *, Operation *> lastUse;
  for (Operation &step : block)
    for (Operation *buffer : getBuffersOf(block, step))
      lastUse[buffer] = &step;

  for (Operation &step : block) {
    if (auto call = dyn_cast<kernel::DispatchOp>(step)) {
      kernel::KernelOp op = kernel::findKernelOp(symbols.lookup(call.getCallee()));
      auto output = getArenaBuffer(call.getViews().back());
      if (op && output && !output.getPosition())
        if (auto input = findOverwritable(call, op, lastUse); input && input.getPosition()) {
          output.setPosition(input.getPosition());
          lastUse.erase(input);
        }
    }
    auto buffers = llvm::map_to_vector(getBuffersOf(block, step),
                                       [](Operation *op) { return cast<kernel::BufferOp>(op); });
    for (kernel::BufferOp buffer : buffers)
      if (!buffer.getPosition())
        buffer.setPosition(arena.allocate(getBytes(buffer)));
    if (arena.getSize() > largestArena)
      return emitError(step.getLoc()) << "the intermediate tensors need more than "
                                      << (largestArena >> 40) << " TiB of memory";
    for (Region &body : step.getRegions())
      if (failed(plan(body.front(), arena, symbols)))
        return failure();
    for (kernel::BufferOp buffer : buffers)
      if (lastUse.lookup(buffer) == &step)
        arena.release(buffer.getPositionAttr().getInt(), getBytes(buffer));
  }
  return success();
}

LogicalResult plan(func::FuncOp function, const SymbolTable &symbols) {
  Arena arena;
  if (failed(plan(function.front(), arena, symbols)))
    return failure();
  function->setAttr(kernel::arenaBytesAttr, DimAttr::get(function.getContext(), arena.getSize()));
  return success();
}

struct PlanArena : impl::PlanArenaBase<PlanArena> {
  void runOnOperation() override {
    SymbolTable symbols(getOperation());
    for (auto function : getOperation().getOps<func::FuncOp>())
      if (!function->hasAttr(kernel::kindAttr) && failed(plan(function, symbols)))
        return signalPassFailure();
  }
};

} // namespace
} // namespace inlay
