// Applies sections, and hands them out as objects.
#include "Section.h"

#include "Prepare.h"

namespace inlay::runtime {

InlayStatus Section::create(const Request &request) {
  context = request.context->handle;
  INLAY_TRY(views.reset(allocator, request.all.size()));
  INLAY_TRY(held.reset(allocator, views.size()));
  for (size_t i = 0; i < views.size(); ++i) {
    views[i] = request.all[i]->getBase();
    held[i] = 0;
  }
  baseId = getId();
  return INLAY_SUCCESS;
}

InlayStatus Section::requireContext(InlayContext given) const {
  return given == context ? INLAY_SUCCESS
                          : invalid("the section was opened for another context; open it again");
}

InlayStatus Section::requireGraph(const Graph &graph) const {
  INLAY_TRY(requireContext(graph.context));
  return getHeld(graph) != 0
             ? INLAY_SUCCESS
             : invalid("the section holds nothing for the graph '%s'", graph.getName());
}

Hash Section::getId() const {
  Hash id = {};
  for (const View &view : views)
    for (const Ref<Part> &part : view.parts)
      if (part.get())
        id = combine(id, part->id);
  return id;
}

/// Computes the views that would be active after applying the section. `context->changing` must be
/// held.
static InlayStatus overlay(const Request &request, const Section &section, Array<View> &views) {
  INLAY_TRY(request.copyActive(views));
  for (const Ref<Graph> &graph : request.selected) {
    Parts held = section.getHeld(*graph);
    View &view = views[graph->position];
    for (uint32_t part = 0; part < format::partCount; ++part)
      if (format::hasPart(held, part))
        view.parts[part] = section.views[graph->position].parts[part];
    INLAY_TRY(mix(*graph, held, view, section.views, request.call));
  }
  return request.call.check();
}

static InlayStatus apply(const Request &request, const Section &section, bool onlyChecks) {
  // Declared before the lock, so that the old parts are freed after it is released.
  Array<View> views;
  Lock lock(request.context->changing);
  INLAY_TRY(overlay(request, section, views));
  if (onlyChecks)
    return INLAY_SUCCESS;
  request.activate(views);
  for (const Ref<Graph> &graph : request.selected)
    graph->dropPending(section.getHeld(*graph));
  request.call.endWork(INLAY_EVENT_APPLY, 0);
  return INLAY_SUCCESS;
}

static InlayStatus applyBuffer(const Request &request, InlaySectionType givenType,
                               const InlayBuffer *buffer, bool onlyChecks) {
  Source source;
  format::SectionType type = {};
  INLAY_TRY(readBuffer(buffer, INLAY_PROTECT_READ, source));
  INLAY_TRY(readSectionType(givenType, type));
  Ref<Section> section;
  INLAY_TRY(openSection(request, source, section));
  if (section->type != type)
    return invalid("the section is of type %s, and not %s",
                   format::getSectionTypeName(section->type), format::getSectionTypeName(type));
  return apply(request, *section, onlyChecks);
}

/// Opens `path` if `isPath`, and otherwise `buffer`.
static InlayStatus openObject(InlayContext context, bool isPath, const char *path,
                              const InlayBuffer *buffer, const InlaySectionOptions *given,
                              InlaySection *handle) {
  if (handle)
    *handle = nullptr;
  forgetEventsOf(given);
  Request request;
  INLAY_TRY(request.open(context));
  INLAY_TRY(require(handle, "section"));
  InlaySectionOptions options = {};
  INLAY_TRY(readOptions(given, options));
  INLAY_TRY(request.select(nullptr, options.profile, options.signal));
  Source source = {.path = path, .minimumVersion = options.minimumVersion};
  INLAY_TRY(isPath ? require(path, "path") : readBuffer(buffer, INLAY_PROTECT_READ, source));
  Ref<Section> section;
  INLAY_TRY(openSection(request, source, section));
  return section.publish(handle);
}

static InlayStatus describeTensor(InlaySection handle, InlayGraph graphHandle, bool isInput,
                                  size_t index, InlayTensorInfo *info) {
  Ref<Section> section;
  Ref<Graph> graph;
  INLAY_TRY(section.lookUp(handle));
  INLAY_TRY(graph.lookUp(graphHandle));
  INLAY_TRY(section->requireGraph(*graph));
  return graph->describeTensor(section->views[graph->position], isInput, index, info);
}

} // namespace inlay::runtime

