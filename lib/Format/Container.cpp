// Places the chunks of a file, and makes its header.
#include "inlay/Format/Container.h"

namespace inlay::format {

/// A large chunk of a binary starts a page on every system. For a small one that would be mostly
/// padding, and a section is read whole anyway.
static uint64_t getAlignment(FileType type, const ChunkEntry &entry) {
  if (type == FileType::ContextBinary && entry.size >= 4 * largestPage &&
      entry.kind != ChunkKind::Metadata)
    return largestPage;
  return entry.kind == ChunkKind::Code ? codeAlignment : chunkAlignment;
}

uint64_t placeChunks(FileType type, std::span<ChunkEntry> table) {
  uint64_t end = sizeof(Header) + table.size_bytes();
  for (ChunkEntry &entry : table) {
    entry.offset = alignUp(end, getAlignment(type, entry));
    end = entry.offset + entry.size;
  }
  return end;
}

void writeHeaderAndTable(const Identity &identity, std::span<const ChunkEntry> table,
                         uint8_t *file) {
  Header header{.magic = {},
                .checksum = 0,
                .major = majorVersion,
                .minor = minorVersion,
                .headerBytes = sizeof(Header),
                .type = identity.type,
                .flags = identity.flags,
                .fileBytes = table.back().offset + table.back().size,
                .chunkCount = uint32_t(table.size()),
                .chunkEntryBytes = sizeof(ChunkEntry),
                .modelId = identity.modelId,
                .layoutId = identity.layoutId};
  std::ranges::copy(support::inlayMagic, header.magic.begin());
  std::memcpy(file, &header, sizeof(header));
  std::memcpy(file + sizeof(header), table.data(), table.size_bytes());
  header.checksum = checksumOfTable({file, sizeof(header) + table.size_bytes()});
  std::memcpy(file, &header, sizeof(header));
}

} // namespace inlay::format
