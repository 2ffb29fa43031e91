/* Names the class of a picture with a model that is linked into the program, and with a section
 * if one is given. The picture is a .npy file or raw floats.   Usage: classify PICTURE [SECTION] */
#include "classifier.h"

#include <inlay/inlay.h>

#include <stdio.h>
#include <stdlib.h>

static float image[classifier_input_bytes_image / sizeof(float)];
static float probabilities[classifier_output_bytes_probabilities / sizeof(float)];

static void check(InlayStatus status) {
  if (status != INLAY_SUCCESS) {
    fprintf(stderr, "%s\n", inlayGetLastError());
    exit(1);
  }
}

/* In either kind of file, the elements come last. */
static void readImage(const char *path) {
  FILE *file = fopen(path, "rb");
  if (!file || fseek(file, -(long)sizeof(image), SEEK_END) != 0 ||
      fread(image, sizeof(image), 1, file) != 1) {
    fprintf(stderr, "cannot read a picture of %zu bytes from %s\n", sizeof(image), path);
    exit(1);
  }
  fclose(file);
}

int main(int argc, char **argv) {
  if (argc != 2 && argc != 3) {
    fprintf(stderr, "usage: %s PICTURE [SECTION]\n", argv[0]);
    return 2;
  }
  readImage(argv[1]);

  InlayContext context = NULL;
  check(inlayContextCreateFromBuffer(classifier_binary, classifier_binary_size, NULL, &context));
  if (argc == 3) {
    InlaySection section = NULL;
    check(inlaySectionOpenPath(context, argv[2], NULL, &section));
    check(inlayContextApplySection(context, NULL, section));
    check(inlaySectionFree(section));
  }

  InlayGraph graph = NULL;
  InlayExecution execution = NULL;
  InlayShape shape = {classifier_input_rank_image, classifier_input_shape_image};
  check(inlayContextFindGraph(context, NULL, &graph));
  check(inlayExecutionCreate(graph, NULL, &execution));
  check(inlayExecutionSetInput(execution, classifier_input_index_image, INLAY_FLOAT32, &shape,
                               image, sizeof(image)));
  check(inlayExecutionSetOutput(execution, classifier_output_index_probabilities, probabilities,
                                sizeof(probabilities)));
  check(inlayExecute(execution, NULL));

  size_t best = 0;
  for (size_t i = 1; i < sizeof(probabilities) / sizeof(float); ++i)
    if (probabilities[i] > probabilities[best])
      best = i;
  printf("class %zu, with probability %.6f\n", best, probabilities[best]);
  check(inlayExecutionFree(execution));
  check(inlayContextFree(context));
  return 0;
}
