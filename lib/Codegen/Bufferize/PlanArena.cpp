// Gives each intermediate buffer an offset, in one pass over the steps.
#include "inlay/Codegen/Passes.h"
#include "inlay/Support/Limits.h"
#include "inlay/abi.h"

#include <map>
#include <set>

namespace inlay {

#define GEN_PASS_DEF_PLANARENA
#include "inlay/Codegen/Passes.h.inc"

namespace {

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
      std::clamp<int64_t>(buffer.getBytes().getValue().upperBound(), 1, maxArenaBytes + 1);
  return static_cast<int64_t>(llvm::alignTo(bytes, INLAY_ABI_ALIGNMENT));
}

/// Buffers whose sizes follow the same symbols share a region.
class Regions {
public:
  explicit Regions(func::FuncOp function) : symbols(kernel::getSymbols(function)) {}

  bool areInOne(kernel::BufferOp first, kernel::BufferOp second) const {
    return getKey(first) == getKey(second);
  }

  /// Gives the buffer new room, or else that of `former`.
  void place(kernel::BufferOp buffer, kernel::BufferOp former = {}) {
    Key key = getKey(buffer);
    auto number = static_cast<int64_t>(regions.size()) - 1;
    Region &region = regions.try_emplace(key, Region{number}).first->second;
    buffer.setPosition(former ? former.getPositionAttr().getInt()
                              : region.arena.allocate(getBytes(buffer)));
    if (key.empty())
      return;
    buffer.setPart(region.number);
    region.sizes.try_emplace(buffer.getBytes().getValue().str(), buffer);
  }

  void release(kernel::BufferOp buffer) {
    regions.at(getKey(buffer)).arena.release(buffer.getPositionAttr().getInt(), getBytes(buffer));
  }

  int64_t getLargestSize() const {
    int64_t size = 0;
    for (const Region &region : llvm::make_second_range(regions))
      size += region.arena.getSize();
    return size;
  }

  void describe(func::FuncOp function) const {
    Shape startsAndScales(2 * (regions.size() - 1));
    Dim end = regions.at({}).arena.getSize();
    for (const Region &region : llvm::drop_begin(llvm::make_second_range(regions))) {
      Dim scale = getScale(region);
      startsAndScales[2 * region.number] = end;
      startsAndScales[2 * region.number + 1] = scale;
      end += (scale * (region.arena.getSize() / alignment)).floorDiv(fullScale) * alignment;
    }
    MLIRContext *context = function.getContext();
    function->setAttr(kernel::arenaBytesAttr, DimAttr::get(context, end));
    if (!startsAndScales.empty())
      function->setAttr(kernel::arenaRegionsAttr, DimsAttr::get(context, startsAndScales));
  }

private:
  static constexpr int64_t alignment = INLAY_ABI_ALIGNMENT, fullScale = 1 << kernel::arenaScaleBits;
  /// Past this many, the formula for a scale would be too deep for the runtime.
  static constexpr size_t mostSizes = 128;

  using Key = std::set<std::string>;
  struct Region {
    int64_t number;
    Arena arena = {};
    /// A buffer of each size.
    std::map<std::string, kernel::BufferOp> sizes = {};
  };

  /// Empty also for a size that is not known when the execution starts.
  Key getKey(kernel::BufferOp buffer) const {
    Key key;
    for (const DimToken &token : buffer.getBytes().getValue().postfix()) {
      if (token.kind != DimToken::Kind::Symbol)
        continue;
      if (llvm::none_of(symbols, [&](const DimToken &known) { return known.name == token.name; }))
        return {};
      key.insert(token.name);
    }
    // A region shrinks no more than its least shrinking buffer, so under generous bounds a short
    // list would keep huge tensors near their full size. Those share only with their like.
    constexpr int64_t hugeBytes = 64 << 20;
    if (int64_t bytes = getBytes(buffer); bytes > hugeBytes && !key.empty())
      key.insert("#" + std::to_string(llvm::Log2_64(bytes) / 4));
    // So would one that only small sizes need, such as attention's parts.
    if (!key.empty() && buffer.getBytes().getValue().evaluateAtUpperBounds() == 0)
      key.insert("#small");
    return key;
  }

  /// The least at which each buffer's room, rounded down, still holds the buffer.
  static Dim getScale(const Region &region) {
    if (region.sizes.size() > mostSizes)
      return fullScale;
    Dim scale = 0;
    for (kernel::BufferOp buffer : llvm::make_second_range(region.sizes)) {
      Dim needed = buffer.getBytes().getValue().ceilDiv(alignment);
      scale = Dim::max(scale, (needed * fullScale).ceilDiv(getBytes(buffer) / alignment));
    }
    return scale;
  }

  SmallVector<DimToken> symbols;
  std::map<Key, Region> regions = {{Key(), Region{-1}}};
};

/// If a kernel's epilogue reads a tensor that nothing reads later, such as a residual, the kernel
/// can write its result over that tensor, and the cache holds one tensor less. This finds such a
/// buffer.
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

LogicalResult plan(Block &block, Regions &arena, const SymbolTable &symbols) {
  DenseMap<Operation *, Operation *> lastUse;
  for (Operation &step : block)
    for (Operation *buffer : getBuffersOf(block, step))
      lastUse[buffer] = &step;

  for (Operation &step : block) {
    if (auto call = dyn_cast<kernel::DispatchOp>(step)) {
      kernel::KernelOp op = kernel::findKernelOp(symbols.lookup(call.getCallee()));
      auto output = getArenaBuffer(call.getViews().back());
      if (op && output && !output.getPosition())
        if (auto input = findOverwritable(call, op, lastUse);
            input && input.getPosition() && arena.areInOne(input, output)) {
          arena.place(output, input);
          lastUse.erase(input);
        }
    }
    auto buffers = llvm::map_to_vector(getBuffersOf(block, step),
                                       [](Operation *op) { return cast<kernel::BufferOp>(op); });
    for (kernel::BufferOp buffer : buffers)
      if (!buffer.getPosition())
        arena.place(buffer);
    if (auto problem =
            findExcess("the intermediate tensors take at least",
                       static_cast<double>(arena.getLargestSize()), "bytes", maxArenaBytes))
      return emitError(step.getLoc()) << *problem;
    for (Region &body : step.getRegions())
      if (failed(plan(body.front(), arena, symbols)))
        return failure();
    for (kernel::BufferOp buffer : buffers)
      if (lastUse.lookup(buffer) == &step)
        arena.release(buffer);
  }
  return success();
}

LogicalResult plan(func::FuncOp function, const SymbolTable &symbols) {
  Regions arena(function);
  if (failed(plan(function.front(), arena, symbols)))
    return failure();
  arena.describe(function);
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
