// The parts of inlay-run: gather the inputs, execute, and report.
#pragma once

#include "Tool.h"
#include "inlay/TensorIO/Tensor.h"
#include "inlay/inlay.hpp"

#include <map>

namespace inlay::tool {

using tensorio::countBytes;
using tensorio::Tensor;
using tensorio::toString;

using OwnedMemory = Owner<InlayMemory, inlayMemoryFree>;

/// Its elements are in `tensor`, or else are all of `memory`.
struct InputData {
  tensorio::ElementType type;
  tensorio::Shape shape;
  std::optional<Tensor> tensor = {};
  OwnedMemory memory = OwnedMemory();
};

struct GivenData {
  /// One for each input of the graph, in order.
  std::vector<InputData> inputs;
  /// By the index of the state. The others start as they do in a new execution.
  std::map<size_t, InputData> states;
};

struct RunOptions {
  std::string binary;
  std::optional<std::string> graph, section, outputFolder, trace, loadState, saveState;
  /// Each is NAME=FILE.
  std::vector<std::string> inputs;
  std::vector<std::string> rowSections, trustedKeys;
  uint64_t minimumBinaryVersion = 0, minimumSectionVersion = 0;
  std::vector<std::pair<std::string, int64_t>> dims;
  bool randomInputs = false, profile = false, sortsByTime = false, json = false, verify = false;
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

GivenData gatherInputs(InlayGraph graph, const RunOptions &options);

/// The path of a state's file, for --load-state and --save-state.
std::string getStateFile(const std::string &folder, std::string_view name);
/// Resets the state, and writes what is given of it.
void startState(InlayExecution execution, const GivenData &given);
Tensor readState(InlayGraph graph, InlayExecution execution, size_t index);

/// Sets the limit of each step, from short measurements of this machine.
void compareWithLimits(Timings &timings);

/// The steps, and their totals by operator and by kernel.
void printProfile(const std::vector<StepTime> &steps, bool sortsByTime);

void printSummary(const std::string &name, const Tensor &tensor);
void printTimings(const Timings &timings, bool sortsByTime);
void printTimingsAsJson(const Timings &timings);
/// The steps at their median times, one after another, in the format of Chrome's trace viewer.
void writeTrace(const Timings &timings, const std::string &path);

inline tensorio::Shape toVector(const InlayShape &shape) {
  return {shape.dims, shape.dims + shape.rank};
}

inline InlayShape toApi(const tensorio::Shape &dims) { return cxx::Shape(dims); }

} // namespace inlay::tool
