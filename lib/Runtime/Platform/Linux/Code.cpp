// The ways to executable pages on Linux: a file, a copy, shared memory, and the program's own text.
#include "Pages.h"
#include "inlay/Runtime/Platform/Memory.h"

#include <link.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include <cerrno>
#include <cstring>

namespace inlay::platform {

/// On aarch64, instruction fetch does not see stores. Linux makes up for that only the first time
/// that a page is executed, and since then this or another process may have written it anew.
static bool showToInstructionCache(std::span<const uint8_t> code) {
  auto *start = reinterpret_cast<char *>(const_cast<uint8_t *>(code.data()));
  __builtin___clear_cache(start, start + code.size());
  return true;
}

bool Mapping::mapCode(const File &file, uint64_t offset, size_t bytes) {
  size_t intoPage = offset % getPageBytes();
  return adopt(mmap(nullptr, intoPage + bytes, PROT_READ | PROT_EXEC, MAP_PRIVATE, int(file.handle),
                    off_t(offset - intoPage)),
               intoPage + bytes) &&
         showToInstructionCache(pages.last(bytes));
}

/// A copy by way of a file in memory, so that no mapping is ever writable.
static void *mapFromMemoryFile(std::span<const uint8_t> code) {
  // Writing past this limit raises a signal.
  if (rlimit limit; getrlimit(RLIMIT_FSIZE, &limit) == 0 && code.size() > limit.rlim_cur) {
    errno = EFBIG;
    return MAP_FAILED;
  }
  int descriptor = memfd_create("inlay-code", MFD_CLOEXEC);
  if (descriptor < 0)
    return MAP_FAILED;
  std::span<const uint8_t> rest = code;
  for (ssize_t count = 0;
       !rest.empty() && (count = write(descriptor, rest.data(), rest.size())) > 0;)
    rest = rest.subspan(count);
  void *start = rest.empty()
                    ? mmap(nullptr, code.size(), PROT_READ | PROT_EXEC, MAP_PRIVATE, descriptor, 0)
                    : MAP_FAILED;
  int error = errno;
  close(descriptor);
  errno = error;
  return start;
}

bool Mapping::copyCode(std::span<const uint8_t> code) {
  void *start =
      mmap(nullptr, code.size(), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (start == MAP_FAILED)
    return false;
  std::memcpy(start, code.data(), code.size());
  if (mprotect(start, code.size(), PROT_READ | PROT_EXEC) != 0) {
    // Under MemoryDenyWriteExecute, pages are executable from the start or never.
    munmap(start, code.size());
    start = mapFromMemoryFile(code);
  }
  return adopt(start, code.size()) && showToInstructionCache(pages);
}

bool Mapping::allowExecution(std::span<const uint8_t> range) const {
  std::span<uint8_t> whole = getPagesAround(range);
  return !pages.empty() && mprotect(whole.data(), whole.size(), PROT_READ | PROT_EXEC) == 0 &&
         showToInstructionCache(range);
}

/// The bytes from `address` to the end of an unwritable segment that has these flags; else 0.
static size_t getRoom(const dl_phdr_info &object, const uint8_t *address, uint32_t flags) {
  for (const Elf64_Phdr &segment : std::span(object.dlpi_phdr, object.dlpi_phnum)) {
    uintptr_t offset = reinterpret_cast<uintptr_t>(address) - object.dlpi_addr - segment.p_vaddr;
    if (segment.p_type == PT_LOAD && (segment.p_flags & (flags | PF_W)) == flags &&
        offset < segment.p_memsz)
      return segment.p_memsz - offset;
  }
  return 0;
}

std::span<const uint8_t> findProgramText(std::span<const uint8_t> data, const uint8_t *text) {
  struct Search {
    std::span<const uint8_t> data, text;
  } search = {data, {text, size_t(0)}};
  auto visit = [](dl_phdr_info *object, size_t, void *argument) {
    auto &[data, text] = *static_cast<Search *>(argument);
    if (getRoom(*object, data.data(), PF_R) < data.size())
      return 0;
    text = {text.data(), getRoom(*object, text.data(), PF_R | PF_X)};
    return 1;
  };
  dl_iterate_phdr(visit, &search);
  return search.text;
}

} // namespace inlay::platform
