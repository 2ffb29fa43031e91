/* The C API of the Inlay runtime: load a context binary, execute its graphs, and update them.
 *
 * Handles. A handle is an index and a generation, not an address: one that is NULL, freed or of
 * another type gives INLAY_ERROR_INVALID_HANDLE. Objects and running calls keep what they use
 * alive, so handles may be freed in any order. 65536 handles can exist at once.
 *
 * Structs. Those that begin with `size` may grow, and no other does. Set it to the struct's sizeof,
 * and zero the fields that you do not use. A NULL pointer to options means the defaults. An older
 * library refuses an option that it does not know, and fills such a field of a result with zeros.
 *
 * Ownership. A call that gives a handle has a Free call to match, but for a graph's, which ends
 * with its context. Strings and arrays in a result are the library's, and last as long as that
 * context. No call keeps a pointer that it is given, unless it says so.
 *
 * Paths and all other strings are UTF-8, on Windows too.
 *
 * Later versions may add statuses, element types, roles and kinds of events.
 *
 * Threads. Contexts, graphs, sections, memory objects and thread pools may be used by any number of
 * threads at once. An execution, a profile or a metadata object serves one call at a time, and
 * gives INLAY_ERROR_IN_USE to another. A signal gives INLAY_ERROR_SIGNAL_IN_USE.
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

#ifdef _WIN32
#define INLAY_API
#else
#define INLAY_API __attribute__((visibility("default")))
#endif

/* Rises with each release that adds to this file. */
#define INLAY_API_VERSION 3

enum { INLAY_MAX_RANK = 16, INLAY_MAX_THREADS = 1024 };

typedef struct InlayContextHandle *InlayContext;
typedef struct InlayGraphHandle *InlayGraph;
typedef struct InlayExecutionHandle *InlayExecution;
typedef struct InlayThreadPoolHandle *InlayThreadPool;
typedef struct InlayProfileHandle *InlayProfile;
typedef struct InlaySignalHandle *InlaySignal;
typedef struct InlaySectionHandle *InlaySection;
typedef struct InlayMetadataHandle *InlayMetadata;
typedef struct InlayMemoryHandle *InlayMemory;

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
  INLAY_ERROR_INCOMPATIBLE_BINARY = 8, /* of a newer format or ABI, or unsafe on this system */
  INLAY_ERROR_UNSUPPORTED_CPU = 9,
  INLAY_ERROR_IN_USE = 10,
  INLAY_ERROR_CHECK_FAILED = 11, /* the graph refused its data, such as an index out of range */
  INLAY_ERROR_ABORTED = 12,
  INLAY_ERROR_TIMED_OUT = 13,
  INLAY_ERROR_SIGNAL_IN_USE = 14,
  INLAY_ERROR_OPERATION_NOT_PERMITTED = 15, /* it needs an authoring context */
  INLAY_ERROR_NOT_FINALIZED = 16,
  INLAY_ERROR_GET_BINARY_FAILED = 17,
  INLAY_ERROR_DAMAGED_SECTION = 18, /* or what is no section at all */
  INLAY_ERROR_FOREIGN_SECTION = 19, /* made for another base */
  INLAY_ERROR_FOREIGN_STATE = 20,   /* the state was filled under another section */
  INLAY_ERROR_UNTRUSTED = 21,       /* no trusted key has signed these bytes */
  INLAY_ERROR_OUTDATED = 22         /* the signed version is below the least that is allowed */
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

typedef int32_t InlayCapability;
enum {
  INLAY_CAPABILITY_CONTEXT_SUPPORT_BINARY_SECTION = 1,
  INLAY_CAPABILITY_CONTEXT_SUPPORT_BINARY_SECTION_FULL_CONTEXT = 2, /* a NULL graph */
  INLAY_CAPABILITY_CONTEXT_SUPPORT_PORTABLE_SECTION = 3,
  INLAY_CAPABILITY_SIGNAL_SUPPORT_ABORT = 4,
  INLAY_CAPABILITY_SIGNAL_SUPPORT_TIMEOUT = 5,
  INLAY_CAPABILITY_CONTEXT_SUPPORT_CHANGED_ONLY_SECTION = 6,
  INLAY_CAPABILITY_CONTEXT_SUPPORT_SIGNATURES = 7,
  INLAY_CAPABILITY_EXECUTION_SUPPORT_ROW_SECTIONS = 8
};
/* 1 or 0. */
INLAY_API int inlayHasCapability(InlayCapability capability);

/* Supplies all memory of an object and of those made from it, except executable pages and the
 * stacks of threads. It is copied, may be called from any thread, and `user` must outlast them. */
typedef struct InlayAllocator {
  void *user;
  /* `alignment` is a power of two, and `bytes` is not 0. Returns NULL if there is no memory. */
  void *(*allocate)(void *user, size_t bytes, size_t alignment);
  void (*release)(void *user, void *memory, size_t bytes);
} InlayAllocator;

