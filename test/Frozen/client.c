/* A program written against the C API of each release. It stands for those of our users, so no
 * change to Inlay may need one here. What a release added is under a test of INLAY_API_VERSION.
 *
 * It follows cases.txt in the present folder three times: with files given by path, as bytes, and
 * as memory objects. The commands are at the end. A tensor is its rank, dimensions and elements. */
#define _POSIX_C_SOURCE 200809L
#include INLAY_HEADER

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#ifdef _WIN32
enum { PROT_READ = INLAY_PROTECT_READ };
#else
#include <sys/mman.h>
#endif

enum { MOST_TENSORS = 4, MOST_ELEMENTS = 1024 };
typedef enum { BY_PATH, AS_BYTES, AS_MEMORY } Way;

typedef struct {
  InlayShape shape;
  size_t count;
  double values[MOST_ELEMENTS];
} Tensor;

typedef union {
  float f32[MOST_ELEMENTS];
  int64_t i64[MOST_ELEMENTS];
  uint8_t u8[MOST_ELEMENTS];
} Elements;

static FILE *script;
static char command[64], name[64];
static int commandCount, checkedOutputs, parallelLoops;
static Way way;
static InlayContextOptions contextOptions = {.size = sizeof(contextOptions)};
static InlayContext context;
static InlayGraph graph;
static InlayExecution execution;
static Tensor inputs[MOST_TENSORS];
static Elements inputData[MOST_TENSORS], outputData[MOST_TENSORS];

static void require(int holds, const char *complaint) {
  if (holds)
    return;
  fprintf(stderr, "cases.txt:%d: %s (way %d): %s\n", commandCount, command, (int)way, complaint);
  exit(1);
}

static void check(InlayStatus status) { require(status == INLAY_SUCCESS, inlayGetLastError()); }

static const char *readName(void) {
  require(fscanf(script, "%63s", name) == 1, "a word is missing");
  return name;
}

static double readNumber(void) {
  char *end = NULL;
  double number = strtod(readName(), &end);
  require(*end == 0, "a number is missing");
  return number;
}

static size_t readIndex(size_t limit) {
  double number = readNumber();
  require(number >= 0 && number < (double)limit, "a number is too large");
  return (size_t)number;
}

static void readTensor(Tensor *tensor) {
  tensor->shape.rank = readIndex(INLAY_MAX_RANK);
  tensor->count = 1;
  for (size_t i = 0; i < tensor->shape.rank; ++i)
    tensor->count *= tensor->shape.dims[i] = (int64_t)readIndex(MOST_ELEMENTS);
  require(tensor->count <= MOST_ELEMENTS, "a tensor is too large");
  for (size_t i = 0; i < tensor->count; ++i)
    tensor->values[i] = readNumber();
}

/* Returns the bytes. */
static size_t store(const Tensor *tensor, InlayElementType type, Elements *data) {
  for (size_t i = 0; i < tensor->count; ++i) {
    if (type == INLAY_FLOAT32)
      data->f32[i] = (float)tensor->values[i];
    else if (type == INLAY_INT64)
      data->i64[i] = (int64_t)tensor->values[i];
    else
      data->u8[i] = (uint8_t)tensor->values[i];
  }
  return tensor->count * inlayGetElementBytes(type);
}

/* Both `data` and `memory` are set, until the memory object is freed. */
static InlayBuffer mapFile(const char *path) {
  InlayBuffer buffer = {.size = sizeof(buffer)};
  InlayMemoryInfo info = {.size = sizeof(info)};
  struct stat status = {0};
  int fd = open(path, O_RDONLY);
  require(fd >= 0 && fstat(fd, &status) == 0, "there is no such file");
  check(inlayMemoryCreateFromFd((uint64_t)status.st_size, PROT_READ, fd, 0, &buffer.memory));
  close(fd);
  check(inlayMemoryGetInfo(buffer.memory, &info));
  buffer.kind = way == AS_MEMORY ? INLAY_BUFFER_MEMORY : INLAY_BUFFER_BYTES;
  buffer.data = info.data;
  buffer.bytes = info.bytes;
  return buffer;
}

