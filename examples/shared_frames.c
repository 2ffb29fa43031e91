/* Two processes and no copy. A camera writes frames into a memfd, and passes its descriptor over a
 * socket pair. A worker runs the model on each frame where it lies, and puts the outputs beside it.
 * Frame k is full of k (zeros where an input is not float32).
 * Usage: inlay-example-frames MODEL.inlay */
#define _GNU_SOURCE /* NOLINT(bugprone-reserved-identifier, readability-identifier-naming) */
#include <inlay/inlay.h>

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

enum { FRAME_COUNT = 3, MOST_TENSORS = 64 };

/* A slot of the memfd holds one frame's inputs and then its outputs, one after another. */
typedef struct {
  size_t inputCount, count, slotBytes;
  struct {
    InlayElementType type;
    size_t offset, bytes;
  } tensors[MOST_TENSORS];
} Layout;

typedef union {
  struct cmsghdr header;
  char bytes[CMSG_SPACE(sizeof(int))];
} Control;

static void require(int holds, const char *otherwise) {
  if (!holds) {
    fprintf(stderr, "%s\n", otherwise);
    exit(1);
  }
}

static void check(InlayStatus status) { require(status == INLAY_SUCCESS, inlayGetLastError()); }

static void put(int peer, const void *data, size_t bytes) {
  require(send(peer, data, bytes, MSG_NOSIGNAL) == (ssize_t)bytes, "the other process has ended");
}

/* 0 if the other process has ended. */
static int get(int peer, void *data, size_t bytes) {
  return recv(peer, data, bytes, 0) == (ssize_t)bytes;
}

static void putDescriptor(int peer, int fd) {
  char byte = 0;
  struct iovec data = {&byte, 1};
  Control control = {.header = {.cmsg_len = CMSG_LEN(sizeof(fd)),
                                .cmsg_level = SOL_SOCKET,
                                .cmsg_type = SCM_RIGHTS}};
  struct msghdr message = {.msg_iov = &data,
                           .msg_iovlen = 1,
                           .msg_control = &control,
                           .msg_controllen = sizeof(control)};
  memcpy(CMSG_DATA(&control.header), &fd, sizeof(fd));
  require(sendmsg(peer, &message, MSG_NOSIGNAL) == 1, "cannot send the descriptor");
}

static int getDescriptor(int peer) {
  char byte = 0;
  struct iovec data = {&byte, 1};
  Control control;
  struct msghdr message = {.msg_iov = &data,
                           .msg_iovlen = 1,
                           .msg_control = &control,
                           .msg_controllen = sizeof(control)};
  require(recvmsg(peer, &message, 0) == 1 && CMSG_FIRSTHDR(&message), "no descriptor came");
  int fd = -1;
  memcpy(&fd, CMSG_DATA(&control.header), sizeof(fd));
  return fd;
}

/* The camera makes no call of Inlay's. */
static void runCamera(int worker) {
  Layout layout;
  require(get(worker, &layout, sizeof(layout)), "the worker did not start");
  size_t bytes = FRAME_COUNT * layout.slotBytes;
  int fd = memfd_create("frames", MFD_CLOEXEC | MFD_ALLOW_SEALING);
  require(fd >= 0 && ftruncate(fd, (off_t)bytes) == 0 && fcntl(fd, F_ADD_SEALS, F_SEAL_SHRINK) == 0,
          "cannot make the memfd");
  char *slots = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
  require(slots != MAP_FAILED, "cannot map the memfd");
  putDescriptor(worker, fd);
  close(fd);

  for (size_t frame = 0; frame < FRAME_COUNT; ++frame) {
    size_t slot = frame * layout.slotBytes;
    for (size_t i = 0; i < layout.inputCount; ++i) {
      float *input = (float *)(slots + slot + layout.tensors[i].offset);
      for (size_t k = 0;
           layout.tensors[i].type == INLAY_FLOAT32 && k < layout.tensors[i].bytes / sizeof(float);
           ++k)
        input[k] = (float)(frame + 1);
    }
    put(worker, &slot, sizeof(slot));
    require(get(worker, &slot, sizeof(slot)), "the worker failed");
    printf("frame %zu is done", frame + 1);
    for (size_t i = layout.inputCount; i < layout.count; ++i)
      if (layout.tensors[i].type == INLAY_FLOAT32 && layout.tensors[i].bytes != 0)
        printf("; output %zu begins with %g", i - layout.inputCount,
               *(const float *)(slots + slot + layout.tensors[i].offset));
    printf("\n");
  }
  munmap(slots, bytes);
}

