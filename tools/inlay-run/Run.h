// The parts of inlay-run: gather the inputs, execute, and report.
#pragma once

#include "Tool.h"
#include "inlay/TensorIO/Tensor.h"
#include "inlay/inlay.h"

namespace inlay::tool {

using tensorio::countBytes;
using tensorio::Tensor;
using tensorio::toString;

template <typename Handle>
using Owned = std::unique_ptr<std::remove_pointer_t<Handle>, InlayStatus (*)(Handle)>;

/// Its elements are in `tensor`, or else are all of `memory`.
struct InputData {
  tensorio::ElementType type;
  tensorio::Shape shape;
  std::optional<Tensor> tensor = {};
  Owned<InlayMemory> memory = {nullptr, inlayMemoryFree};
};

struct RunOptions {
  std::string binary;
  std::optional<std::string> graph, section, outputFolder, trace;
  /// Each is NAME=FILE.
  std::vector<std::string> inputs;
  bool randomInputs = false, profile = false, json = false, verify = false;
  uint64_t seed = 0;
  /// 0 where the flag was not given.
  unsigned threads = 0, repeat = 0;
};

struct StepTime {
  std::vector<std::string> nodes;
  std::string operators, kernel;
  int64_t flops = 0, bytes = 0;
  double medianMs = 0;
  /// The least time that the machine's arithmetic or its reading allows.
  double limitMs = 0;
  bool isBoundByMemory = false;
};

struct Timings {
  std::string cpuLevel;
  size_t threads = 0, runs = 0;
  double loadMs = 0, medianMs = 0, minMs = 0;
  /// Empty without --profile.
  std::vector<StepTime> steps;
};

void run(const RunOptions &options);

/// One for each input of the graph, in order.
std::vector<InputData> gatherInputs(InlayGraph graph, const RunOptions &options);

/// Sets the limit of each step, from short measurements of this machine.
void compareWithLimits(Timings &timings);

void printSummary(const std::string &name, const Tensor &tensor);
void printTimings(const Timings &timings);
void printTimingsAsJson(const Timings &timings);
/// The steps at their median times, one after another, in the format of Chrome's trace viewer.
void writeTrace(const Timings &timings, const std::string &path);

inline void check(InlayStatus status) {
  if (status != INLAY_SUCCESS)
    refuse(inlayGetLastError());
}

/// Makes a call of the C API whose last argument is a struct for it to fill.
template <typename Info, typename Call, typename... Arguments>
Info query(Call call, Arguments... arguments) {
  Info info = {};
  info.size = sizeof(info);
  check(call(arguments..., &info));
  return info;
}

inline tensorio::Shape toVector(const InlayShape &shape) {
  return {shape.dims, shape.dims + shape.rank};
}

} // namespace inlay::tool