static void closeContext(void) {
  if (context)
    check(inlayContextFree(context));
  context = NULL;
}

static void load(void) {
  InlayBuffer file = mapFile(readName());
  closeContext();
  if (way == BY_PATH)
    check(inlayContextCreateFromPath(name, &contextOptions, &context));
  else if (way == AS_BYTES)
    check(inlayContextCreateFromBuffer(file.data, file.bytes, &contextOptions, &context));
  else
    check(inlayContextCreateFromMemory(file.memory, 0, file.bytes, &contextOptions, &context));
  check(inlayMemoryFree(file.memory));
}

static void author(void) {
  closeContext();
  check(inlayContextCreate(&contextOptions, &context));
}

static void add(void) {
  InlayBuffer file = mapFile(readName());
  if (way == BY_PATH)
    check(inlayContextAddBinaryFromPath(context, name));
  else if (way == AS_BYTES)
    check(inlayContextAddBinaryFromBuffer(context, file.data, file.bytes));
  else
    check(inlayContextAddBinaryFromMemory(context, file.memory, 0, file.bytes));
  check(inlayMemoryFree(file.memory));
}

static void apply(void) {
  InlayBuffer file = mapFile(readName());
  InlayMetadata metadata = NULL;
  const InlayBinaryInfo *info = NULL;
  check(inlayMetadataCreate(NULL, &metadata));
  check(inlayGetBinaryInfo(metadata, file.data, file.bytes, &info));
  require(info->graphCount > 0 && info->graphs[0]->updatables[0]->bytes > 0, "it lists no tensor");
  if (way == BY_PATH) {
    InlaySection section = NULL;
    check(inlaySectionOpenPath(context, name, NULL, &section));
    check(inlayContextApplySection(context, NULL, section));
    check(inlaySectionFree(section));
  } else {
    check(inlayContextApplyBinarySection(context, NULL, info->sectionType, &file, NULL, NULL));
  }
  check(inlayMetadataFree(metadata));
  check(inlayMemoryFree(file.memory));
}

static void returnToBase(void) { check(inlayContextReturnToBase(context, NULL)); }

static void update(void) {
  char tensorName[sizeof(name)];
  Tensor tensor;
  Elements data;
  memcpy(tensorName, readName(), sizeof(name));
  readTensor(&tensor);
  size_t bytes = store(&tensor, INLAY_FLOAT32, &data);
  check(inlayContextUpdateTensor(context, NULL, tensorName, INLAY_FLOAT32, &tensor.shape, &data,
                                 bytes));
  check(inlayContextFinalize(context, NULL, NULL, NULL));
}

static void passThroughSection(void) {
  const InlaySectionType type = INLAY_SECTION_UPDATABLE;
  InlayBuffer buffer = {.size = sizeof(buffer)};
  uint64_t written = 0;
  check(inlayContextGetBinarySectionSize(context, NULL, type, &buffer.bytes));
  buffer.data = malloc(buffer.bytes);
  check(inlayContextGetBinarySection(context, NULL, type, &buffer, &written, NULL, NULL));
  returnToBase();
  check(inlayContextApplyBinarySection(context, NULL, type, &buffer, NULL, NULL));
  free(buffer.data);
}

static void passThroughBinary(void) {
  InlayBuffer buffer = {.size = sizeof(buffer)};
  uint64_t written = 0;
  check(inlayContextGetBinarySize(context, &buffer.bytes));
  buffer.data = malloc(buffer.bytes);
  check(inlayContextGetBinary(context, &buffer, &written));
  closeContext();
  check(inlayContextCreateFromBuffer(buffer.data, written, &contextOptions, &context));
  free(buffer.data);
}

static void useGraph(void) {
  if (execution)
    check(inlayExecutionFree(execution));
  check(inlayContextFindGraph(context, readName(), &graph));
  check(inlayExecutionCreate(graph, NULL, &execution));
}

static void readInput(void) { readTensor(&inputs[readIndex(MOST_TENSORS)]); }