/* Gives each symbolic dimension its largest value. */
static void plan(InlayGraph graph, Layout *layout, InlayShape *shapes) {
  InlayGraphInfo info = {.size = sizeof(info)};
  check(inlayGraphGetInfo(graph, &info));
  layout->inputCount = info.inputCount;
  layout->count = info.inputCount + info.outputCount;
  require(layout->count <= MOST_TENSORS && info.symbolCount <= MOST_TENSORS,
          "the graph has too many tensors or symbols for this example");
  int64_t symbols[MOST_TENSORS];
  for (size_t i = 0; i < info.symbolCount; ++i) {
    InlaySymbolInfo symbol = {.size = sizeof(symbol)};
    check(inlayGraphGetSymbol(graph, i, &symbol));
    symbols[i] = symbol.upper;
  }
  size_t alignment = inlayGetPreferredAlignment();
  for (size_t i = 0; i < layout->count; ++i) {
    InlayTensorInfo tensor = {.size = sizeof(tensor)};
    check(i < info.inputCount ? inlayGraphGetInput(graph, i, &tensor)
                              : inlayGraphGetOutput(graph, i - info.inputCount, &tensor));
    size_t bytes = tensor.maxBytes;
    if (i < info.inputCount) {
      check(inlayGraphGetInputShape(graph, i, symbols, &shapes[i]));
      bytes = inlayGetElementBytes(tensor.type);
      for (size_t axis = 0; axis < shapes[i].rank; ++axis)
        bytes *= (size_t)shapes[i].dims[axis];
    }
    layout->tensors[i].type = tensor.type;
    layout->tensors[i].offset = layout->slotBytes;
    layout->tensors[i].bytes = bytes;
    layout->slotBytes += (bytes + alignment - 1) / alignment * alignment;
  }
}

static void runWorker(int camera, const char *path) {
  InlayContext context = NULL;
  InlayGraph graph = NULL;
  InlayExecution execution = NULL;
  check(inlayContextCreateFromPath(path, NULL, &context));
  check(inlayContextFindGraph(context, NULL, &graph));
  check(inlayExecutionCreate(graph, NULL, &execution));
  Layout layout = {0};
  InlayShape shapes[MOST_TENSORS];
  plan(graph, &layout, shapes);
  put(camera, &layout, sizeof(layout));

  int fd = getDescriptor(camera);
  int seals = fcntl(fd, F_GET_SEALS);
  require(seals >= 0 && (seals & F_SEAL_SHRINK), "the camera could cut the memory short");
  InlayMemory memory = NULL;
  check(inlayMemoryCreateFromFd(FRAME_COUNT * layout.slotBytes, PROT_READ | PROT_WRITE, fd, 0,
                                &memory));
  close(fd);

  size_t slot = 0;
  while (get(camera, &slot, sizeof(slot))) {
    for (size_t i = 0; i < layout.count; ++i) {
      size_t offset = slot + layout.tensors[i].offset, bytes = layout.tensors[i].bytes;
      check(i < layout.inputCount
                ? inlayExecutionSetInputFromMemory(execution, i, layout.tensors[i].type, &shapes[i],
                                                   memory, offset, bytes)
                : inlayExecutionSetOutputFromMemory(execution, i - layout.inputCount, memory,
                                                    offset, bytes));
    }
    check(inlayExecute(execution, NULL));
    put(camera, &slot, sizeof(slot));
  }
  check(inlayMemoryFree(memory));
  check(inlayExecutionFree(execution));
  check(inlayContextFree(context));
}

int main(int argc, char **argv) {
  if (argc != 2) {
    fprintf(stderr, "usage: %s MODEL.inlay\n", argv[0]);
    return 2;
  }
  int ends[2];
  require(socketpair(AF_UNIX, SOCK_SEQPACKET, 0, ends) == 0, "cannot make the socket pair");
  pid_t worker = fork();
  require(worker >= 0, "cannot start the worker");
  close(ends[worker == 0 ? 0 : 1]);
  if (worker == 0) {
    runWorker(ends[1], argv[1]);
    return 0;
  }
  runCamera(ends[0]);
  close(ends[0]);
  int status = 0;
  return waitpid(worker, &status, 0) == worker && status == 0 ? 0 : 1;
}
