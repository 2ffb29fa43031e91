/* The C API of the Inlay runtime: load a context binary, and execute its graphs.
 *
 * Handles. A handle is an index and a generation, not an address: one that is NULL, freed or of
 * another type gives INLAY_ERROR_INVALID_HANDLE. Objects and running calls keep what they use
 * alive, so handles may be freed in any order. 65536 handles can exist at once.
 *
 * Structs. Those that begin with `size` may grow. Set it to the struct's sizeof, and zero the
 * fields that you do not use. A NULL pointer to options means the defaults.
 *
 * Threads. Contexts, graphs and thread pools may be used by any number of threads at once. An
 * execution or a profile serves one call at a time, and gives INLAY_ERROR_IN_USE to another.
 *
 * Floating point. Graphs run with rounding to nearest, subnormal numbers and no traps, on every
 * thread. The caller's mode and flags are as they were when the call returns.
 *
 * fork. The child may use and free every handle that no call was using at the fork. A pool from
 * before the fork has no workers there, so it runs everything on the calling thread; a pool or
 * context that the child creates has its own. */
#ifndef INLAY_INLAY_H
#define INLAY_INLAY_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define INLAY_API __attribute__((visibility("default")))

enum { INLAY_API_VERSION = 1, INLAY_MAX_RANK = 16, INLAY_MAX_THREADS = 1024 };

typedef struct InlayContextHandle *InlayContext;
typedef struct InlayGraphHandle *InlayGraph;
typedef struct InlayExecutionHandle *InlayExecution;
typedef struct InlayThreadPoolHandle *InlayThreadPool;
typedef struct InlayProfileHandle *InlayProfile;

typedef int32_t InlayStatus;
enum {
  INLAY_SUCCESS = 0,
  INLAY_ERROR_INVALID_HANDLE = 1,
  INLAY_ERROR_INVALID_ARGUMENT = 2,
  INLAY_ERROR_UNSUPPORTED_FEATURE = 3, /* an option or version that this library does not know */
  INLAY_ERROR_MEM_ALLOC = 4,
  INLAY_ERROR_SYSTEM = 5, /* a file, a mapping or a thread was refused */
  INLAY_ERROR_NOT_A_BINARY = 6,
  INLAY_ERROR_DAMAGED_BINARY = 7,
  INLAY_ERROR_INCOMPATIBLE_BINARY = 8, /* made for another version of the format or ABI */
  INLAY_ERROR_UNSUPPORTED_CPU = 9,
  INLAY_ERROR_IN_USE = 10,
  INLAY_ERROR_CHECK_FAILED = 11, /* the graph refused its data, such as an index out of range */
  INLAY_ERROR_ABORTED = 12
};

typedef int32_t InlayElementType;
enum {
  INLAY_FLOAT32 = 1,
  INLAY_FLOAT16 = 2,
  INLAY_BFLOAT16 = 3,
  INLAY_FLOAT64 = 4,
  INLAY_INT8 = 5,
  INLAY_INT16 = 6,
  INLAY_INT32 = 7,
  INLAY_INT64 = 8,
  INLAY_UINT8 = 9,
  INLAY_UINT16 = 10,
  INLAY_UINT32 = 11,
  INLAY_UINT64 = 12,
  INLAY_BOOL = 13 /* a byte, of which any value but 0 is true */
};

typedef struct InlayShape {
  size_t rank;
  int64_t dims[INLAY_MAX_RANK];
} InlayShape;

/* The library's release, such as "0.1.0". */
INLAY_API const char *inlayGetVersion(void);
/* The cause of this thread's last failed call. It lasts until the thread's next failure. */
INLAY_API const char *inlayGetLastError(void);
/* "invalid" and 0 for what is no element type. */
INLAY_API const char *inlayGetElementName(InlayElementType type);
INLAY_API size_t inlayGetElementBytes(InlayElementType type);

/* Supplies all memory of an object and of those made from it, except executable pages and the
 * stacks of threads. It is copied, may be called from any thread, and `user` must outlast them. */
typedef struct InlayAllocator {
  void *user;
  /* `alignment` is a power of two, and `bytes` is not 0. Returns NULL if there is no memory. */
  void *(*allocate)(void *user, size_t bytes, size_t alignment);
  void (*release)(void *user, void *memory, size_t bytes);
} InlayAllocator;

/* Thread pools */

/* Must call task(data, i) once for each i in [0, count), on any threads and in any order, and
 * return when all have ended. The tasks share the work, so one that starts late finds little. */
typedef void (*InlayParallelFor)(void *user, void (*task)(void *data, size_t index), void *data,
                                 size_t count);

typedef struct InlayThreadPoolOptions {
  size_t size;
  const InlayAllocator *allocator;
  /* The caller counts as one. 0: as many as the affinity mask and the cgroup's CPU quota allow. */
  size_t threadCount;
  /* How long an idle thread polls before it sleeps. 0: 1000. Negative: it sleeps at once. */
  int64_t spinMicroseconds;
  /* If it is given, the pool starts no threads, and calls this with `threadCount` tasks. */
  InlayParallelFor parallelFor;
  void *user;
} InlayThreadPoolOptions;

