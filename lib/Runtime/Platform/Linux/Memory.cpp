// Blocks and private mappings on Linux.
#include "inlay/Runtime/Platform/Memory.h"

#include "Pages.h"

#include <sys/mman.h>

#include <cstdlib>

namespace inlay::platform {

static constexpr size_t hugePage = size_t(2) << 20;

void *allocateBlock(size_t bytes, size_t alignment) {
  if (bytes < largeBlock)
    return std::aligned_alloc(alignment, roundUp(bytes, alignment));
  bytes = roundUp(bytes, hugePage);
  void *mapped =
      mmap(nullptr, bytes + hugePage, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (mapped == MAP_FAILED)
    return nullptr;
  auto *start = static_cast<uint8_t *>(mapped);
  size_t before = -reinterpret_cast<uintptr_t>(start) % hugePage;
  if (before != 0)
    munmap(start, before);
  munmap(start + before + bytes, hugePage - before);
  madvise(start + before, bytes, MADV_HUGEPAGE);
  return start + before;
}

void releaseBlock(void *block, size_t bytes) {
  if (bytes < largeBlock)
    std::free(block);
  else
    munmap(block, roundUp(bytes, hugePage));
}

void avoidHugePageAtEnd(std::span<uint8_t> block) {
  if (size_t rest = block.size() % hugePage; rest != 0)
    madvise(block.last(rest).data(), hugePage, MADV_NOHUGEPAGE);
}

Mapping::~Mapping() {
  if (!pages.empty())
    munmap(pages.data(), pages.size());
}

bool Mapping::adopt(void *start, size_t bytes) {
  if (start != MAP_FAILED)
    pages = {static_cast<uint8_t *>(start), bytes};
  return start != MAP_FAILED;
}

bool Mapping::mapFile(const File &file) {
  return adopt(mmap(nullptr, file.bytes, PROT_READ, MAP_PRIVATE, int(file.handle), 0), file.bytes);
}

bool Mapping::reserve(size_t bytes) {
  if (!adopt(mmap(nullptr, bytes, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0),
             bytes))
    return false;
  madvise(pages.data(), bytes, MADV_NOHUGEPAGE);
  return true;
}

bool Mapping::allocateLazily(size_t bytes) {
  // Unlike private pages, shared ones do not count against the limit on the process's data.
  return adopt(mmap(nullptr, bytes, PROT_READ | PROT_WRITE,
                    MAP_SHARED | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0),
               bytes);
}

bool Mapping::commit(std::span<const uint8_t> range, bool willFill) const {
  std::span<uint8_t> whole = getPagesAround(range);
  if (mprotect(whole.data(), whole.size(), PROT_READ | PROT_WRITE) != 0)
    return false;
  if (willFill && range.size() >= hugePage)
    madvise(whole.data(), whole.size(), MADV_HUGEPAGE);
  return true;
}

void Mapping::evict(std::span<const uint8_t> range) const {
  if (std::span<uint8_t> whole = getPagesAround(range); !pages.empty())
    madvise(whole.data(), whole.size(), MADV_DONTNEED);
}

} // namespace inlay::platform
