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

/// Keeps a huge page from backing the partly used end of a block. Use it where there are many such
/// blocks, whose waste would add up.
void avoidWasteAtEnd(const InlayAllocator &allocator, std::span<uint8_t> block);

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

  void swap(Array &other) noexcept {
    std::swap<std::span<T>>(*this, other);
    std::swap(allocator, other.allocator);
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

/// Owns a file descriptor, unless that is negative.
struct Descriptor {
  Descriptor() = default;
  Descriptor(const Descriptor &) = delete;
  Descriptor &operator=(const Descriptor &) = delete;
  ~Descriptor();

  /// Opens a regular file for reading, and gives its size.
  InlayStatus open(const char *path, uint64_t &bytes);
  /// Fills `into` from the file, whose `path` is for messages.
  InlayStatus read(const char *path, std::span<uint8_t> into) const;

  int number = -1;
};

/// Owns pages that came from mmap.
class Mapping {
public:
  Mapping() = default;
  Mapping(const Mapping &) = delete;
  Mapping &operator=(const Mapping &) = delete;
  ~Mapping() { replace(nullptr, 0); }

  /// Maps a whole file, read-only, and leaves it open.
  InlayStatus mapFile(const char *path, Descriptor &file);
  /// Maps a range of a file as executable. The range ends where the mapping does. Leaves the
  /// mapping empty if the mount forbids execution.
  InlayStatus mapCode(const Descriptor &file, uint64_t offset, size_t bytes);
  /// Reserves read-only zero pages, which cost only address space until they are made writable.
  InlayStatus reserve(size_t bytes);
  /// Maps whole pages of a file, which others may change. Null, with errno set, if that fails.
  uint8_t *mapShared(int descriptor, uint64_t offset, size_t bytes, bool isWritable);
  /// Copies code to new pages, which are executable and not writable.
  InlayStatus copyCode(std::span<const uint8_t> code);
  /// Makes the pages that contain `range` executable. False where the system forbids it.
  bool allowExecution(std::span<const uint8_t> range) const;
  /// Drops the file's pages that contain `range` from resident memory, until they are read again.
  void evict(std::span<const uint8_t> range) const;

  std::span<const uint8_t> getBytes() const { return {start, size}; }

private:
  /// Takes ownership of a result of mmap. False if mmap failed, with errno unchanged.
  bool replace(void *address, size_t bytes);

  uint8_t *start = nullptr;
  size_t size = 0;
};

/// A block that may stay mostly unused. A large one takes memory only for the ranges that are
/// committed, unless it comes from the caller's allocator.
class SparseBlock {
public:
  InlayStatus create(const InlayAllocator &allocator, size_t bytes, size_t alignment);
  /// Makes a range writable. `willFill` says that at least half of it will be used, so that huge
  /// pages pay.
  InlayStatus commit(size_t offset, size_t bytes, bool willFill = false) const;

  bool needsCommitting() const { return whole.empty(); }
  uint8_t *data() const {
    return needsCommitting() ? const_cast<uint8_t *>(reserved.getBytes().data()) : whole.data();
  }

private:
  Array<uint8_t> whole;
  Mapping reserved;
};

} // namespace inlay::runtime