static InlayGraphInfo bindTensors(void) {
  InlayGraphInfo info = {.size = sizeof(info)};
  check(inlayGraphGetInfo(graph, &info));
  require(info.inputCount <= MOST_TENSORS && info.outputCount <= MOST_TENSORS, "too many tensors");
  for (size_t i = 0; i < info.inputCount; ++i) {
    InlayTensorInfo input = {.size = sizeof(input)};
    check(inlayGraphGetInput(graph, i, &input));
    check(inlayExecutionSetInput(execution, i, input.type, &inputs[i].shape, &inputData[i],
                                 store(&inputs[i], input.type, &inputData[i])));
  }
  memset(outputData, 0x55, sizeof(outputData));
  for (size_t i = 0; i < info.outputCount; ++i)
    check(inlayExecutionSetOutput(execution, i, &outputData[i], sizeof(Elements)));
  return info;
}

static void run(void) {
  InlayGraphInfo info = bindTensors();
  InlayExecuteOptions options = {.size = sizeof(options)};
  InlayProfileEvent event = {.size = sizeof(event)};
  check(inlayProfileCreate(NULL, &options.profile));
  check(inlayExecute(execution, &options));
  check(inlayProfileGetEvent(options.profile, info.stepCount - 1, &event));
  require(event.kind == INLAY_EVENT_STEP && event.count > 0, "the last step has no event");
  check(inlayProfileFree(options.profile));
}

static void expectRefusal(void) {
  bindTensors();
  require(inlayExecute(execution, NULL) == INLAY_ERROR_CHECK_FAILED, "the data is not refused");
  require(strstr(inlayGetLastError(), readName()) != NULL, "the error names another node");
}

static double magnitude(double value) { return value < 0 ? -value : value; }

/* Integers must be equal. Floats have the tolerance of a network in the end-to-end tests. */
static void expectOutput(void) {
  size_t index = readIndex(MOST_TENSORS);
  InlayTensorInfo info = {.size = sizeof(info)};
  InlayShape shape;
  Tensor wanted;
  Elements data;
  readTensor(&wanted);
  check(inlayGraphGetOutput(graph, index, &info));
  check(inlayExecutionGetOutputShape(execution, index, &shape, NULL));
  require(shape.rank == wanted.shape.rank &&
              memcmp(shape.dims, wanted.shape.dims, shape.rank * sizeof(int64_t)) == 0,
          "the shape is wrong");
  size_t bytes = store(&wanted, info.type, &data);
  if (info.type != INLAY_FLOAT32)
    require(memcmp(data.u8, outputData[index].u8, bytes) == 0, "an element is wrong");
  for (size_t i = 0; info.type == INLAY_FLOAT32 && i < wanted.count; ++i)
    require(magnitude(outputData[index].f32[i] - wanted.values[i]) <=
                1e-4 * (1 + magnitude(wanted.values[i])),
            "an element is wrong");
  ++checkedOutputs;
}

static void expectScale(void) {
  InlayTensorInfo info = {.size = sizeof(info)};
  check(inlayGraphGetOutput(graph, 0, &info));
  require(info.scaleCount == 1 && info.scales[0] == readNumber() &&
              (double)info.zeroPoints[0] == readNumber(),
          "the quantization is wrong");
}

static void resetState(void) { check(inlayExecutionResetState(execution)); }
static void truncateState(void) {
  check(inlayExecutionTruncateState(execution, (int64_t)readNumber()));
}

#if INLAY_API_VERSION >= 3
static void setRowSections(void) {
  InlaySection sections[MOST_TENSORS] = {NULL};
  size_t count = readIndex(MOST_TENSORS);
  for (size_t i = 0; i < count; ++i)
    if (strcmp(readName(), "-") != 0)
      check(inlaySectionOpenPath(context, name, NULL, &sections[i]));
  check(inlayExecutionSetRowSections(execution, sections, count));
  for (size_t i = 0; i < count; ++i)
    if (sections[i])
      check(inlaySectionFree(sections[i]));
}

static void writeState(void) {
  size_t index = readIndex(MOST_TENSORS);
  Tensor tensor;
  Elements data;
  readTensor(&tensor);
  size_t bytes = store(&tensor, INLAY_FLOAT32, &data);
  check(inlayExecutionWriteState(execution, index, INLAY_FLOAT32, &tensor.shape, &data, bytes));
}

