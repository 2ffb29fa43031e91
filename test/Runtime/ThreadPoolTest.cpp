// Parallel loops, concurrent executions, the floating-point mode, and the workers' stacks.
#include "Fixture.h"

#include <cfenv>
#include <cstring>
#include <functional>
#include <mutex>
#include <set>
#include <thread>

using namespace inlay::test;

using Body = std::function<void(InlayAbiEnvironment *)>;
using Kernel = std::function<void(int64_t, int64_t, void *)>;

/// Runs `body` in the place of generated code.
static void runAsEntry(const Execution &execution, const Body &body) {
  struct Callee {
    INLAY_ABI_CALL static int32_t enter(InlayAbiEnvironment *environment) {
      (*static_cast<const Callee *>(environment->inputs[0])->body)(environment);
      return INLAY_ABI_DONE;
    }
    InlayAbiEntry entry;
    const Body *body;
  };
  Callee callee = {Callee::enter, &body};
  InlayShape shape = {1, {2}};
  EXPECT_OK(inlayExecutionSetInput(execution.handle, 0, INLAY_UINT64, &shape, &callee, 16));
  EXPECT_OK(inlayExecute(execution.handle, nullptr));
}

INLAY_ABI_CALL static void callKernel(const void *function, int64_t begin, int64_t end,
                                      void *scratch) {
  (*static_cast<const Kernel *>(function))(begin, end, scratch);
}

static void runLoop(const Execution &execution, int64_t count, const Kernel &kernel) {
  runAsEntry(execution, [&](InlayAbiEnvironment *environment) {
    environment->parallelFor(environment, callKernel, &kernel, count);
  });
}

/// A context with a pool of its own, whose handle is freed at once.
static std::unique_ptr<Context> withPool(size_t threads, int64_t spin,
                                         InlayParallelFor parallelFor = nullptr) {
  InlayThreadPoolOptions options = {sizeof(options), nullptr, threads, spin, parallelFor, nullptr};
  InlayThreadPool pool = nullptr;
  EXPECT_OK(inlayThreadPoolCreate(&options, &pool));
  auto context = std::make_unique<Context>(InlayContextOptions{0, nullptr, pool, 0, 0, nullptr});
  EXPECT_OK(inlayThreadPoolFree(pool));
  return context;
}

static void onNewThreads(void *, void (*task)(void *, size_t), void *data, size_t count) {
  std::vector<std::jthread> threads(count);
  for (size_t i = 0; i < count; ++i)
    threads[i] = std::jthread(task, data, i);
}

TEST(ThreadPool, CoversEachTaskOnce) {
  for (size_t threads : {1, 2, 3, 9}) {
    Context context(withThreads(threads));
    Execution execution(context.handle, "call");
    for (int64_t count : {2LL, 3LL, 8LL, 97LL, 4096LL, (1LL << 40) + 12345}) {
      std::mutex mutex;
      std::multiset<std::pair<int64_t, int64_t>> ranges;
      runLoop(execution, count, [&](int64_t begin, int64_t end, void *) {
        std::lock_guard lock(mutex);
        ranges.emplace(begin, end);
      });
      int64_t covered = 0;
      for (auto [begin, end] : ranges) {
        EXPECT_EQ(begin, std::exchange(covered, end));
        EXPECT_LT(begin, end);
      }
      EXPECT_EQ(covered, count);
    }
  }
}

TEST(ThreadPool, GivesEveryThreadItsOwnScratchAndTheSameFloatMode) {
  constexpr size_t threads = 4;
  // Threads inherit this mode when they start.
  std::fesetround(FE_UPWARD);
  for (InlayParallelFor parallelFor : {InlayParallelFor(), onNewThreads}) {
    std::unique_ptr<Context> context = withPool(threads, -1, parallelFor);
    // No task ends until all have begun, so each round needs every worker to wake.
    for (int round = 0; round < 50; ++round) {
      // An execution's first runs use the pool. Later it tries some alone.
      Execution execution(context->handle, "call");
      std::mutex mutex;
      std::set<uintptr_t> scratches;
      std::atomic<size_t> arrived = 0;
      std::feclearexcept(FE_ALL_EXCEPT);
      runLoop(execution, threads, [&](int64_t, int64_t, void *scratch) {
        volatile float tiny = 1e-30F, sum = 1 + tiny;
        EXPECT_EQ(float(sum), 1);
        for (++arrived; arrived != threads;)
          std::this_thread::yield();
        std::memset(scratch, 1, 200);
        EXPECT_EQ(reinterpret_cast<uintptr_t>(scratch) % INLAY_ABI_ALIGNMENT, 0U);
        std::lock_guard lock(mutex);
        scratches.insert(reinterpret_cast<uintptr_t>(scratch));
      });
      EXPECT_EQ(std::fetestexcept(FE_INEXACT), 0);
      EXPECT_EQ(scratches.size(), threads);
    }
  }
  volatile float tiny = 1e-30F, sum = 1 + tiny;
  std::fesetround(FE_TONEAREST);
  EXPECT_GT(float(sum), 1);
}

TEST(ThreadPool, ServesManyCallersAtOnce) {
  for (int64_t spin : {-1, 50}) {
    std::unique_ptr<Context> context = withPool(3, spin);
    std::vector<std::jthread> callers(5);
    for (size_t i = 0; i < callers.size(); ++i)
      callers[i] = std::jthread([&context, i] {
        Scale scale(context->handle, int64_t(3000 + i));
        scale.which = int64_t(i % 2);
        for (int round = 0; round < 300; ++round)
          ASSERT_TRUE(scale.computes(float(round)));
      });
  }
}

TEST(ThreadPool, AnExecutionServesOneCallAndOutlivesItsHandle) {
  Context context;
  Execution execution(context.handle, "call");
  runAsEntry(execution, [&](InlayAbiEnvironment *environment) {
    EXPECT_FAILS(inlayExecute(execution.handle, nullptr), IN_USE, "execution");
    EXPECT_OK(inlayExecutionFree(execution.handle));
    EXPECT_OK(inlayContextFree(context.handle));
    std::memset(environment->arena, 1, 100);
  });
  EXPECT_FAILS(inlayExecute(execution.handle, nullptr), INVALID_HANDLE, "freed");
}

TEST(ThreadPool, GivesItsWorkersStackForTheLargestFrames) {
  std::unique_ptr<Context> context = withPool(2, -1);
  std::atomic<int> arrived = 0;
  runLoop(Execution(context->handle, "call"), 2, [&](int64_t, int64_t, void *) {
    volatile char frames[2 * INLAY_ABI_MAX_FRAME_BYTES];
    for (size_t at = sizeof(frames); at > 0; at -= 1024)
      frames[at - 1] = 1;
    for (arrived += frames[1023]; arrived != 2;)
      std::this_thread::yield();
  });
  EXPECT_EQ(arrived, 2);
}
