/* Continues prompts greedily, each under its own LoRA adapter, with the key-value cache as state.
 * docs/decoders.md says how to compile the model, and generate_text.py adds a tokenizer.
 *
 * Usage: inlay-example-generate MODEL.inlay COUNT STOP ADAPTER PROMPT [ADAPTER PROMPT]...
 *
 * A PROMPT is token ids with commas between them. An ADAPTER is a section, or - for the base. Each
 * prompt gives a line of COUNT ids, which ends early with the id STOP (-1 for none). */
#include <inlay/inlay.h>

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* The inputs of a Hugging Face export, apart from the cache. Some lack the last two. */
enum { IDS, MASK, POSITIONS, ROLES };
static const char *const inputNames[ROLES] = {"input_ids", "attention_mask", "position_ids"};

typedef struct Decoder {
  InlayContext context;
  InlayExecution execution;
  struct {
    size_t index;
    int64_t capacity; /* in tokens */
    int64_t *data;    /* NULL if the model lacks the input */
  } inputs[ROLES];
  float *logits;
} Decoder;

static _Noreturn void quit(int status, const char *message, const char *detail) {
  fprintf(stderr, "inlay-example-generate: %s%s\n", message, detail);
  exit(status);
}

static void check(InlayStatus status) {
  if (status != INLAY_SUCCESS)
    quit(1, inlayGetLastError(), "");
}

static void *allocate(size_t bytes) {
  void *memory = malloc(bytes + 1);
  if (!memory)
    quit(1, "out of memory", "");
  return memory;
}

/* Reads a number that ends the text or comes before `separator`, and moves past both. */
static int64_t readNumber(const char **text, char separator, int64_t least) {
  char *end = NULL;
  errno = 0;
  int64_t number = strtoll(*text, &end, 10);
  if (errno || end == *text || number < least || (*end && *end != separator))
    quit(2, "not a count or a token id: ", *text);
  *text = *end ? end + 1 : end;
  return number;
}

static void addInput(Decoder *decoder, InlayGraph graph, size_t index) {
  InlayTensorInfo input = {.size = sizeof(input)};
  check(inlayGraphGetInput(graph, index, &input));
  size_t role = 0;
  while (role < ROLES && strcmp(input.name, inputNames[role]) != 0)
    ++role;
  if (role == ROLES || input.shape.rank != 2 || input.type != INLAY_INT64)
    quit(1,
         "an input is neither state (see --state) nor int64 ids, mask or positions: ", input.name);
  InlaySymbolInfo length = {.size = sizeof(length), .upper = input.shape.dims[1]};
  if (input.symbols[1] >= 0)
    check(inlayGraphGetSymbol(graph, (size_t)input.symbols[1], &length));
  decoder->inputs[role].index = index;
  decoder->inputs[role].capacity =
      length.upper >= 0 ? length.upper : (int64_t)(input.maxBytes / sizeof(int64_t));
  decoder->inputs[role].data = allocate(input.maxBytes);
}

static Decoder openDecoder(const char *path) {
  Decoder decoder = {0};
  InlayGraph graph = NULL;
  InlayGraphInfo info = {.size = sizeof(info)};
  check(inlayContextCreateFromPath(path, NULL, &decoder.context));
  check(inlayContextFindGraph(decoder.context, NULL, &graph));
  check(inlayGraphGetInfo(graph, &info));
  check(inlayExecutionCreate(graph, NULL, &decoder.execution));
  for (size_t i = 0; i < info.inputCount; ++i)
    addInput(&decoder, graph, i);

  InlayTensorInfo output = {.size = sizeof(output)};
  check(inlayGraphGetOutput(graph, 0, &output));
  if (decoder.inputs[IDS].capacity < 1 || info.outputCount != 1 || output.type != INLAY_FLOAT32 ||
      output.shape.rank < 2 || output.shape.dims[output.shape.rank - 1] < 1)
    quit(1, "the model must take input_ids, and give float32 logits alone", "");
  decoder.logits = allocate(output.maxBytes);
  check(inlayExecutionSetOutput(decoder.execution, 0, decoder.logits, output.maxBytes));
  return decoder;
}

