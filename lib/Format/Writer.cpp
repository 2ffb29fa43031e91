// Lays out the container, and passes its pieces to a file or a buffer.
#include "inlay/Format/Writer.h"

#include "Encoder.h"
#include "UpdateChunks.h"
#include "inlay/Format/Cpu.h"
#include "inlay/Format/Reader.h"

#include <functional>

namespace inlay::format {

using support::Error;
using support::Result;
using support::Status;

Bytes getZeros(size_t count) {
  static constexpr std::array<uint8_t, largestPage> zeros = {};
  return Bytes(zeros).first(count);
}

static std::vector<ChunkEntry> layOut(const std::vector<Chunk> &chunks) {
  std::vector<ChunkEntry> table;
  for (const Chunk &chunk : chunks) {
    ChunkEntry entry{chunk.kind, chunk.flags, chunk.graph, chunk.part, 0, 0, 0, {}};
    for (Bytes piece : chunk.pieces)
      entry.size += piece.size();
    entry.checksum = checksum(chunk.pieces);
    chunk.name.copy(entry.name.data(), entry.name.size() - 1);
    table.push_back(entry);
  }
  placeChunks(FileType::ContextBinary, table);
  return table;
}

/// The header, the table and the metadata, which is the first chunk.
static std::vector<uint8_t> makeHead(const Binary &binary, std::span<const ChunkEntry> table,
                                     Bytes metadata) {
  std::vector<uint8_t> head(table[0].offset + metadata.size());
  writeHeaderAndTable({FileType::ContextBinary, 0, binary.modelId, binary.layoutId}, table,
                      head.data());
  std::memcpy(&head[table[0].offset], metadata.data(), metadata.size());
  return head;
}

static Result<uint64_t> emit(const Binary &binary, const std::function<Status(Bytes)> &sink) {
  if (Status checked = checkUpdates(binary); !checked)
    return checked.error();
  for (const PrepareCode &code : binary.updates.prepareCodes)
    if (!findCpuLevel(code.level))
      return Error{"'" + code.level + "' is no CPU level"};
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
  UpdateChunks updateChunks;
  if (const fb::Updates *updates = fb::GetMetadata(metadata.data())->updates())
    updateChunks.append(binary, *updates, chunks);

  std::vector<ChunkEntry> table = layOut(chunks);
  std::vector<uint8_t> head = makeHead(binary, table, chunks[0].pieces[0]);
  uint64_t fileBytes = table.back().offset + table.back().size;
  if (Problem problem; !Reader::verifyHead(head, fileBytes, updateChunks.getRecipes(), problem))
    return Error{std::string("the binary would not load: it ") + problem.text};

  std::vector<Bytes> pieces = {head};
  for (size_t i = 1; i < chunks.size(); ++i) {
    pieces.push_back(getZeros(table[i].offset - table[i - 1].offset - table[i - 1].size));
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
