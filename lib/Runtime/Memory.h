// All of the runtime's memory: arrays from an allocator, and mappings.
#pragma once

#include "Error.h"

#include <memory>
#include <span>
#include <utility>

namespace inlay::runtime {

inline constexpr size_t cacheLine = 64;

/// The caller's allocator, or the default for NULL.
InlayStatus chooseAllocator(const InlayAllocator *given, InlayAllocator &allocator);

/// Null, with the error text set, if there is no memory.
void *allocate(const InlayAllocator &allocator, size_t bytes, size_t alignment);

/// Elements are default-initialized, so the pages of plain bytes stay untouched.
template <typename T>
class Array : public std::span<T> {
public:
  Array() = default;
  Array(const Array &) = delete;
  Array &operator=(const Array &) = delete;
  ~Array() { clear(); }

  /// Drops the old elements.
  InlayStatus reset(const InlayAllocator &from, size_t count, size_t alignment = cacheLine) {
    clear();
    if (count == 0)
      return INLAY_SUCCESS;
    auto *start = static_cast<T *>(allocate(from, count * sizeof(T), alignment));
    if (!start)
      return INLAY_ERROR_MEM_ALLOC;
    std::uninitialized_default_construct_n(start, count);
    allocator = from;
    std::span<T>::operator=({start, count});
    return INLAY_SUCCESS;
  }

private:
  void clear() {
    if (this->empty())
      return;
    std::destroy(this->begin(), this->end());
    allocator.release(allocator.user, static_cast<void *>(this->data()), this->size_bytes());
    std::span<T>::operator=({});
  }

  InlayAllocator allocator = {};
};

/// Owns pages that came from mmap.
class Mapping {
public:
  Mapping() = default;
  Mapping(const Mapping &) = delete;
  Mapping &operator=(const Mapping &) = delete;
  ~Mapping();

  /// Maps a whole file, read-only.
  InlayStatus mapFile(const char *path);
  /// Maps whole pages of a file, which others may change. Null, with errno set, if that fails.
  uint8_t *mapShared(int descriptor, uint64_t offset, size_t bytes, bool isWritable);
  /// Copies code to new pages, and then makes those executable in place of writable.
  InlayStatus copyCode(std::span<const uint8_t> code);
  /// Makes the pages around a part of this executable. False where the mount forbids it.
  bool allowExecution(std::span<const uint8_t> part) const;

  std::span<const uint8_t> getBytes() const { return {start, size}; }

private:
  uint8_t *start = nullptr;
  size_t size = 0;
};

} // namespace inlay::runtime
