// Page arithmetic for the calls that want whole pages.
#pragma once

#include <unistd.h>

#include <cstdint>
#include <span>

namespace inlay::platform {

inline size_t getPageBytes() { return sysconf(_SC_PAGESIZE); }

/// Extends the range back to the start of its first page.
inline std::span<uint8_t> getPagesAround(std::span<const uint8_t> range) {
  size_t intoPage = reinterpret_cast<uintptr_t>(range.data()) % getPageBytes();
  return {const_cast<uint8_t *>(range.data()) - intoPage, intoPage + range.size()};
}

inline size_t roundUp(size_t bytes, size_t unit) { return (bytes + unit - 1) / unit * unit; }

} // namespace inlay::platform
