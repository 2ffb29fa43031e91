// Verifies an Inlay file and reads it in place. It allocates nothing, and needs only the C library.
#pragma once

#include "inlay/Format/Expression.h"
#include "inlay/Format/Values.h"

namespace inlay::format {

/// Why a file was refused. The text follows the file's name: "is cut short: ...".
struct Problem {
  enum class Kind : uint8_t { Foreign, Damaged, Incompatible, UnsupportedCpu, Unsupported };
  Kind kind = Kind::Damaged;
  char text[512] = "";

  /// Returns false, for the caller to pass on.
  [[gnu::format(printf, 3, 4)]] bool set(Kind newKind, const char *pattern, ...);
  [[gnu::format(printf, 2, 3)]] void append(const char *pattern, ...);
};

enum class Expected : uint8_t { Binary, Section, Either };

/// A view of a file whose header, table and metadata are sound: every chunk lies inside it, and no
/// size overflows while the symbols are within their bounds.
class Reader {
public:
  /// `bytes` must be aligned to 8, and outlive the reader. No chunk but the metadata and the
  /// directory is touched.
  bool open(Bytes bytes, Problem &problem, Expected expected = Expected::Binary);
  /// Verifies a binary before it is written. `head` holds its bytes up to the end of the metadata.
  static bool verifyHead(Bytes head, uint64_t fileBytes, Bytes recipes, Problem &problem);

  /// The bytes from the start of the file that follows this one; empty if none does.
  Bytes getRest() const;
  bool isSection() const { return getHeader().type != FileType::ContextBinary; }
  bool isPortable() const { return getHeader().type == FileType::PortableSection; }
  bool hasChangesOnly() const { return getHeader().flags & fileHasChangesOnly; }
  const Header &getHeader() const { return *reinterpret_cast<const Header *>(file.data()); }
  const fb::Metadata &getMetadata() const { return *metadata; }
  const ChunkEntry &getChunk(uint32_t index) const;
  /// Null if there is none.
  const ChunkEntry *findChunk(ChunkKind kind, uint32_t graph = noGraph, uint32_t part = 0) const;
  Bytes getBytes(const ChunkEntry &chunk) const { return file.subspan(chunk.offset, chunk.size); }

  SectionType getSectionType() const { return sectionType; }
  std::span<const ValueRecord> getRecords() const { return records; }
  /// Null for a record that has only a digest.
  const uint8_t *getValue(const ValueRecord &record) const;
  bool hasValuesOf(uint32_t graph) const;
  /// Verifies the chunk of recipes. Null if it is unsound, or if there is none.
  const fb::Authoring *openAuthoring(Problem &problem) const;

  bool verifyChunk(const ChunkEntry &chunk, Problem &problem) const;
  /// Verifies every checksum and, in a section, that the padding is zero.
  bool verifyAllChunks(Problem &problem) const;

  /// The code with the most features among those that this machine runs and that keep these
  /// guarantees of abi.h, or null.
  const fb::Code *chooseCode(Problem &problem, uint32_t guarantees) const;
  /// The number of the first such prepare code.
  static std::optional<uint32_t> choosePrepareCode(const fb::Authoring &authoring,
                                                   uint32_t guarantees, Problem &problem);

private:
  bool verifyHeader(uint64_t available, Expected expected, Problem &problem) const;
  bool verifyTable(Problem &problem) const;
  bool verifyMetadata(Problem &problem);
  bool verifyDirectory(Problem &problem);

  Bytes file;
  const fb::Metadata *metadata = nullptr;
  SectionType sectionType = SectionType::Updatable;
  std::span<const ValueRecord> records;
};

/// Whether the bytes begin as a section does, sound or not.
bool isSection(Bytes bytes);

/// Null for a kind that this version does not know.
const char *getChunkKindName(ChunkKind kind);

/// Fills the start of `storage` with the bounds of a verified graph's symbols, and returns that.
std::span<Range> getBounds(const fb::Graph &graph, std::span<Range> storage);

} // namespace inlay::format
