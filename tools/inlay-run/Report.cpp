// What inlay-run prints.
#include "Json.h"
#include "Run.h"
#include "inlay/Support/File.h"

#include <cmath>

namespace inlay::tool {

static void printStatistics(const Tensor &tensor) {
  double least = INFINITY, most = -INFINITY, sum = 0;
  size_t mostAt = 0, nans = 0, count = tensor.getElementCount();
  for (size_t i = 0; i < count; ++i) {
    double value = tensor.getElement(i);
    if (std::isnan(value)) {
      ++nans;
      continue;
    }
    if (value > most)
      mostAt = i;
    most = std::max(most, value);
    least = std::min(least, value);
    sum += value;
  }
  if (nans != count)
    std::printf("  min %g, mean %g, max %g at index %zu\n", least, sum / double(count - nans), most,
                mostAt);
  if (nans != 0)
    std::printf("  %zu of %zu values are NaN\n", nans, count);
}

void printSummary(const std::string &name, const Tensor &tensor) {
  constexpr size_t shown = 10;
  size_t count = tensor.getElementCount();
  std::printf("%s: %s\n ", name.c_str(), toString(tensor.getType(), tensor.getShape()).c_str());
  for (size_t i = 0; i < std::min(count, shown); ++i) {
    double value = tensor.getElement(i);
    std::printf(" %.*g", value == std::floor(value) ? 15 : 6, value);
  }
  std::puts(count > shown ? " ..." : count == 0 ? " (empty)" : "");
  if (count > 1)
    printStatistics(tensor);
}

void printTimings(const Timings &timings, bool sortsByTime) {
  if (!timings.steps.empty())
    printProfile(timings.steps, sortsByTime);
  std::printf("load %.3f ms, median %.3f ms, min %.3f ms (%zu run%s, %zu thread%s, %s)\n",
              timings.loadMs, timings.medianMs, timings.minMs, timings.runs,
              timings.runs == 1 ? "" : "s", timings.threads, timings.threads == 1 ? "" : "s",
              timings.cpuLevel.c_str());
}

void writeTrace(const Timings &timings, const std::string &path) {
  Json events = Json::array();
  double startMs = 0;
  for (const StepTime &step : timings.steps) {
    events.push_back({{"name", step.nodes.empty() ? step.kernel : step.nodes.front()},
                      {"cat", step.kernel},
                      {"ph", "X"},
                      {"pid", 0},
                      {"tid", 0},
                      {"ts", 1000 * startMs},
                      {"dur", 1000 * step.medianMs},
                      {"args",
                       {{"operators", step.operators},
                        {"nodes", step.nodes},
                        {"flops", step.flops},
                        {"bytes", step.bytes},
                        {"limit_ms", step.limitMs}}}});
    startMs += step.medianMs;
  }
  valueOf(support::writeFile(path, support::asBytes(toText({{"traceEvents", events}}, -1))));
}

void printTimingsAsJson(const Timings &timings) {
  Json json = {{"load_ms", timings.loadMs},  {"median_ms", timings.medianMs},
               {"min_ms", timings.minMs},    {"runs", timings.runs},
               {"threads", timings.threads}, {"target", timings.cpuLevel}};
  for (const StepTime &step : timings.steps)
    json["steps"].push_back({{"median_ms", step.medianMs},
                             {"limit_ms", step.limitMs},
                             {"bound_by", step.isBoundByMemory ? "memory" : "compute"},
                             {"flops", step.flops},
                             {"bytes", step.bytes},
                             {"kernel", step.kernel},
                             {"operators", step.operators},
                             {"nodes", step.nodes}});
  printJson(json, -1);
}

} // namespace inlay::tool