/* Memory objects. Calls take a part of one as (memory, offset, length).
 *
 * Inputs and outputs are always used in place. A context binary, a section or an updatable tensor
 * is used in place if it has the preferred alignment, and is copied otherwise. In place, it must
 * not change from the call that takes it until nothing uses it, and the library refuses to put an
 * output or a buffer over it. Alignment is that of the position in the file. */

/* They equal PROT_READ and PROT_WRITE. */
enum { INLAY_PROTECT_READ = 1, INLAY_PROTECT_WRITE = 2 };

typedef struct InlayMemoryInfo {
  size_t size;
  void *data; /* lasts as long as the handle */
  uint64_t bytes;
  int protect;
} InlayMemoryInfo;

/* In bytes, a power of two. For a tensor, its element's size is enough. */
INLAY_API size_t inlayGetPreferredAlignment(void);
/* Maps `size` bytes from any `offset` of what mmap takes: a file, a memfd, shared memory, a
 * dma-buf. `protect` is INLAY_PROTECT_READ, INLAY_PROTECT_WRITE or both. The descriptor may be
 * closed afterwards. The file must not shrink while it is mapped. */
INLAY_API InlayStatus inlayMemoryCreateFromFd(uint64_t size, int protect, int fd, uint64_t offset,
                                              InlayMemory *memory);
/* The same on Windows, for the HANDLE of a file or of a file mapping object. Prefer it there, since
 * a descriptor means something only to the C runtime that opened it. Other systems give
 * INLAY_ERROR_UNSUPPORTED_FEATURE. */
INLAY_API InlayStatus inlayMemoryCreateFromHandle(uint64_t size, int protect, void *handle,
                                                  uint64_t offset, InlayMemory *memory);
/* The mapping lasts until nothing uses it. */
INLAY_API InlayStatus inlayMemoryFree(InlayMemory memory);
INLAY_API InlayStatus inlayMemoryGetInfo(InlayMemory memory, InlayMemoryInfo *info);

/* Thread pools */

/* Must call task(data, i) once for each i in [0, count), on any threads and in any order, and
 * return when all have ended. It must not throw or longjmp. The tasks share the work, so one that
 * starts late finds little. */
typedef void (*InlayParallelFor)(void *user, void (*task)(void *data, size_t index), void *data,
                                 size_t count);

typedef struct InlayThreadPoolOptions {
  size_t size;
  const InlayAllocator *allocator;
  /* The caller counts as one. 0: as many as the affinity mask and the cgroup's CPU quota allow. */
  size_t threadCount;
  /* How long an idle thread polls before it sleeps. 0: 1000. Negative: it sleeps at once. */
  int64_t spinMicroseconds;
  /* If it is given, the pool starts no threads, and calls this with `threadCount` tasks. `user`
   * must outlast the pool and all that uses it. */
  InlayParallelFor parallelFor;
  void *user;
} InlayThreadPoolOptions;

INLAY_API InlayStatus inlayThreadPoolCreate(const InlayThreadPoolOptions *options,
                                            InlayThreadPool *pool);
INLAY_API InlayStatus inlayThreadPoolFree(InlayThreadPool pool);

/* Signatures. A context with trusted keys takes only binaries and sections that one of them has
 * signed. It first copies each, and then verifies and uses that copy. The signature of a file at a
 * path is the file whose name adds ".minisig"; that of any other bytes is given beside them. */

typedef struct InlayVerification {
  size_t size;
  const char *keys;
  const void *data;
  uint64_t bytes;
  const void *signature;
  size_t signatureBytes;
  /* For the function to set: the signed version, or why the bytes are refused. That continues a
   * sentence which starts with the file's name. */
  uint64_t version;
  char problem[256];
} InlayVerification;

/* Returns INLAY_SUCCESS, INLAY_ERROR_UNTRUSTED, or INLAY_ERROR_INVALID_ARGUMENT for bad keys. It
 * may be called on several threads at once. */
typedef InlayStatus (*InlayVerify)(InlayVerification *verification);

typedef struct InlayTrustOptions {
  size_t size;
  InlayVerify verify; /* such as inlayVerifyMinisign, of inlay/trust.h */
  const char *keys;   /* the trusted keys, as `verify` takes them; the text is copied */
  /* Of the binary that a cached context is made from, unless that has a path. */
  const void *signature;
  size_t signatureBytes;
  /* A file whose signature gives no version has version 0. */
  uint64_t minimumBinaryVersion, minimumSectionVersion;
} InlayTrustOptions;

/* Contexts */

