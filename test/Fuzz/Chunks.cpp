// Walks the tables of a chain of files, none of which is verified.
#include "Chunks.h"

#include "inlay/Format/Reader.h"

namespace inlay::fuzz {

using namespace format;

namespace {
struct File {
  /// To the end of the chain.
  std::span<uint8_t> bytes;
  Header *header;
  size_t tableEnd;
  /// Those that lie inside `bytes`.
  std::vector<ChunkEntry *> chunks = {};
};
} // namespace

static std::vector<File> listFiles(std::span<uint8_t> rest) {
  std::vector<File> files;
  while (rest.size() >= sizeof(Header)) {
    auto *header = reinterpret_cast<Header *>(rest.data());
    uint64_t start = header->headerBytes, step = header->chunkEntryBytes;
    uint64_t end = start + header->chunkCount * step;
    if (start < sizeof(Header) || step < sizeof(ChunkEntry) || (start | step) % 8 != 0 ||
        end > rest.size())
      break;
    files.push_back({rest, header, end});
    for (uint64_t at = start; at < end; at += step)
      if (auto *chunk = reinterpret_cast<ChunkEntry *>(&rest[at]);
          chunk->offset <= rest.size() && chunk->size <= rest.size() - chunk->offset)
        files.back().chunks.push_back(chunk);
    uint64_t next = alignUp(std::max(header->fileBytes, end), codeAlignment);
    if (!(header->flags & fileContinues) || next == 0 || next > rest.size())
      break;
    rest = rest.subspan(next);
  }
  return files;
}

void mutateChunk(std::string &file, Dice &dice) {
  std::vector<std::span<uint8_t>> places;
  for (const File &part : listFiles({reinterpret_cast<uint8_t *>(file.data()), file.size()})) {
    places.push_back(part.bytes.first(part.tableEnd));
    for (const ChunkEntry *chunk : part.chunks) {
      ChunkKind kind = chunk->kind;
      bool isParsed =
          kind == ChunkKind::Metadata || kind == ChunkKind::Recipes || kind == ChunkKind::Directory;
      if (kind != ChunkKind::Code && kind != ChunkKind::PrepareCode)
        places.insert(places.end(), isParsed ? 4 : 1,
                      part.bytes.subspan(chunk->offset, chunk->size));
    }
  }
  if (places.empty())
    return dice.change(file);
  std::span<uint8_t> place = places[dice.below(places.size())];
  dice.changeInPlace({reinterpret_cast<char *>(place.data()), place.size()});
}

static void setChecksums(const File &file) {
  for (ChunkEntry *chunk : file.chunks)
    chunk->checksum = checksum(file.bytes.subspan(chunk->offset, chunk->size));
  file.header->checksum = checksumOfTable(file.bytes.first(file.tableEnd));
}

std::vector<uint8_t> reseal(Bytes input) {
  std::vector<uint8_t> bytes(input.begin(), input.end());
  for (const File &file : listFiles(bytes)) {
    setChecksums(file);
    // Only sound metadata tells how long a raw value is.
    Reader reader;
    if (Problem problem; !reader.open(file.bytes, problem, Expected::Either))
      break;
    for (const ValueRecord &record : reader.getRecords())
      if (const uint8_t *value = reader.getValue(record); value && record.isRaw)
        const_cast<ValueRecord &>(record).digest =
            digest({value, getValueBytes(*reader.getMetadata().updates(), true, record.index)});
    setChecksums(file);
  }
  return bytes;
}

} // namespace inlay::fuzz
