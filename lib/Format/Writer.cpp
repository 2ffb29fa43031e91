// Lays out the container, and passes its pieces to a file or a buffer.
#include "inlay/Format/Writer.h"

#include "EncodeMetadata.h"
#include "inlay/Format/Cpu.h"
#include "inlay/Format/Reader.h"

#include <functional>

namespace inlay::format {

using support::Error;
using support::Result;
using support::Status;

static constexpr uint64_t largestPage = 64 << 10;

/// A large chunk starts a page on every system. For a small one that would be mostly padding.
static uint64_t getAlignment(const ChunkEntry &entry) {
  if (entry.size >= 4 * largestPage && entry.kind != ChunkKind::Metadata)
    return largestPage;
  return entry.kind == ChunkKind::Code ? codeAlignment : chunkAlignment;
}

static std::vector<ChunkEntry> layOut(const std::vector<Chunk> &chunks) {
  std::vector<ChunkEntry> table;
  uint64_t end = sizeof(Header) + chunks.size() * sizeof(ChunkEntry);
  for (const Chunk &chunk : chunks) {
    ChunkEntry entry{chunk.kind, chunk.flags, chunk.graph, chunk.part, 0, 0, 0, {}};
    for (Bytes piece : chunk.pieces)
      entry.size += piece.size();
    entry.offset = alignUp(end, getAlignment(entry));
    entry.checksum = checksum(chunk.pieces);
    chunk.name.copy(entry.name.data(), entry.name.size() - 1);
    end = entry.offset + entry.size;
    table.push_back(entry);
  }
  return table;
}

/// The header, the table and the metadata, which is the first chunk.
static std::vector<uint8_t> makeHead(const Binary &binary, std::span<const ChunkEntry> table,
                                     Bytes metadata) {
  Header header{.magic = {},
                .checksum = 0,
                .major = majorVersion,
                .minor = minorVersion,
                .headerBytes = sizeof(Header),
                .type = FileType::ContextBinary,
                .flags = 0,
                .fileBytes = table.back().offset + table.back().size,
                .chunkCount = uint32_t(table.size()),
                .chunkEntryBytes = sizeof(ChunkEntry),
                .modelId = binary.modelId,
                .layoutId = binary.layoutId};
  support::inlayMagic.copy(header.magic.data(), header.magic.size());
  std::vector<uint8_t> head(table[0].offset + metadata.size());
  std::memcpy(head.data(), &header, sizeof(header));
  std::memcpy(&head[sizeof(header)], table.data(), table.size_bytes());
  std::memcpy(&head[table[0].offset], metadata.data(), metadata.size());
  header.checksum = checksumOfTable(Bytes(head).first(sizeof(header) + table.size_bytes()));
  std::memcpy(head.data(), &header, sizeof(header));
  return head;
}

static Result<uint64_t> emit(const Binary &binary, const std::function<Status(Bytes)> &sink) {
  std::vector<Chunk> chunks = {{ChunkKind::Metadata, {}}};
  for (const Code &code : binary.codes) {
    if (!findCpuLevel(code.level))
      return Error{"'" + code.level + "' is no CPU level"};
    chunks.push_back({ChunkKind::Code, {code.image}, code.level});
    chunks.back().part = chunks.size() - 2;
  }
  chunks.push_back({ChunkKind::FrozenWeights, binary.frozenWeights});
  chunks.insert(chunks.end(), binary.otherChunks.begin(), binary.otherChunks.end());
  flatbuffers::DetachedBuffer metadata = encodeMetadata(binary, /*firstCodeChunk=*/1);
  chunks[0].pieces = {Bytes(metadata.data(), metadata.size())};

  std::vector<ChunkEntry> table = layOut(chunks);
  std::vector<uint8_t> head = makeHead(binary, table, chunks[0].pieces[0]);
  uint64_t fileBytes = table.back().offset + table.back().size;
  if (Problem problem; !Reader::verifyHead(head, fileBytes, problem))
    return Error{std::string("the binary would not load: it ") + problem.text};

  static constexpr std::array<uint8_t, largestPage> zeros = {};
  std::vector<Bytes> pieces = {head};
  for (size_t i = 1; i < chunks.size(); ++i) {
    pieces.emplace_back(zeros.data(), table[i].offset - table[i - 1].offset - table[i - 1].size);
    pieces.insert(pieces.end(), chunks[i].pieces.begin(), chunks[i].pieces.end());
  }
  for (Bytes piece : pieces)
    if (Status written = sink(piece); !written)
      return written.error();
  return fileBytes;
}

Result<uint64_t> writeBinary(const Binary &binary, support::OutputFile &file) {
  return emit(binary, [&](Bytes bytes) { return file.write(bytes); });
}

Result<uint64_t> writeBinary(const Binary &binary, const std::string &path) {
  Result<support::OutputFile> file = support::OutputFile::create(path);
  if (!file)
    return file.error();
  Result<uint64_t> size = writeBinary(binary, *file);
  if (!size)
    return size;
  Status committed = file->commit();
  return committed ? size : committed.error();
}

Result<std::vector<uint8_t>> serializeBinary(const Binary &binary) {
  std::vector<uint8_t> file;
  Result<uint64_t> size = emit(binary, [&](Bytes bytes) {
    file.insert(file.end(), bytes.begin(), bytes.end());
    return support::ok();
  });
  if (!size)
    return size.error();
  return file;
}

} // namespace inlay::format
