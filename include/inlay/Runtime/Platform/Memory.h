// Blocks, mappings of files, and executable pages.
#pragma once

#include "inlay/Runtime/Platform/Files.h"

#include <cstddef>

namespace inlay::platform {

/// From this size on, a block comes straight from the system, in huge pages where it has them.
/// Rounding up to those then costs less than the TLB misses that it saves.
inline constexpr size_t largeBlock = size_t(1) << 20;

/// `alignment` is a power of two, and a page at most. Null if there is no memory.
void *allocateBlock(size_t bytes, size_t alignment);
void releaseBlock(void *block, size_t bytes);
/// Keeps a huge page from backing the partly used end of a large block.
void avoidHugePageAtEnd(std::span<uint8_t> block);

/// Owns a range of pages. One of the calls that make them may succeed, once; none takes 0 bytes.
class Mapping {
public:
  Mapping() = default;
  Mapping(const Mapping &) = delete;
  Mapping &operator=(const Mapping &) = delete;
  ~Mapping();

  /// All of a regular file, read-only.
  bool mapFile(const File &file);
  /// A range of a file, executable. The range ends where the mapping does. A port may refuse with
  /// any errno but ENOMEM, and the code is then copied.
  bool mapCode(const File &file, uint64_t offset, size_t bytes);
  /// A copy of the code, executable and not writable.
  bool copyCode(std::span<const uint8_t> code);
  /// Read-only zeros, which take no memory.
  bool reserve(size_t bytes);
  /// Writable zeros, of which a page takes memory once it is written.
  bool allocateLazily(size_t bytes);

  /// Makes the reserved pages that contain `range` writable. `willFill` says that at least half of
  /// it will be used, so that huge pages pay.
  bool commit(std::span<const uint8_t> range, bool willFill) const;
  /// Makes the read-only pages that contain `range` executable, with what they hold now. A port may
  /// refuse, and the code is then copied.
  bool allowExecution(std::span<const uint8_t> range) const;
  /// Drops the file's pages that contain `range` from resident memory, until they are read again.
  void evict(std::span<const uint8_t> range) const;

  std::span<uint8_t> getBytes() const { return pages; }

protected:
  /// Takes ownership of what the system has returned. False if that stands for a failure.
  bool adopt(void *start, size_t bytes);

private:
  std::span<uint8_t> pages;
};

/// A range of a file or of shared memory, in which the writes of other processes show.
class SharedMapping : public Mapping {
public:
  ~SharedMapping();

  /// Returns the start of the range, which may have any offset. Among the failures, EBADF is a
  /// handle that is not open, ESPIPE a folder, a pipe or a socket, EACCES a lack of rights, and
  /// ERANGE a range past the end, for which it sets `fileBytes`.
  uint8_t *map(Handle handle, uint64_t offset, uint64_t bytes, bool isWritable,
               uint64_t &fileBytes);
  /// False also where the system cannot tell.
  bool isOfSameFile(const SharedMapping &other) const;

private:
  /// The file's identity, if `number` is not 0.
  uint64_t volume = 0, number = 0;
  /// For an object that has no such identity, but can be compared.
  [[maybe_unused]] Handle object = noHandle;
};

/// If `data` lies in a read-only segment of the program or of a loaded library, and `text` in its
/// executable segment: the bytes from `text` to the end of that segment. Otherwise none.
std::span<const uint8_t> findProgramText(std::span<const uint8_t> data, const uint8_t *text);

} // namespace inlay::platform
