// Prints the tables of --profile.
#include "Run.h"

#include <numeric>

namespace inlay::tool {
namespace {

/// The sums over some steps.
struct Total {
  std::string name;
  size_t steps = 0;
  double ms = 0, flops = 0, bytes = 0, limitMs = 0;

  Total &add(const StepTime &step) {
    ++steps;
    ms += step.medianMs;
    flops += double(step.flops);
    bytes += double(step.bytes);
    limitMs += step.limitMs;
    return *this;
  }
};

void printHeading(const char *label) {
  std::printf("%5s %10s %7s %8s %7s %13s  ", label, "ms", "share", "GFLOP/s", "GB/s",
              "of its limit");
}

void printFigures(const std::string &label, const Total &part, const Total &all) {
  auto divide = [](double amount, double ms) { return ms > 0 ? amount / ms : 0; };
  std::printf("%5s %10.4f %6.1f%% %8.1f %7.1f %4.0f%%", label.c_str(), part.ms,
              100 * divide(part.ms, all.ms), divide(part.flops, part.ms) / 1e6,
              divide(part.bytes, part.ms) / 1e6, 100 * divide(part.limitMs, part.ms));
}

void printSteps(const std::vector<StepTime> &steps, const Total &all, bool sortsByTime) {
  int operatorsWidth = 9, kernelWidth = 6;
  for (const StepTime &step : steps) {
    operatorsWidth = std::max(operatorsWidth, std::min(int(step.operators.size()), 32));
    kernelWidth = std::max(kernelWidth, int(step.kernel.size()));
  }
  std::vector<size_t> order(steps.size());
  std::iota(order.begin(), order.end(), 0);
  if (sortsByTime)
    std::ranges::sort(order, {}, [&](size_t i) { return std::pair(-steps[i].medianMs, i); });

  printHeading("step");
  std::printf("%-*s  %-*s  nodes\n", kernelWidth, "kernel", operatorsWidth, "operators");
  constexpr size_t shownNodes = 2;
  for (size_t i : order) {
    const StepTime &step = steps[i];
    printFigures(std::to_string(i), Total().add(step), all);
    std::printf(" %-7s  %-*s  %-*s ", step.isBoundByMemory ? "memory" : "compute", kernelWidth,
                step.kernel.c_str(), operatorsWidth, step.operators.c_str());
    for (size_t node = 0; node < std::min(step.nodes.size(), shownNodes); ++node)
      std::printf("%s %s", node == 0 ? "" : ",", step.nodes[node].c_str());
    if (step.nodes.size() > shownNodes)
      std::printf(" and %zu more", step.nodes.size() - shownNodes);
    std::puts("");
  }
  printFigures("all", all, all);
  std::puts("");
}

/// One row for each value of `key`, the slowest first.
void printTotals(const std::vector<StepTime> &steps, const Total &all, const char *heading,
                 std::string StepTime::*key) {
  std::vector<Total> totals;
  for (const StepTime &step : steps) {
    auto total = std::ranges::find(totals, step.*key, &Total::name);
    (total != totals.end() ? *total : totals.emplace_back(Total{step.*key})).add(step);
  }
  std::ranges::sort(totals, std::greater(), &Total::ms);
  std::puts("");
  printHeading("steps");
  std::puts(heading);
  for (const Total &total : totals) {
    printFigures(std::to_string(total.steps) + "x", total, all);
    std::printf("%10s%s\n", "", total.name.c_str());
  }
}

} // namespace

void printProfile(const std::vector<StepTime> &steps, bool sortsByTime) {
  Total all;
  for (const StepTime &step : steps)
    all.add(step);
  printSteps(steps, all, sortsByTime);
  printTotals(steps, all, "by operators", &StepTime::operators);
  printTotals(steps, all, "by kernel", &StepTime::kernel);
  std::puts("");
}

} // namespace inlay::tool
