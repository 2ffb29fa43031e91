// Loads a binary, executes and times one of its graphs, and writes the outputs.
#include "Run.h"

#include "Keys.h"
#include "inlay/Runtime/Platform/Memory.h"
#include "inlay/Runtime/Platform/Tools.h"
#include "inlay/trust.h"

#include <chrono>
#include <set>

namespace inlay::tool {

using Clock = std::chrono::steady_clock;

static double getMsSince(Clock::time_point start) {
  return std::chrono::duration<double, std::milli>(Clock::now() - start).count();
}

static double getMedian(std::vector<double> values) {
  std::ranges::sort(values);
  return (values[(values.size() - 1) / 2] + values[values.size() / 2]) / 2;
}

static void bindInputs(InlayExecution execution, const std::vector<InputData> &inputs) {
  for (size_t i = 0; i < inputs.size(); ++i) {
    const InputData &input = inputs[i];
    InlayShape shape = toApi(input.shape);
    auto type = InlayElementType(input.type);
    if (input.tensor)
      check(inlayExecutionSetInput(execution, i, type, &shape, input.tensor->getBytes().data(),
                                   input.tensor->getBytes().size()));
    else
      check(inlayExecutionSetInputFromMemory(
          execution, i, type, &shape, input.memory, 0,
          query<InlayMemoryInfo>(inlayMemoryGetInfo, input.memory).bytes));
  }
}

/// Whether one of the output's sizes is a symbol that no input has.
static bool mayDependOnData(InlayGraph graph, const InlayTensorInfo &output) {
  std::set<int32_t> symbols(std::begin(output.symbols), std::end(output.symbols));
  symbols.erase(-1);
  for (size_t i = 0; i < query<InlayGraphInfo>(inlayGraphGetInfo, graph).inputCount; ++i) {
    auto input = query<InlayTensorInfo>(inlayGraphGetInput, graph, i);
    for (int32_t symbol : input.symbols)
      symbols.erase(symbol);
  }
  return !symbols.empty();
}

namespace {
/// An output whose size depends on data needs room for its bound, and fills only the start. So it
/// gets pages that cost nothing until they are written, in place of a tensor.
struct OutputRoom {
  tensorio::ElementType type;
  std::optional<Tensor> tensor = {};
  std::unique_ptr<platform::Mapping> pages = {};
  std::span<uint8_t> bytes = {};
};
} // namespace

static OutputRoom makeRoom(InlayGraph graph, InlayExecution execution, size_t index) {
  auto info = query<InlayTensorInfo>(inlayGraphGetOutput, graph, index);
  std::string prefix = "the output '" + std::string(info.name) + "' ";
  InlayShape shape;
  size_t bytes = 0;
  check(inlayExecutionGetOutputShape(execution, index, &shape, &bytes));
  OutputRoom room = {tensorio::ElementType(info.type)};
  if (bytes == 0 || !mayDependOnData(graph, info)) {
    room.tensor = valueOf(Tensor::create(room.type, toVector(shape)), prefix);
    room.bytes = room.tensor->getBytes();
    return room;
  }
  room.pages = std::make_unique<platform::Mapping>();
  if (!room.pages->allocateLazily(bytes))
    refuse(prefix + "may be as large as " + toString(room.type, toVector(shape)) +
           ", for which there is no memory");
  room.bytes = room.pages->getBytes();
  return room;
}

static std::vector<OutputRoom> bindOutputs(InlayGraph graph, InlayExecution execution) {
  std::vector<OutputRoom> rooms;
  for (size_t i = 0; i < query<InlayGraphInfo>(inlayGraphGetInfo, graph).outputCount; ++i) {
    std::span<uint8_t> bytes = rooms.emplace_back(makeRoom(graph, execution, i)).bytes;
    check(inlayExecutionSetOutput(execution, i, bytes.data(), bytes.size()));
  }
  return rooms;
}

static std::vector<Tensor> takeOutputs(InlayExecution execution, std::vector<OutputRoom> rooms) {
  std::vector<Tensor> outputs;
  for (OutputRoom &room : rooms) {
    InlayShape shape;
    size_t bytes = 0;
    check(inlayExecutionGetOutputShape(execution, outputs.size(), &shape, &bytes));
    if (room.tensor && toVector(shape) == room.tensor->getShape())
      outputs.push_back(std::move(*room.tensor));
    else
      outputs.push_back(
          valueOf(Tensor::copyOf(room.type, toVector(shape), room.bytes.first(bytes))));
  }
  return outputs;
}

static StepTime describeStep(InlayGraph graph, const InlayProfileEvent &event) {
  auto info = query<InlayStepInfo>(inlayGraphGetStep, graph, event.step);
  StepTime step = {{}, info.operators, info.kernel, event.flops, event.bytes};
  for (size_t i = 0; i < info.nodeCount; ++i) {
    const char *name = nullptr;
    check(inlayGraphGetStepNode(graph, event.step, i, &name));
    step.nodes.emplace_back(name);
  }
  return step;
}

static void measure(InlayGraph graph, InlayExecution execution, const GivenData &given,
                    uint64_t seed, bool byStep, Timings &timings) {
  Profile profile;
  InlayExecuteOptions options = {sizeof(options), byStep ? InlayProfile(profile) : nullptr, nullptr,
                                 nullptr};
  auto getEvent = [&](size_t i) {
    return query<InlayProfileEvent>(inlayProfileGetEvent, profile, i);
  };
  std::vector<double> wholeMs;
  std::vector<std::vector<double>> stepMs(
      byStep ? query<InlayGraphInfo>(inlayGraphGetInfo, graph).stepCount : 0);
  for (size_t run = 0; run < timings.runs; ++run) {
    // Each run starts alike, so that the outputs do not depend on the number of runs.
    startState(execution, given);
    check(inlayExecutionSetSeed(execution, seed));
    Clock::time_point start = Clock::now();
    check(inlayExecute(execution, &options));
    wholeMs.push_back(getMsSince(start));
    for (size_t i = 0; i < stepMs.size(); ++i)
      stepMs[i].push_back(double(getEvent(i).nanoseconds) / 1e6);
  }
  timings.medianMs = getMedian(wholeMs);
  timings.minMs = std::ranges::min(wholeMs);
  for (size_t i = 0; i < stepMs.size(); ++i) {
    timings.steps.push_back(describeStep(graph, getEvent(i)));
    timings.steps.back().medianMs = getMedian(stepMs[i]);
  }
}

static void makeFolder(const std::string &folder) {
  std::error_code error;
  std::filesystem::create_directories(platform::toPath(folder), error);
  if (error)
    refuse("cannot make the folder '" + folder + "': " + error.message());
}

/// Files are written under temporary names, and renamed once all are on the disk.
static void writeFiles(InlayGraph graph, InlayExecution execution,
                       const std::vector<Tensor> &outputs, const RunOptions &options) {
  std::vector<support::OutputFile> files;
  std::set<std::filesystem::path> paths;
  auto write = [&](const std::string &path, const Tensor &tensor) {
    if (!paths.insert(std::filesystem::weakly_canonical(platform::toPath(path))).second)
      refuse("two tensors would be written to '" + path + "'; give the state a folder of its own");
    files.push_back(valueOf(support::OutputFile::create(path)));
    valueOf(writeNpy(tensor, files.back()));
    valueOf(files.back().sync());
  };
  if (const std::optional<std::string> &folder = options.outputFolder) {
    makeFolder(*folder);
    for (size_t i = 0; i < outputs.size(); ++i)
      write((platform::toPath(*folder) / (std::to_string(i) + ".npy")).string(), outputs[i]);
  }
  if (const std::optional<std::string> &folder = options.saveState) {
    makeFolder(*folder);
    for (size_t i = 0; i < query<InlayGraphInfo>(inlayGraphGetInfo, graph).stateCount; ++i)
      write(getStateFile(*folder, query<InlayTensorInfo>(inlayGraphGetState, graph, i).name),
            readState(graph, execution, i));
  }
  for (support::OutputFile &file : files)
    valueOf(file.commit());
}

static void setRowSections(const Context &context, Execution &execution,
                           const std::vector<std::string> &paths) {
  std::map<std::string, Section> opened;
  std::vector<InlaySection> rows;
  rows.reserve(paths.size());
  for (const std::string &path : paths)
    rows.push_back(path == "-"
                       ? nullptr
                       : InlaySection(opened.try_emplace(path, context, path).first->second));
  execution.setRowSections(rows);
}

void run(const RunOptions &options) {
  std::string keys = readKeys(options.trustedKeys);
  InlayTrustOptions trust = {sizeof(trust),
                             inlayVerifyMinisign,
                             keys.c_str(),
                             nullptr,
                             0,
                             options.minimumBinaryVersion,
                             options.minimumSectionVersion};
  InlayContextOptions contextOptions = {sizeof(contextOptions),
                                        nullptr,
                                        nullptr,
                                        options.threads,
                                        options.verify ? uint64_t(INLAY_CONTEXT_VERIFY_ALL) : 0,
                                        keys.empty() ? nullptr : &trust};
  Timings timings;
  Clock::time_point start = Clock::now();
  Context context(options.binary, &contextOptions);
  InlayGraph graph = nullptr;
  if (inlayContextFindGraph(context, options.graph ? options.graph->c_str() : nullptr, &graph))
    refuse(std::string(inlayGetLastError()) + " with --graph");
  if ((options.loadState || options.saveState) &&
      query<InlayGraphInfo>(inlayGraphGetInfo, graph).stateCount == 0)
    refuse("the graph has no state to load or save; compile the model with --state");
  if (options.section)
    context.apply(Section(context, *options.section), graph);
  InlayExecutionOptions executionOptions = {sizeof(executionOptions), nullptr, options.seed};
  Execution execution(graph, &executionOptions);
  setRowSections(context, execution, options.rowSections);
  timings.loadMs = getMsSince(start);

  GivenData given = gatherInputs(graph, options);
  startState(execution, given);
  bindInputs(execution, given.inputs);
  std::vector<OutputRoom> rooms = bindOutputs(graph, execution);
  // Where runs are timed, this one is the warm-up.
  check(inlayExecute(execution, nullptr));
  if (options.repeat != 0 || options.profile || options.json) {
    auto info = query<InlayContextInfo>(inlayContextGetInfo, context);
    timings.cpuLevel = info.cpuLevel;
    timings.threads = info.threadCount;
    timings.runs = std::max(options.repeat, 1U);
    measure(graph, execution, given, options.seed, options.profile, timings);
  }
  if (options.profile)
    compareWithLimits(timings);
  if (options.trace)
    writeTrace(timings, *options.trace);

  std::vector<Tensor> outputs = takeOutputs(execution, std::move(rooms));
  writeFiles(graph, execution, outputs, options);
  for (size_t i = 0; !options.outputFolder && !options.json && i < outputs.size(); ++i)
    printSummary(query<InlayTensorInfo>(inlayGraphGetOutput, graph, i).name, outputs[i]);
  if (options.json)
    printTimingsAsJson(timings);
  else if (timings.runs != 0)
    printTimings(timings, options.sortsByTime);
}

} // namespace inlay::tool
