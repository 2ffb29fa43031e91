// Verifies the container.
#include "inlay/Format/Reader.h"

#include "Verify.h"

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
    append("; copy it again, or make it again");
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
  case ChunkKind::SectionMetadata:
    return "metadata for sections";
  case ChunkKind::Recipes:
    return "recipes";
  case ChunkKind::PrepareCode:
    return "prepare code";
  case ChunkKind::Constants:
    return "constants";
  case ChunkKind::Directory:
    return "directory";
  case ChunkKind::PreparedValues:
    return "prepared values";
  case ChunkKind::RawValues:
    return "raw values";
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

bool isSection(Bytes bytes) {
  FileType type = {};
  if (support::identify(bytes) == support::FileKind::Inlay &&
      bytes.size() >= offsetof(Header, flags))
    std::memcpy(&type, &bytes[offsetof(Header, type)], sizeof(type));
  return type == FileType::PreparedSection || type == FileType::PortableSection;
}

Bytes Reader::getRest() const {
  const Header &header = getHeader();
  return header.flags & fileContinues ? file.subspan(alignUp(header.fileBytes, codeAlignment))
                                      : Bytes();
}

const uint8_t *Reader::getValue(const ValueRecord &record) const {
  return record.chunk == noChunk ? nullptr
                                 : getBytes(getChunk(record.chunk)).data() + record.offset;
}

bool Reader::hasValuesOf(uint32_t graph) const {
  return std::ranges::binary_search(records, graph, {}, &ValueRecord::graph);
}

/// Cannot overflow: the product of two 32-bit numbers, plus a third, fits in 64 bits.
static uint64_t getTableEnd(const Header &header) {
  return header.headerBytes + uint64_t(header.chunkCount) * header.chunkEntryBytes;
}

static bool verifyMagic(Bytes file, Expected expected, Problem &problem) {
  using support::FileKind;
  size_t common = std::min(file.size(), support::inlayMagic.size());
  if (common != 0 && std::memcmp(file.data(), support::inlayMagic.data(), common) == 0)
    return true;
  FileKind kind = support::identify(file);
  bool wantsSection = expected == Expected::Section;
  problem.set(Kind::Foreign, "is not a %s: it is %s", wantsSection ? "section" : "context binary",
              support::describe(kind));
  if (kind != FileKind::Empty && kind != FileKind::GitLfsPointer && kind != FileKind::WebPage)
    problem.append("; make one with `%s`",
                   wantsSection ? "inlay-section make MODEL.inlay --from SOURCE -o OUT.section"
                                : "inlay-compile MODEL -o OUT.inlay");
  return false;
}

bool Reader::verifyHeader(uint64_t available, Expected expected, Problem &problem) const {
  if (!verifyMagic(file, expected, problem))
    return false;
  if (file.size() < sizeof(Header))
    return problem.set(Kind::Damaged, "is cut short: it ends inside its header");
  const Header &header = getHeader();
  uint64_t tableEnd = getTableEnd(header);
  bool isAltered = tableEnd >= sizeof(Header) && tableEnd <= file.size() &&
                   checksumOfTable(file.first(tableEnd)) != header.checksum;
  // Every version keeps this checksum, which tells a newer file from a flipped bit.
  if (header.major != majorVersion)
    return problem.set(isAltered ? Kind::Damaged : Kind::Incompatible,
                       "has format version %u, and this runtime reads %u%s", header.major,
                       majorVersion, isAltered ? "; it also fails its checksum" : "");
  if (header.headerBytes < sizeof(Header) || header.chunkEntryBytes < sizeof(ChunkEntry) ||
      header.headerBytes % 8 != 0 || header.chunkEntryBytes % 8 != 0 || tableEnd > header.fileBytes)
    return problem.set(Kind::Damaged, "is damaged: its header is not valid");
  if (isAltered)
    return problem.set(Kind::Damaged, "is damaged: its header or table fails its checksum");
  if (header.fileBytes > available)
    return problem.set(Kind::Damaged, "is cut short: it has %" PRIu64 " of its %" PRIu64 " bytes",
                       available, header.fileBytes);
  if (header.type < FileType::ContextBinary || header.type > FileType::PortableSection ||
      (header.flags & ~(fileContinues | (isSection() ? fileHasChangesOnly : 0))) != 0)
    return problem.set(Kind::Incompatible, "has type %u and flags %#x, which are unknown here",
                       unsigned(header.type), header.flags);
  if ((header.flags & fileContinues) && alignUp(header.fileBytes, codeAlignment) >= available)
    return problem.set(Kind::Damaged, "is cut short: it ends before its next binary's part");
  if (expected != Expected::Either && isSection() != (expected == Expected::Section))
    return problem.set(Kind::Foreign, "is %s",
                       isSection() ? "a section, not a context binary; apply it to its base"
                                   : "a context binary, not a section; `inlay-section get` takes "
                                     "a section from it");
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

bool Reader::open(Bytes bytes, Problem &problem, Expected expected) {
  *this = {};
  file = bytes;
  if (verifyHeader(bytes.size(), expected, problem) && verifyTable(problem) &&
      verifyMetadata(problem) && verifyDirectory(problem))
    return true;
  if (problem.kind == Kind::Incompatible && getHeader().major == majorVersion)
    problem.append(" (it has format version %u.%u, and this runtime reads %u.%u)", majorVersion,
                   getHeader().minor, majorVersion, minorVersion);
  return false;
}

bool Reader::verifyHead(Bytes head, uint64_t fileBytes, Bytes recipes, Problem &problem) {
  Reader reader;
  reader.file = head;
  return reader.verifyHeader(fileBytes, Expected::Binary, problem) && reader.verifyTable(problem) &&
         reader.verifyMetadata(problem) &&
         (recipes.empty() || verifyAuthoring(reader, recipes, problem));
}

bool Reader::verifyChunk(const ChunkEntry &chunk, Problem &problem) const {
  const char *kind = getChunkKindName(chunk.kind);
  return checksum(getBytes(chunk)) == chunk.checksum ||
         problem.set(Kind::Damaged,
                     "is damaged: the chunk of %s at byte %" PRIu64 " fails its checksum",
                     kind ? kind : "an unknown kind", chunk.offset);
}

bool Reader::verifyAllChunks(Problem &problem) const {
  const Header &header = getHeader();
  uint64_t end = getTableEnd(header);
  auto verifyPadding = [&](uint64_t until) {
    return !isSection() ||
           std::ranges::all_of(file.subspan(end, until - end), [](uint8_t c) { return c == 0; }) ||
           problem.set(Kind::Damaged, "is damaged: the padding at byte %" PRIu64 " is not zero",
                       end);
  };
  for (uint32_t i = 0; i < header.chunkCount; ++i) {
    const ChunkEntry &chunk = getChunk(i);
    if (!verifyPadding(chunk.offset) || !verifyChunk(chunk, problem))
      return false;
    end = chunk.offset + chunk.size;
  }
  return verifyPadding(getRest().empty() ? header.fileBytes : file.size() - getRest().size());
}

} // namespace inlay::format