static void closeDecoder(Decoder *decoder) {
  check(inlayExecutionFree(decoder->execution));
  check(inlayContextFree(decoder->context));
  for (size_t role = 0; role < ROLES; ++role)
    free(decoder->inputs[role].data);
  free(decoder->logits);
}

/* A cache belongs to the weights that filled it, so it starts anew. */
static void switchAdapter(Decoder *decoder, const char *path) {
  check(inlayContextReturnToBase(decoder->context, NULL));
  if (strcmp(path, "-") != 0) {
    InlaySection section = NULL;
    check(inlaySectionOpenPath(decoder->context, path, NULL, &section));
    check(inlayContextApplySection(decoder->context, NULL, section));
    check(inlaySectionFree(section));
  }
  check(inlayExecutionResetState(decoder->execution));
}

/* Inputs are used in place, so they may be filled after the runtime has checked their length. */
static int64_t *setInput(Decoder *decoder, size_t role, int64_t length) {
  InlayShape shape = {2, {1, length}};
  int64_t *data = decoder->inputs[role].data;
  if (data)
    check(inlayExecutionSetInput(decoder->execution, decoder->inputs[role].index, INLAY_INT64,
                                 &shape, data, (size_t)length * sizeof(int64_t)));
  return data;
}

/* Adds the first `count` ids of the input to the cache, and returns the likeliest next one. */
static int64_t step(Decoder *decoder, int64_t count) {
  int64_t past = 0;
  check(inlayExecutionGetStateLength(decoder->execution, &past));
  setInput(decoder, IDS, count);
  int64_t *mask = setInput(decoder, MASK, past + count);
  for (int64_t i = 0; mask && i < past + count; ++i)
    mask[i] = 1;
  int64_t *positions = setInput(decoder, POSITIONS, count);
  for (int64_t i = 0; positions && i < count; ++i)
    positions[i] = past + i;

  InlayShape shape;
  size_t bytes = 0;
  check(inlayExecutionGetOutputShape(decoder->execution, 0, &shape, &bytes));
  check(inlayExecute(decoder->execution, NULL));
  int64_t words = shape.dims[shape.rank - 1], best = 0;
  size_t floats = bytes / sizeof(float);
  const float *last = decoder->logits + floats - words;
  for (int64_t word = 1; word < words; ++word)
    if (last[word] > last[best])
      best = word;
  return best;
}

static void generate(Decoder *decoder, const char *prompt, int64_t count, int64_t stop) {
  int64_t *ids = decoder->inputs[IDS].data, next = 0;
  /* A prompt that is longer than one execution takes goes in pieces. */
  do {
    int64_t length = 0;
    do
      ids[length++] = readNumber(&prompt, ',', 0);
    while (*prompt && length < decoder->inputs[IDS].capacity);
    next = step(decoder, length);
  } while (*prompt);

  printf("%" PRId64, next);
  for (int64_t done = 1; done < count && next != stop; ++done) {
    fflush(stdout);
    ids[0] = next;
    next = step(decoder, 1);
    printf(",%" PRId64, next);
  }
  printf("\n");
}

int main(int argc, char **argv) {
  if (argc < 6 || argc % 2 != 0)
    quit(2, "give MODEL.inlay COUNT STOP ADAPTER PROMPT [ADAPTER PROMPT]...", "");
  const char *countText = argv[2], *stopText = argv[3];
  int64_t count = readNumber(&countText, 0, 1), stop = readNumber(&stopText, 0, -1);
  Decoder decoder = openDecoder(argv[1]);
  for (int i = 4; i < argc; i += 2) {
    switchAdapter(&decoder, argv[i]);
    generate(&decoder, argv[i + 1], count, stop);
  }
  closeDecoder(&decoder);
  return 0;
}