INLAY_API InlayStatus inlayThreadPoolCreate(const InlayThreadPoolOptions *options,
                                            InlayThreadPool *pool);
INLAY_API InlayStatus inlayThreadPoolFree(InlayThreadPool pool);

/* Contexts */

enum {
  /* Also verify the checksums of the weights, which reads them all. */
  INLAY_CONTEXT_VERIFY_ALL = 1
};

typedef struct InlayContextOptions {
  size_t size;
  const InlayAllocator *allocator;
  /* A pool to share. With NULL, the context makes its own, of `threadCount` threads. */
  InlayThreadPool threadPool;
  size_t threadCount;
  uint64_t flags;
} InlayContextOptions;

typedef struct InlayContextInfo {
  size_t size;
  const char *cpuLevel; /* of the code that was chosen */
  size_t graphCount;
  size_t threadCount;
} InlayContextInfo;

/* A context binary is a program: load only one whose author you trust. The file is mapped, so
 * while it is loaded it may be replaced by renaming, but not overwritten. */
INLAY_API InlayStatus inlayContextCreateFromPath(const char *path,
                                                 const InlayContextOptions *options,
                                                 InlayContext *context);
/* The buffer is copied. */
INLAY_API InlayStatus inlayContextCreateFromBuffer(const void *buffer, size_t bytes,
                                                   const InlayContextOptions *options,
                                                   InlayContext *context);
/* Also ends the handles of its graphs, and the strings that they gave. Executions go on. */
INLAY_API InlayStatus inlayContextFree(InlayContext context);
INLAY_API InlayStatus inlayContextGetInfo(InlayContext context, InlayContextInfo *info);
INLAY_API InlayStatus inlayContextGetGraph(InlayContext context, size_t index, InlayGraph *graph);
/* A NULL name means the only graph, and is an error if there are several. */
INLAY_API InlayStatus inlayContextFindGraph(InlayContext context, const char *name,
                                            InlayGraph *graph);

/* Graphs */

typedef struct InlayGraphInfo {
  size_t size;
  const char *name;
  size_t symbolCount, inputCount, outputCount, stepCount;
} InlayGraphInfo;

/* A dimension whose value the inputs' shapes give, within inclusive bounds. */
typedef struct InlaySymbolInfo {
  size_t size;
  const char *name;
  int64_t lower, upper;
} InlaySymbolInfo;

typedef struct InlayTensorInfo {
  size_t size;
  const char *name;
  InlayElementType type;
  InlayShape shape;                /* -1 for a dimension that varies */
  int32_t symbols[INLAY_MAX_RANK]; /* the symbol that a dimension is, or -1 */
  size_t maxBytes;                 /* enough for any values of the symbols */
} InlayTensorInfo;

/* One kernel call. */
typedef struct InlayStepInfo {
  size_t size;
  const char *operators; /* such as "Conv+Relu" */
  const char *kernel;
  size_t nodeCount; /* how many of the model's nodes it computes */
} InlayStepInfo;

INLAY_API InlayStatus inlayGraphGetInfo(InlayGraph graph, InlayGraphInfo *info);
INLAY_API InlayStatus inlayGraphGetSymbol(InlayGraph graph, size_t index, InlaySymbolInfo *info);
INLAY_API InlayStatus inlayGraphGetInput(InlayGraph graph, size_t index, InlayTensorInfo *info);
INLAY_API InlayStatus inlayGraphGetOutput(InlayGraph graph, size_t index, InlayTensorInfo *info);
/* The shape that an input has when the symbols, in order, have these values. */
INLAY_API InlayStatus inlayGraphGetInputShape(InlayGraph graph, size_t index,
                                              const int64_t *symbols, InlayShape *shape);
INLAY_API InlayStatus inlayGraphGetStep(InlayGraph graph, size_t index, InlayStepInfo *info);
INLAY_API InlayStatus inlayGraphGetStepNode(InlayGraph graph, size_t step, size_t index,
                                            const char **name);

/* Executions */

typedef struct InlayExecutionOptions {
  size_t size;
  /* NULL, or for each symbol the most that this execution accepts. Lower ones save memory. */
  const int64_t *upperBounds;
} InlayExecutionOptions;

typedef struct InlayExecuteOptions {
  size_t size;
  InlayProfile profile;
} InlayExecuteOptions;

/* An execution has the working memory of one run at a time. Make one for each thread. */
INLAY_API InlayStatus inlayExecutionCreate(InlayGraph graph, const InlayExecutionOptions *options,
                                           InlayExecution *execution);
INLAY_API InlayStatus inlayExecutionFree(InlayExecution execution);
/* Tensors are dense, row-major and aligned to their element (64 bytes is faster). They are used in
 * place, by every run until they are set again. A failure leaves the tensor unset. */
