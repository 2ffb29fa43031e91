/* Both sides of an update: sets one float32 tensor to a value and makes a section, then applies
 * that in a cached context.   Usage: inlay-example-update MODEL.inlay TENSOR VALUE OUT.section */
#include <inlay/inlay.h>

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void require(int holds, const char *otherwise) {
  if (!holds) {
    fprintf(stderr, "%s\n", otherwise);
    exit(1);
  }
}

static void check(InlayStatus status) { require(status == INLAY_SUCCESS, inlayGetLastError()); }

static InlayUpdatableInfo findTensor(InlayGraph graph, const char *name) {
  InlayGraphInfo info = {.size = sizeof(info)};
  InlayUpdatableInfo tensor = {.size = sizeof(tensor)};
  int isFound = 0;
  check(inlayGraphGetInfo(graph, &info));
  for (size_t i = 0; !isFound && i < info.updatableCount; ++i) {
    check(inlayGraphGetUpdatable(graph, i, &tensor));
    isFound = strcmp(tensor.name, name) == 0;
  }
  require(isFound, "the first graph has no such updatable tensor; inlay-inspect lists them");
  return tensor;
}

/* On the machine that makes updates. */
static InlayBuffer makeSection(const char *binary, const char *name, float value) {
  InlayContext context = NULL;
  InlayGraph graph = NULL;
  check(inlayContextCreate(NULL, &context));
  check(inlayContextAddBinaryFromPath(context, binary));
  check(inlayContextGetGraph(context, 0, &graph));

  InlayUpdatableInfo tensor = findTensor(graph, name);
  float *data = malloc(tensor.bytes + 1);
  require(data != NULL, "out of memory");
  for (size_t i = 0; i < tensor.bytes / sizeof(float); ++i)
    data[i] = value;
  check(inlayContextUpdateTensor(context, graph, name, INLAY_FLOAT32, &tensor.shape, data,
                                 tensor.bytes));
  free(data);
  check(inlayGraphFinalize(graph, NULL, NULL));

  InlayBuffer section = {.size = sizeof(section)};
  uint64_t written = 0;
  check(inlayContextGetBinarySectionSize(context, graph, INLAY_SECTION_UPDATABLE, &section.bytes));
  section.data = malloc(section.bytes);
  require(section.data != NULL, "out of memory");
  check(inlayContextGetBinarySection(context, graph, INLAY_SECTION_UPDATABLE, &section, &written,
                                     NULL, NULL));
  section.bytes = written;
  check(inlayContextFree(context));
  return section;
}

static void printActive(InlayContext context) {
  InlaySection active = NULL;
  InlaySectionInfo info = {.size = sizeof(info)};
  check(inlayContextGetActiveSection(context, &active));
  check(inlaySectionGetInfo(active, &info));
  printf("active: %s\n", info.isBase ? "the base" : "a fine-tune");
  check(inlaySectionFree(active));
}

/* On the device, where other threads may be executing meanwhile. */
static void useSection(const char *binary, const char *path) {
  InlayContext context = NULL;
  InlaySection section = NULL;
  check(inlayContextCreateFromPath(binary, NULL, &context));
  check(inlaySectionOpenPath(context, path, NULL, &section));
  check(inlayContextApplySection(context, NULL, section));
  printActive(context);
  check(inlayContextReturnToBase(context, NULL));
  printActive(context);
  check(inlaySectionFree(section));
  check(inlayContextFree(context));
}

int main(int argc, char **argv) {
  if (argc != 5) {
    fprintf(stderr, "usage: %s MODEL.inlay TENSOR VALUE OUT.section\n", argv[0]);
    return 2;
  }
  char *end = NULL;
  float value = strtof(argv[3], &end);
  require(end != argv[3] && *end == 0, "the value is not a number");
  InlayBuffer section = makeSection(argv[1], argv[2], value);
  FILE *file = fopen(argv[4], "wb");
  require(file && fwrite(section.data, section.bytes, 1, file) == 1 && fclose(file) == 0,
          "cannot write the section");
  free(section.data);
  useSection(argv[1], argv[4]);
  return 0;
}