enum {
  /* Also verify the checksums of the weights, which reads them all. */
  INLAY_CONTEXT_VERIFY_ALL = 1,
  /* On Windows, also run code that keeps data below the stack pointer, as that of format 1.0 does.
   * Its results are wrong if a debugger, a resumed exception or an APC interrupts it. */
  INLAY_CONTEXT_ALLOW_RED_ZONE = 2
};

typedef struct InlayContextOptions {
  size_t size;
  const InlayAllocator *allocator;
  /* A pool to share. With NULL, the context makes its own, of `threadCount` threads. */
  InlayThreadPool threadPool;
  size_t threadCount;
  uint64_t flags;
  const InlayTrustOptions *trust; /* NULL takes files without signatures */
} InlayContextOptions;

typedef struct InlayContextInfo {
  size_t size;
  const char *cpuLevel; /* of the first binary's code that was chosen; "" if none runs here */
  size_t graphCount;
  size_t threadCount;
  uint64_t version; /* the first binary's signed one; 0 without trusted keys */
} InlayContextInfo;

/* Makes a cached context, which executes and applies sections. A context binary is a program: load
 * only one whose author you trust. The file is mapped, so while it is loaded it may be replaced by
 * renaming, but not overwritten. */
INLAY_API InlayStatus inlayContextCreateFromPath(const char *path,
                                                 const InlayContextOptions *options,
                                                 InlayContext *context);
/* The buffer is copied, unless it is a binary that `inlay-compile --object` has made a part of the
 * program. That is used where it lies, so a library that holds it must stay loaded. */
INLAY_API InlayStatus inlayContextCreateFromBuffer(const void *buffer, size_t bytes,
                                                   const InlayContextOptions *options,
                                                   InlayContext *context);
INLAY_API InlayStatus inlayContextCreateFromMemory(InlayMemory memory, uint64_t offset,
                                                   uint64_t length,
                                                   const InlayContextOptions *options,
                                                   InlayContext *context);
/* Makes an authoring context, with no graphs yet. It also updates tensors and makes sections. It
 * takes a binary for another CPU, and refuses only to execute that. */
INLAY_API InlayStatus inlayContextCreate(const InlayContextOptions *options, InlayContext *context);
/* Adds a binary's graphs, whose names must be new to the context. */
INLAY_API InlayStatus inlayContextAddBinaryFromPath(InlayContext context, const char *path);
INLAY_API InlayStatus inlayContextAddBinaryFromBuffer(InlayContext context, const void *buffer,
                                                      size_t bytes);
INLAY_API InlayStatus inlayContextAddBinaryFromMemory(InlayContext context, InlayMemory memory,
                                                      uint64_t offset, uint64_t length);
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
  size_t updatableCount;
  size_t stateCount; /* tensors that last from one run to the next */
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
  /* real = scale * (stored - zero point): no pair, one, or one for each index of the axis.
   * They are those that were active at the call, and stay readable as long as the name does. */
  size_t scaleCount;
  const float *scales;
  const int64_t *zeroPoints;
  int64_t quantizedAxis;
  const char *alias; /* a second name, such as a TFLite signature's; or NULL */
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
/* A tensor that lasts. Under --state it has the name of the model's input. */
INLAY_API InlayStatus inlayGraphGetState(InlayGraph graph, size_t index, InlayTensorInfo *info);
/* The shape that an input has when the symbols, in order, have these values. */
INLAY_API InlayStatus inlayGraphGetInputShape(InlayGraph graph, size_t index,
                                              const int64_t *symbols, InlayShape *shape);
INLAY_API InlayStatus inlayGraphGetStep(InlayGraph graph, size_t index, InlayStepInfo *info);
INLAY_API InlayStatus inlayGraphGetStepNode(InlayGraph graph, size_t step, size_t index,
                                            const char **name);

/* Executions */

typedef struct InlayExecutionOptions {
  size_t size;
  /* NULL, or for each symbol the most that this execution accepts. It then takes all the memory for
   * those sizes at once. With NULL it does so only if the graph's own bounds need at most 64 MiB;
   * otherwise its memory grows with the sizes that it meets. */
  const int64_t *upperBounds;
  /* Decides what the graph's random operators give. Each run that succeeds moves on to other
   * numbers, and executions with one seed go through the same ones. 0 is a seed like any other. */
  uint64_t seed;
} InlayExecutionOptions;

typedef struct InlayExecuteOptions {
  size_t size;
  InlayProfile profile;
  InlaySignal signal;
  /* NULL runs with what is active when the run starts. Otherwise the run sees the base with this
   * section, whatever is active. */
  InlaySection section;
} InlayExecuteOptions;

/* An execution has the working memory of one run at a time. Make one for each thread. */
INLAY_API InlayStatus inlayExecutionCreate(InlayGraph graph, const InlayExecutionOptions *options,
                                           InlayExecution *execution);
