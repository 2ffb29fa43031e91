// Makes contexts, and adds binaries to them.
#include "Context.h"

#include "inlay/Runtime/Platform/Cpu.h"

namespace inlay::runtime {

static void freeGraphHandles(std::span<const Ref<Graph>> graphs) {
  for (const Ref<Graph> &graph : graphs)
    if (graph->handle)
      freeHandle(graph->handle, Kind::Graph);
}

// The graphs themselves last as long as their executions.
Context::~Context() {
  if (list.get())
    freeGraphHandles(list->graphs);
}

Ref<GraphList> Context::getList() const {
  GlobalLock lock;
  return list;
}

InlayStatus Context::addImage(const Ref<Image> &image, Ref<GraphList> &grown) const {
  std::span<const Ref<Graph>> old = grown->graphs;
  uint32_t count = image->getMetadata().graphs()->size();
  Ref<GraphList> next;
  INLAY_TRY(next.create(&allocator));
  INLAY_TRY(next->graphs.reset(allocator, old.size() + count));
  std::ranges::copy(old, next->graphs.begin());
  for (uint32_t index = 0; index < count; ++index) {
    Ref<Graph> &graph = next->graphs[old.size() + index];
    INLAY_TRY(graph.create(&allocator));
    INLAY_TRY(graph->create(image, index));
    graph->pool = pool;
    graph->context = handle;
    graph->position = old.size() + index;
    for (const Ref<Graph> &other : old)
      if (std::strcmp(other->getName(), graph->getName()) == 0)
        return invalid("the context already has a graph '%s'; compile the model under another name",
                       graph->getName());
  }
  grown = next;
  return INLAY_SUCCESS;
}

InlayStatus Context::publish(Ref<GraphList> &grown) {
  std::span<const Ref<Graph>> added = grown->graphs.subspan(list->graphs.size());
  for (const Ref<Graph> &graph : added) {
    if (InlayStatus status = graph.publish(&graph->handle)) {
      freeGraphHandles(added);
      return status;
    }
  }
  GlobalLock lock;
  list.swap(grown);
  return INLAY_SUCCESS;
}

InlayStatus Context::add(const Source &source) {
  Lock lock(changing);
  Ref<Storage> storage;
  INLAY_TRY(storage.create(&allocator));
  platform::File file;
  INLAY_TRY(trust.load(source, format::Expected::Binary, *storage, &file));
  Ref<GraphList> grown = list;
  format::Bytes rest = storage->bytes;
  do {
    Ref<Image> image;
    INLAY_TRY(image.create(&allocator));
    INLAY_TRY(
        image->load(storage, rest,
                    {source.path, file.handle != platform::noHandle ? &file : nullptr, verifyAll,
                     /*mustRunHere=*/!isAuthoring, guarantees}));
    INLAY_TRY(addImage(image, grown));
    rest = image->getReader().getRest();
  } while (!rest.empty());
  return publish(grown);
}

InlayStatus Context::create(const InlayContextOptions &options) {
  if (options.flags & ~uint64_t(INLAY_CONTEXT_VERIFY_ALL | INLAY_CONTEXT_ALLOW_RED_ZONE))
    return fail(INLAY_ERROR_UNSUPPORTED_FEATURE,
                "`flags` has a bit that this library does not know");
  verifyAll = options.flags & INLAY_CONTEXT_VERIFY_ALL;
  guarantees = platform::getRequiredGuarantees();
  if (options.flags & INLAY_CONTEXT_ALLOW_RED_ZONE)
    guarantees &= ~uint32_t(INLAY_ABI_NO_RED_ZONE);
  INLAY_TRY(list.create(&allocator));
  if (options.threadPool && options.threadCount != 0)
    return invalid("give either `threadPool` or `threadCount`, not both");
  if (options.threadPool)
    return pool.lookUp(options.threadPool);
  InlayThreadPoolOptions poolOptions = {};
  poolOptions.threadCount = options.threadCount;
  INLAY_TRY(pool.create(&allocator));
  return pool->start(poolOptions);
}

static InlayStatus createContext(const InlayContextOptions *given, bool isAuthoring, Source &binary,
                                 Ref<Context> &context) {
  InlayContextOptions options = {};
  INLAY_TRY(readOptions(given, options));
  INLAY_TRY(context.create(options.allocator));
  INLAY_TRY(context->trust.create(context->allocator, options.trust, binary));
  INLAY_TRY(context->create(options));
  context->isAuthoring = isAuthoring;
  return context.publish(&context->handle);
}

static InlayStatus createCached(Source source, const InlayContextOptions *options,
                                InlayContext *handle) {
  Ref<Context> context;
  INLAY_TRY(createContext(options, /*isAuthoring=*/false, source, context));
  InlayStatus status = context->add(source);
  if (status == INLAY_SUCCESS)
    *handle = context->handle;
  else
    freeHandle(context->handle, Kind::Context);
  return status;
}

} // namespace inlay::runtime

