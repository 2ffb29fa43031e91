// All of the runtime's memory: arrays from an allocator, and sparse blocks.
#pragma once

#include "Error.h"
#include "inlay/Runtime/Platform/Memory.h"

#include <memory>
#include <span>
#include <utility>

namespace inlay::runtime {

inline constexpr size_t cacheLine = 64;

/// The caller's allocator, or the default for NULL.
InlayStatus chooseAllocator(const InlayAllocator *given, InlayAllocator &allocator);

/// Sets the error text, and returns INLAY_ERROR_MEM_ALLOC.
InlayStatus refuseBytes(size_t bytes);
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

/// A block that may stay mostly unused. A large one takes memory only for the ranges that are
/// committed, unless it comes from the caller's allocator.
class SparseBlock {
public:
  InlayStatus create(const InlayAllocator &allocator, size_t bytes, size_t alignment);
  /// Makes a range writable. `willFill` says that at least half of it will be used, so that huge
  /// pages pay.
  InlayStatus commit(size_t offset, size_t bytes, bool willFill = false) const;

  bool needsCommitting() const { return whole.empty(); }
  uint8_t *data() const { return needsCommitting() ? reserved.getBytes().data() : whole.data(); }

private:
  Array<uint8_t> whole;
  platform::Mapping reserved;
};

} // namespace inlay::runtime
