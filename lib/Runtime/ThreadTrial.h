// Finds out whether a short run is faster on the pool's threads or alone. That depends on how far
// apart their cores are, which differs from process to process, and may change while one runs.
#pragma once

#include <array>
#include <cstdint>

namespace inlay::runtime {

/// A period of runs starts with a few in the present way, and a few in the other. The rest take the
/// faster. Only runs of equal sizes are compared.
class ThreadTrial {
public:
  /// `sizes` stands for the sizes of the run's tensors.
  void begin(uint64_t sizes);
  bool isAlone() const { return prefersAlone != (runs / trialRuns == 1); }
  /// Whether `end` needs the run's time.
  bool isTimed() const { return runs < 2 * trialRuns; }
  void end(int64_t nanoseconds);

private:
  static constexpr int64_t trialRuns = 6, period = 512, longestNanoseconds = 500'000;

  uint64_t lastSizes = 0;
  int64_t runs = 0;
  bool prefersAlone = false;
  /// With the threads, and alone.
  std::array<int64_t, 2> shortest = {};
};

} // namespace inlay::runtime
