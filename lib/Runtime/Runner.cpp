// The runtime's side of the ABI.
#include "Runner.h"

#include "inlay/Runtime/Platform/Cpu.h"

namespace inlay::runtime {

InlayStatus Runner::create(const InlayAllocator &allocator, ThreadPool &newPool, int64_t arenaBytes,
                           int64_t scratchBytes) {
  pool = &newPool;
  INLAY_TRY(arena.reset(allocator, std::max<int64_t>(arenaBytes, 1), INLAY_ABI_ALIGNMENT));
  return loop.create(allocator, pool->getThreadCount(), scratchBytes);
}

InlayStatus Runner::growArena(const InlayAllocator &allocator, int64_t bytes, int64_t mostBytes) {
  bytes = std::max<int64_t>(bytes, 1);
  if (bytes <= std::ssize(arena))
    return INLAY_SUCCESS;
  // Sizes that creep up, as a cache's length does, must not cost a new arena for each run.
  int64_t next = std::min(std::ssize(arena) + std::ssize(arena) / 2, mostBytes);
  return arena.reset(allocator, std::max(bytes, next), INLAY_ABI_ALIGNMENT);
}

INLAY_ABI_CALL void Runner::parallelFor(InlayAbiEnvironment *environment, InlayAbiKernel kernel,
                                        const void *arguments, int64_t count) {
  auto &runner = *static_cast<Runner *>(environment->runtime);
  if (count <= 0)
    return;
  if (count == 1 || runner.isAlone) {
    kernel(arguments, 0, count, environment->scratch);
    return;
  }
  runner.loop.start(kernel, arguments, count);
  runner.pool->run(runner.loop);
}

INLAY_ABI_CALL void Runner::stepEnded(InlayAbiEnvironment *environment, int64_t step) {
  auto &runner = *static_cast<Runner *>(environment->runtime);
  if (runner.profile)
    runner.profile->endStep(step);
  runner.call->poll();
}

static int32_t callEntry(const uint8_t *address, InlayAbiEnvironment &environment) {
  platform::StandardFloatMode mode;
  return reinterpret_cast<InlayAbiEntry>(const_cast<uint8_t *>(address))(&environment);
}

InlayStatus Runner::run(const uint8_t *entry, InlayAbiEnvironment &environment, const Call &newCall,
                        Profile *steps, uint64_t sizes) {
  call = &newCall;
  profile = steps;
  environment.arena = arena.data();
  environment.scratch = loop.getScratch(0);
  environment.parallelFor = parallelFor;
  environment.stepEnded = profile || call->hasDeadline() ? stepEnded : nullptr;
  environment.abort = call->getAbortFlag();
  environment.failedStep = environment.failedGuard = -1;
  environment.runtime = this;
  INLAY_TRY(call->check());
  bool isInTrial = pool->hasWorkers() && !profile;
  trial.begin(sizes);
  isAlone = pool->getThreadCount() == 1 || (isInTrial && trial.isAlone());
  auto getTime = [&] { return isInTrial && trial.isTimed() ? platform::getNanoseconds() : 0; };
  int64_t start = getTime();
  int32_t result = callEntry(entry, environment);
  if (result == INLAY_ABI_DONE) {
    if (isInTrial)
      trial.end(getTime() - start);
    return INLAY_SUCCESS;
  }
  if (result == INLAY_ABI_CHECK_FAILED || result == INLAY_ABI_GUARD_FAILED)
    return INLAY_ERROR_CHECK_FAILED;
  INLAY_TRY(call->check());
  return fail(INLAY_ERROR_ABORTED, "the run was aborted");
}

} // namespace inlay::runtime
