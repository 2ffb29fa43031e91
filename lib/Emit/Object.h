// What the object of a linked binary holds, in any object format.
#pragma once

#include "inlay/Format/Linked.h"
#include "inlay/Support/File.h"

namespace inlay {

/// Runs of bytes in order, with zeros between them. It does not own them.
struct Layout {
  /// Returns the offset that they get.
  uint64_t append(support::Bytes bytes, uint64_t alignment = 1);
  uint64_t append(const Layout &other, uint64_t alignment = 1);
  support::Status write(support::OutputFile &file) const;

  std::vector<std::pair<uint64_t, support::Bytes>> runs;
  uint64_t size = 0;
};

template <typename T>
support::Bytes bytesOf(const T &value) {
  return format::viewBytes(std::span(&value, 1));
}

/// The two sections. The data starts with NAME_binary, and ends with NAME_binary_size.
struct ObjectContent {
  ObjectContent(support::Bytes bytes, const format::Reader &binary,
                const format::LinkedTrailer &trailer);
  ObjectContent(const ObjectContent &) = delete;

  Layout text, data;
  format::LinkedTrailer trailer;
  /// The value of NAME_binary_size, and its offset in the data.
  uint64_t binaryBytes, sizeOffset;
  /// Of the field that the linker fills in.
  uint64_t distanceOffset;
  bool isArm;
};

support::Status writeElf(const ObjectContent &content, const std::string &name,
                         support::OutputFile &file);
support::Status writeCoff(const ObjectContent &content, const std::string &name,
                          support::OutputFile &file);

} // namespace inlay
