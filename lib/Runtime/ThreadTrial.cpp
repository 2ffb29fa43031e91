// Counts the runs of a period, and compares the shortest of each way.
#include "ThreadTrial.h"

#include <algorithm>

namespace inlay::runtime {

void ThreadTrial::begin(uint64_t sizes) {
  if (sizes != lastSizes)
    *this = {};
  lastSizes = sizes;
}

void ThreadTrial::end(int64_t nanoseconds) {
  if (isTimed()) {
    int64_t &own = shortest[isAlone()];
    own = runs % trialRuns == 0 ? nanoseconds : std::min(own, nanoseconds);
  }
  ++runs;
  if (runs == 2 * trialRuns)
    prefersAlone = shortest[1] < shortest[0];
  // Threads always repay a longer run, and a trial would delay its caller.
  bool isLong = runs == trialRuns && !prefersAlone && shortest[0] > longestNanoseconds;
  if (isLong || runs == period)
    runs = 0;
}

} // namespace inlay::runtime
