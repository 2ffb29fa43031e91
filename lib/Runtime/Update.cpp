// Takes new values for tensors, and finalizes them.
#include "Context.h"
#include "Prepare.h"

#include <cinttypes>

namespace inlay::runtime {

/// Its index among the binary's raw tensors.
static std::optional<uint32_t> findRaw(const Graph &graph, const char *name) {
  return graph.findUpdatable([wanted = std::string_view(name)](const fb::RawTensor &tensor) {
    return tensor.name()->string_view() == wanted;
  });
}

static bool isFrozenIn(const Graph &graph, const char *name) {
  format::Problem ignored;
  const fb::Authoring *authoring = graph.image->getReader().openAuthoring(ignored);
  if (!authoring)
    return false;
  for (const fb::OriginWeight *weight : *authoring->origins()->Get(graph.index)->weights())
    if (weight->name()->string_view() == name)
      return true;
  return false;
}

static InlayStatus refuseName(const Request &request, const char *name) {
  for (const Ref<Graph> &graph : request.selected)
    if (isFrozenIn(*graph, name))
      return invalid("the weight '%s' is frozen; compile the model with --updatable for it", name);
  return invalid("no updatable tensor is called '%s'; inlay-inspect lists those that --updatable "
                 "and --lora made",
                 name);
}

/// The one tensor of that name among the selected graphs, which several may share.
static InlayStatus findTensor(const Request &request, const char *name,
                              const fb::RawTensor *&tensor) {
  for (const Ref<Graph> &graph : request.selected) {
    std::optional<uint32_t> index = findRaw(*graph, name);
    if (index && tensor && tensor != &graph->getRaw(*index))
      return invalid("several graphs have a tensor '%s' of their own; name one graph", name);
    if (index)
      tensor = &graph->getRaw(*index);
  }
  return tensor ? INLAY_SUCCESS : refuseName(request, name);
}

static InlayStatus checkValue(const fb::RawTensor &tensor, InlayElementType type,
                              const InlayShape &shape, const void *data, size_t bytes) {
  const char *name = tensor.name()->c_str();
  if (type != InlayElementType(tensor.type()))
    return invalid("the update of '%s' has type %s, and the tensor has %s; convert it", name,
                   inlayGetElementName(type), format::getElementName(tensor.type()));
  InlayShape wanted = describe(tensor, {}).shape;
  if (shape.rank != wanted.rank || !std::equal(shape.dims, shape.dims + shape.rank, wanted.dims)) {
    InlayStatus status = invalid("the update of '%s' has shape ", name);
    appendShapeToError(shape);
    appendToError(", and the tensor has ");
    appendShapeToError(wanted);
    return status;
  }
  if (bytes != format::getBytes(tensor))
    return invalid("the update of '%s' has %zu bytes, and its shape needs %" PRIu64, name, bytes,
                   format::getBytes(tensor));
  if (!data && bytes != 0)
    return invalid("the data of '%s' is NULL", name);
  if (int64_t at = findForbidden(tensor, static_cast<const uint8_t *>(data)); at >= 0)
    return invalid("the update of '%s' has %s at element %" PRId64, name, describeForbidden(tensor),
                   at);
  return INLAY_SUCCESS;
}

static InlayStatus setPending(const Request &request, const char *name, const Value &value) {
  Lock lock(request.context->changing);
  for (const Ref<Graph> &graph : request.selected)
    if (graph->pending.empty() && findRaw(*graph, name))
      INLAY_TRY(graph->pending.reset(graph->allocator, graph->image->getUpdates()->raw()->size()));
  for (const Ref<Graph> &graph : request.selected) {
    if (std::optional<uint32_t> index = findRaw(*graph, name)) {
      graph->pending[*index] = value;
      graph->hasPending = true;
    }
  }
  return INLAY_SUCCESS;
}

static InlayStatus prepareUpdates(const Graph &graph, std::span<View> views, const Call &call) {
  Values values;
  INLAY_TRY(values.create(graph.allocator, *graph.image->getUpdates()));
  graph.active.read(format::allParts, values);
  for (uint32_t index : graph.updatables)
    if (graph.pending[index].isSet())
      values.raw[index] = graph.pending[index];
  std::ranges::fill(values.prepared, Value());
  INLAY_TRY(prepare(graph, format::allParts, values, views, call));
  INLAY_TRY(views[graph.position].write(format::allParts, values));
  return views[graph.position].requireUnchanged(INLAY_ERROR_INVALID_ARGUMENT);
}

static InlayStatus beginUpdate(Request &request, InlayContext context, InlayGraph graph) {
  INLAY_TRY(request.open(context));
  INLAY_TRY(request.requireAuthoring());
  return request.select(graph);
}

static InlayStatus update(const Request &request, const char *name, InlayElementType type,
                          const InlayShape *shape, const Region &region) {
  INLAY_TRY(require(name, "name"));
  INLAY_TRY(require(shape, "shape"));
  const fb::RawTensor *tensor = nullptr;
  INLAY_TRY(findTensor(request, name, tensor));
  if (size_t element = format::getElementBytes(tensor->type());
      region.memory.get() && !region.isAlignedTo(element))
    return invalid("the data of '%s' is not aligned to %zu bytes", name, element);
  INLAY_TRY(checkValue(*tensor, type, *shape, region.bytes.data(), region.bytes.size()));
  Ref<Storage> storage;
  INLAY_TRY(storage.create(&request.context->allocator));
  INLAY_TRY(storage->load(nullptr, region, "an updatable tensor"));
  storage->watch();
  return setPending(request, name,
                    {storage->bytes.data(), storage, format::digest(storage->bytes)});
}

} // namespace inlay::runtime

using namespace inlay;
using namespace inlay::runtime;

InlayStatus inlayContextUpdateTensor(InlayContext context, InlayGraph graph, const char *name,
                                     InlayElementType type, const InlayShape *shape,
                                     const void *data, size_t bytes) {
  Request request;
  INLAY_TRY(beginUpdate(request, context, graph));
  return update(request, name, type, shape, {data, bytes});
}

InlayStatus inlayContextUpdateTensorFromMemory(InlayContext context, InlayGraph graph,
                                               const char *name, InlayElementType type,
                                               const InlayShape *shape, InlayMemory memory,
                                               uint64_t offset, uint64_t length) {
  Request request;
  INLAY_TRY(beginUpdate(request, context, graph));
  Region region;
  INLAY_TRY(region.open(memory, offset, length, INLAY_PROTECT_READ));
  return update(request, name, type, shape, region);
}

InlayStatus inlayContextFinalize(InlayContext context, InlayGraph graphHandle, InlayProfile profile,
                                 InlaySignal signal) {
  forgetEvents(profile);
  Request request;
  INLAY_TRY(request.open(context));
  INLAY_TRY(request.requireAuthoring());
  INLAY_TRY(request.select(graphHandle, profile, signal));
  Lock lock(request.context->changing);
  Array<View> views;
  INLAY_TRY(request.copyActive(views));
  for (const Ref<Graph> &graph : request.selected)
    if (graph->hasPending)
      INLAY_TRY(prepareUpdates(*graph, views, request.call));
  INLAY_TRY(request.call.check());
  request.activate(views);
  for (const Ref<Graph> &graph : request.selected)
    graph->dropPending(format::allParts);
  return INLAY_SUCCESS;
}

InlayStatus inlayGraphFinalize(InlayGraph handle, InlayProfile profile, InlaySignal signal) {
  forgetEvents(profile);
  Ref<Graph> graph;
  INLAY_TRY(graph.lookUp(handle));
  return inlayContextFinalize(graph->context, handle, profile, signal);
}
