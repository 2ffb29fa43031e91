// Measures what this machine can compute and read, and how near each step comes to that.
#include "IntegerLoops.h"
#include "Run.h"

#include <algorithm>
#include <bit>
#include <chrono>
#include <cstring>
#include <map>
#include <numeric>
#include <thread>

namespace inlay::tool {
namespace {

/// The loops below are inlined into one function for each size of register.
template <typename Floats>
struct Loops {
  static constexpr size_t bytes = sizeof(Floats);

  /// Returns the number of operations.
  [[gnu::always_inline]] static double compute(float *results) {
    constexpr int rounds = 200'000, chains = 12;
    Floats sums[chains], factor = Floats{} + results[0];
    for (int chain = 0; chain < chains; ++chain)
      sums[chain] = Floats{} + results[chain];
    for (int round = 0; round < rounds; ++round)
#pragma GCC unroll 12
      for (Floats &sum : sums)
        sum = sum * factor + factor;
    for (int chain = 0; chain < chains; ++chain)
      results[chain] = sums[chain][0];
    return 2.0 * rounds * chains * bytes / sizeof(float);
  }

  /// Reads four streams, as a core must to reach its bandwidth. Returns the number of bytes.
  [[gnu::always_inline]] static double read(float *data, size_t count) {
    constexpr size_t streams = 8, lanes = bytes / sizeof(float), leastBytes = 16 << 20;
    size_t length = count / 4, passes = std::max<size_t>(leastBytes / sizeof(float) / count, 1);
    Floats sums[streams] = {};
    for (size_t pass = 0; pass < passes; ++pass)
      for (size_t at = 0; at < length; at += 2 * lanes)
#pragma GCC unroll 8
        for (size_t stream = 0; stream < streams; ++stream) {
          Floats loaded;
          std::memcpy(&loaded, data + stream / 2 * length + at + stream % 2 * lanes, bytes);
          sums[stream] += loaded;
        }
    for (const Floats &sum : sums)
      data[0] += sum[0];
    return double(passes * count * sizeof(float));
  }

  [[gnu::always_inline]] static double run(std::span<float> data, bool reads) {
    return reads ? read(data.data(), data.size()) : compute(data.data());
  }
};

using Vector128 [[gnu::vector_size(16)]] = float;
using Vector256 [[gnu::vector_size(32)]] = float;
using Vector512 [[gnu::vector_size(64)]] = float;

double run128(std::span<float> data, bool reads) { return Loops<Vector128>::run(data, reads); }

#if defined(__x86_64__)
[[gnu::target("avx2,fma")]] double run256(std::span<float> data, bool reads) {
  return Loops<Vector256>::run(data, reads);
}
[[gnu::target("avx512f")]] double run512(std::span<float> data, bool reads) {
  return Loops<Vector512>::run(data, reads);
}

Work getWork(const format::CpuLevel &level) {
  return hasFeature(level, "avx512f") ? run512 : hasFeature(level, "avx2") ? run256 : run128;
}
#else
Work getWork(const format::CpuLevel &) { return run128; }
#endif

/// The runtime has chosen the level from the same table.
const format::CpuLevel &getLevel(const Timings &timings) {
  return *format::findCpuLevel(timings.cpuLevel);
}

/// Operations or bytes in a millisecond, by all threads together, which share `bytes` of data.
double measureRate(const Timings &timings, Work work, uint64_t bytes, bool reads) {
  using Clock = std::chrono::steady_clock;
  // A core takes some milliseconds to reach its full rate of multiplies.
  int trials = reads ? 3 : 40;
  std::vector<double> rates(timings.threads);
  std::vector<std::vector<float>> buffers(
      rates.size(),
      std::vector<float>(std::bit_ceil(std::max<uint64_t>(bytes / rates.size(), 4096)) /
                         sizeof(float)));
  {
    std::vector<std::jthread> threads;
    threads.reserve(rates.size());
    for (size_t thread = 0; thread < rates.size(); ++thread)
      threads.emplace_back([&, thread] {
        for (int trial = 0; trial < trials; ++trial) {
          Clock::time_point start = Clock::now();
          double amount = work(buffers[thread], reads);
          std::chrono::duration<double, std::milli> time = Clock::now() - start;
          rates[thread] = std::max(rates[thread], amount / time.count());
        }
      });
  }
  return std::reduce(rates.begin(), rates.end());
}

/// The loop of the instruction that the step's kernel multiplies with.
Work getLoop(const StepTime &step, const format::CpuLevel &level) {
  for (int bits : {4, 8, 16})
    if (step.kernel.ends_with(".i" + std::to_string(bits)))
      return getIntegerLoop(level, bits);
  return getWork(level);
}

} // namespace

void compareWithLimits(Timings &timings) {
  // More than any cache holds.
  constexpr uint64_t mostBytes = uint64_t(256) << 20;
  auto readsWeights = [](const StepTime &step) {
    return step.kernel.starts_with("contract") || step.kernel.starts_with("winograd") ||
           step.kernel.starts_with("block_contract") || step.kernel == "attention_parts";
  };
  uint64_t allWeights = 0;
  for (const StepTime &step : timings.steps)
    allWeights += readsWeights(step) ? step.bytes : 0;

  const format::CpuLevel &level = getLevel(timings);
  std::map<Work, double> flopsPerMs;
  std::map<uint64_t, double> bytesPerMs;
  for (StepTime &step : timings.steps) {
    // Weights are read once in each execution, so they come from the cache level that holds all the
    // weights. Activations were just written, and come from the level that holds the step's own
    // bytes. A step with more operations for each byte than this reads mostly activations.
    constexpr int64_t mostFlopsPerWeightByte = 16;
    bool isCold = readsWeights(step) && step.flops < mostFlopsPerWeightByte * step.bytes;
    uint64_t span = std::bit_ceil(std::min<uint64_t>(isCold ? allWeights : step.bytes, mostBytes));
    if (!bytesPerMs.contains(span))
      bytesPerMs[span] = measureRate(timings, getWork(level), span, true);
    Work loop = getLoop(step, level);
    if (!flopsPerMs.contains(loop))
      flopsPerMs[loop] = measureRate(timings, loop, 0, false);
    double computeMs = double(step.flops) / flopsPerMs[loop];
    // On x86, a depthwise layer fills only one half of each pair.
    if (step.kernel == "depthwise.i16" && std::string_view(level.architecture) == "x86-64")
      computeMs *= 2;
    double memoryMs = double(step.bytes) / bytesPerMs[span];
    // A step that has been faster shows that the machine can be, as when its data lay in a cache.
    step.limitMs = std::min(std::max(computeMs, memoryMs), step.medianMs);
    step.isBoundByMemory = memoryMs > computeMs;
  }
}

} // namespace inlay::tool
