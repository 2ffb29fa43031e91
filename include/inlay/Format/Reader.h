// Verifies an Inlay file and reads it in place. It allocates nothing, and needs only the C library.
#pragma once

#include "inlay/Format/Container.h"
#include "inlay/Format/Expression.h"

namespace inlay::format {

/// Why a file was refused. The text follows the file's name: "is cut short: ...".
struct Problem {
  enum class Kind : uint8_t { Foreign, Damaged, Incompatible, UnsupportedCpu };
  Kind kind = Kind::Damaged;
  char text[512] = "";

  /// Returns false, for the caller to pass on.
  [[gnu::format(printf, 3, 4)]] bool set(Kind newKind, const char *pattern, ...);
  [[gnu::format(printf, 2, 3)]] void append(const char *pattern, ...);
};

/// A view of a file whose header, table and metadata are sound: every chunk lies inside it, and no
/// size overflows while the symbols are within their bounds.
class Reader {
public:
  /// `bytes` must be aligned to 8, and outlive the reader. No chunk but the metadata is touched.
  bool open(Bytes bytes, Problem &problem);
  /// The same checks for a file that is not written yet, of which `head` ends with the metadata.
  static bool verifyHead(Bytes head, uint64_t fileBytes, Problem &problem);

  const Header &getHeader() const { return *reinterpret_cast<const Header *>(file.data()); }
  const fb::Metadata &getMetadata() const { return *metadata; }
  const ChunkEntry &getChunk(uint32_t index) const;
  /// Null if there is none.
  const ChunkEntry *findChunk(ChunkKind kind, uint32_t graph = noGraph, uint32_t part = 0) const;
  Bytes getBytes(const ChunkEntry &chunk) const { return file.subspan(chunk.offset, chunk.size); }

  bool verifyChunk(const ChunkEntry &chunk, Problem &problem) const;
  bool verifyAllChunks(Problem &problem) const;

  /// The code with the most features among those that this machine runs, or null.
  const fb::Code *chooseCode(Problem &problem) const;

private:
  bool verifyHeader(uint64_t available, Problem &problem) const;
  bool verifyTable(Problem &problem) const;
  bool verifyMetadata(Problem &problem);

  Bytes file;
  const fb::Metadata *metadata = nullptr;
};

/// Null for a kind that this version does not know.
const char *getChunkKindName(ChunkKind kind);

/// Fills the start of `storage` with the bounds of a verified graph's symbols, and returns that.
std::span<Range> getBounds(const fb::Graph &graph, std::span<Range> storage);

} // namespace inlay::format
