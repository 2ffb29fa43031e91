// Lends threads to the parallel loops of any number of executions.
#pragma once

#include "Loop.h"
#include "Object.h"

namespace inlay::runtime {

class ThreadPool : public Object {
public:
  static constexpr Kind objectKind = Kind::ThreadPool;

  ~ThreadPool();
  InlayStatus start(const InlayThreadPoolOptions &options);

  /// Includes the caller, which is thread 0.
  size_t getThreadCount() const { return threadCount; }
  bool hasWorkers() const { return startedWorkers != 0; }
  /// Takes part in a started loop, and returns when all of its tasks have ended.
  void run(Loop &loop);

private:
  /// Where a caller offers its loop to the workers.
  struct alignas(cacheLine) Offer {
    /// The flags, and below them the number of workers in the loop.
    std::atomic<uint32_t> state = 0;
    Loop *loop = nullptr;
  };
  static constexpr uint32_t claimed = 1U << 31, open = 1U << 30, callerAsleep = 1U << 29,
                            workersInside = callerAsleep - 1;

  struct Worker {
    ThreadPool *pool;
    platform::Thread thread;
  };

  InlayStatus startWorkers();
  Offer *claimOffer();
  void announce();
  void withdraw(Offer &offer) const;
  static void help(Offer &offer, size_t thread);
  void serve(size_t thread);

  size_t threadCount = 1, startedWorkers = 0;
  bool hasCpuForEach = false;
  int64_t spinNanoseconds = 0;
  InlayParallelFor callersParallelFor = nullptr;
  void *user = nullptr;
  int64_t process = 0;
  Array<Offer> offers;
  Array<Worker> workers;

  /// Changes with each new offer. It is the one word that idle workers watch.
  alignas(cacheLine) std::atomic<uint32_t> epoch = 0;
  std::atomic<uint32_t> sleepers = 0;
  /// Where the latest offer was made.
  std::atomic<int> callersCpu = -1;
  std::atomic<bool> stopping = false;
};

} // namespace inlay::runtime
