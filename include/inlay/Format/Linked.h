// A context binary that is linked into a program. Its bytes are read-only data that end with a
// trailer, and the program's text has a second copy of its code chunks. See docs/format.md.
#pragma once

#include "inlay/Format/Reader.h"

namespace inlay::format {

struct LinkedTrailer {
  static constexpr std::array<char, 8> expectedMagic = {'I', 'N', 'L', 'A', 'Y', 'T', 'X', 'T'};
  /// Only the low half of the distance is filled in, since COFF has no wider relative relocation.
  static constexpr std::array<char, 8> shortMagic = {'I', 'N', 'L', 'A', 'Y', 'T', '3', '2'};

  std::array<char, 8> magic;
  /// From this field to the first chunk in the text. The linker fills it in.
  int64_t textDistance;
};

inline bool holdsCode(const ChunkEntry &chunk) {
  return chunk.kind == ChunkKind::Code || chunk.kind == ChunkKind::PrepareCode;
}

/// Where a chunk of the binary's table starts in the text.
inline uint64_t getLinkedOffset(const Reader &binary, const ChunkEntry *chunk) {
  uint64_t offset = 0;
  for (uint32_t i = 0; &binary.getChunk(i) != chunk; ++i)
    if (holdsCode(binary.getChunk(i)))
      offset += alignUp(binary.getChunk(i).size, codeAlignment);
  return offset;
}

} // namespace inlay::format
