// Verifies the container, and chooses the code for this machine.
#include "inlay/Format/Reader.h"

#include "inlay/Format/Cpu.h"
#include "inlay/abi.h"

#include <cinttypes>
#include <cstdarg>
#include <cstdio>

namespace inlay::format {

using Kind = Problem::Kind;

bool Problem::set(Kind newKind, const char *pattern, ...) {
  kind = newKind;
  va_list arguments;
  va_start(arguments, pattern);
  std::vsnprintf(text, sizeof(text), pattern, arguments);
  va_end(arguments);
  if (kind == Kind::Damaged)
    append("; copy it again, or compile the model again");
  if (kind == Kind::Incompatible)
    append("; use the runtime of the compiler that made it, or compile the model again");
  return false;
}

void Problem::append(const char *pattern, ...) {
  size_t used = std::strlen(text);
  va_list arguments;
  va_start(arguments, pattern);
  std::vsnprintf(text + used, sizeof(text) - used, pattern, arguments);
  va_end(arguments);
}

const char *getChunkKindName(ChunkKind kind) {
  switch (kind) {
  case ChunkKind::Metadata:
    return "metadata";
  case ChunkKind::Code:
    return "code";
  case ChunkKind::FrozenWeights:
    return "frozen weights";
  }
  return nullptr;
}

const ChunkEntry &Reader::getChunk(uint32_t index) const {
  const Header &header = getHeader();
  return *reinterpret_cast<const ChunkEntry *>(file.data() + header.headerBytes +
                                               size_t(index) * header.chunkEntryBytes);
}

const ChunkEntry *Reader::findChunk(ChunkKind kind, uint32_t graph, uint32_t part) const {
  for (uint32_t i = 0; i < getHeader().chunkCount; ++i) {
    const ChunkEntry &chunk = getChunk(i);
    if (chunk.kind == kind && chunk.graph == graph && chunk.part == part)
      return &chunk;
  }
  return nullptr;
}

/// Two 32-bit numbers multiplied, and one added, fit in 64 bits.
static uint64_t getTableEnd(const Header &header) {
  return header.headerBytes + uint64_t(header.chunkCount) * header.chunkEntryBytes;
}

static bool verifyMagic(Bytes file, Problem &problem) {
  using support::FileKind;
  size_t common = std::min(file.size(), support::inlayMagic.size());
  if (common != 0 && std::memcmp(file.data(), support::inlayMagic.data(), common) == 0)
    return true;
  FileKind kind = support::identify(file);
  problem.set(Kind::Foreign, "is not a context binary: it is %s", support::describe(kind));
  if (kind != FileKind::Empty && kind != FileKind::GitLfsPointer && kind != FileKind::WebPage)
    problem.append("; make one with `inlay-compile MODEL -o OUT.inlay`");
  return false;
}

bool Reader::verifyHeader(uint64_t available, Problem &problem) const {
  if (!verifyMagic(file, problem))
    return false;
  if (file.size() < sizeof(Header))
    return problem.set(Kind::Damaged, "is cut short: it ends inside its header");
  const Header &header = getHeader();
  if (header.major != majorVersion)
    return problem.set(Kind::Incompatible, "has format version %u, and this runtime reads %u",
                       header.major, majorVersion);
  uint64_t tableEnd = getTableEnd(header);
  if (header.headerBytes < sizeof(Header) || header.chunkEntryBytes < sizeof(ChunkEntry) ||
      header.headerBytes % 8 != 0 || header.chunkEntryBytes % 8 != 0 || tableEnd > header.fileBytes)
    return problem.set(Kind::Damaged, "is damaged: its header is not valid");
  if (tableEnd <= file.size() && checksumOfTable(file.first(tableEnd)) != header.checksum)
    return problem.set(Kind::Damaged, "is damaged: its header or table fails its checksum");
  if (header.fileBytes > available)
    return problem.set(Kind::Damaged, "is cut short: it has %" PRIu64 " of its %" PRIu64 " bytes",
                       available, header.fileBytes);
  if (header.type != FileType::ContextBinary || header.flags != 0)
    return problem.set(Kind::Incompatible, "has type %u and flags %#x, which are unknown here",
                       unsigned(header.type), header.flags);
  return true;
}

bool Reader::verifyTable(Problem &problem) const {
  const Header &header = getHeader();
  uint64_t end = getTableEnd(header);
  for (uint32_t i = 0; i < header.chunkCount; ++i) {
    const ChunkEntry &chunk = getChunk(i);
    uint64_t alignment = chunk.kind == ChunkKind::Code ? codeAlignment : chunkAlignment;
    if (chunk.offset < end || chunk.offset > header.fileBytes || chunk.offset % alignment != 0 ||
        chunk.size > header.fileBytes - chunk.offset || chunk.name.back() != 0)
      return problem.set(Kind::Damaged, "is damaged: chunk %u is out of place", i);
    if (!getChunkKindName(chunk.kind) && !(chunk.flags & chunkSkippable))
      return problem.set(Kind::Incompatible, "needs a chunk of kind %u, which is unknown here",
                         unsigned(chunk.kind));
    end = chunk.offset + chunk.size;
  }
  return true;
}

bool Reader::open(Bytes bytes, Problem &problem) {
  file = bytes;
  return verifyHeader(bytes.size(), problem) && verifyTable(problem) && verifyMetadata(problem);
}

bool Reader::verifyHead(Bytes head, uint64_t fileBytes, Problem &problem) {
  Reader reader;
  reader.file = head;
  return reader.verifyHeader(fileBytes, problem) && reader.verifyTable(problem) &&
         reader.verifyMetadata(problem);
}

bool Reader::verifyChunk(const ChunkEntry &chunk, Problem &problem) const {
  const char *kind = getChunkKindName(chunk.kind);
  return checksum(getBytes(chunk)) == chunk.checksum ||
         problem.set(Kind::Damaged,
                     "is damaged: the chunk of %s at byte %" PRIu64 " fails its checksum",
                     kind ? kind : "an unknown kind", chunk.offset);
}

bool Reader::verifyAllChunks(Problem &problem) const {
  for (uint32_t i = 0; i < getHeader().chunkCount; ++i)
    if (!verifyChunk(getChunk(i), problem))
      return false;
  return true;
}

static bool isForHostArchitecture(const fb::Code &code) {
  return code.architecture()->string_view() == getHostArchitecture();
}

static bool runsHere(const fb::Code &code) {
  for (const flatbuffers::String *feature : *code.features())
    if (!hostHasFeature(feature->string_view()))
      return false;
  return isForHostArchitecture(code);
}

static void explainCpu(const fb::Metadata &metadata, Problem &problem) {
  problem.set(Kind::UnsupportedCpu, "has no code that this CPU runs: ");
  for (const fb::Code *code : *metadata.codes()) {
    problem.append("its %s code needs", code->level()->c_str());
    if (!isForHostArchitecture(*code))
      problem.append(" an %s CPU", code->architecture()->c_str());
    else
      for (const flatbuffers::String *feature : *code->features())
        if (!hostHasFeature(feature->string_view()))
          problem.append(" %s", feature->c_str());
    problem.append("; ");
  }
  problem.append("compile the model again with --target %s", getHostLevel().name);
}

const fb::Code *Reader::chooseCode(Problem &problem) const {
  const fb::Code *best = nullptr, *otherAbi = nullptr;
  for (const fb::Code *code : *metadata->codes()) {
    if (!runsHere(*code))
      continue;
    if (code->abiVersion() != INLAY_ABI_VERSION)
      otherAbi = code;
    else if (!best || code->features()->size() > best->features()->size())
      best = code;
  }
  if (!best && otherAbi)
    problem.set(Kind::Incompatible, "has code for ABI version %u, and this runtime has %d",
                otherAbi->abiVersion(), INLAY_ABI_VERSION);
  else if (!best)
    explainCpu(*metadata, problem);
  return best;
}

} // namespace inlay::format