static void expectState(void) {
  size_t index = readIndex(MOST_TENSORS), bytes = 0;
  Tensor wanted;
  Elements data, found;
  readTensor(&wanted);
  check(inlayExecutionGetStateShape(execution, index, NULL, &bytes));
  check(inlayExecutionReadState(execution, index, &found, sizeof(found)));
  require(bytes == store(&wanted, INLAY_FLOAT32, &data) && memcmp(data.u8, found.u8, bytes) == 0,
          "the state is wrong");
}

static void expectGuard(void) {
  InlayGuardInfo guard = {.size = sizeof(guard)};
  bindTensors();
  require(inlayExecute(execution, NULL) != INLAY_SUCCESS, "the sizes are not refused");
  check(inlayExecutionGetFailedGuard(execution, &guard));
  require(guard.node != NULL && strcmp(guard.node, readName()) == 0 &&
              (double)guard.lhs == readNumber() && (double)guard.rhs == readNumber(),
          "another guard has failed");
}
#endif

static void runTasks(void *user, void (*task)(void *, size_t), void *data, size_t count) {
  ++*(int *)user;
  while (count > 0)
    task(data, --count);
}

static const struct {
  const char *name;
  void (*follow)(void);
} commands[] = {
    {"load", load},                          /* FILE, into a cached context */
    {"author", author},                      /* starts an authoring context */
    {"add", add},                            /* FILE */
    {"apply", apply},                        /* FILE */
    {"base", returnToBase},                  /* undoes sections and updates */
    {"update", update},                      /* NAME TENSOR */
    {"through-section", passThroughSection}, /* writes one, and applies it to the base */
    {"through-binary", passThroughBinary},   /* writes one, and loads it */
    {"graph", useGraph},                     /* NAME, for a new execution */
    {"input", readInput},                    /* INDEX TENSOR, for all later runs */
    {"run", run},                            /* must succeed */
    {"refused", expectRefusal},              /* NODE, whose check a run must fail */
    {"output", expectOutput},                /* INDEX TENSOR */
    {"scale", expectScale},                  /* SCALE ZERO_POINT, of the first output */
    {"reset", resetState},                   /* the state */
    {"truncate", truncateState},             /* LENGTH */
#if INLAY_API_VERSION >= 3
    {"rows", setRowSections},    /* COUNT FILE..., with - for the base */
    {"write-state", writeState}, /* INDEX TENSOR */
    {"state", expectState},      /* INDEX TENSOR */
    {"guard", expectGuard},      /* NODE LHS RHS, which a run must fail */
#endif
};

static void followScript(void) {
  const size_t count = sizeof(commands) / sizeof(commands[0]);
  script = fopen("cases.txt", "r");
  require(script != NULL, "there is no such file");
  for (commandCount = 1; fscanf(script, "%63s", command) == 1; ++commandCount) {
    size_t i = 0;
    while (i < count && strcmp(command, commands[i].name) != 0)
      ++i;
    require(i < count, "there is no such command");
    commands[i].follow();
  }
  fclose(script);
}

int main(int argc, char **argv) {
  InlayThreadPoolOptions pool = {
      .size = sizeof(pool), .threadCount = 3, .parallelFor = runTasks, .user = &parallelLoops};
  const InlayApi *api = inlayGetApi(INLAY_API_VERSION);
  require(api != NULL, inlayGetLastError());
  check(api->threadPoolCreate(&pool, &contextOptions.threadPool));
  contextOptions.flags = INLAY_CONTEXT_VERIFY_ALL;
#if INLAY_API_VERSION >= 3
  if (argc == 2 && strcmp(argv[1], "--allow-red-zone") == 0)
    contextOptions.flags |= INLAY_CONTEXT_ALLOW_RED_ZONE;
#endif
  for (way = BY_PATH; way <= AS_MEMORY; ++way)
    followScript();
  require(checkedOutputs > 0 && parallelLoops > 0, "no output was checked, or no loop was shared");
  closeContext();
  check(api->executionFree(execution));
  check(api->threadPoolFree(contextOptions.threadPool));
  printf("%d outputs are right\n", checkedOutputs);
  return 0;
}
