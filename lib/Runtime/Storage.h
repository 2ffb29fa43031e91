// Bytes that last as long as anything points into them.
#pragma once

#include "Region.h"
#include "inlay/Format/Reader.h"

namespace inlay::runtime {

/// A mapped file, a range of a memory object, a binary that is linked into the program, or an
/// allocated block.
struct Storage : Object {
  static constexpr Kind objectKind = Kind::Internal;

  InlayStatus allocateBlock(uint64_t count);
  InlayStatus copy(format::Bytes from);
  /// Copies a file, which must have no more bytes than `most`.
  InlayStatus read(const char *path, uint64_t most = format::maxBytes);
  /// Maps the file at `path`. If that is null, it uses `from`: in place if that is an aligned range
  /// of a memory object or a linked binary, and as a copy otherwise. `what` names it in errors, and
  /// is a literal such as "a section". With `opened`, the file stays open.
  InlayStatus load(const char *path, const Region &from, const char *what,
                   platform::File *opened = nullptr);
  /// Makes code in a memory object executable in place. False if it must be copied instead.
  bool allowExecution(format::Bytes code) const;
  /// If this is a file, drops these bytes from resident memory until they are read again.
  void evict(format::Bytes range) const { file.evict(range); }

  /// Records the digest of a memory object's bytes, for hasChanged().
  void watch();
  bool hasChanged() const { return watched && format::digest(bytes) != *watched; }

  format::Bytes bytes;
  /// For a linked binary: the program's text, from where the binary's code starts.
  format::Bytes linkedText;
  Array<uint8_t> block;
  /// The one that a trusted key has signed the bytes with.
  uint64_t version = 0;
  /// Lets a walk over values visit a shared storage once. Guarded by the context's `changing`.
  bool isVisited = false;

private:
  platform::Mapping file;
  Claim borrowed;
  std::optional<format::Hash> watched;
};

} // namespace inlay::runtime
