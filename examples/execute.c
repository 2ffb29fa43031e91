/* Loads a context binary, runs its graph on inputs of ones (zeros where they are not float32),
 * and describes the outputs.   Usage: inlay-example-execute MODEL.inlay */
#include <inlay/inlay.h>

#include <stdio.h>
#include <stdlib.h>

static void check(InlayStatus status) {
  if (status != INLAY_SUCCESS) {
    fprintf(stderr, "%s\n", inlayGetLastError());
    exit(1);
  }
}

static void *allocateZeros(size_t bytes) {
  void *memory = calloc(bytes + 1, 1);
  if (!memory) {
    fprintf(stderr, "out of memory\n");
    exit(1);
  }
  return memory;
}

/* Gives each symbolic dimension its largest value. */
static int64_t *chooseSymbols(InlayGraph graph, size_t count) {
  int64_t *values = allocateZeros(count * sizeof(int64_t));
  for (size_t i = 0; i < count; ++i) {
    InlaySymbolInfo symbol = {.size = sizeof(symbol)};
    check(inlayGraphGetSymbol(graph, i, &symbol));
    values[i] = symbol.upper;
  }
  return values;
}

static void *setInput(InlayGraph graph, InlayExecution execution, size_t index,
                      const int64_t *symbols) {
  InlayTensorInfo input = {.size = sizeof(input)};
  InlayShape shape;
  check(inlayGraphGetInput(graph, index, &input));
  check(inlayGraphGetInputShape(graph, index, symbols, &shape));
  size_t count = 1;
  for (size_t axis = 0; axis < shape.rank; ++axis)
    count *= (size_t)shape.dims[axis];
  size_t bytes = count * inlayGetElementBytes(input.type);
  void *data = allocateZeros(bytes);
  for (size_t i = 0; input.type == INLAY_FLOAT32 && i < count; ++i)
    ((float *)data)[i] = 1;
  check(inlayExecutionSetInput(execution, index, input.type, &shape, data, bytes));
  return data;
}

static void *setOutput(InlayExecution execution, size_t index) {
  size_t bytes = 0;
  check(inlayExecutionGetOutputShape(execution, index, NULL, &bytes));
  void *data = allocateZeros(bytes);
  check(inlayExecutionSetOutput(execution, index, data, bytes));
  return data;
}

static void printOutput(InlayGraph graph, InlayExecution execution, size_t index,
                        const void *data) {
  InlayTensorInfo output = {.size = sizeof(output)};
  size_t bytes = 0;
  check(inlayGraphGetOutput(graph, index, &output));
  check(inlayExecutionGetOutputShape(execution, index, NULL, &bytes));
  printf("%s: %zu elements of %s", output.name, bytes / inlayGetElementBytes(output.type),
         inlayGetElementName(output.type));
  if (output.type == INLAY_FLOAT32 && bytes != 0)
    printf(", of which the first is %g", *(const float *)data);
  printf("\n");
}

int main(int argc, char **argv) {
  if (argc != 2) {
    fprintf(stderr, "usage: %s MODEL.inlay\n", argv[0]);
    return 2;
  }
  InlayContext context = NULL;
  InlayGraph graph = NULL;
  InlayExecution execution = NULL;
  InlayGraphInfo info = {.size = sizeof(info)};
  check(inlayContextCreateFromPath(argv[1], NULL, &context));
  check(inlayContextFindGraph(context, NULL, &graph));
  check(inlayGraphGetInfo(graph, &info));
  check(inlayExecutionCreate(graph, NULL, &execution));

  int64_t *symbols = chooseSymbols(graph, info.symbolCount);
  void **tensors = (void **)allocateZeros((info.inputCount + info.outputCount) * sizeof(void *));
  void **outputs = tensors + info.inputCount;
  for (size_t i = 0; i < info.inputCount; ++i)
    tensors[i] = setInput(graph, execution, i, symbols);
  for (size_t i = 0; i < info.outputCount; ++i)
    outputs[i] = setOutput(execution, i);
  check(inlayExecute(execution, NULL));
  for (size_t i = 0; i < info.outputCount; ++i)
    printOutput(graph, execution, i, outputs[i]);

  check(inlayExecutionFree(execution));
  check(inlayContextFree(context));
  for (size_t i = 0; i < info.inputCount + info.outputCount; ++i)
    free(tensors[i]);
  free((void *)tensors);
  free(symbols);
  return 0;
}
