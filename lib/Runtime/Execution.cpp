// An execution: the memory of one run at a time, and the call into generated code.
#include "Bindings.h"
#include "Profile.h"
#include "System.h"

namespace inlay::runtime {
namespace {

struct Execution : Object {
  static constexpr Kind objectKind = Kind::Execution;

  Ref<Graph> graph;
  Bindings bindings;
  Array<uint8_t> arena;
  /// Of the running call, or null.
  Profile *profile = nullptr;
  /// Workers read it, so it shares no line with what the caller writes.
  alignas(cacheLine) Loop loop;

  InlayStatus create(const InlayExecutionOptions &options);
  InlayStatus execute();
  InlayStatus explainFailedCheck(uint64_t index) const;
};

} // namespace

InlayStatus Execution::create(const InlayExecutionOptions &options) {
  INLAY_TRY(bindings.create(*graph, options.upperBounds));
  int64_t arenaBytes = evaluateSize(*graph->entry->arenaBytes(), bindings.getBounds()).upper;
  INLAY_TRY(arena.reset(allocator, std::max<int64_t>(arenaBytes, 1), INLAY_ABI_ALIGNMENT));
  return loop.create(allocator, graph->pool->getThreadCount(), graph->entry->scratchBytes());
}

static void parallelFor(InlayAbiEnvironment *environment, InlayAbiKernel kernel,
                        const void *arguments, int64_t count) {
  auto &execution = *static_cast<Execution *>(environment->runtime);
  ThreadPool &pool = *execution.graph->pool;
  if (count <= 0)
    return;
  if (count == 1 || pool.getThreadCount() == 1) {
    kernel(arguments, 0, count, environment->scratch);
    return;
  }
  execution.loop.start(kernel, arguments, count);
  pool.run(execution.loop);
}

static void stepEnded(InlayAbiEnvironment *environment, int64_t step) {
  static_cast<Execution *>(environment->runtime)->profile->endStep(step);
}

static int32_t callEntry(const uint8_t *address, InlayAbiEnvironment &environment) {
  StandardFloatMode mode;
  return reinterpret_cast<InlayAbiEntry>(const_cast<uint8_t *>(address))(&environment);
}

InlayStatus Execution::explainFailedCheck(uint64_t index) const {
  const auto &steps = *graph->entry->steps();
  if (index >= steps.size())
    return fail(INLAY_ERROR_CHECK_FAILED, "the graph refused its data");
  const fb::Step &step = *steps[index];
  return fail(INLAY_ERROR_CHECK_FAILED, "node '%s' (%s) refused its data: %s",
              step.nodes()->size() != 0 ? step.nodes()->Get(0)->c_str() : "",
              step.operators()->c_str(), step.check()->c_str());
}

InlayStatus Execution::execute() {
  static constexpr int32_t neverAbort = 0;
  InlayAbiEnvironment environment = {};
  INLAY_TRY(bindings.prepare(environment));
  environment.frozen = graph->image->getFrozenWeights();
  environment.arena = arena.data();
  environment.scratch = loop.getScratch(0);
  environment.parallelFor = parallelFor;
  environment.abort = &neverAbort;
  environment.failedStep = -1;
  environment.runtime = this;
  if (profile) {
    environment.stepEnded = stepEnded;
    INLAY_TRY(profile->beginSteps(graph->entry->steps()->size()));
  }

  int32_t result = callEntry(graph->image->getText() + graph->entry->offset(), environment);
  if (profile)
    profile->finishSteps(*graph->entry, bindings.getSymbols());
  if (result == INLAY_ABI_CHECK_FAILED)
    return explainFailedCheck(environment.failedStep);
  return result == INLAY_ABI_DONE ? INLAY_SUCCESS
                                  : fail(INLAY_ERROR_ABORTED, "the run was aborted");
}

} // namespace inlay::runtime

using namespace inlay::runtime;

InlayStatus inlayExecutionCreate(InlayGraph graphHandle, const InlayExecutionOptions *given,
                                 InlayExecution *handle) {
  if (handle)
    *handle = nullptr;
  Ref<Graph> graph;
  INLAY_TRY(graph.lookUp(graphHandle));
  INLAY_TRY(clearResult(handle, "execution"));
  InlayExecutionOptions options = {};
  INLAY_TRY(readOptions(given, options));
  Ref<Execution> execution;
  INLAY_TRY(execution.create(&graph->allocator));
  execution->graph.share(*graph);
  INLAY_TRY(execution->create(options));
  return execution.publish(handle);
}

InlayStatus inlayExecutionFree(InlayExecution execution) {
  return freeHandle(execution, Kind::Execution);
}

InlayStatus inlayExecutionSetInput(InlayExecution handle, size_t index, InlayElementType type,
                                   const InlayShape *shape, const void *data, size_t bytes) {
  Exclusive<Execution> execution;
  INLAY_TRY(execution.lookUp(handle));
  return execution->bindings.setInput(index, type, shape, data, bytes);
}

InlayStatus inlayExecutionSetOutput(InlayExecution handle, size_t index, void *data,
                                    size_t capacity) {
  Exclusive<Execution> execution;
  INLAY_TRY(execution.lookUp(handle));
  return execution->bindings.setOutput(index, data, capacity);
}

InlayStatus inlayExecutionGetOutputShape(InlayExecution handle, size_t index, InlayShape *shape,
                                         size_t *bytes) {
  Exclusive<Execution> execution;
  INLAY_TRY(execution.lookUp(handle));
  InlayShape unwantedShape;
  size_t unwantedBytes = 0;
  return execution->bindings.getOutputShape(index, shape ? *shape : unwantedShape,
                                            bytes ? *bytes : unwantedBytes);
}

InlayStatus inlayExecute(InlayExecution handle, const InlayExecuteOptions *given) {
  Exclusive<Execution> execution;
  INLAY_TRY(execution.lookUp(handle));
  InlayExecuteOptions options = {};
  INLAY_TRY(readOptions(given, options));
  Exclusive<Profile> profile;
  if (options.profile) {
    INLAY_TRY(profile.lookUp(options.profile));
    profile->clear();
  }
  execution->profile = profile.get();
  return execution->execute();
}
