// The layout of an Inlay file: a header, a table of chunks, and the chunks. See docs/format.md.
#pragma once

#include "inlay/Support/FileKind.h"

#include <array>
#include <bit>
#include <cstdint>

namespace inlay::format {

static_assert(std::endian::native == std::endian::little, "files are read in place");

using support::Bytes;
using Id = std::array<uint8_t, 16>;
/// XXH3's 128 bits, the low half first.
using Hash = std::array<uint64_t, 2>;

/// A reader refuses another major version. Minor versions only add.
inline constexpr uint16_t majorVersion = 1, minorVersion = 1;
/// The least alignment of a chunk, and of a file's image in memory.
inline constexpr uint64_t chunkAlignment = 64;
/// aarch64 code finds its constants by their 4 KiB page, whatever the system's pages are.
inline constexpr uint64_t codeAlignment = 4096;
inline constexpr uint32_t noGraph = UINT32_MAX;

/// A graph's updatable data is divided into parts, which a section can replace separately. The
/// mixed part holds the prepared tensors that depend on more than one of the others. The numbers
/// are the ABI's.
inline constexpr uint32_t weightsPart = 0, quantizationPart = 1, adapterPart = 2, mixedPart = 3,
                          partCount = 4;

inline constexpr uint64_t largestPage = 64 << 10;

enum class FileType : uint32_t { ContextBinary = 1, PreparedSection = 2, PortableSection = 3 };
enum class ChunkKind : uint32_t {
  Metadata = 1,
  Code = 2,
  FrozenWeights = 3,
  // The authoring chunks, which a stripped binary lacks.
  SectionMetadata = 4,
  Recipes = 5,
  PrepareCode = 6,
  Constants = 7,
  // These come last, since the runtime writes them anew.
  Directory = 8,
  PreparedValues = 9,
  RawValues = 10
};

/// In a header's flags: another file follows, at the next multiple of codeAlignment. So a context
/// of several binaries gives one binary, or one section.
inline constexpr uint32_t fileContinues = 1;
/// In a section's flags: it leaves out the tensors that equal its base's.
inline constexpr uint32_t fileHasChangesOnly = 2;
/// In a chunk's flags: a reader that does not know its kind may ignore it.
inline constexpr uint32_t chunkSkippable = 1;

struct Header {
  std::array<char, 8> magic;
  /// The checksum of everything after this field, to the end of the table.
  uint64_t checksum;
  uint16_t major, minor;
  /// Where the table starts.
  uint32_t headerBytes;
  FileType type;
  /// A reader refuses a flag that it does not know.
  uint32_t flags;
  uint64_t fileBytes;
  uint32_t chunkCount, chunkEntryBytes;
  /// All zero where the writer gave none.
  Id modelId, layoutId;
};

struct ChunkEntry {
  ChunkKind kind;
  uint32_t flags;
  /// The graph that it belongs to, or noGraph; and its number among that graph's chunks of a kind.
  uint32_t graph, part;
  uint64_t offset, size, checksum;
  /// A label for display. It ends with a zero byte.
  std::array<char, 24> name;
};

static_assert(sizeof(Header) == 80 && sizeof(ChunkEntry) == 64);

/// XXH3, 64 bits, of the pieces laid end to end.
uint64_t checksum(std::span<const Bytes> pieces);
uint64_t checksum(Bytes bytes);
Hash digest(Bytes bytes);
/// The header's checksum, from the header and table.
inline uint64_t checksumOfTable(Bytes headerAndTable) {
  return checksum(headerAndTable.subspan(offsetof(Header, major)));
}

constexpr uint64_t alignUp(uint64_t value, uint64_t alignment) {
  return (value + alignment - 1) / alignment * alignment;
}

template <typename T>
Bytes viewBytes(std::span<T> items) {
  return {reinterpret_cast<const uint8_t *>(items.data()), items.size_bytes()};
}

/// The fields of a header that cannot be computed from the table.
struct Identity {
  FileType type;
  uint32_t flags;
  Id modelId, layoutId;
};

/// Gives the chunks their offsets, and returns the file's size.
uint64_t placeChunks(FileType type, std::span<ChunkEntry> table);
/// The table must be complete, and not empty.
void writeHeaderAndTable(const Identity &identity, std::span<const ChunkEntry> table,
                         uint8_t *file);

} // namespace inlay::format
