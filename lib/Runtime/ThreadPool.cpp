// Workers poll, then sleep. A caller waits only for the workers that have entered its loop. If none
// does, as on a busy machine or in a child after fork, it runs the whole loop itself.
#include "ThreadPool.h"

#include "inlay/Runtime/Platform/Cpu.h"

#include <cerrno>

namespace inlay::runtime {

/// Polls until `word` is not `value`, or the time is over. Returns whether it changed.
static bool spinWhileEqual(const std::atomic<uint32_t> &word, uint32_t value, int64_t nanoseconds) {
  constexpr int pollsPerRound = 32;
  // After this many nanoseconds, yield: the thread that we wait for may need our core.
  constexpr int64_t yieldAfter = 20'000;
  for (int64_t start = platform::getNanoseconds(), waited = 0; waited < nanoseconds;
       waited = platform::getNanoseconds() - start) {
    if (waited > yieldAfter)
      platform::yieldCpu();
    for (int i = 0; i < pollsPerRound; ++i) {
      if (word.load(std::memory_order_relaxed) != value)
        return true;
      platform::relax();
    }
  }
  return false;
}

InlayStatus ThreadPool::start(const InlayThreadPoolOptions &options) {
  if (options.threadCount > INLAY_MAX_THREADS)
    return invalid("%zu threads were asked for, and a pool has at most %d", options.threadCount,
                   INLAY_MAX_THREADS);
  threadCount = options.threadCount != 0
                    ? options.threadCount
                    : std::min<size_t>(platform::getUsableCpus(), INLAY_MAX_THREADS);
  constexpr int64_t defaultSpin = 1000, longestSpin = INT32_MAX;
  int64_t spin = options.spinMicroseconds != 0 ? options.spinMicroseconds : defaultSpin;
  spinNanoseconds = std::clamp<int64_t>(spin, 0, longestSpin) * 1000;
  callersParallelFor = options.parallelFor;
  user = options.user;
  if (callersParallelFor || threadCount == 1)
    return INLAY_SUCCESS;

  hasCpuForEach = options.threadCount == 0 || threadCount <= platform::getUsableCpus();
  // Beyond this many callers at once, the next runs its loop alone.
  constexpr size_t mostOffers = 8;
  INLAY_TRY(offers.reset(allocator, std::min(threadCount - 1, mostOffers)));
  INLAY_TRY(workers.reset(allocator, threadCount - 1));
  return startWorkers();
}

InlayStatus ThreadPool::startWorkers() {
  process = platform::getProcessId();
  auto enter = [](void *argument) {
    auto *worker = static_cast<Worker *>(argument);
    worker->pool->serve(worker - worker->pool->workers.data() + 1);
  };
  for (Worker &worker : workers) {
    worker.pool = this;
    if (!worker.thread.start(enter, &worker))
      return fail(INLAY_ERROR_SYSTEM, "cannot start thread %zu of %zu: %s; ask for fewer",
                  startedWorkers + 2, threadCount, platform::describeError(errno));
    ++startedWorkers;
  }
  return INLAY_SUCCESS;
}

ThreadPool::~ThreadPool() {
  if (process != platform::getProcessId())
    return;
  stopping = true;
  announce();
  for (Worker &worker : workers.first(startedWorkers))
    worker.thread.join();
}

/// No wake-up is lost: either this sees the sleeper, or the sleeper's futex sees the new epoch.
void ThreadPool::announce() {
  ++epoch;
  if (sleepers != 0)
    platform::wakeAll(epoch);
}

void ThreadPool::serve(size_t thread) {
  platform::StandardFloatMode mode;
  int64_t nextMove = 0;
  while (true) {
    uint32_t seen = epoch;
    if (stopping)
      return;
    // Workers start at different offers, to spread over the callers.
    for (size_t i = 0; i < offers.size(); ++i)
      help(offers[(thread + i) % offers.size()], thread);
    // Linux can leave a polling worker on its caller's CPU for seconds while another CPU idles. It
    // picks a CPU again when a thread wakes, so such a worker sleeps instead of polling. We do not
    // set the affinity, since a service's filter of system calls may kill the process for that.
    constexpr int64_t nanosecondsBetweenMoves = 1'000'000;
    if (hasCpuForEach && platform::getCurrentCpu() == callersCpu.load(std::memory_order_relaxed) &&
        platform::getNanoseconds() >= nextMove)
      nextMove = platform::getNanoseconds() + nanosecondsBetweenMoves;
    else if (spinWhileEqual(epoch, seen, spinNanoseconds))
      continue;
    ++sleepers;
    platform::sleepIfEqual(epoch, seen);
    --sleepers;
  }
}

void ThreadPool::help(Offer &offer, size_t thread) {
  uint32_t state = offer.state.load(std::memory_order_relaxed);
  do {
    if (!(state & open))
      return;
  } while (!offer.state.compare_exchange_weak(state, state + 1));
  offer.loop->work(thread);
  // Nothing is left to take, so the offer closes as this worker leaves.
  state = offer.state.load(std::memory_order_relaxed);
  while (!offer.state.compare_exchange_weak(state, (state & ~open) - 1)) {
  }
  if ((state & callerAsleep) && (state & workersInside) == 1)
    platform::wakeAll(offer.state);
}

ThreadPool::Offer *ThreadPool::claimOffer() {
  for (Offer &offer : offers)
    if (uint32_t unused = 0; offer.state.compare_exchange_strong(unused, claimed))
      return &offer;
  return nullptr;
}

void ThreadPool::withdraw(Offer &offer) const {
  for (uint32_t state = offer.state &= ~open; state & workersInside; state = offer.state)
    if (!spinWhileEqual(offer.state, state, spinNanoseconds) &&
        offer.state.compare_exchange_strong(state, state | callerAsleep))
      platform::sleepIfEqual(offer.state, state | callerAsleep);
  offer.state.store(0, std::memory_order_release);
}

void ThreadPool::run(Loop &loop) {
  if (callersParallelFor) {
    auto task = [](void *data, size_t thread) {
      platform::StandardFloatMode mode;
      static_cast<Loop *>(data)->work(thread);
    };
    callersParallelFor(user, task, &loop, threadCount);
    return;
  }
  Offer *offer = claimOffer();
  if (offer) {
    offer->loop = &loop;
    callersCpu.store(platform::getCurrentCpu(), std::memory_order_relaxed);
    offer->state.store(claimed | open, std::memory_order_release);
    announce();
  }
  loop.work(0);
  if (offer)
    withdraw(*offer);
}

} // namespace inlay::runtime

using namespace inlay::runtime;

InlayStatus inlayThreadPoolCreate(const InlayThreadPoolOptions *given, InlayThreadPool *handle) {
  InlayThreadPoolOptions options = {};
  Ref<ThreadPool> pool;
  INLAY_TRY(clearResult(handle, "pool"));
  INLAY_TRY(readOptions(given, options));
  INLAY_TRY(pool.create(options.allocator));
  INLAY_TRY(pool->start(options));
  return pool.publish(handle);
}

InlayStatus inlayThreadPoolFree(InlayThreadPool pool) { return freeHandle(pool, Kind::ThreadPool); }
