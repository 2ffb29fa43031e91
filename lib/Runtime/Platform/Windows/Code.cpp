// The ways to executable pages on Windows: a copy, and the program's own text. A view can be
// executable only if its file and its mapping were opened for that, which a caller's seldom are.
#include "Win32.h"
#include "inlay/Runtime/Platform/Memory.h"

#include <cerrno>
#include <cstring>

namespace inlay::platform {

bool Mapping::mapCode(const File &, uint64_t, size_t) {
  errno = ENOSYS;
  return false;
}

bool Mapping::allowExecution(std::span<const uint8_t>) const { return false; }

bool Mapping::copyCode(std::span<const uint8_t> code) {
  if (!allocateLazily(code.size()))
    return false;
  std::memcpy(pages.data(), code.data(), code.size());
  DWORD before = 0;
  return checkCall(VirtualProtect(pages.data(), pages.size(), PAGE_EXECUTE_READ, &before) &&
                   FlushInstructionCache(GetCurrentProcess(), pages.data(), pages.size()));
}

/// How many bytes from `start` on belong to the module and have this protection.
static size_t getRoom(const void *module, const uint8_t *start, DWORD protection) {
  const uint8_t *end = start;
  for (MEMORY_BASIC_INFORMATION region;
       VirtualQuery(end, &region, sizeof(region)) && region.Type == MEM_IMAGE &&
       region.AllocationBase == module && region.Protect == protection;)
    end = static_cast<const uint8_t *>(region.BaseAddress) + region.RegionSize;
  return end - start;
}

std::span<const uint8_t> findProgramText(std::span<const uint8_t> data, const uint8_t *text) {
  MEMORY_BASIC_INFORMATION region;
  if (!VirtualQuery(data.data(), &region, sizeof(region)) ||
      getRoom(region.AllocationBase, data.data(), PAGE_READONLY) < data.size())
    return {};
  return {text, getRoom(region.AllocationBase, text, PAGE_EXECUTE_READ)};
}

} // namespace inlay::platform