using namespace inlay::runtime;

InlayStatus inlayContextCreateFromPath(const char *path, const InlayContextOptions *options,
                                       InlayContext *context) {
  INLAY_TRY(clearResult(context, "context"));
  INLAY_TRY(require(path, "path"));
  return createCached({path}, options, context);
}

InlayStatus inlayContextCreateFromBuffer(const void *buffer, size_t bytes,
                                         const InlayContextOptions *options,
                                         InlayContext *context) {
  INLAY_TRY(clearResult(context, "context"));
  INLAY_TRY(require(buffer, "buffer"));
  return createCached({nullptr, {buffer, bytes}}, options, context);
}

InlayStatus inlayContextCreateFromMemory(InlayMemory memory, uint64_t offset, uint64_t length,
                                         const InlayContextOptions *options,
                                         InlayContext *context) {
  INLAY_TRY(clearResult(context, "context"));
  Region region;
  INLAY_TRY(region.open(memory, offset, length, INLAY_PROTECT_READ));
  return createCached({nullptr, region}, options, context);
}

InlayStatus inlayContextCreate(const InlayContextOptions *options, InlayContext *handle) {
  INLAY_TRY(clearResult(handle, "context"));
  Ref<Context> context;
  Source none;
  INLAY_TRY(createContext(options, /*isAuthoring=*/true, none, context));
  *handle = context->handle;
  return INLAY_SUCCESS;
}

InlayStatus inlayContextAddBinaryFromPath(InlayContext context, const char *path) {
  Request request;
  INLAY_TRY(request.open(context));
  INLAY_TRY(request.requireAuthoring());
  INLAY_TRY(require(path, "path"));
  return request.context->add({path});
}

InlayStatus inlayContextAddBinaryFromBuffer(InlayContext context, const void *buffer,
                                            size_t bytes) {
  Request request;
  INLAY_TRY(request.open(context));
  INLAY_TRY(request.requireAuthoring());
  INLAY_TRY(require(buffer, "buffer"));
  return request.context->add({nullptr, {buffer, bytes}});
}

InlayStatus inlayContextAddBinaryFromMemory(InlayContext context, InlayMemory memory,
                                            uint64_t offset, uint64_t length) {
  Request request;
  INLAY_TRY(request.open(context));
  INLAY_TRY(request.requireAuthoring());
  Region region;
  INLAY_TRY(region.open(memory, offset, length, INLAY_PROTECT_READ));
  return request.context->add({nullptr, region});
}

InlayStatus inlayContextAddBinary(InlayContext context, const InlayBuffer *buffer) {
  Request request;
  INLAY_TRY(request.open(context));
  INLAY_TRY(request.requireAuthoring());
  Source source;
  INLAY_TRY(readBuffer(buffer, INLAY_PROTECT_READ, source));
  return request.context->add(source);
}

InlayStatus inlayContextFree(InlayContext context) { return freeHandle(context, Kind::Context); }

InlayStatus inlayContextGetInfo(InlayContext context, InlayContextInfo *info) {
  Request request;
  INLAY_TRY(request.open(context));
  const Image *first = request.all.empty() ? nullptr : request.all[0]->image.get();
  const fb::Code *code = first ? first->getCode() : nullptr;
  return writeInfo({0, code ? code->level()->c_str() : "", request.all.size(),
                    request.context->pool->getThreadCount(), first ? first->getVersion() : 0},
                   info);
}

InlayStatus inlayContextGetGraph(InlayContext context, size_t index, InlayGraph *graph) {
  INLAY_TRY(clearResult(graph, "graph"));
  Request request;
  INLAY_TRY(request.open(context));
  INLAY_TRY(checkIndex(index, request.all.size(), "graph"));
  *graph = request.all[index]->handle;
  return INLAY_SUCCESS;
}

InlayStatus inlayContextFindGraph(InlayContext context, const char *name, InlayGraph *graph) {
  INLAY_TRY(clearResult(graph, "graph"));
  Request request;
  INLAY_TRY(request.open(context));
  size_t count = request.all.size();
  for (const Ref<Graph> &candidate : request.all) {
    if (name ? std::strcmp(name, candidate->getName()) == 0 : count == 1) {
      *graph = candidate->handle;
      return INLAY_SUCCESS;
    }
  }
  InlayStatus status = name ? invalid("the binary has no graph '%s'", name)
                            : invalid("the binary has %zu graphs", count);
  for (size_t i = 0; i < count; ++i)
    appendToError("%s'%s'", i == 0 ? "; name one of " : ", ", request.all[i]->getName());
  return status;
}
