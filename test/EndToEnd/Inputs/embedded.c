/* Runs the linked model `net` on standard input, in a process that may make no memory executable.
 * Usage: embedded linked|copied [SECTION] < INPUT > OUTPUT */
#include "net.h"

#include <inlay/inlay.h>

#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

static void require(int holds, const char *reason) {
  if (!holds) {
    fprintf(stderr, "%s\n", reason);
    exit(1);
  }
}

static void check(InlayStatus status) { require(status == INLAY_SUCCESS, inlayGetLastError()); }

static void forbidExecutableMemory(void) {
  struct sock_filter rules[] = {
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_mmap, 1, 0),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_mprotect, 0, 3),
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, args[2])),
      BPF_JUMP(BPF_JMP | BPF_JSET | BPF_K, PROT_EXEC, 0, 1),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)};
  struct sock_fprog program = {sizeof(rules) / sizeof(*rules), rules};
  require(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
              prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program) == 0,
          "this system has no seccomp");
}

int main(int argc, char **argv) {
  forbidExecutableMemory();
  void *copy = aligned_alloc(64, (net_binary_size + 63) / 64 * 64);
  memcpy(copy, net_binary, net_binary_size);
  InlayContext context;
  check(inlayContextCreateFromBuffer(strcmp(argv[1], "copied") == 0 ? copy : net_binary,
                                     net_binary_size, NULL, &context));
  free(copy);
  if (argc > 2) {
    InlaySection section;
    check(inlaySectionOpenPath(context, argv[2], NULL, &section));
    check(inlayContextApplySection(context, NULL, section));
  }

  static float input[net_input_bytes_image / 4], output[net_output_bytes_scores / 4];
  require(fread(input, sizeof(input), 1, stdin) == 1, "the input is short");
  InlayShape shape = {net_input_rank_image, net_input_shape_image};
  InlayGraph graph;
  InlayExecution execution;
  check(inlayContextGetGraph(context, net_graph_index_net, &graph));
  check(inlayExecutionCreate(graph, NULL, &execution));
  check(inlayExecutionSetInput(execution, net_input_index_image, INLAY_FLOAT32, &shape, input,
                               sizeof(input)));
  check(inlayExecutionSetOutput(execution, net_output_index_scores, output, sizeof(output)));
  check(inlayExecute(execution, NULL));
  return fwrite(output, sizeof(output), 1, stdout) != 1;
}
