// The default allocator, sparse blocks, and the mapping of files and code.
#include "Memory.h"

#include "inlay/Format/Container.h"
#include "inlay/Support/Code.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>

namespace inlay::runtime {

using format::alignUp;

static constexpr size_t hugePage = size_t(2) << 20;
/// From this size on, rounding up to huge pages costs less than the TLB misses that it saves.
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

static bool isLargeAndOurs(const InlayAllocator &allocator, size_t bytes) {
  return allocator.allocate == allocateDefault && bytes >= largeBlock;
}

void avoidWasteAtEnd(const InlayAllocator &allocator, std::span<uint8_t> block) {
  if (size_t rest = block.size() % hugePage; rest != 0 && isLargeAndOurs(allocator, block.size()))
    madvise(block.last(rest).data(), hugePage, MADV_NOHUGEPAGE);
}

static InlayStatus refuseBytes(size_t bytes) {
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

Descriptor::~Descriptor() {
  if (number >= 0)
    close(number);
}

static InlayStatus refuseFile(const char *path, const char *why) {
  return fail(INLAY_ERROR_SYSTEM, "cannot read '%s': %s", path, why);
}

InlayStatus Descriptor::open(const char *path, uint64_t &bytes) {
  // Without O_NONBLOCK, opening a pipe would wait for its writer.
  number = ::open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  struct stat status;
  if (number < 0 || fstat(number, &status) != 0)
    return refuseFile(path, errno == ENOENT ? "there is no such file; check the path"
                                            : std::strerror(errno));
  bytes = status.st_size;
  return S_ISREG(status.st_mode)
             ? INLAY_SUCCESS
             : refuseFile(path, "it is a folder, a pipe or a device; name a file");
}

InlayStatus Descriptor::read(const char *path, std::span<uint8_t> into) const {
  while (!into.empty()) {
    ssize_t count = ::read(number, into.data(), into.size());
    if (count > 0)
      into = into.subspan(count);
    else if (count == 0 || errno != EINTR)
      return refuseFile(path,
                        count == 0 ? "it was cut short while it was read" : std::strerror(errno));
  }
  return INLAY_SUCCESS;
}

bool Mapping::replace(void *address, size_t bytes) {
  if (address == MAP_FAILED)
    return false;
  if (start)
    munmap(start, size);
  start = static_cast<uint8_t *>(address);
  size = bytes;
  return true;
}

InlayStatus Mapping::mapFile(const char *path, Descriptor &file) {
  uint64_t bytes = 0;
  INLAY_TRY(file.open(path, bytes));
  return bytes == 0 || replace(mmap(nullptr, bytes, PROT_READ, MAP_PRIVATE, file.number, 0), bytes)
             ? INLAY_SUCCESS
             : refuseFile(path, std::strerror(errno));
}

uint8_t *Mapping::mapShared(int descriptor, uint64_t offset, size_t bytes, bool isWritable) {
  // Kernels read back what they wrote to an output.
  int protect = isWritable ? PROT_READ | PROT_WRITE : PROT_READ;
  void *address = mmap(nullptr, bytes, protect, MAP_SHARED, descriptor, off_t(offset));
  // Older Linux refuses any shared mapping of a memfd that is sealed against writes. Its bytes
  // cannot change, so a private one shows the same pages.
  if (address == MAP_FAILED && errno == EPERM && !isWritable)
    address = mmap(nullptr, bytes, protect, MAP_PRIVATE, descriptor, off_t(offset));
  return replace(address, bytes) ? start : nullptr;
}

InlayStatus Mapping::mapCode(const Descriptor &file, uint64_t offset, size_t bytes) {
  size_t intoPage = offset % sysconf(_SC_PAGESIZE);
  void *address = mmap(nullptr, intoPage + bytes, PROT_READ | PROT_EXEC, MAP_PRIVATE, file.number,
                       off_t(offset - intoPage));
  return replace(address, intoPage + bytes) || errno != ENOMEM ? INLAY_SUCCESS : refuseBytes(bytes);
}

InlayStatus Mapping::reserve(size_t bytes) {
  if (!replace(mmap(nullptr, bytes, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0),
               bytes))
    return refuseBytes(bytes);
  madvise(start, size, MADV_NOHUGEPAGE);
  return INLAY_SUCCESS;
}

InlayStatus Mapping::copyCode(std::span<const uint8_t> code) {
  if (code.empty() || replace(support::mapCopyOfCode(code), code.size()))
    return INLAY_SUCCESS;
  if (errno == ENOMEM)
    return refuseBytes(code.size());
  return fail(INLAY_ERROR_SYSTEM,
              "cannot make a copy of the code executable: %s; link the binary into the program, or "
              "load it by path from a mount that allows execution and use prepared sections",
              std::strerror(errno));
}

static std::span<uint8_t> getPagesAround(std::span<const uint8_t> range) {
  size_t intoPage = reinterpret_cast<uintptr_t>(range.data()) % sysconf(_SC_PAGESIZE);
  return {const_cast<uint8_t *>(range.data()) - intoPage, intoPage + range.size()};
}

bool Mapping::allowExecution(std::span<const uint8_t> range) const {
  std::span<uint8_t> pages = getPagesAround(range);
  return start && mprotect(pages.data(), pages.size(), PROT_READ | PROT_EXEC) == 0;
}

void Mapping::evict(std::span<const uint8_t> range) const {
  if (std::span<uint8_t> pages = getPagesAround(range); start)
    madvise(pages.data(), pages.size(), MADV_DONTNEED);
}

InlayStatus SparseBlock::create(const InlayAllocator &allocator, size_t bytes, size_t alignment) {
  return isLargeAndOurs(allocator, bytes)
             ? reserved.reserve(bytes)
             : whole.reset(allocator, std::max<size_t>(bytes, 1), alignment);
}

InlayStatus SparseBlock::commit(size_t offset, size_t bytes, bool willFill) const {
  if (!needsCommitting())
    return INLAY_SUCCESS;
  std::span<uint8_t> pages = getPagesAround(reserved.getBytes().subspan(offset, bytes));
  if (mprotect(pages.data(), pages.size(), PROT_READ | PROT_WRITE) != 0)
    return refuseBytes(bytes);
  if (willFill && bytes >= hugePage)
    madvise(pages.data(), pages.size(), MADV_HUGEPAGE);
  return INLAY_SUCCESS;
}

} // namespace inlay::runtime
