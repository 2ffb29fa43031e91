// Takes the bytes of a binary or a section into a context, which may require a signature.
#pragma once

#include "Storage.h"

namespace inlay::runtime {

/// The file at `path`, or `buffer` with its `signature` if that is null.
struct Source {
  const char *path = nullptr;
  Region buffer = {};
  format::Bytes signature = {};
  uint64_t minimumVersion = 0;
};

class Trust {
public:
  /// With null, every file is taken. The options' signature goes to `binary`.
  InlayStatus create(const InlayAllocator &allocator, const InlayTrustOptions *given,
                     Source &binary);

  /// Fills `storage`, with its version. If it maps a file, that stays open in `file`.
  InlayStatus load(const Source &source, format::Expected expected, Storage &storage,
                   platform::File *file = nullptr) const;

private:
  InlayTrustOptions options = {};
  Array<char> keys;
};

} // namespace inlay::runtime
