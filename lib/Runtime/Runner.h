// Calls generated code, a graph's or a prepare function, with working memory and threads.
#pragma once

#include "Call.h"
#include "ThreadTrial.h"

namespace inlay::runtime {

class Runner {
public:
  /// The pool must outlive this.
  InlayStatus create(const InlayAllocator &allocator, ThreadPool &newPool, int64_t arenaBytes,
                     int64_t scratchBytes);
  /// Makes the arena hold at least `bytes`. It will never need more than `mostBytes`.
  InlayStatus growArena(const InlayAllocator &allocator, int64_t bytes, int64_t mostBytes);
  /// The caller has put the tensors in `environment`. `steps` may be null, and `sizes` is equal for
  /// runs of equal sizes. For INLAY_ERROR_CHECK_FAILED, the caller must set the error text.
  InlayStatus run(const uint8_t *entry, InlayAbiEnvironment &environment, const Call &newCall,
                  Profile *steps, uint64_t sizes = 0);

private:
  INLAY_ABI_CALL static void parallelFor(InlayAbiEnvironment *environment, InlayAbiKernel kernel,
                                         const void *arguments, int64_t count);
  INLAY_ABI_CALL static void stepEnded(InlayAbiEnvironment *environment, int64_t step);

  ThreadPool *pool = nullptr;
  Array<uint8_t> arena;
  const Call *call = nullptr;
  Profile *profile = nullptr;
  ThreadTrial trial;
  bool isAlone = false;
  /// Workers read it, so it shares no cache line with what the calling thread writes.
  alignas(cacheLine) Loop loop;
};

} // namespace inlay::runtime