INLAY_API InlayStatus inlayExecutionFree(InlayExecution execution);
/* The next run gives the random numbers of the first run of an execution with this seed. */
INLAY_API InlayStatus inlayExecutionSetSeed(InlayExecution execution, uint64_t seed);
/* Gives each row of the batch, which is the first axis of the first input, its own adapter, in
 * every run until they are set again. A row sees the base with its section, or for NULL the base
 * alone, whatever is active. The sections may differ in nothing but adapters. A run then needs a
 * batch of `count` rows, and no `section` of its own. A count of 0 ends this. A failure changes
 * nothing. */
INLAY_API InlayStatus inlayExecutionSetRowSections(InlayExecution execution,
                                                   const InlaySection *sections, size_t count);
/* Tensors are dense, row-major and aligned to their element (64 bytes is faster). They are used in
 * place, by every run until they are set again. A failure leaves the tensor unset. */
INLAY_API InlayStatus inlayExecutionSetInput(InlayExecution execution, size_t index,
                                             InlayElementType type, const InlayShape *shape,
                                             const void *data, size_t bytes);
INLAY_API InlayStatus inlayExecutionSetInputFromMemory(InlayExecution execution, size_t index,
                                                       InlayElementType type,
                                                       const InlayShape *shape, InlayMemory memory,
                                                       uint64_t offset, uint64_t length);
/* An output's room may overlap neither an input nor another output's, and the call that would make
 * it so fails. To exchange buffers, first set the output to NULL and 0. */
INLAY_API InlayStatus inlayExecutionSetOutput(InlayExecution execution, size_t index, void *data,
                                              size_t capacity);
INLAY_API InlayStatus inlayExecutionSetOutputFromMemory(InlayExecution execution, size_t index,
                                                        InlayMemory memory, uint64_t offset,
                                                        uint64_t length);
/* Needs all inputs to be set. `shape` or `bytes` may be NULL. After a run that succeeded, and until
 * an input is set, it is the shape that this run wrote. Otherwise it is the room that the next run
 * needs, in which a size that depends on data is its upper bound. */
INLAY_API InlayStatus inlayExecutionGetOutputShape(InlayExecution execution, size_t index,
                                                   InlayShape *shape, size_t *bytes);
/* Allocates nothing, except when a profile first meets a graph of so many steps, or the execution's
 * memory must grow and setting the inputs has not seen to that. After a failure, the outputs'
 * content is unspecified. */
INLAY_API InlayStatus inlayExecute(InlayExecution execution, const InlayExecuteOptions *options);

/* Later versions may add relations. */
typedef int32_t InlayRelation;
enum {
  INLAY_RELATION_EQUAL = 0,
  INLAY_RELATION_EQUAL_OR_ONE = 1, /* the left size may also be 1 */
  INLAY_RELATION_BROADCAST = 2,    /* either size may also be 1 */
  INLAY_RELATION_MULTIPLE = 3,
  INLAY_RELATION_AT_LEAST = 4,
  INLAY_RELATION_AT_MOST = 5 /* as when a size from data has passed its bound, which is `rhs` */
};

/* A relation that a node needs between two sizes, and the sizes that it got. */
typedef struct InlayGuardInfo {
  size_t size;
  const char *node;
  InlayRelation relation;
  int64_t lhs, rhs;
} InlayGuardInfo;

/* The guard that has failed since an input was last set or a run was last started. `node` is NULL
 * if none has. */
INLAY_API InlayStatus inlayExecutionGetFailedGuard(InlayExecution execution, InlayGuardInfo *info);

/* State
 *
 * An execution owns the tensors that its graph keeps from one run to the next. They are zeros at
 * first, and one that grows has its least length. A run changes them only if it succeeds. From then
 * on they belong to that run's weights: others give INLAY_ERROR_FOREIGN_STATE until a reset, or
 * until every tensor has been written. */

/* Makes the state as it was at first. It does nothing if the graph has none. */
INLAY_API InlayStatus inlayExecutionResetState(InlayExecution execution);
/* The length of the state that grows, such as a key-value cache. */
INLAY_API InlayStatus inlayExecutionGetStateLength(InlayExecution execution, int64_t *length);
/* Forgets all past `length`. Refused if the graph also has state that each run replaces. */
INLAY_API InlayStatus inlayExecutionTruncateState(InlayExecution execution, int64_t length);
/* As the tensor is now. `shape` or `bytes` may be NULL. Before the first run, a size that no
 * written tensor gives is its lower bound. */
INLAY_API InlayStatus inlayExecutionGetStateShape(InlayExecution execution, size_t index,
                                                  InlayShape *shape, size_t *bytes);
/* Copies the tensor out, dense and row-major. */
INLAY_API InlayStatus inlayExecutionReadState(InlayExecution execution, size_t index, void *data,
                                              size_t capacity);
