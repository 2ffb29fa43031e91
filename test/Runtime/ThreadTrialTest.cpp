// The choice between the threads and the caller alone, on made-up times.
#include "../../lib/Runtime/ThreadTrial.h"

#include <gtest/gtest.h>

namespace inlay::runtime {
namespace {

/// How many of 1024 runs go alone, if each way takes so many microseconds.
int countAlone(ThreadTrial &trial, int64_t withThreads, int64_t alone, int sizes = 1) {
  int count = 0;
  for (int run = 0; run < 1024; ++run) {
    trial.begin(run % sizes);
    count += trial.isAlone();
    trial.end(1000 * (trial.isAlone() ? alone : withThreads));
  }
  return count;
}

TEST(ThreadTrial, TakesTheFasterWayAndFollowsAChange) {
  ThreadTrial trial;
  EXPECT_LT(countAlone(trial, 100, 150), 20);
  EXPECT_GT(countAlone(trial, 200, 150), 1000);
  EXPECT_LT(countAlone(trial, 100, 150), 20);
}

TEST(ThreadTrial, TriesNeitherLongRunsNorVaryingSizes) {
  ThreadTrial trial;
  EXPECT_EQ(countAlone(trial, 2000, 1000), 0);
  EXPECT_EQ(countAlone(trial, 200, 100, 2), 0);
}

} // namespace
} // namespace inlay::runtime
