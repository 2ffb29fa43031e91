// The default allocator, and sparse blocks.
#include "Memory.h"

namespace inlay::runtime {

static void *allocateDefault(void *, size_t bytes, size_t alignment) {
  return platform::allocateBlock(bytes, alignment);
}

static void releaseDefault(void *, void *memory, size_t bytes) {
  platform::releaseBlock(memory, bytes);
}

InlayStatus chooseAllocator(const InlayAllocator *given, InlayAllocator &allocator) {
  if (given && (!given->allocate || !given->release))
    return invalid("an allocator needs both `allocate` and `release`");
  allocator = given ? *given : InlayAllocator{nullptr, allocateDefault, releaseDefault};
  return INLAY_SUCCESS;
}

static bool isLargeAndOurs(const InlayAllocator &allocator, size_t bytes) {
  return allocator.allocate == allocateDefault && bytes >= platform::largeBlock;
}

void avoidWasteAtEnd(const InlayAllocator &allocator, std::span<uint8_t> block) {
  if (isLargeAndOurs(allocator, block.size()))
    platform::avoidHugePageAtEnd(block);
}

InlayStatus refuseBytes(size_t bytes) {
  return fail(INLAY_ERROR_MEM_ALLOC, "there is no memory for %zu bytes", bytes);
}

void *allocate(const InlayAllocator &allocator, size_t bytes, size_t alignment) {
  void *memory = allocator.allocate(allocator.user, bytes, alignment);
  if (!memory) {
    refuseBytes(bytes);
  } else if (reinterpret_cast<uintptr_t>(memory) % alignment != 0) {
    allocator.release(allocator.user, std::exchange(memory, nullptr), bytes);
    fail(INLAY_ERROR_MEM_ALLOC, "the allocator gave memory that is not aligned to %zu", alignment);
  }
  return memory;
}

InlayStatus SparseBlock::create(const InlayAllocator &allocator, size_t bytes, size_t alignment) {
  if (!isLargeAndOurs(allocator, bytes))
    return whole.reset(allocator, std::max<size_t>(bytes, 1), alignment);
  return reserved.reserve(bytes) ? INLAY_SUCCESS : refuseBytes(bytes);
}

InlayStatus SparseBlock::commit(size_t offset, size_t bytes, bool willFill) const {
  return !needsCommitting() || reserved.commit(reserved.getBytes().subspan(offset, bytes), willFill)
             ? INLAY_SUCCESS
             : refuseBytes(bytes);
}

} // namespace inlay::runtime