/* Replaces the tensor with a copy of `data`, whose shape also sets its length. A failure changes
 * nothing. Tensors that share a dimension must agree on it by the next run, which fails otherwise.
 */
INLAY_API InlayStatus inlayExecutionWriteState(InlayExecution execution, size_t index,
                                               InlayElementType type, const InlayShape *shape,
                                               const void *data, size_t bytes);

/* Profiles */

typedef struct InlayProfileOptions {
  size_t size;
  const InlayAllocator *allocator;
} InlayProfileOptions;

typedef int32_t InlayEventKind;
enum {
  INLAY_EVENT_STEP = 1,
  INLAY_EVENT_VERIFY = 2,  /* checksums and the checks of a section */
  INLAY_EVENT_PREPARE = 3, /* prepare functions; `count` is how many ran */
  INLAY_EVENT_WRITE = 4,   /* a section was written */
  INLAY_EVENT_APPLY = 5
};

typedef struct InlayProfileEvent {
  size_t size;
  InlayEventKind kind;
  size_t step;
  /* These are totals over the `count` times that the step ran. */
  int64_t count, nanoseconds, flops, bytes;
} InlayProfileEvent;

/* A profile holds the events of the last call that it was given to: after inlayExecute, one for
 * each step of the graph, in order; after another call, one for each kind of work that it did.
 * A call that fails forgets the earlier events too. */
INLAY_API InlayStatus inlayProfileCreate(const InlayProfileOptions *options, InlayProfile *profile);
INLAY_API InlayStatus inlayProfileFree(InlayProfile profile);
/* Forgets its events. */
INLAY_API InlayStatus inlayProfileReset(InlayProfile profile);
INLAY_API InlayStatus inlayProfileGetEventCount(InlayProfile profile, size_t *count);
INLAY_API InlayStatus inlayProfileGetEvent(InlayProfile profile, size_t index,
                                           InlayProfileEvent *event);

/* Signals */

typedef struct InlaySignalOptions {
  size_t size;
  const InlayAllocator *allocator;
  /* From the start of each call that is given the signal. 0: none. */
  uint64_t timeoutMicroseconds;
} InlaySignalOptions;

/* A signal ends a call early, between two of its steps or tensors. It is in use until that call
 * returns, and meanwhile only inlaySignalTrigger accepts it. */
INLAY_API InlayStatus inlaySignalCreate(const InlaySignalOptions *options, InlaySignal *signal);
INLAY_API InlayStatus inlaySignalFree(InlaySignal signal);
INLAY_API InlayStatus inlaySignalSetTimeout(InlaySignal signal, uint64_t microseconds);
/* Aborts one call: the one that is using the signal, or else the next. */
INLAY_API InlayStatus inlaySignalTrigger(InlaySignal signal);

/* Updates. Where a call takes a context and a graph, a NULL graph means all of them. Profiles and
 * signals may be NULL. A bad handle for one of those three is INLAY_ERROR_INVALID_ARGUMENT. A call
 * that fails leaves the context as it was. */

typedef int32_t InlayRole;
enum {
  INLAY_ROLE_WEIGHT = 0,
  INLAY_ROLE_QUANTIZATION = 1,
  INLAY_ROLE_LORA_A = 2,
  INLAY_ROLE_LORA_B = 3
};

typedef struct InlayUpdatableInfo {
  size_t size;
  const char *name;
  const char *path; /* of its module or layer; "" if the model does not tell */
  InlayRole role;
  InlayElementType type;
  InlayShape shape;
  size_t bytes;
  uint64_t digest[2]; /* XXH3-128 of the value that is active, the low half first */
} InlayUpdatableInfo;

INLAY_API InlayStatus inlayGraphGetUpdatable(InlayGraph graph, size_t index,
                                             InlayUpdatableInfo *info);

/* Copies a tensor's new value, which has the model's own type, shape and order, and no NaN. Until
 * it is finalized, the graph does not execute and the context gives no section. */
INLAY_API InlayStatus inlayContextUpdateTensor(InlayContext context, InlayGraph graph,
                                               const char *name, InlayElementType type,
                                               const InlayShape *shape, const void *data,
                                               size_t bytes);
INLAY_API InlayStatus inlayContextUpdateTensorFromMemory(InlayContext context, InlayGraph graph,
                                                         const char *name, InlayElementType type,
                                                         const InlayShape *shape,
                                                         InlayMemory memory, uint64_t offset,
                                                         uint64_t length);
/* Runs the prepare functions of what was updated. A prepared section holds no raw values, so after
 * one is applied, tensors that are prepared together must be updated together. */
INLAY_API InlayStatus inlayContextFinalize(InlayContext context, InlayGraph graph,
                                           InlayProfile profile, InlaySignal signal);
INLAY_API InlayStatus inlayGraphFinalize(InlayGraph graph, InlayProfile profile,
                                         InlaySignal signal);

