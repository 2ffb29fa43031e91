// A context: a loaded binary, a thread pool, and the handles of its graphs.
#include "Graph.h"

namespace inlay::runtime {
namespace {

/// Ends with its context, while the graph itself lasts as long as its executions.
struct GraphHandle {
  InlayGraph handle = nullptr;
  ~GraphHandle() {
    if (handle)
      freeHandle(handle, Kind::Graph);
  }
};

struct Context : Object {
  static constexpr Kind objectKind = Kind::Context;

  Ref<Image> image;
  Ref<ThreadPool> pool;
  Array<GraphHandle> graphs;

  InlayStatus choosePool(const InlayContextOptions &options);
  InlayStatus addGraph(uint32_t index);
  const char *getGraphName(size_t index) const {
    return image->getMetadata().graphs()->Get(index)->name()->c_str();
  }
};

} // namespace

InlayStatus Context::choosePool(const InlayContextOptions &options) {
  if (options.threadPool && options.threadCount != 0)
    return invalid("give either `threadPool` or `threadCount`, not both");
  if (options.threadPool)
    return pool.lookUp(options.threadPool);
  InlayThreadPoolOptions poolOptions = {};
  poolOptions.threadCount = options.threadCount;
  INLAY_TRY(pool.create(&allocator));
  return pool->start(poolOptions);
}

InlayStatus Context::addGraph(uint32_t index) {
  Ref<Graph> graph;
  INLAY_TRY(graph.create(&allocator));
  graph->image.share(*image);
  graph->pool.share(*pool);
  graph->signature = image->getMetadata().graphs()->Get(index);
  graph->entry = image->getCode().entries()->Get(index);
  INLAY_TRY(graph->bounds.reset(allocator, graph->signature->symbols()->size()));
  format::getBounds(*graph->signature, graph->bounds);
  return graph.publish(&graphs[index].handle);
}

/// Loads `path`, or `buffer` if that is null.
static InlayStatus createContext(const char *path, format::Bytes buffer,
                                 const InlayContextOptions *given, InlayContext *handle) {
  InlayContextOptions options = {};
  INLAY_TRY(readOptions(given, options));
  if (options.flags & ~uint64_t(INLAY_CONTEXT_VERIFY_ALL))
    return fail(INLAY_ERROR_UNSUPPORTED_FEATURE,
                "`flags` has a bit that this library does not know");
  bool verifyAll = options.flags & INLAY_CONTEXT_VERIFY_ALL;

  Ref<Context> context;
  INLAY_TRY(context.create(options.allocator));
  INLAY_TRY(context->image.create(options.allocator));
  Image &image = *context->image;
  INLAY_TRY(path ? image.loadPath(path, verifyAll) : image.loadBuffer(buffer, verifyAll));
  INLAY_TRY(context->choosePool(options));
  INLAY_TRY(context->graphs.reset(context->allocator, image.getMetadata().graphs()->size()));
  for (uint32_t i = 0; i < context->graphs.size(); ++i)
    INLAY_TRY(context->addGraph(i));
  return context.publish(handle);
}

} // namespace inlay::runtime

using namespace inlay::runtime;

InlayStatus inlayContextCreateFromPath(const char *path, const InlayContextOptions *options,
                                       InlayContext *context) {
  INLAY_TRY(clearResult(context, "context"));
  INLAY_TRY(require(path, "path"));
  return createContext(path, {}, options, context);
}

InlayStatus inlayContextCreateFromBuffer(const void *buffer, size_t bytes,
                                         const InlayContextOptions *options,
                                         InlayContext *context) {
  INLAY_TRY(clearResult(context, "context"));
  INLAY_TRY(require(buffer, "buffer"));
  return createContext(nullptr, {static_cast<const uint8_t *>(buffer), bytes}, options, context);
}

InlayStatus inlayContextFree(InlayContext context) { return freeHandle(context, Kind::Context); }

InlayStatus inlayContextGetInfo(InlayContext handle, InlayContextInfo *info) {
  Ref<Context> context;
  INLAY_TRY(context.lookUp(handle));
  return writeInfo({0, context->image->getCode().level()->c_str(), context->graphs.size(),
                    context->pool->getThreadCount()},
                   info);
}

InlayStatus inlayContextGetGraph(InlayContext handle, size_t index, InlayGraph *graph) {
  Ref<Context> context;
  INLAY_TRY(context.lookUp(handle));
  INLAY_TRY(clearResult(graph, "graph"));
  INLAY_TRY(checkIndex(index, context->graphs.size(), "graph"));
  *graph = context->graphs[index].handle;
  return INLAY_SUCCESS;
}

InlayStatus inlayContextFindGraph(InlayContext handle, const char *name, InlayGraph *graph) {
  Ref<Context> context;
  INLAY_TRY(context.lookUp(handle));
  INLAY_TRY(clearResult(graph, "graph"));
  size_t count = context->graphs.size();
  for (size_t i = 0; i < count; ++i) {
    if (name ? std::strcmp(name, context->getGraphName(i)) == 0 : count == 1) {
      *graph = context->graphs[i].handle;
      return INLAY_SUCCESS;
    }
  }
  InlayStatus status = name ? invalid("the binary has no graph '%s'", name)
                            : invalid("the binary has %zu graphs", count);
  for (size_t i = 0; i < count; ++i)
    appendToError("%s'%s'", i == 0 ? "; name one of " : ", ", context->getGraphName(i));
  return status;
}
