// Describes, loads, queries and exports a forged binary. It is a program, so none of it is run.
#include "Chunks.h"
#include "Client.h"
#include "Inspect.h"
#include "inlay/Format/Reader.h"
#include "inlay/Format/Updates.h"

#include <cstdio>

namespace inlay::fuzz {

static Status describe(Bytes file) {
  Owned<InlayMetadata, inlayMetadataFree> metadata;
  InlayMetadataOptions options = {sizeof(options), &guardedAllocator};
  succeed(inlayMetadataCreate(&options, &metadata.handle));
  const InlayBinaryInfo *info = nullptr;
  if (inlayGetMetadata(metadata.handle, file.data(), file.size(), &info) != INLAY_SUCCESS)
    return getLastError();
  touch(info->producer);
  for (const InlayGraphMetadata *graph : std::span(info->graphs, info->graphCount)) {
    touch(graph->name);
    for (const InlayTensorInfo *input : std::span(graph->inputs, graph->inputCount))
      touch(*input);
    for (const InlayTensorInfo *output : std::span(graph->outputs, graph->outputCount))
      touch(*output);
    for (const InlayUpdatableInfo *tensor : std::span(graph->updatables, graph->updatableCount))
      touch(*tensor);
  }
  return support::ok();
}

static Status inspect(Bytes file) {
  static const bool isSilent = std::freopen("/dev/null", "w", stdout) != nullptr;
  require(isSilent, "the output can be dropped");
  try {
    tool::inspect(saveInput("input", file), /*asJson=*/false);
    return support::ok();
  } catch (const std::runtime_error &refusal) {
    return support::Error{refusal.what()};
  }
}

static void querySteps(InlayGraph graph, size_t count) {
  for (size_t i = 0; i < count; ++i) {
    auto step = makeSized<InlayStepInfo>();
    succeed(inlayGraphGetStep(graph, i, &step));
    touch(step.operators);
    touch(step.kernel);
    for (size_t node = 0; node < step.nodeCount; ++node) {
      const char *name = nullptr;
      succeed(inlayGraphGetStepNode(graph, i, node, &name));
      touch(name);
    }
  }
}

/// All that comes before the call into generated code.
static void bind(InlayGraph graph, const InlayGraphInfo &info, const int64_t *symbols) {
  Execution execution;
  (void)inlayExecutionCreate(graph, nullptr, &execution.handle);
  for (size_t i = 0; i < info.inputCount; ++i) {
    auto input = makeSized<InlayTensorInfo>();
    InlayShape shape;
    succeed(inlayGraphGetInputShape(graph, i, symbols, &shape));
    if (inlayGraphGetInput(graph, i, &input) != INLAY_SUCCESS)
      continue;
    touch(input);
    static const uint64_t unread = 0;
    (void)inlayExecutionSetInput(execution.handle, i, input.type, &shape, &unread, input.maxBytes);
  }
  for (size_t i = 0; i < info.outputCount; ++i) {
    auto output = makeSized<InlayTensorInfo>();
    if (inlayGraphGetOutput(graph, i, &output) != INLAY_SUCCESS)
      continue;
    touch(output);
    size_t bytes = 0;
    if (inlayExecutionGetOutputShape(execution.handle, i, nullptr, &bytes) == INLAY_SUCCESS)
      require(bytes <= output.maxBytes, "an output fits in its maxBytes");
  }
  for (size_t i = 0; i < info.stateCount; ++i) {
    auto state = makeSized<InlayTensorInfo>();
    succeed(inlayGraphGetState(graph, i, &state));
    touch(state);
    InlayShape shape;
    size_t bytes = 0;
    uint64_t room[64];
    if (inlayExecutionGetStateShape(execution.handle, i, &shape, &bytes) == INLAY_SUCCESS &&
        inlayExecutionReadState(execution.handle, i, room, sizeof(room)) == INLAY_SUCCESS)
      (void)inlayExecutionWriteState(execution.handle, i, state.type, &shape, room, bytes);
  }
  if (int64_t length = 0; inlayExecutionGetStateLength(execution.handle, &length) == INLAY_SUCCESS)
    (void)inlayExecutionTruncateState(execution.handle, length);
}

static void query(InlayGraph graph) {
  auto info = makeSized<InlayGraphInfo>();
  succeed(inlayGraphGetInfo(graph, &info));
  touch(info.name);
  std::vector<int64_t> symbols;
  for (size_t i = 0; i < info.symbolCount; ++i) {
    auto symbol = makeSized<InlaySymbolInfo>();
    succeed(inlayGraphGetSymbol(graph, i, &symbol));
    touch(symbol.name);
    symbols.push_back(symbol.upper);
  }
  for (size_t i = 0; i < info.updatableCount; ++i) {
    auto tensor = makeSized<InlayUpdatableInfo>();
    succeed(inlayGraphGetUpdatable(graph, i, &tensor));
    touch(tensor);
  }
  querySteps(graph, info.stepCount);
  bind(graph, info, symbols.data());
}

static Status load(Bytes file) {
  InlayContextOptions options = getContextOptions();
  Context context;
  succeed(inlayContextCreate(&options, &context.handle));
  if (inlayContextAddBinaryFromBuffer(context.handle, file.data(), file.size()) != INLAY_SUCCESS)
    return getLastError();
  for (InlayGraph graph : listGraphs(context.handle))
    query(graph);
  // With nothing updated, these run no prepare function.
  for (InlaySectionType type :
       {0, int(INLAY_SECTION_UPDATABLE), INLAY_SECTION_UPDATABLE_WEIGHTS | INLAY_SECTION_PORTABLE})
    exportFile(context.handle, type);

  format::Reader reader;
  format::Problem problem;
  require(reader.open(file, problem), "a binary that loads can be read");
  (void)format::readProvenance(reader);
  return support::ok();
}

Status tryInput(Bytes input) {
  std::vector<uint8_t> file = reseal(input);
  if (Status described = describe(file); !described)
    return described;
  Status inspected = inspect(file);
  return !inspected || format::isSection(file) ? inspected : load(file);
}

void mutate(std::string &input, Dice &dice) { mutateChunk(input, dice); }

} // namespace inlay::fuzz