typedef int32_t InlaySectionType;
enum {
  INLAY_SECTION_UPDATABLE = 1, /* all updatable tensors, changed or not */
  INLAY_SECTION_UPDATABLE_WEIGHTS = 2,
  INLAY_SECTION_UPDATABLE_QUANT_PARAM = 3,
  INLAY_SECTION_ADAPTER = 4,
  /* Add this to get raw tensors, which outlive a new compilation. Applying ignores it. */
  INLAY_SECTION_PORTABLE = 0x100,
  /* Add this to leave out the tensors that equal the base's. The section then fits only a base with
   * the same values, and applying it puts those back too. Applying ignores the flag. */
  INLAY_SECTION_CHANGED_ONLY = 0x200
};

typedef int32_t InlayBufferKind;
enum { INLAY_BUFFER_BYTES = 0, INLAY_BUFFER_MEMORY = 1 };

/* `bytes` at `data`, or at `offset` in `memory`. */
typedef struct InlayBuffer {
  size_t size;
  InlayBufferKind kind;
  void *data;
  uint64_t bytes;
  InlayMemory memory;
  uint64_t offset;
  /* Of bytes that a context with trusted keys is to read. */
  const void *signature;
  size_t signatureBytes;
} InlayBuffer;

/* As inlayContextAddBinaryFromBuffer and FromMemory, with room for a signature. */
INLAY_API InlayStatus inlayContextAddBinary(InlayContext context, const InlayBuffer *buffer);

/* Where several failures apply, the order is INVALID_HANDLE (for the context alone),
 * OPERATION_NOT_PERMITTED, INVALID_ARGUMENT, UNSUPPORTED_FEATURE, NOT_FINALIZED. After any failure,
 * `*written` and `*bytes` are 0. */
INLAY_API InlayStatus inlayContextGetBinarySectionSize(InlayContext context, InlayGraph graph,
                                                       InlaySectionType type, uint64_t *bytes);
INLAY_API InlayStatus inlayContextGetBinarySection(InlayContext context, InlayGraph graph,
                                                   InlaySectionType type, const InlayBuffer *buffer,
                                                   uint64_t *written, InlayProfile profile,
                                                   InlaySignal signal);
/* Verifies a section of that type, and replaces the parts that it holds, with any updates of them
 * that were not finalized. Plain bytes are copied. */
INLAY_API InlayStatus inlayContextApplyBinarySection(InlayContext context, InlayGraph graph,
                                                     InlaySectionType type,
                                                     const InlayBuffer *buffer,
                                                     InlayProfile profile, InlaySignal signal);
/* A whole context binary, whose base is what the context holds now. */
INLAY_API InlayStatus inlayContextGetBinarySize(InlayContext context, uint64_t *bytes);
INLAY_API InlayStatus inlayContextGetBinary(InlayContext context, const InlayBuffer *buffer,
                                            uint64_t *written);

/* Sections as objects */

typedef struct InlaySectionOptions {
  size_t size;
  InlayProfile profile;
  InlaySignal signal;
  /* The least signed version to take, if that is more than the context's. It needs trusted keys. */
  uint64_t minimumVersion;
} InlaySectionOptions;

typedef struct InlaySectionInfo {
  size_t size;
  InlaySectionType type;
  int32_t isBase; /* it changes nothing of the base */
  /* Equal for sections of one context that give every graph the same values. */
  uint64_t id[2];
  uint64_t version; /* the signed one; 0 without trusted keys */
} InlaySectionInfo;

/* Verifies a section of any type for this context, and prepares it if it is portable. The file is
 * mapped, as a context binary is. */
INLAY_API InlayStatus inlaySectionOpenPath(InlayContext context, const char *path,
                                           const InlaySectionOptions *options,
                                           InlaySection *section);
/* Plain bytes are copied. */
INLAY_API InlayStatus inlaySectionOpenBuffer(InlayContext context, const InlayBuffer *buffer,
                                             const InlaySectionOptions *options,
                                             InlaySection *section);
/* What was applied stays so. */
INLAY_API InlayStatus inlaySectionFree(InlaySection section);
INLAY_API InlayStatus inlaySectionGetInfo(InlaySection section, InlaySectionInfo *info);
/* An input or output, with the scales and zero points of an execution that names this section. */
INLAY_API InlayStatus inlaySectionGetInput(InlaySection section, InlayGraph graph, size_t index,
                                           InlayTensorInfo *info);
INLAY_API InlayStatus inlaySectionGetOutput(InlaySection section, InlayGraph graph, size_t index,
                                            InlayTensorInfo *info);
/* Swaps pointers, in a time that does not depend on the section's size. A run that has started
 * ends with the section that it started with. */
INLAY_API InlayStatus inlayContextApplySection(InlayContext context, InlayGraph graph,
                                               InlaySection section);
