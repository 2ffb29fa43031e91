// Checks the arguments that the calls for updates share, and swaps what is active.
#include "Context.h"

namespace inlay::runtime {

InlayStatus Request::open(InlayContext handle) {
  INLAY_TRY(context.lookUp(handle));
  list = context->getList();
  all = selected = list->graphs;
  return INLAY_SUCCESS;
}

InlayStatus Request::requireAuthoring() const {
  return context->isAuthoring ? INLAY_SUCCESS
                              : fail(INLAY_ERROR_OPERATION_NOT_PERMITTED,
                                     "the context is a cached one; make an authoring context with "
                                     "inlayContextCreate, and add the binary to it");
}

static InlayStatus asArgument(InlayStatus status) {
  return status == INLAY_ERROR_INVALID_HANDLE ? INLAY_ERROR_INVALID_ARGUMENT : status;
}

InlayStatus Request::select(InlayGraph handle, InlayProfile profile, InlaySignal signal) {
  INLAY_TRY(asArgument(call.begin(profile, signal)));
  if (!handle)
    return INLAY_SUCCESS;
  Ref<Graph> graph;
  INLAY_TRY(asArgument(graph.lookUp(handle)));
  if (graph->context != context->handle || graph->position >= all.size())
    return invalid("the graph '%s' belongs to another context", graph->getName());
  selected = all.subspan(graph->position, 1);
  namesGraph = true;
  return INLAY_SUCCESS;
}

InlayStatus Request::copyActive(Array<View> &views) const {
  INLAY_TRY(views.reset(context->allocator, all.size()));
  for (size_t i = 0; i < all.size(); ++i)
    views[i] = all[i]->active;
  return INLAY_SUCCESS;
}

void Request::activate(std::span<View> views) const {
  GlobalLock lock;
  for (const Ref<Graph> &graph : selected)
    for (uint32_t part = 0; part < format::partCount; ++part)
      graph->active.parts[part].swap(views[graph->position].parts[part]);
}

InlayStatus readBuffer(const InlayBuffer *given, int access, Source &source) {
  InlayBuffer buffer = {};
  INLAY_TRY(require(given, "buffer"));
  INLAY_TRY(readOptions(given, buffer));
  source.signature = {static_cast<const uint8_t *>(buffer.signature), buffer.signatureBytes};
  if (buffer.kind == INLAY_BUFFER_MEMORY)
    return asArgument(source.buffer.open(buffer.memory, buffer.offset, buffer.bytes, access));
  if (buffer.kind != INLAY_BUFFER_BYTES)
    return fail(INLAY_ERROR_UNSUPPORTED_FEATURE,
                "the buffer is of kind %d, which this library does not know", buffer.kind);
  INLAY_TRY(require(buffer.data, "buffer->data"));
  source.buffer = {buffer.data, buffer.bytes};
  return INLAY_SUCCESS;
}

InlayStatus readSectionType(InlaySectionType given, format::SectionType &type) {
  static_assert(INLAY_SECTION_UPDATABLE == int(format::SectionType::Updatable) &&
                INLAY_SECTION_ADAPTER == int(format::SectionType::Adapter));
  type = format::SectionType(given & ~(INLAY_SECTION_PORTABLE | INLAY_SECTION_CHANGED_ONLY));
  return format::getParts(type) != 0
             ? INLAY_SUCCESS
             : fail(INLAY_ERROR_UNSUPPORTED_FEATURE, "%d is no type of section", given);
}

} // namespace inlay::runtime
