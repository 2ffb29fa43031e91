// An execution: the memory of one run at a time, and the call into generated code.
#include "Bindings.h"
#include "Rows.h"
#include "Runner.h"
#include "Section.h"
#include "State.h"

namespace inlay::runtime {
namespace {

struct Execution : Object {
  static constexpr Kind objectKind = Kind::Execution;

  Ref<Graph> graph;
  Bindings bindings;
  State state;
  Rows rows;
  Runner runner;
  int64_t mostArenaBytes = 0;
  /// Whether memory is allocated on demand, for the sizes in use. Otherwise it is allocated once,
  /// for the upper bounds.
  bool grows = false;
  /// The caller's seed, and how many runs have succeeded with it.
  uint64_t seed = 0, runCount = 0;

  InlayStatus create(const InlayExecutionOptions &options);
  InlayStatus makeRoom(std::span<const Range> symbols);
  InlayStatus setInput(size_t index, InlayElementType type, const InlayShape *shape,
                       const Region &region);
  InlayStatus execute(const View &view, const Call &call);
  InlayStatus explainFailedCheck(uint64_t index) const;
};

} // namespace

/// The first run has the caller's seed itself. The count is scrambled, so that the second run of
/// one seed is not the first run of the next.
static uint64_t getSeedOfRun(uint64_t seed, uint64_t runCount) {
  for (uint64_t odd : {0xbf58476d1ce4e5b9, 0x94d049bb133111eb}) {
    runCount *= odd;
    runCount ^= runCount >> 31;
  }
  return seed ^ runCount;
}

InlayStatus Execution::create(const InlayExecutionOptions &options) {
  seed = options.seed;
  INLAY_TRY(graph->image->requireCode());
  INLAY_TRY(bindings.create(*graph, options.upperBounds));
  INLAY_TRY(state.create(*graph));
  bindings.holdSymbols(state.getHeldSymbols());
  mostArenaBytes = evaluateSize(*graph->entry->arenaBytes(), bindings.getBounds()).upper;
  INLAY_TRY(runner.create(allocator, *graph->pool, 0, graph->entry->scratchBytes()));
  // Up to this size, allocating for the upper bounds is cheaper than allocating during a run, since
  // untouched pages cost little.
  constexpr double modestBytes = 64 << 20;
  grows = !options.upperBounds && double(mostArenaBytes) + state.getMostBytes() > modestBytes;
  if (!grows)
    return makeRoom(bindings.getBounds());
  bindings.estimateSymbols();
  return makeRoom(bindings.getSymbols());
}

InlayStatus Execution::makeRoom(std::span<const Range> symbols) {
  INLAY_TRY(state.makeRoom(symbols, /*willFill=*/grows));
  return runner.growArena(allocator, evaluateSize(*graph->entry->arenaBytes(), symbols).upper,
                          mostArenaBytes);
}

InlayStatus Execution::setInput(size_t index, InlayElementType type, const InlayShape *shape,
                                const Region &region) {
  INLAY_TRY(bindings.setInput(index, type, shape, region));
  // Allocate now, so that the run need not. A failure is ignored: the other inputs may still
  // change, so only the run can tell that there is too little memory.
  if (grows && bindings.estimateSymbols())
    makeRoom(bindings.getSymbols());
  return INLAY_SUCCESS;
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

InlayStatus Execution::execute(const View &view, const Call &call) {
  static_assert(format::partCount == INLAY_ABI_UPDATABLE_PARTS);
  InlayAbiEnvironment environment = {};
  INLAY_TRY(state.checkAgreement());
  INLAY_TRY(bindings.prepare(environment));
  if (rows.isSet())
    INLAY_TRY(rows.prepare(bindings.getBatch(), environment));
  if (grows)
    INLAY_TRY(makeRoom(bindings.getSymbols()));
  Hash weights = state.isEmpty() ? Hash() : rows.isSet() ? rows.getId() : view.getId();
  INLAY_TRY(state.prepare(weights, bindings.getSymbols(), environment));
  environment.seed = getSeedOfRun(seed, runCount);
  environment.frozen = graph->image->getFrozenWeights();
  for (uint32_t i = 0; i < format::partCount; ++i)
    if (const Part *part = view.parts[i].get())
      environment.updatable[i] = part->table.data();
  Profile *profile = call.getProfile();
  if (profile)
    INLAY_TRY(profile->beginSteps(graph->entry->steps()->size()));
  uint64_t sizes = 0;
  for (const Range &symbol : bindings.getSymbols())
    sizes = sizes * 0x9e3779b97f4a7c15 + symbol.upper;
  InlayStatus status = runner.run(graph->image->getText() + graph->entry->offset(), environment,
                                  call, profile, sizes);
  if (status == INLAY_SUCCESS)
    bindings.finish();
  if (profile)
    profile->finishSteps(*graph->entry, bindings.getSymbols());
  if (status == INLAY_SUCCESS) {
    ++runCount;
    state.commit(weights, bindings.getSymbols());
    bindings.holdSymbols(state.getHeldSymbols());
  }
  if (status == INLAY_ERROR_CHECK_FAILED && environment.failedGuard >= 0)
    return bindings.explainGuard(status, environment.failedGuard, environment.failedSizes[0],
                                 environment.failedSizes[1]);
  return status == INLAY_ERROR_CHECK_FAILED ? explainFailedCheck(environment.failedStep) : status;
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
  execution->graph = graph;
  INLAY_TRY(execution->create(options));
  return execution.publish(handle);
}

InlayStatus inlayExecutionFree(InlayExecution execution) {
  return freeHandle(execution, Kind::Execution);
}

InlayStatus inlayExecutionSetSeed(InlayExecution handle, uint64_t seed) {
  Exclusive<Execution> execution;
  INLAY_TRY(execution.lookUp(handle));
  execution->seed = seed;
  execution->runCount = 0;
  return INLAY_SUCCESS;
}

InlayStatus inlayExecutionSetRowSections(InlayExecution handle, const InlaySection *sections,
                                         size_t count) {
  Exclusive<Execution> execution;
  INLAY_TRY(execution.lookUp(handle));
  if (count > INT32_MAX)
    return invalid("no batch has %zu rows", count);
  if (count != 0)
    INLAY_TRY(require(static_cast<const void *>(sections), "sections"));
  return execution->rows.set(*execution->graph, {sections, count});
}

InlayStatus inlayExecutionSetInput(InlayExecution handle, size_t index, InlayElementType type,
                                   const InlayShape *shape, const void *data, size_t bytes) {
  Exclusive<Execution> execution;
  INLAY_TRY(execution.lookUp(handle));
  INLAY_TRY(execution->bindings.unsetInput(index));
  return execution->setInput(index, type, shape, {data, bytes});
}

InlayStatus inlayExecutionSetInputFromMemory(InlayExecution handle, size_t index,
                                             InlayElementType type, const InlayShape *shape,
                                             InlayMemory memory, uint64_t offset, uint64_t length) {
  Exclusive<Execution> execution;
  INLAY_TRY(execution.lookUp(handle));
  INLAY_TRY(execution->bindings.unsetInput(index));
  Region region;
  INLAY_TRY(region.open(memory, offset, length, INLAY_PROTECT_READ));
  return execution->setInput(index, type, shape, region);
}

InlayStatus inlayExecutionSetOutput(InlayExecution handle, size_t index, void *data,
                                    size_t capacity) {
  Exclusive<Execution> execution;
  INLAY_TRY(execution.lookUp(handle));
  INLAY_TRY(execution->bindings.unsetOutput(index));
  return execution->bindings.setOutput(index, {data, capacity});
}

InlayStatus inlayExecutionSetOutputFromMemory(InlayExecution handle, size_t index,
                                              InlayMemory memory, uint64_t offset,
                                              uint64_t length) {
  Exclusive<Execution> execution;
  INLAY_TRY(execution.lookUp(handle));
  INLAY_TRY(execution->bindings.unsetOutput(index));
  Region region;
  INLAY_TRY(region.open(memory, offset, length, INLAY_PROTECT_WRITE));
  return execution->bindings.setOutput(index, region);
}

InlayStatus inlayExecutionGetOutputShape(InlayExecution handle, size_t index, InlayShape *shape,
                                         size_t *bytes) {
  Exclusive<Execution> execution;
  INLAY_TRY(execution.lookUp(handle));
  if (!execution->bindings.describesLastRun())
    INLAY_TRY(execution->state.checkAgreement());
  InlayShape unwantedShape;
  size_t unwantedBytes = 0;
  return execution->bindings.getOutputShape(index, shape ? *shape : unwantedShape,
                                            bytes ? *bytes : unwantedBytes);
}

InlayStatus inlayExecute(InlayExecution handle, const InlayExecuteOptions *given) {
  forgetEventsOf(given);
  Exclusive<Execution> execution;
  INLAY_TRY(execution.lookUp(handle));
  InlayExecuteOptions options = {};
  INLAY_TRY(readOptions(given, options));
  Call call;
  INLAY_TRY(call.begin(options.profile, options.signal));
  const Graph &graph = *execution->graph;
  if (execution->rows.isSet())
    return options.section
               ? invalid("the run has a section, and so has each row; give only one of the two")
               : execution->execute(execution->rows.getView(), call);
  if (!options.section) {
    INLAY_TRY(graph.requireFinalized());
    return execution->execute(graph.getActive(), call);
  }
  Ref<Section> section;
  INLAY_TRY(section.lookUp(options.section));
  INLAY_TRY(section->requireGraph(graph));
  return execution->execute(section->views[graph.position], call);
}

InlayStatus inlayExecutionGetFailedGuard(InlayExecution handle, InlayGuardInfo *info) {
  Exclusive<Execution> execution;
  INLAY_TRY(execution.lookUp(handle));
  return writeInfo(execution->bindings.getFailedGuard(), info);
}

InlayStatus inlayExecutionResetState(InlayExecution handle) {
  Exclusive<Execution> execution;
  INLAY_TRY(execution.lookUp(handle));
  execution->state.reset();
  execution->bindings.holdSymbols(execution->state.getHeldSymbols());
  return INLAY_SUCCESS;
}

InlayStatus inlayExecutionGetStateLength(InlayExecution handle, int64_t *length) {
  Exclusive<Execution> execution;
  INLAY_TRY(execution.lookUp(handle));
  INLAY_TRY(clearResult(length, "length"));
  return execution->state.getLength(*length);
}

InlayStatus inlayExecutionTruncateState(InlayExecution handle, int64_t length) {
  Exclusive<Execution> execution;
  INLAY_TRY(execution.lookUp(handle));
  INLAY_TRY(execution->state.truncate(length));
  execution->bindings.holdSymbols(execution->state.getHeldSymbols());
  return INLAY_SUCCESS;
}

InlayStatus inlayExecutionGetStateShape(InlayExecution handle, size_t index, InlayShape *shape,
                                        size_t *bytes) {
  Exclusive<Execution> execution;
  INLAY_TRY(execution.lookUp(handle));
  INLAY_TRY(execution->state.checkIndex(index));
  InlayShape present = execution->state.getShape(index);
  if (shape)
    *shape = present;
  if (bytes)
    *bytes = getBytes(execution->state.getTensor(index), present);
  return INLAY_SUCCESS;
}

InlayStatus inlayExecutionReadState(InlayExecution handle, size_t index, void *data,
                                    size_t capacity) {
  Exclusive<Execution> execution;
  INLAY_TRY(execution.lookUp(handle));
  const State &state = execution->state;
  INLAY_TRY(state.checkIndex(index));
  size_t bytes = getBytes(state.getTensor(index), state.getShape(index));
  if (capacity < bytes)
    return invalid("the state '%s' needs %zu bytes, and has room for %zu",
                   state.getTensor(index).name()->c_str(), bytes, capacity);
  if (bytes != 0)
    INLAY_TRY(require(data, "data"));
  return state.read(index, static_cast<uint8_t *>(data));
}

InlayStatus inlayExecutionWriteState(InlayExecution handle, size_t index, InlayElementType type,
                                     const InlayShape *shape, const void *data, size_t bytes) {
  Exclusive<Execution> execution;
  INLAY_TRY(execution.lookUp(handle));
  State &state = execution->state;
  INLAY_TRY(state.checkIndex(index));
  INLAY_TRY(
      execution->bindings.checkGiven("state", state.getTensor(index), type, shape, {data, bytes}));
  INLAY_TRY(state.write(index, *shape, static_cast<const uint8_t *>(data)));
  execution->bindings.holdSymbols(state.getHeldSymbols());
  return INLAY_SUCCESS;
}
