/* The whole contract between generated code and the runtime. It depends on nothing else, and the
 * compiler takes its field offsets from here. Every supported target has 64-bit pointers.
 *
 * The calling convention depends on the architecture alone, so one image serves every system.
 *
 * Registers. Calls in both directions follow the System V ABI on x86-64 and AAPCS64 on aarch64, and
 * pass only pointers and integers, in registers. Code uses no thread-local storage, and no x87 or
 * segment register. It expects rounding to nearest, subnormal numbers and no traps, and does not
 * change that mode. Its functions start with landing pads (endbr64, bti), and every return matches
 * its call.
 *
 * Stack. The stack pointer is a multiple of 16 at each call. A frame has a fixed size of at most
 * INLAY_ABI_MAX_FRAME_BYTES. Nothing recurses: an entry calls kernels, and those call only small
 * leaf functions.
 *
 * Unwinding. There are no unwind tables and no chain of frame pointers. No exception and no longjmp
 * may cross generated code, and a backtrace ends in it.
 *
 * Probes, the red zone and x18 differ between releases; see the guarantees below. */
#ifndef INLAY_ABI_H
#define INLAY_ABI_H

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

enum {
  INLAY_ABI_VERSION = 3,
  /* The arena, scratch space and stored weights start at a multiple of this. Inputs and outputs
   * need only be aligned to their element. */
  INLAY_ABI_ALIGNMENT = 64,
  /* How many parts of a graph's updatable data can be replaced apart from each other. */
  INLAY_ABI_UPDATABLE_PARTS = 4,
  INLAY_ABI_MAX_FRAME_BYTES = 128 * 1024
};

/* Guarantees. Each image records those that it keeps, and a runtime refuses one that lacks any that
 * its system needs. Today's compiler keeps all. Format 1.0 records none, and keeps the first. */
enum {
  /* A frame touches each new 4 KiB of the stack in order, so it cannot step over a guard page. */
  INLAY_ABI_PROBES_STACK = 1,
  /* Nothing is kept below the stack pointer. */
  INLAY_ABI_NO_RED_ZONE = 2,
  /* x18, which Android, Apple's systems and Windows keep for themselves, is never written. */
  INLAY_ABI_RESERVES_X18 = 4
};

/* Marks a function of that convention where the system's own is another. */
#if defined(_WIN32) && defined(__x86_64__)
#define INLAY_ABI_CALL __attribute__((sysv_abi))
#else
#define INLAY_ABI_CALL
#endif

/* What an entry function returns. */
enum {
  INLAY_ABI_DONE = 0,
  INLAY_ABI_ABORTED = 1,
  INLAY_ABI_CHECK_FAILED = 2,
  INLAY_ABI_GUARD_FAILED = 3
};

struct InlayAbiEnvironment;

/* Runs tasks [begin, end) of one step. `scratch` belongs to the calling thread, and has the size
 * that the function's metadata states. Results do not depend on how the tasks are divided. */
typedef void(INLAY_ABI_CALL *InlayAbiKernel)(const void *arguments, int64_t begin, int64_t end,
                                             void *scratch);

/* All that one execution of a graph, or of a prepare function, can reach. Fields are only ever
 * added at the end. */
typedef struct InlayAbiEnvironment {
  const void *const *inputs; /* dense, row-major; a bool is a byte, and any but 0 is true */
  void *const *outputs;      /* overlap neither each other nor an input */
  const void *frozen;        /* the start of the frozen weights */
  const void *const *updatable[INLAY_ABI_UPDATABLE_PARTS]; /* for each part, its tensors */
  void *arena;        /* intermediate tensors; its content at entry does not matter */
  void *const *state; /* two pointers for each tensor that lasts: to its value and to its next */
  void *scratch;      /* for kernels that the entry function calls itself */
  const int64_t *symbols; /* the value of each symbolic dimension, within its bounds */
  int64_t *outputSizes;   /* receives the sizes that depend on data */

  /* Covers [0, count) with calls of `kernel`, and returns when all have ended. count is over 1. */
  void(INLAY_ABI_CALL *parallelFor)(struct InlayAbiEnvironment *environment, InlayAbiKernel kernel,
                                    const void *arguments, int64_t count);
  /* NULL, or called when a step has ended, with that step's index in the metadata; and with -1
   * before each iteration of a loop. */
  void(INLAY_ABI_CALL *stepEnded)(struct InlayAbiEnvironment *environment, int64_t step);
  /* Never NULL. Read before each step and iteration: any value but 0 ends the run with
   * INLAY_ABI_ABORTED. */
  const int32_t *abort;
  /* With INLAY_ABI_CHECK_FAILED, the index of the step whose check on its data failed. */
  int64_t failedStep;
  void *runtime; /* the caller's own; generated code does not touch it */

  /* Since version 2. */

  /* With INLAY_ABI_GUARD_FAILED, the guard's index in the metadata, and its two sizes. */
  int64_t failedGuard, failedSizes[2];
  /* Decides every random number of this run. */
  uint64_t seed;

  /* Since version 3. */

  /* NULL and 0 if all rows of the batch have the adapter in `updatable`. Otherwise, for each tensor
   * of that part and then for each row, the bytes from that tensor to the row's own. */
  const int64_t *rowOffsets;
  int64_t rowCount;
} InlayAbiEnvironment;

/* Runs a whole graph or prepare function. */
typedef int32_t(INLAY_ABI_CALL *InlayAbiEntry)(InlayAbiEnvironment *environment);

#ifdef __cplusplus
}
#endif

#endif /* INLAY_ABI_H */
