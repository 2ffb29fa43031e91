// Writes what is active in an authoring context as a section, or as a whole context binary.
#include "Context.h"

#include <cinttypes>

namespace inlay::runtime {

using format::ChunkEntry;
using format::ChunkKind;
using format::FileType;

namespace {

struct Content {
  FileType fileType;
  format::SectionType sectionType;
  bool hasChangesOnly = false;
};

/// The file for the graphs of one binary: chunks of the base, a directory, and values.
struct FilePlan {
  InlayStatus create(std::span<const Ref<Graph>> graphs, Content newContent);
  InlayStatus verifyBase() const;
  InlayStatus write(uint8_t *file, uint32_t flags, const Call &call);

  /// 0 if the graphs have nothing for a section.
  uint64_t bytes = 0;

private:
  void addValue(const Graph &graph, bool isRaw, uint32_t index, Hash baseId);
  void addChunksOfBase();

  const Image *image = nullptr;
  Content content = {};
  Array<format::PlannedValue> values;
  Array<ChunkEntry> table;
  /// For each chunk that is copied from the base, where it lies.
  Array<const uint8_t *> sources;
  size_t valueCount = 0, copiedCount = 0, chunkCount = 0;
  /// A tensor that a portable section must hold, but whose raw value is no longer known.
  const fb::RawTensor *lost = nullptr;
};

class Export {
public:
  explicit Export(const Request &newRequest)
      : request(newRequest), lock(request.context->changing) {}

  InlayStatus plan(Content content);
  InlayStatus requireFinalized() const;
  InlayStatus write(const Region &region);

