// Reads a section, which is untrusted data: every size that generated code relies on comes from the
// base, and the section must agree with it.
#include "Prepare.h"
#include "Section.h"

namespace inlay::runtime {

using format::Problem;
using format::Reader;
using format::ValueRecord;

namespace {

/// Reads what one file of a section holds for one graph.
struct GraphReader {
  const Request &request;
  const Reader &file;
  const Ref<Storage> &storage;
  const Graph &graph;
  const fb::Updates &ours = *graph.image->getUpdates(), &theirs = *file.getMetadata().updates();
  Values values = {};
  /// Only a section of the changes alone needs it.
  std::optional<Hash> baseId = {};

  InlayStatus takeRaw(const ValueRecord &record, uint32_t index);
  InlayStatus takePrepared(const ValueRecord &record);
  InlayStatus takePortable(const ValueRecord &record);
  void keepRestoredBiases(Parts parts);
  InlayStatus requireWhole(Parts parts) const;
  InlayStatus copyOutValues() const;
  InlayStatus read(Section &section);
};

} // namespace

static InlayStatus damaged(const char *what) {
  return fail(INLAY_ERROR_DAMAGED_SECTION, "the section is damaged: %s; make it again", what);
}

static InlayStatus foreign(const fb::RawTensor &tensor, const char *what) {
  return fail(INLAY_ERROR_FOREIGN_SECTION,
              "the section was made for another base: '%s' %s; make it again from this binary",
              tensor.name()->c_str(), what);
}

InlayStatus GraphReader::takeRaw(const ValueRecord &record, uint32_t index) {
  // Refuse duplicates, since each would make us hash the tensor's bytes again.
  if (values.raw[index].isSet())
    return damaged("it holds a tensor twice");
  const fb::RawTensor &tensor = graph.getRaw(index);
  const uint8_t *data = file.getValue(record);
  Value base = graph.getBase().get(true, index);
  if (!data) {
    values.raw[index] = record.digest == base.digest ? base : Value{nullptr, {}, record.digest};
    return INLAY_SUCCESS;
  }
  if (format::digest({data, format::getBytes(tensor)}) != record.digest)
    return damaged("a tensor does not have its digest");
  if (findForbidden(tensor, data) >= 0)
    return fail(INLAY_ERROR_DAMAGED_SECTION, "the section's '%s' has %s", tensor.name()->c_str(),
                describeForbidden(tensor));
  values.raw[index] = {data, storage, record.digest};
  return INLAY_SUCCESS;
}

InlayStatus GraphReader::takePrepared(const ValueRecord &record) {
  bool isRaw = record.isRaw;
  uint32_t index = record.index;
  if (index >= (isRaw ? values.raw : values.prepared).size() ||
      !graph.getBase().get(isRaw, index).isSet() ||
      format::getValueBytes(ours, isRaw, index) != format::getValueBytes(theirs, isRaw, index) ||
      format::getValuePart(ours, isRaw, index) != format::getValuePart(theirs, isRaw, index))
    return damaged("it has its base's ids, and other tensors");
  if (isRaw)
    return takeRaw(record, index);
  if (const uint8_t *data = file.getValue(record)) {
    values.prepared[index] = {data, storage};
    return INLAY_SUCCESS;
  }
  if (!baseId)
    baseId = graph.getBase().getId();
  if (record.digest != *baseId)
    return fail(INLAY_ERROR_FOREIGN_SECTION,
                "the section holds only the changes to another base, whose updatable weights have "
                "other values; make it again from this binary");
  values.prepared[index] = graph.getBase().get(false, index);
  return INLAY_SUCCESS;
}

InlayStatus GraphReader::takePortable(const ValueRecord &record) {
  const fb::RawTensor *given = record.isRaw ? theirs.raw()->Get(record.index) : nullptr;
  const fb::RawUse *use = given ? format::findUse(*given, graph.index) : nullptr;
  if (!use)
    return damaged("it holds what is no raw tensor of its graph");
  std::optional<uint32_t> index = graph.findUpdatable([&](const fb::RawTensor &tensor) {
    return tensor.role() == given->role() &&
           format::findUse(tensor, graph.index)->site() == use->site();
  });
  if (!index)
    return foreign(*given, "is not updatable here");
  const fb::RawTensor &tensor = graph.getRaw(*index);
  if (tensor.type() != given->type() || !std::equal(tensor.dims()->begin(), tensor.dims()->end(),
                                                    given->dims()->begin(), given->dims()->end()))
    return foreign(tensor, "has another type, shape or rank there");
  if (!file.getValue(record) && record.digest != graph.getBase().get(true, *index).digest)
    return foreign(tensor, "is left to the base, and has another value here");
  return takeRaw(record, *index);
}

/// A portable section may come from a base that did not restore the biases which its exporter
/// dropped. The section's model has zeros for those, and so does this base, so we keep the base's
/// values.
void GraphReader::keepRestoredBiases(Parts parts) {
  format::forEachValue(ours, graph.index, parts, [&](bool isRaw, uint32_t index) {
    if (isRaw && !values.raw[index].isSet() &&
        format::findUse(graph.getRaw(index), graph.index)->site() >= format::restoredBiasSite)
      values.raw[index] = graph.getBase().get(true, index);
  });
}

InlayStatus GraphReader::requireWhole(Parts parts) const {
  InlayStatus status = INLAY_SUCCESS;
  format::forEachValue(ours, graph.index, parts, [&](bool isRaw, uint32_t index) {
    const Value &value = values.at(isRaw, index);
    if (file.isPortable() && isRaw && !value.isSet())
      status = foreign(graph.getRaw(index), "is not updatable there");
    if (!file.isPortable() &&
        (!value.isSet() || (isRaw && graph.getRaw(index).isMixed() && !value.data)))
      status = damaged("it lacks a tensor");
  });
  return status;
}

/// Gives each value that lies in our copy of the section a block of its own, so that one bias does
/// not keep all the raw matrices in memory.
InlayStatus GraphReader::copyOutValues() const {
  for (bool isRaw : {false, true}) {
    for (uint32_t index = 0; index < (isRaw ? values.raw : values.prepared).size(); ++index) {
      Value &value = values.at(isRaw, index);
      if (value.owner.get() != storage.get())
        continue;
      Ref<Storage> own;
      INLAY_TRY(own.create(&graph.allocator));
      INLAY_TRY(own->copy({value.data, format::getValueBytes(ours, isRaw, index)}));
      value = {own->block.data(), own, value.digest};
    }
  }
  return INLAY_SUCCESS;
}

InlayStatus GraphReader::read(Section &section) {
  Parts parts = format::getParts(section.type);
  if (section.held[graph.position] != 0)
    return damaged("it holds a graph twice");
  INLAY_TRY(values.create(graph.allocator, ours));
  for (const ValueRecord &record : file.getRecords()) {
    if (record.graph != graph.index)
      continue;
    INLAY_TRY(request.call.check());
    INLAY_TRY(file.isPortable() ? takePortable(record) : takePrepared(record));
  }
  if (file.isPortable())
    keepRestoredBiases(parts);
  INLAY_TRY(requireWhole(parts));
  request.call.endWork(INLAY_EVENT_VERIFY, 0);
  if (file.isPortable()) {
    storage->evict(storage->bytes);
    INLAY_TRY(prepare(graph, parts, values, section.views, request.call));
    storage->evict(storage->bytes);
  }
  // A cached context no longer needs the raw values, and they would keep the file in memory.
  for (uint32_t index : graph.updatables)
    if (!request.context->isAuthoring && !graph.getRaw(index).isMixed())
      values.raw[index] = {nullptr, {}, values.raw[index].digest};
  if (file.isPortable() && !request.context->isAuthoring && !storage->block.empty())
    INLAY_TRY(copyOutValues());

  View &view = section.views[graph.position];
  INLAY_TRY(view.write(parts, values));
  section.held[graph.position] = parts;
  return mix(graph, parts, view, section.views, request.call);
}

static bool isBaseOf(const Reader &file, const Image &image) {
  const format::Header &section = file.getHeader(), &base = image.getReader().getHeader();
  return image.getUpdates() && section.modelId == base.modelId &&
         (file.isPortable() || section.layoutId == base.layoutId);
}

static InlayStatus refuseBase(const Request &request, const Reader &file) {
  for (const Ref<Graph> &graph : request.selected) {
    if (!graph->image->getUpdates())
      continue;
    if (graph->image->getReader().getHeader().modelId == file.getHeader().modelId)
      return fail(INLAY_ERROR_FOREIGN_SECTION,
                  "the section was made for another base: the same model, compiled to another "
                  "layout; make it again from this binary, or make a portable one");
  }
  return fail(INLAY_ERROR_FOREIGN_SECTION,
              "the section was made for another base: the graph, the frozen weights or what is "
              "updatable differ; make it again from this binary");
}

/// Finds the context's graph that is number `index` of the file's base, or leaves `found` null.
/// Graph names come from file names, so they serve only to tell apart binaries of the same model.
/// `hasTwin` says that the section has another file for that model, and then the name must match.
static InlayStatus findGraph(const Request &request, const Reader &file, uint32_t index,
                             bool hasTwin, const Graph *&found) {
  const char *name = file.getMetadata().graphs()->Get(index)->name()->c_str();
  size_t count = 0;
  for (const Ref<Graph> &graph : request.selected) {
    if (graph->index != index || !isBaseOf(file, *graph->image))
      continue;
    if (std::strcmp(graph->getName(), name) == 0) {
      found = graph.get();
      return INLAY_SUCCESS;
    }
    if (!hasTwin) {
      found = graph.get();
      ++count;
    }
  }
  return count <= 1
             ? INLAY_SUCCESS
             : invalid("the section's graph '%s' fits several of the context's; name one", name);
}

static InlayStatus readFile(const Request &request, const Ref<Storage> &storage,
                            std::span<const Reader> files, const Reader &file, Section &section) {
  if (file.getSectionType() != section.type || file.isPortable() != section.isPortable)
    return damaged("its parts are of different types");
  bool hasTwin = std::ranges::any_of(files, [&](const Reader &other) {
    return &other != &file && other.getHeader().modelId == file.getHeader().modelId;
  });
  for (uint32_t index = 0; index < file.getMetadata().graphs()->size(); ++index) {
    if (!file.hasValuesOf(index))
      continue;
    const Graph *graph = nullptr;
    INLAY_TRY(findGraph(request, file, index, hasTwin, graph));
    if (graph)
      INLAY_TRY((GraphReader{request, file, storage, *graph}.read(section)));
    else if (!request.namesGraph)
      return refuseBase(request, file);
  }
  return INLAY_SUCCESS;
}

/// One file for each binary that the section was made from.
static InlayStatus verifyFiles(const Request &request, format::Bytes bytes, const char *path,
                               Array<Reader> &files) {
  Problem problem;
  size_t count = 0;
  Reader reader;
  for (format::Bytes rest = bytes; count == 0 || !rest.empty(); rest = reader.getRest(), ++count)
    if (!reader.open(rest, problem, format::Expected::Section))
      return refuseSection(problem, path);
  INLAY_TRY(files.reset(request.context->allocator, count));
  for (Reader &file : files) {
    INLAY_TRY(request.call.check());
    if (!file.open(bytes, problem, format::Expected::Section) || !file.verifyAllChunks(problem))
      return refuseSection(problem, path);
    if (file.getRecords().empty())
      return damaged("it holds nothing");
    bytes = file.getRest();
    request.call.endWork(INLAY_EVENT_VERIFY, file.getHeader().fileBytes);
  }
  return INLAY_SUCCESS;
}

InlayStatus openSection(const Request &request, const Source &source, Ref<Section> &section) {
  const InlayAllocator &allocator = request.context->allocator;
  Ref<Storage> storage;
  INLAY_TRY(storage.create(&allocator));
  INLAY_TRY(request.context->trust.load(source, format::Expected::Section, *storage));
  // Only an authoring context makes new checksums from these bytes.
  if (request.context->isAuthoring)
    storage->watch();
  Array<Reader> files;
  INLAY_TRY(verifyFiles(request, storage->bytes, source.path, files));

  INLAY_TRY(section.create(&allocator));
  INLAY_TRY(section->create(request));
  section->type = files[0].getSectionType();
  section->version = storage->version;
  section->isPortable = files[0].isPortable();
  for (const Reader &file : files)
    INLAY_TRY(readFile(request, storage, files, file, *section));
  if (request.namesGraph) {
    const Graph &graph = *request.selected[0];
    if (std::ranges::none_of(files,
                             [&](const Reader &file) { return isBaseOf(file, *graph.image); }))
      return refuseBase(request, files[0]);
    INLAY_TRY(section->requireGraph(graph));
  }
  return request.call.check();
}

} // namespace inlay::runtime