INLAY_API InlayStatus inlayExecutionSetInput(InlayExecution execution, size_t index,
                                             InlayElementType type, const InlayShape *shape,
                                             const void *data, size_t bytes);
/* An output may overlap neither an input nor another output. */
INLAY_API InlayStatus inlayExecutionSetOutput(InlayExecution execution, size_t index, void *data,
                                              size_t capacity);
/* Needs all inputs to be set. `shape` or `bytes` may be NULL. */
INLAY_API InlayStatus inlayExecutionGetOutputShape(InlayExecution execution, size_t index,
                                                   InlayShape *shape, size_t *bytes);
/* Allocates nothing, except when a profile first meets a graph of so many steps. After a failure,
 * the outputs' content is unspecified. */
INLAY_API InlayStatus inlayExecute(InlayExecution execution, const InlayExecuteOptions *options);

/* Profiles */

typedef struct InlayProfileOptions {
  size_t size;
  const InlayAllocator *allocator;
} InlayProfileOptions;

enum { INLAY_EVENT_STEP = 1 };

typedef struct InlayProfileEvent {
  size_t size;
  int32_t kind;
  size_t step;
  /* These are totals over the `count` times that the step ran. */
  int64_t count, nanoseconds, flops, bytes;
} InlayProfileEvent;

/* A profile holds the events of the last call that it was given to: after inlayExecute, one for
 * each step of the graph, in order. */
INLAY_API InlayStatus inlayProfileCreate(const InlayProfileOptions *options, InlayProfile *profile);
INLAY_API InlayStatus inlayProfileFree(InlayProfile profile);
INLAY_API InlayStatus inlayProfileGetEventCount(InlayProfile profile, size_t *count);
INLAY_API InlayStatus inlayProfileGetEvent(InlayProfile profile, size_t index,
                                           InlayProfileEvent *event);

/* Every call above, for a program that finds the library with dlopen. Later versions append. */
typedef struct InlayApi {
  size_t size;
  uint32_t version;
  const char *(*getVersion)(void);
  const char *(*getLastError)(void);
  const char *(*getElementName)(InlayElementType);
  size_t (*getElementBytes)(InlayElementType);
  InlayStatus (*threadPoolCreate)(const InlayThreadPoolOptions *, InlayThreadPool *);
  InlayStatus (*threadPoolFree)(InlayThreadPool);
  InlayStatus (*contextCreateFromPath)(const char *, const InlayContextOptions *, InlayContext *);
  InlayStatus (*contextCreateFromBuffer)(const void *, size_t, const InlayContextOptions *,
                                         InlayContext *);
  InlayStatus (*contextFree)(InlayContext);
  InlayStatus (*contextGetInfo)(InlayContext, InlayContextInfo *);
  InlayStatus (*contextGetGraph)(InlayContext, size_t, InlayGraph *);
  InlayStatus (*contextFindGraph)(InlayContext, const char *, InlayGraph *);
  InlayStatus (*graphGetInfo)(InlayGraph, InlayGraphInfo *);
  InlayStatus (*graphGetSymbol)(InlayGraph, size_t, InlaySymbolInfo *);
  InlayStatus (*graphGetInput)(InlayGraph, size_t, InlayTensorInfo *);
  InlayStatus (*graphGetOutput)(InlayGraph, size_t, InlayTensorInfo *);
  InlayStatus (*graphGetInputShape)(InlayGraph, size_t, const int64_t *, InlayShape *);
  InlayStatus (*graphGetStep)(InlayGraph, size_t, InlayStepInfo *);
  InlayStatus (*graphGetStepNode)(InlayGraph, size_t, size_t, const char **);
  InlayStatus (*executionCreate)(InlayGraph, const InlayExecutionOptions *, InlayExecution *);
  InlayStatus (*executionFree)(InlayExecution);
  InlayStatus (*executionSetInput)(InlayExecution, size_t, InlayElementType, const InlayShape *,
                                   const void *, size_t);
  InlayStatus (*executionSetOutput)(InlayExecution, size_t, void *, size_t);
  InlayStatus (*executionGetOutputShape)(InlayExecution, size_t, InlayShape *, size_t *);
  InlayStatus (*execute)(InlayExecution, const InlayExecuteOptions *);
  InlayStatus (*profileCreate)(const InlayProfileOptions *, InlayProfile *);
  InlayStatus (*profileFree)(InlayProfile);
  InlayStatus (*profileGetEventCount)(InlayProfile, size_t *);
  InlayStatus (*profileGetEvent)(InlayProfile, size_t, InlayProfileEvent *);
} InlayApi;

/* Pass INLAY_API_VERSION. Returns NULL if the library is older than that. */
INLAY_API const InlayApi *inlayGetApi(uint32_t version);

#ifdef __cplusplus
}
#endif

#endif /* INLAY_INLAY_H */