  uint64_t bytes = 0;

private:
  const Request &request;
  Lock lock;
  Array<FilePlan> files;
};

} // namespace

void FilePlan::addValue(const Graph &graph, bool isRaw, uint32_t index, Hash baseId) {
  bool isPortable = content.fileType == FileType::PortableSection;
  if (isPortable && !isRaw)
    return;
  Value value = graph.active.get(isRaw, index);
  bool isStored = !isRaw || isPortable;
  if (!isStored)
    isStored = content.fileType == FileType::ContextBinary ? graph.getRaw(index).isKept()
                                                           : graph.getRaw(index).isMixed();
  Value base = graph.getBase().get(isRaw, index);
  if (isPortable && !value.data && value.digest != base.digest)
    lost = &graph.getRaw(index);
  if (content.hasChangesOnly && isPortable) {
    isStored = value.digest != base.digest;
  } else if (content.hasChangesOnly && !isRaw) {
    uint64_t size = format::getValueBytes(*image->getUpdates(), false, index);
    isStored = value.data != base.data && std::memcmp(value.data, base.data, size) != 0;
    // The model id does not cover the values that are left to the base.
    value.digest = isStored ? Hash() : baseId;
  }
  values[valueCount++] = {{graph.index, isRaw, index, format::noChunk, 0, value.digest},
                          isStored ? value.data : nullptr};
}

void FilePlan::addChunksOfBase() {
  const format::Reader &base = image->getReader();
  bool isBinary = content.fileType == FileType::ContextBinary;
  for (uint32_t i = 0; i < base.getHeader().chunkCount; ++i) {
    const ChunkEntry &chunk = base.getChunk(i);
    if (isBinary ? chunk.kind >= ChunkKind::Directory && chunk.kind <= ChunkKind::RawValues
                 : chunk.kind != ChunkKind::SectionMetadata)
      continue;
    sources[copiedCount] = base.getBytes(chunk).data();
    ChunkEntry &copy = table[copiedCount++] = chunk;
    if (!isBinary) {
      copy.kind = ChunkKind::Metadata;
      copy.flags = 0;
    }
  }
  chunkCount = copiedCount;
}

InlayStatus FilePlan::create(std::span<const Ref<Graph>> graphs, Content newContent) {
  image = graphs[0]->image.get();
  content = newContent;
  const fb::Updates *updates = image->getUpdates();
  Parts parts = format::getParts(content.sectionType);
  size_t most = 0;
  for (const Ref<Graph> &graph : graphs)
    if (updates)
      format::forEachValue(*updates, graph->index, parts, [&](bool, uint32_t) { ++most; });
  if (most == 0 && content.fileType != FileType::ContextBinary)
    return INLAY_SUCCESS;

  uint32_t baseChunks = image->getReader().getHeader().chunkCount;
  INLAY_TRY(values.reset(image->allocator, most));
  INLAY_TRY(sources.reset(image->allocator, baseChunks));
  INLAY_TRY(
      table.reset(image->allocator, baseChunks + 1 + graphs.size() * format::valueChunksPerGraph));
  addChunksOfBase();
  if (copiedCount == 0)
    return fail(INLAY_ERROR_UNSUPPORTED_FEATURE,
                "the binary has no authoring part; use the one from before it was stripped");
  if (updates) {
    for (const Ref<Graph> &graph : graphs)
      format::forEachValue(*updates, graph->index, parts,
                           [&, baseId = graph->getBase().getId()](bool isRaw, uint32_t index) {
                             addValue(*graph, isRaw, index, baseId);
                           });
    uint64_t size = sizeof(format::DirectoryHeader) + valueCount * sizeof(format::ValueRecord);
    table[chunkCount++] = {ChunkKind::Directory, 0, format::noGraph, 0, 0, size, 0, {}};
    chunkCount += format::planValues(*updates, values.first(valueCount), table.subspan(chunkCount),
                                     chunkCount);
  }
  bytes = format::placeChunks(content.fileType, table.first(chunkCount));
  return INLAY_SUCCESS;
}

/// Verifies the base's checksums. Loading skips those of the weights, and the new file must not
/// give damaged bytes a valid checksum.
InlayStatus FilePlan::verifyBase() const {
  if (lost)
    return fail(INLAY_ERROR_GET_BINARY_FAILED,
                "the raw value of '%s' is not known, since a prepared section replaced it; update "
                "it, or get a prepared section",
                lost->name()->c_str());
  const format::Reader &base = image->getReader();
  format::Problem problem;
  for (uint32_t i = 0; i < base.getHeader().chunkCount; ++i) {
    const ChunkEntry &chunk = base.getChunk(i);
    bool matters = content.fileType == FileType::ContextBinary ||
                   (chunk.kind != ChunkKind::Code && chunk.kind != ChunkKind::FrozenWeights);
    if (matters && !base.verifyChunk(chunk, problem))
      return fail(INLAY_ERROR_GET_BINARY_FAILED, "the base %s", problem.text);
  }
  return INLAY_SUCCESS;
}

InlayStatus FilePlan::write(uint8_t *file, uint32_t flags, const Call &call) {
  // Everything is put in the order of its offsets, so the padding is cleared on the way.
  uint64_t end = sizeof(format::Header) + chunkCount * sizeof(ChunkEntry);
  auto put = [&](uint64_t offset, const void *data, uint64_t size) {
    std::memset(file + end, 0, offset - end);
    std::memcpy(file + offset, data, size);
    end = offset + size;
  };
  for (size_t i = 0; i < copiedCount; ++i) {
    INLAY_TRY(call.check());
    put(table[i].offset, sources[i], table[i].size);
  }
  if (chunkCount > copiedCount) {
    format::DirectoryHeader header = {content.sectionType, 0};
    put(table[copiedCount].offset, &header, sizeof(header));
  }
  for (const format::PlannedValue &value : values.first(valueCount))
    put(end, &value.record, sizeof(value.record));
  for (const format::PlannedValue &value : values.first(valueCount)) {
    INLAY_TRY(call.check());
    if (const format::ValueRecord &record = value.record; value.data)
      put(table[record.chunk].offset + record.offset, value.data,
          format::getValueBytes(*image->getUpdates(), record.isRaw, record.index));
  }
  for (ChunkEntry &chunk : table.subspan(copiedCount, chunkCount - copiedCount))
    chunk.checksum = format::checksum({file + chunk.offset, chunk.size});
  const format::Header &base = image->getReader().getHeader();
  bool isPortable = content.fileType == FileType::PortableSection;
  if (content.hasChangesOnly)
    flags |= format::fileHasChangesOnly;
  format::writeHeaderAndTable(
      {content.fileType, flags, base.modelId, isPortable ? format::Id{} : base.layoutId},
      table.first(chunkCount), file);
  return INLAY_SUCCESS;
}

InlayStatus Export::plan(Content content) {
  std::span<const Ref<Graph>> graphs = request.selected;
  INLAY_TRY(files.reset(request.context->allocator, graphs.size()));
  for (size_t first = 0, end = 0; first < graphs.size(); first = end) {
    while (end < graphs.size() && graphs[end]->image.get() == graphs[first]->image.get())
      ++end;
    INLAY_TRY(files[first].create(graphs.subspan(first, end - first), content));
    if (files[first].bytes != 0)
      bytes = format::alignUp(bytes, format::codeAlignment) + files[first].bytes;
  }
  if (bytes != 0)
    return INLAY_SUCCESS;
  if (graphs.empty())
    return fail(INLAY_ERROR_UNSUPPORTED_FEATURE, "the context has no graphs; add a binary");
  return fail(INLAY_ERROR_UNSUPPORTED_FEATURE,
              "the %s has no tensors for a section of type %s; compile the model with %s",
              request.namesGraph ? "graph" : "context",
              format::getSectionTypeName(content.sectionType),
              content.sectionType == format::SectionType::Adapter ? "--lora" : "--updatable");
}

InlayStatus Export::requireFinalized() const {
  for (const Ref<Graph> &graph : request.all)
    INLAY_TRY(graph->requireFinalized());
  return INLAY_SUCCESS;
}

InlayStatus Export::write(const Region &region) {
  std::span<uint8_t> buffer = region.bytes;
  if (buffer.size() < bytes)
    return invalid("the buffer has room for %zu bytes, and %" PRIu64 " are needed", buffer.size(),
                   bytes);
  Region used = region;
  used.bytes = buffer.first(bytes);
  Claim claim;
  INLAY_TRY(claim.take(used, Claim::Use::Written, "the buffer"));
  INLAY_TRY(requireFinalized());
  for (const Ref<Graph> &graph : request.selected)
    INLAY_TRY(graph->active.requireUnchanged(INLAY_ERROR_GET_BINARY_FAILED));
  uint64_t end = 0;
  for (FilePlan &file : files) {
    if (file.bytes == 0)
      continue;
    INLAY_TRY(request.call.check());
    INLAY_TRY(file.verifyBase());
    request.call.endWork(INLAY_EVENT_VERIFY, 0);
    uint64_t start = format::alignUp(end, format::codeAlignment);
    std::memset(buffer.data() + end, 0, start - end);
    end = start + file.bytes;
    INLAY_TRY(
        file.write(buffer.data() + start, end < bytes ? format::fileContinues : 0, request.call));
    request.call.endWork(INLAY_EVENT_WRITE, file.bytes);
  }
  return request.call.check();
}

/// Without a section type, the content is a whole binary.
static InlayStatus getContent(std::optional<InlaySectionType> type, Content &content) {
  content = {FileType::ContextBinary, format::SectionType::Updatable};
  if (!type)
    return INLAY_SUCCESS;
  content.fileType =
      *type & INLAY_SECTION_PORTABLE ? FileType::PortableSection : FileType::PreparedSection;
  content.hasChangesOnly = *type & INLAY_SECTION_CHANGED_ONLY;
  return readSectionType(*type, content.sectionType);
}

namespace {
struct Arguments {
  InlayContext context;
  InlayGraph graph = nullptr;
  std::optional<InlaySectionType> type = std::nullopt;
  InlayProfile profile = nullptr;
  InlaySignal signal = nullptr;
};
} // namespace

/// If `buffer` is nullopt, it gives only the size. A null pointer in it is an error.
static InlayStatus get(const Arguments &arguments, std::optional<const InlayBuffer *> buffer,
                       uint64_t *result) {
  if (result)
    *result = 0;
  forgetEvents(arguments.profile);
  Request request;
  INLAY_TRY(request.open(arguments.context));
  INLAY_TRY(request.requireAuthoring());
  INLAY_TRY(request.select(arguments.graph, arguments.profile, arguments.signal));
  INLAY_TRY(require(result, buffer ? "written" : "bytes"));
  Source room;
  if (buffer)
    INLAY_TRY(readBuffer(*buffer, INLAY_PROTECT_WRITE, room));
  Content content = {};
  INLAY_TRY(getContent(arguments.type, content));
  Export files(request);
  INLAY_TRY(files.plan(content));
  INLAY_TRY(buffer ? files.write(room.buffer) : files.requireFinalized());
  *result = files.bytes;
  return INLAY_SUCCESS;
}

} // namespace inlay::runtime

using namespace inlay::runtime;

InlayStatus inlayContextGetBinarySectionSize(InlayContext context, InlayGraph graph,
                                             InlaySectionType type, uint64_t *bytes) {
  return get({context, graph, type}, std::nullopt, bytes);
}

InlayStatus inlayContextGetBinarySection(InlayContext context, InlayGraph graph,
                                         InlaySectionType type, const InlayBuffer *buffer,
                                         uint64_t *written, InlayProfile profile,
                                         InlaySignal signal) {
  return get({context, graph, type, profile, signal}, buffer, written);
}

InlayStatus inlayContextGetBinarySize(InlayContext context, uint64_t *bytes) {
  return get({context}, std::nullopt, bytes);
}

InlayStatus inlayContextGetBinary(InlayContext context, const InlayBuffer *buffer,
                                  uint64_t *written) {
  return get({context}, buffer, written);
}
