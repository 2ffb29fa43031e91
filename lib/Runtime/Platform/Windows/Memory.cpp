// Blocks and private mappings on Windows.
#include "inlay/Runtime/Platform/Memory.h"

#include "Win32.h"

#include <malloc.h>

#include <cerrno>

namespace inlay::platform {

// Large pages need a privilege that few accounts have, so there are none.
void *allocateBlock(size_t bytes, size_t alignment) {
  return bytes < largeBlock
             ? _aligned_malloc(bytes, alignment)
             : VirtualAlloc(nullptr, bytes, MEM_RESERVE | MEM_COMMIT, PAGE_READWRITE);
}

void releaseBlock(void *block, size_t bytes) {
  if (bytes < largeBlock)
    _aligned_free(block);
  else
    VirtualFree(block, 0, MEM_RELEASE);
}

void avoidHugePageAtEnd(std::span<uint8_t>) {}

Mapping::~Mapping() {
  MEMORY_BASIC_INFORMATION region;
  if (pages.empty() || !VirtualQuery(pages.data(), &region, sizeof(region)))
    return;
  if (region.Type == MEM_PRIVATE)
    VirtualFree(pages.data(), 0, MEM_RELEASE);
  else
    UnmapViewOfFile(pages.data());
}

bool Mapping::adopt(void *start, size_t bytes) {
  if (start)
    pages = {static_cast<uint8_t *>(start), bytes};
  return checkCall(start != nullptr);
}

bool Mapping::mapFile(const File &file) {
  HANDLE object = CreateFileMappingW(toNative(file.handle), nullptr, PAGE_READONLY, 0, 0, nullptr);
  if (!checkCall(object != nullptr))
    return false;
  bool isMapped = adopt(MapViewOfFile(object, FILE_MAP_READ, 0, 0, file.bytes), file.bytes);
  CloseHandle(object);
  return isMapped;
}

// Pages must be committed to be read. They then count against the commit limit, but take no memory
// until they are touched.
bool Mapping::reserve(size_t bytes) {
  return adopt(VirtualAlloc(nullptr, bytes, MEM_RESERVE | MEM_COMMIT, PAGE_READONLY), bytes);
}

bool Mapping::allocateLazily(size_t bytes) {
  return adopt(VirtualAlloc(nullptr, bytes, MEM_RESERVE | MEM_COMMIT, PAGE_READWRITE), bytes);
}

bool Mapping::commit(std::span<const uint8_t> range, bool) const {
  DWORD before = 0;
  return range.empty() || checkCall(VirtualProtect(const_cast<uint8_t *>(range.data()),
                                                   range.size(), PAGE_READWRITE, &before));
}

// For pages that are not locked, this call takes them out of the working set.
void Mapping::evict(std::span<const uint8_t> range) const {
  if (!pages.empty())
    VirtualUnlock(const_cast<uint8_t *>(range.data()), range.size());
}

} // namespace inlay::platform