/* Also drops updates that were not finalized. */
INLAY_API InlayStatus inlayContextReturnToBase(InlayContext context, InlayGraph graph);
/* Gives the status that inlayContextApplyBinarySection would, and changes nothing. */
INLAY_API InlayStatus inlayContextCheckBinarySection(InlayContext context, InlayGraph graph,
                                                     InlaySectionType type,
                                                     const InlayBuffer *buffer);
/* A new section object, to be freed, with all that is active now. */
INLAY_API InlayStatus inlayContextGetActiveSection(InlayContext context, InlaySection *section);

/* Metadata, with no context. The library makes these structs, and their `size` tells how much of
 * them it has. */

typedef struct InlayGraphMetadata {
  size_t size;
  const char *name;
  size_t inputCount, outputCount, updatableCount;
  const InlayTensorInfo *const *inputs, *const *outputs;
  const InlayUpdatableInfo *const *updatables;
  uint8_t modelId[16], layoutId[16];
} InlayGraphMetadata;

/* Of a section: the graphs and tensors that it holds, with the ids of its base. Its inputs and
 * outputs are only those whose scales or zero points it sets, with its own values. */
typedef struct InlayBinaryInfo {
  size_t size;
  InlaySectionType sectionType; /* 0 for a context binary */
  const char *producer;
  size_t graphCount;
  const InlayGraphMetadata *const *graphs;
} InlayBinaryInfo;

typedef struct InlayMetadataOptions {
  size_t size;
  const InlayAllocator *allocator;
} InlayMetadataOptions;

/* A metadata object owns the answer of the last call that it was given to. */
INLAY_API InlayStatus inlayMetadataCreate(const InlayMetadataOptions *options,
                                          InlayMetadata *metadata);
INLAY_API InlayStatus inlayMetadataFree(InlayMetadata metadata);
/* Describes a context binary or a section, for any CPU, and reads none of its weights. */
INLAY_API InlayStatus inlayGetMetadata(InlayMetadata metadata, const void *buffer, size_t bytes,
                                       const InlayBinaryInfo **info);
/* The same, and verifies every checksum. */
INLAY_API InlayStatus inlayGetBinaryInfo(InlayMetadata metadata, const void *buffer, size_t bytes,
                                         const InlayBinaryInfo **info);

