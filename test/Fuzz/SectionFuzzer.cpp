// Opens a forged section for sound bases, and executes them with it.
#include "Chunks.h"
#include "Client.h"

#include <deque>

namespace inlay::fuzz {
namespace {

/// An execution whose inputs are zeros, of their largest shapes.
class Run {
public:
  explicit Run(InlayGraph graph) : graph(graph) {
    succeed(inlayGraphGetInfo(graph, &info));
    succeed(inlayExecutionCreate(graph, nullptr, &execution.handle));
    std::vector<int64_t> symbols;
    for (auto symbol = makeSized<InlaySymbolInfo>(); symbols.size() < info.symbolCount;) {
      succeed(inlayGraphGetSymbol(graph, symbols.size(), &symbol));
      symbols.push_back(symbol.upper);
    }
    auto tensor = makeSized<InlayTensorInfo>();
    for (size_t i = 0; i < info.inputCount; ++i) {
      InlayShape shape;
      succeed(inlayGraphGetInput(graph, i, &tensor));
      succeed(inlayGraphGetInputShape(graph, i, symbols.data(), &shape));
      succeed(inlayExecutionSetInput(execution.handle, i, tensor.type, &shape, allocate(tensor),
                                     tensor.maxBytes));
    }
    for (size_t i = 0; i < info.outputCount; ++i) {
      succeed(inlayGraphGetOutput(graph, i, &tensor));
      outputs.emplace_back(allocate(tensor), tensor.maxBytes);
      succeed(inlayExecutionSetOutput(execution.handle, i, outputs[i].data(), tensor.maxBytes));
    }
    baseOutputs = execute(nullptr);
  }

  /// The section must do the same whether it is named or active.
  void check(InlayContext context, InlaySection section) {
    auto tensor = makeSized<InlayTensorInfo>();
    if (inlaySectionGetOutput(section, graph, 0, &tensor) == INLAY_ERROR_INVALID_ARGUMENT)
      return; // It holds nothing for this graph.
    touch(tensor);
    succeed(inlaySectionGetInput(section, graph, 0, &tensor));
    touch(tensor);
    std::string named = execute(section);
    succeed(inlayContextApplySection(context, graph, section));
    require(execute(nullptr) == named, "a section gives one result");
    succeed(inlayContextReturnToBase(context, graph));
    require(execute(nullptr) == baseOutputs, "the base is as it was");
  }

private:
  static char *allocate(const InlayTensorInfo &tensor) {
    return static_cast<char *>(
        guardedAllocator.allocate(nullptr, tensor.maxBytes, inlayGetPreferredAlignment()));
  }

  /// The outputs end to end, or the reason why the graph refused its weights.
  std::string execute(InlaySection section) {
    auto options = makeSized<InlayExecuteOptions>();
    options.section = section;
    succeed(inlayExecutionResetState(execution.handle));
    InlayStatus status = inlayExecute(execution.handle, &options);
    if (status == INLAY_ERROR_CHECK_FAILED)
      return inlayGetLastError();
    succeed(status);
    std::string result;
    for (size_t i = 0, bytes = 0; i < outputs.size(); ++i) {
      succeed(inlayExecutionGetOutputShape(execution.handle, i, nullptr, &bytes));
      require(bytes <= outputs[i].size(), "an output fits in its maxBytes");
      result.append(outputs[i].data(), bytes);
    }
    return result;
  }

  InlayGraph graph;
  InlayGraphInfo info = makeSized<InlayGraphInfo>();
  Execution execution;
  std::vector<std::span<char>> outputs;
  std::string baseOutputs;
};

/// Each context holds all bases, and a section finds its own by their ids.
struct Bases {
  Bases() {
    InlayContextOptions options = getContextOptions();
    succeed(inlayContextCreate(&options, &author.handle));
    for (const char *name : {"classifier", "encoder", "quantized", "bytes", "selectors"})
      succeed(inlayContextAddBinaryFromPath(author.handle, getBasePath(name).c_str()));
    std::vector<uint8_t> all = exportFile(author.handle, 0);
    succeed(inlayContextCreateFromBuffer(all.data(), all.size(), &options, &device.handle));
    for (InlayGraph graph : listGraphs(device.handle))
      runs.emplace_back(graph);
  }

  Context author, device;
  std::deque<Run> runs;
};

} // namespace

/// An authoring context keeps the section's raw values, and writes them again.
static void passOn(const Bases &bases, const InlayBuffer &buffer, InlaySectionType type) {
  InlayContext author = bases.author.handle;
  succeed(inlayContextApplyBinarySection(author, nullptr, type, &buffer, nullptr, nullptr));
  if (std::vector<uint8_t> file = exportFile(author, type); !file.empty()) {
    InlayBuffer written = viewBuffer(file);
    succeed(inlayContextCheckBinarySection(bases.device.handle, nullptr, type, &written));
  }
  succeed(inlayContextReturnToBase(author, nullptr));
}

Status tryInput(Bytes input) {
  static Bases bases;
  std::vector<uint8_t> file = reseal(input);
  InlayBuffer buffer = viewBuffer(file);
  Owned<InlaySection, inlaySectionFree> section;
  if (inlaySectionOpenBuffer(bases.device.handle, &buffer, nullptr, &section.handle) !=
      INLAY_SUCCESS)
    return getLastError();
  for (Run &run : bases.runs)
    run.check(bases.device.handle, section.handle);
  auto info = makeSized<InlaySectionInfo>();
  succeed(inlaySectionGetInfo(section.handle, &info));
  passOn(bases, buffer, info.type);
  return support::ok();
}

void mutate(std::string &input, Dice &dice) { mutateChunk(input, dice); }

} // namespace inlay::fuzz
