// Bounds the work and memory that go into making a file's sparse tensors dense.
#pragma once

#include <cstdint>

namespace inlay::reader {

/// A few bytes describe a sparse tensor of any size, and a file may have or use many.
class SparseAllowance {
public:
  static constexpr const char *refusal =
      "the file's sparse tensors are thousands of times its size when dense; store them dense";

  void addFile(uint64_t bytes) { left += bytes * perByte; }
  /// For each time that a tensor is read. False if it is too much.
  bool take(uint64_t bytes) {
    if (bytes > left)
      return false;
    left -= bytes;
    return true;
  }

private:
  static constexpr uint64_t perByte = 4096;
  uint64_t left = uint64_t{64} << 20;
};

} // namespace inlay::reader
