// The default allocator, and the mapping of files and code.
#include "Memory.h"

#include "inlay/Format/Container.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>

namespace inlay::runtime {

using format::alignUp;

static constexpr size_t hugePage = size_t(2) << 20;
/// From here, rounding up to huge pages costs less than the misses in the TLB that it saves.
static constexpr size_t largeBlock = hugePage / 2;

static uint8_t *mapAnonymous(size_t bytes) {
  void *start = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  return start == MAP_FAILED ? nullptr : static_cast<uint8_t *>(start);
}

static void *allocateDefault(void *, size_t bytes, size_t alignment) {
  if (bytes < largeBlock)
    return std::aligned_alloc(alignment, alignUp(bytes, alignment));
  bytes = alignUp(bytes, hugePage);
  uint8_t *start = mapAnonymous(bytes + hugePage);
  if (!start)
    return nullptr;
  size_t before = -reinterpret_cast<uintptr_t>(start) % hugePage;
  if (before != 0)
    munmap(start, before);
  munmap(start + before + bytes, hugePage - before);
  madvise(start + before, bytes, MADV_HUGEPAGE);
  return start + before;
}

static void releaseDefault(void *, void *memory, size_t bytes) {
  if (bytes < largeBlock)
    std::free(memory);
  else
    munmap(memory, alignUp(bytes, hugePage));
}

InlayStatus chooseAllocator(const InlayAllocator *given, InlayAllocator &allocator) {
  if (given && (!given->allocate || !given->release))
    return invalid("an allocator needs both `allocate` and `release`");
  allocator = given ? *given : InlayAllocator{nullptr, allocateDefault, releaseDefault};
  return INLAY_SUCCESS;
}

void *allocate(const InlayAllocator &allocator, size_t bytes, size_t alignment) {
  void *memory = allocator.allocate(allocator.user, bytes, alignment);
  if (!memory) {
    fail(INLAY_ERROR_MEM_ALLOC, "there is no memory for %zu bytes", bytes);
  } else if (reinterpret_cast<uintptr_t>(memory) % alignment != 0) {
    allocator.release(allocator.user, std::exchange(memory, nullptr), bytes);
    fail(INLAY_ERROR_MEM_ALLOC, "the allocator gave memory that is not aligned to %zu", alignment);
  }
  return memory;
}

Mapping::~Mapping() {
  if (start)
    munmap(start, size);
}

InlayStatus Mapping::mapFile(const char *path) {
  // Without O_NONBLOCK, opening a pipe would wait for its writer.
  int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  const char *why = nullptr;
  struct stat status;
  if (descriptor < 0 || fstat(descriptor, &status) != 0) {
    why = errno == ENOENT ? "there is no such file; check the path" : std::strerror(errno);
  } else if (!S_ISREG(status.st_mode)) {
    why = "it is a folder, a pipe or a device; name a file";
  } else if (status.st_size != 0) {
    void *address = mmap(nullptr, status.st_size, PROT_READ, MAP_PRIVATE, descriptor, 0);
    if (address == MAP_FAILED) {
      why = std::strerror(errno);
    } else {
      start = static_cast<uint8_t *>(address);
      size = status.st_size;
    }
  }
  if (descriptor >= 0)
    close(descriptor);
  return why ? fail(INLAY_ERROR_SYSTEM, "cannot read '%s': %s", path, why) : INLAY_SUCCESS;
}

uint8_t *Mapping::mapShared(int descriptor, uint64_t offset, size_t bytes, bool isWritable) {
  // Kernels read back what they wrote to an output.
  int protect = isWritable ? PROT_READ | PROT_WRITE : PROT_READ;
  void *address = mmap(nullptr, bytes, protect, MAP_SHARED, descriptor, off_t(offset));
  // Older Linux refuses any shared mapping of a memfd that is sealed against writes. Its bytes
  // cannot change, so a private one shows the same pages.
  if (address == MAP_FAILED && errno == EPERM && !isWritable)
    address = mmap(nullptr, bytes, protect, MAP_PRIVATE, descriptor, off_t(offset));
  if (address == MAP_FAILED)
    return nullptr;
  size = bytes;
  return start = static_cast<uint8_t *>(address);
}

InlayStatus Mapping::copyCode(std::span<const uint8_t> code) {
  if (start)
    munmap(start, size);
  size = std::max<size_t>(code.size(), 1);
  start = mapAnonymous(size);
  if (!start)
    return fail(INLAY_ERROR_MEM_ALLOC, "there is no memory for %zu bytes of code", size);
  std::memcpy(start, code.data(), code.size());
  __builtin___clear_cache(reinterpret_cast<char *>(start), reinterpret_cast<char *>(start + size));
  if (!allowExecution(getBytes()))
    return fail(INLAY_ERROR_SYSTEM,
                "cannot make the code executable: %s; load the binary by its path, from a mount "
                "that allows execution",
                std::strerror(errno));
  return INLAY_SUCCESS;
}

bool Mapping::allowExecution(std::span<const uint8_t> part) const {
  size_t offset = part.data() - start, intoPage = offset % sysconf(_SC_PAGESIZE);
  return mprotect(start + offset - intoPage, intoPage + part.size(), PROT_READ | PROT_EXEC) == 0;
}

} // namespace inlay::runtime