using namespace inlay;
using namespace inlay::runtime;

InlayStatus inlayContextApplyBinarySection(InlayContext context, InlayGraph graph,
                                           InlaySectionType type, const InlayBuffer *buffer,
                                           InlayProfile profile, InlaySignal signal) {
  forgetEvents(profile);
  Request request;
  INLAY_TRY(request.open(context));
  INLAY_TRY(request.select(graph, profile, signal));
  return applyBuffer(request, type, buffer, /*onlyChecks=*/false);
}

InlayStatus inlayContextCheckBinarySection(InlayContext context, InlayGraph graph,
                                           InlaySectionType type, const InlayBuffer *buffer) {
  Request request;
  INLAY_TRY(request.open(context));
  INLAY_TRY(request.select(graph));
  return applyBuffer(request, type, buffer, /*onlyChecks=*/true);
}

InlayStatus inlaySectionOpenPath(InlayContext context, const char *path,
                                 const InlaySectionOptions *options, InlaySection *section) {
  return openObject(context, /*isPath=*/true, path, nullptr, options, section);
}

InlayStatus inlaySectionOpenBuffer(InlayContext context, const InlayBuffer *buffer,
                                   const InlaySectionOptions *options, InlaySection *section) {
  return openObject(context, /*isPath=*/false, nullptr, buffer, options, section);
}

InlayStatus inlaySectionFree(InlaySection section) { return freeHandle(section, Kind::Section); }

InlayStatus inlaySectionGetInfo(InlaySection handle, InlaySectionInfo *info) {
  Ref<Section> section;
  INLAY_TRY(section.lookUp(handle));
  Hash id = section->getId();
  return writeInfo({0,
                    toApi(section->type, section->isPortable),
                    id == section->baseId,
                    {id[0], id[1]},
                    section->version},
                   info);
}

InlayStatus inlaySectionGetInput(InlaySection section, InlayGraph graph, size_t index,
                                 InlayTensorInfo *info) {
  return describeTensor(section, graph, /*isInput=*/true, index, info);
}

InlayStatus inlaySectionGetOutput(InlaySection section, InlayGraph graph, size_t index,
                                  InlayTensorInfo *info) {
  return describeTensor(section, graph, /*isInput=*/false, index, info);
}

InlayStatus inlayContextApplySection(InlayContext context, InlayGraph graph, InlaySection handle) {
  Request request;
  Ref<Section> section;
  INLAY_TRY(request.open(context));
  INLAY_TRY(section.lookUp(handle));
  INLAY_TRY(request.select(graph));
  INLAY_TRY(graph ? section->requireGraph(*request.selected[0]) : section->requireContext(context));
  return apply(request, *section, /*onlyChecks=*/false);
}

InlayStatus inlayContextReturnToBase(InlayContext context, InlayGraph graph) {
  Request request;
  INLAY_TRY(request.open(context));
  INLAY_TRY(request.select(graph));
  Section base;
  base.allocator = request.context->allocator;
  INLAY_TRY(base.create(request));
  std::ranges::fill(base.held, format::allParts);
  return apply(request, base, /*onlyChecks=*/false);
}

InlayStatus inlayContextGetActiveSection(InlayContext context, InlaySection *handle) {
  if (handle)
    *handle = nullptr;
  Request request;
  INLAY_TRY(request.open(context));
  INLAY_TRY(require(handle, "section"));
  Ref<Section> section;
  INLAY_TRY(section.create(&request.context->allocator));
  INLAY_TRY(section->create(request));
  std::ranges::fill(section->held, format::allParts);
  {
    // The images keep the base's parts alive, so nothing is freed under this lock.
    GlobalLock lock;
    for (const Ref<Graph> &graph : request.all)
      section->views[graph->position] = graph->active;
  }
  return section.publish(handle);
}