/* Every call above, for a program that finds the library with dlopen. Later versions append. */
typedef struct InlayApi {
  size_t size;
  uint32_t version;
  const char *(*getVersion)(void);
  const char *(*getLastError)(void);
  const char *(*getElementName)(InlayElementType);
  size_t (*getElementBytes)(InlayElementType);
  int (*hasCapability)(InlayCapability);
  size_t (*getPreferredAlignment)(void);
  InlayStatus (*memoryCreateFromFd)(uint64_t, int, int, uint64_t, InlayMemory *);
  InlayStatus (*memoryFree)(InlayMemory);
  InlayStatus (*memoryGetInfo)(InlayMemory, InlayMemoryInfo *);
  InlayStatus (*threadPoolCreate)(const InlayThreadPoolOptions *, InlayThreadPool *);
  InlayStatus (*threadPoolFree)(InlayThreadPool);
  InlayStatus (*contextCreateFromPath)(const char *, const InlayContextOptions *, InlayContext *);
  InlayStatus (*contextCreateFromBuffer)(const void *, size_t, const InlayContextOptions *,
                                         InlayContext *);
  InlayStatus (*contextCreateFromMemory)(InlayMemory, uint64_t, uint64_t,
                                         const InlayContextOptions *, InlayContext *);
  InlayStatus (*contextCreate)(const InlayContextOptions *, InlayContext *);
  InlayStatus (*contextAddBinaryFromPath)(InlayContext, const char *);
  InlayStatus (*contextAddBinaryFromBuffer)(InlayContext, const void *, size_t);
  InlayStatus (*contextAddBinaryFromMemory)(InlayContext, InlayMemory, uint64_t, uint64_t);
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
  InlayStatus (*executionSetInputFromMemory)(InlayExecution, size_t, InlayElementType,
                                             const InlayShape *, InlayMemory, uint64_t, uint64_t);
  InlayStatus (*executionSetOutput)(InlayExecution, size_t, void *, size_t);
  InlayStatus (*executionSetOutputFromMemory)(InlayExecution, size_t, InlayMemory, uint64_t,
                                              uint64_t);
  InlayStatus (*executionGetOutputShape)(InlayExecution, size_t, InlayShape *, size_t *);
  InlayStatus (*execute)(InlayExecution, const InlayExecuteOptions *);
  InlayStatus (*executionResetState)(InlayExecution);
  InlayStatus (*executionGetStateLength)(InlayExecution, int64_t *);
  InlayStatus (*executionTruncateState)(InlayExecution, int64_t);
  InlayStatus (*profileCreate)(const InlayProfileOptions *, InlayProfile *);
  InlayStatus (*profileFree)(InlayProfile);
  InlayStatus (*profileGetEventCount)(InlayProfile, size_t *);
  InlayStatus (*profileGetEvent)(InlayProfile, size_t, InlayProfileEvent *);
  InlayStatus (*signalCreate)(const InlaySignalOptions *, InlaySignal *);
  InlayStatus (*signalFree)(InlaySignal);
  InlayStatus (*signalSetTimeout)(InlaySignal, uint64_t);
  InlayStatus (*signalTrigger)(InlaySignal);
  InlayStatus (*graphGetUpdatable)(InlayGraph, size_t, InlayUpdatableInfo *);
  InlayStatus (*contextUpdateTensor)(InlayContext, InlayGraph, const char *, InlayElementType,
                                     const InlayShape *, const void *, size_t);
  InlayStatus (*contextUpdateTensorFromMemory)(InlayContext, InlayGraph, const char *,
                                               InlayElementType, const InlayShape *, InlayMemory,
                                               uint64_t, uint64_t);
  InlayStatus (*contextFinalize)(InlayContext, InlayGraph, InlayProfile, InlaySignal);
  InlayStatus (*graphFinalize)(InlayGraph, InlayProfile, InlaySignal);
  InlayStatus (*contextGetBinarySectionSize)(InlayContext, InlayGraph, InlaySectionType,
                                             uint64_t *);
  InlayStatus (*contextGetBinarySection)(InlayContext, InlayGraph, InlaySectionType,
                                         const InlayBuffer *, uint64_t *, InlayProfile,
                                         InlaySignal);
  InlayStatus (*contextApplyBinarySection)(InlayContext, InlayGraph, InlaySectionType,
                                           const InlayBuffer *, InlayProfile, InlaySignal);
  InlayStatus (*contextGetBinarySize)(InlayContext, uint64_t *);
  InlayStatus (*contextGetBinary)(InlayContext, const InlayBuffer *, uint64_t *);
  InlayStatus (*sectionOpenPath)(InlayContext, const char *, const InlaySectionOptions *,
                                 InlaySection *);
  InlayStatus (*sectionOpenBuffer)(InlayContext, const InlayBuffer *, const InlaySectionOptions *,
                                   InlaySection *);
  InlayStatus (*sectionFree)(InlaySection);
  InlayStatus (*sectionGetInfo)(InlaySection, InlaySectionInfo *);
  InlayStatus (*sectionGetInput)(InlaySection, InlayGraph, size_t, InlayTensorInfo *);
  InlayStatus (*sectionGetOutput)(InlaySection, InlayGraph, size_t, InlayTensorInfo *);
  InlayStatus (*contextApplySection)(InlayContext, InlayGraph, InlaySection);
  InlayStatus (*contextReturnToBase)(InlayContext, InlayGraph);
  InlayStatus (*contextCheckBinarySection)(InlayContext, InlayGraph, InlaySectionType,
                                           const InlayBuffer *);
  InlayStatus (*contextGetActiveSection)(InlayContext, InlaySection *);
  InlayStatus (*metadataCreate)(const InlayMetadataOptions *, InlayMetadata *);
  InlayStatus (*metadataFree)(InlayMetadata);
  InlayStatus (*getMetadata)(InlayMetadata, const void *, size_t, const InlayBinaryInfo **);
  InlayStatus (*getBinaryInfo)(InlayMetadata, const void *, size_t, const InlayBinaryInfo **);
  /* Version 2 */
  InlayStatus (*profileReset)(InlayProfile);
  /* Version 3 */
  InlayStatus (*executionSetSeed)(InlayExecution, uint64_t);
  InlayStatus (*graphGetState)(InlayGraph, size_t, InlayTensorInfo *);
  InlayStatus (*executionGetStateShape)(InlayExecution, size_t, InlayShape *, size_t *);
  InlayStatus (*executionReadState)(InlayExecution, size_t, void *, size_t);
  InlayStatus (*executionWriteState)(InlayExecution, size_t, InlayElementType, const InlayShape *,
                                     const void *, size_t);
  InlayStatus (*executionGetFailedGuard)(InlayExecution, InlayGuardInfo *);
  InlayStatus (*executionSetRowSections)(InlayExecution, const InlaySection *, size_t);
  InlayStatus (*contextAddBinary)(InlayContext, const InlayBuffer *);
  InlayStatus (*memoryCreateFromHandle)(uint64_t, int, void *, uint64_t, InlayMemory *);
} InlayApi;

/* Pass INLAY_API_VERSION. Returns NULL if the library is older than that. */
INLAY_API const InlayApi *inlayGetApi(uint32_t version);

#ifdef __cplusplus
}
#endif

#endif /* INLAY_INLAY_H */
