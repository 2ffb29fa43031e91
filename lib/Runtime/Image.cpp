// Loads a context binary, and opens its authoring part when that is first needed.
#include "Image.h"

#include "inlay/Format/Linked.h"

#include <cerrno>

namespace inlay::runtime {

using format::ChunkKind;
using format::Problem;

static InlayStatus getStatus(Problem::Kind kind) {
  switch (kind) {
  case Problem::Kind::Foreign:
    return INLAY_ERROR_NOT_A_BINARY;
  case Problem::Kind::Incompatible:
    return INLAY_ERROR_INCOMPATIBLE_BINARY;
  case Problem::Kind::UnsupportedCpu:
    return INLAY_ERROR_UNSUPPORTED_CPU;
  case Problem::Kind::Unsupported:
    return INLAY_ERROR_UNSUPPORTED_FEATURE;
  case Problem::Kind::Damaged:
    break;
  }
  return INLAY_ERROR_DAMAGED_BINARY;
}

static InlayStatus refuse(InlayStatus status, const Problem &problem, const char *path) {
  return path ? fail(status, "'%s' %s", path, problem.text)
              : fail(status, "the buffer %s", problem.text);
}

InlayStatus refuseBinary(const Problem &problem, const char *path) {
  return refuse(getStatus(problem.kind), problem, path);
}

InlayStatus refuseSection(const Problem &problem, const char *path) {
  bool isNewer = problem.kind == Problem::Kind::Incompatible;
  return refuse(isNewer ? INLAY_ERROR_INCOMPATIBLE_BINARY : INLAY_ERROR_DAMAGED_SECTION, problem,
                path);
}

static InlayStatus refuseCopy() {
  return fail(INLAY_ERROR_SYSTEM,
              "cannot make a copy of the code executable: %s; link the binary into the program, or "
              "load it by path from a mount that allows execution and use prepared sections",
              platform::describeError(errno));
}

InlayStatus Image::Text::load(const Storage &from, const platform::File *file,
                              const format::Reader &source, const format::ChunkEntry &chunk) {
  bytes = source.getBytes(chunk);
  if (!from.linkedText.empty()) {
    uint64_t offset = format::getLinkedOffset(source, &chunk);
    if (offset + bytes.size() > from.linkedText.size() ||
        std::memcmp(&from.linkedText[offset], bytes.data(), bytes.size()) != 0)
      return fail(INLAY_ERROR_DAMAGED_BINARY,
                  "the program's text differs from the code of the binary that is linked into it");
    bytes = from.linkedText.subspan(offset, bytes.size());
    return INLAY_SUCCESS;
  }
  // Prepare code does not start a page, so it is always copied.
  if (chunk.kind == ChunkKind::Code && from.allowExecution(bytes))
    return INLAY_SUCCESS;
  if (bytes.empty())
    return INLAY_SUCCESS;
  // A mount may forbid execution.
  bool isMapped = file && pages.mapCode(*file, bytes.data() - from.bytes.data(), bytes.size());
  if (!isMapped && ((file && errno == ENOMEM) || !pages.copyCode(bytes)))
    return errno == ENOMEM ? refuseBytes(bytes.size()) : refuseCopy();
  bytes = pages.getBytes().last(bytes.size());
  return INLAY_SUCCESS;
}

InlayStatus Image::loadCode(const Options &options) {
  Problem problem;
  guarantees = options.guarantees;
  code = reader.chooseCode(problem, guarantees);
  if (!code)
    return options.mustRunHere ? refuseBinary(problem, options.path) : INLAY_SUCCESS;
  const format::ChunkEntry &chunk = reader.getChunk(code->chunk());
  if (!reader.verifyChunk(chunk, problem))
    return refuseBinary(problem, options.path);
  return text.load(*storage, options.file, reader, chunk);
}

InlayStatus Image::loadBase(uint32_t graph, const char *path) {
  base[graph].image = this;
  base[graph].graph = graph;
  if (!getUpdates())
    return INLAY_SUCCESS;
  Values values;
  INLAY_TRY(values.create(allocator, *getUpdates()));
  for (const format::ValueRecord &record : reader.getRecords())
    if (record.graph == graph)
      values.at(record.isRaw, record.index) = {reader.getValue(record), storage,
                                               record.isRaw ? record.digest : Hash{}};
  Problem problem;
  bool isWhole = true;
  format::forEachValue(*getUpdates(), graph, format::allParts, [&](bool isRaw, uint32_t index) {
    if (isWhole && !values.at(isRaw, index).isSet())
      isWhole = problem.set(Problem::Kind::Damaged, "is damaged: its directory lacks a value");
  });
  return isWhole ? base[graph].write(format::allParts, values) : refuseBinary(problem, path);
}

InlayStatus Image::load(const Ref<Storage> &from, format::Bytes bytes, const Options &options) {
  storage = from;
  Problem problem;
  if (!reader.open(bytes, problem) || (options.verifyAll && !reader.verifyAllChunks(problem)))
    return refuseBinary(problem, options.path);
  INLAY_TRY(loadCode(options));
  INLAY_TRY(base.reset(allocator, getMetadata().graphs()->size()));
  for (uint32_t graph = 0; graph < base.size(); ++graph)
    INLAY_TRY(loadBase(graph, options.path));
  return INLAY_SUCCESS;
}

static InlayStatus refuseLoaded(const Problem &problem) {
  return fail(getStatus(problem.kind), "the binary %s", problem.text);
}

InlayStatus Image::requireCode() const {
  Problem problem;
  return code || reader.chooseCode(problem, guarantees) ? INLAY_SUCCESS : refuseLoaded(problem);
}

InlayStatus Image::requirePrepareCode() const {
  Problem problem;
  return prepareCode || format::Reader::choosePrepareCode(*authoring, guarantees, problem)
             ? INLAY_SUCCESS
             : refuseLoaded(problem);
}

const uint8_t *Image::getFrozenWeights() const {
  const format::ChunkEntry *chunk = reader.findChunk(ChunkKind::FrozenWeights);
  return chunk ? reader.getBytes(*chunk).data() : nullptr;
}

InlayStatus Image::openRecipes() {
  Lock lock(opening);
  if (authoring)
    return INLAY_SUCCESS;
  Problem problem;
  const fb::Authoring *opened = reader.openAuthoring(problem);
  if (!opened)
    return refuseLoaded(problem);
  for (uint32_t i = 0; i < reader.getHeader().chunkCount; ++i) {
    const format::ChunkEntry &chunk = reader.getChunk(i);
    bool isRead = chunk.kind == ChunkKind::PrepareCode || chunk.kind == ChunkKind::Constants ||
                  chunk.kind == ChunkKind::RawValues;
    if (isRead && !reader.verifyChunk(chunk, problem))
      return refuseLoaded(problem);
  }
  if (std::optional<uint32_t> number =
          format::Reader::choosePrepareCode(*opened, guarantees, problem)) {
    INLAY_TRY(
        prepareText.load(*storage, /*file=*/nullptr, reader,
                         *reader.findChunk(ChunkKind::PrepareCode, format::noGraph, *number)));
    prepareCode = opened->codes()->Get(*number);
  }
  authoring = opened;
  return INLAY_SUCCESS;
}

} // namespace inlay::runtime
