// A file in memory, with a mapping of the test's own, which stands for another process.
#pragma once

#include "Updatable.h"

#include <fcntl.h>
#include <unistd.h>

namespace inlay::test {

inline constexpr int readWrite = INLAY_PROTECT_READ | INLAY_PROTECT_WRITE;

struct SharedFile {
  static constexpr size_t size = 1 << 16;

  /// Whether the system runs code that lies in such a file.
  static const bool mayExecute;

  SharedFile();
  SharedFile(const SharedFile &) = delete;
  ~SharedFile() {
    letGo();
    unmap();
  }

  /// A new memory object, from `offset` to the end unless `bytes` is given.
  InlayMemory map(int protect = readWrite, uint64_t offset = 0, uint64_t bytes = 0) {
    InlayMemory &memory = memories.emplace_back();
    EXPECT_OK(inlayMemoryCreateFromFd(bytes ? bytes : size - offset, protect, fd, offset, &memory));
    return memory;
  }
  /// Frees the memory objects and closes the descriptor.
  void letGo() {
    for (InlayMemory memory : std::exchange(memories, {}))
      EXPECT_OK(inlayMemoryFree(memory));
    if (fd >= 0)
      close(std::exchange(fd, -1));
  }
  void unmap();

  Quad &at(size_t offset) const { return *reinterpret_cast<Quad *>(data + offset); }
  void put(size_t offset, const File &file) const {
    ASSERT_LE(offset + file.size(), size);
    std::ranges::copy(file, data + offset);
  }
  /// The first four floats of one value, wherever they lie, get another.
  void replace(float value, float other) const {
    auto found = std::ranges::search(std::span(data, size), quadOf(value));
    ASSERT_FALSE(found.empty());
    std::ranges::copy(quadOf(other), found.begin());
  }

  /// In this process, of all such files.
  static size_t countMappings(bool onlyExecutable = false);

  int fd = -1;
  uint8_t *data = nullptr;
  std::vector<InlayMemory> memories;
};

} // namespace inlay::test
