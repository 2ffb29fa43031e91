/* Entry functions for the runtime's tests, built into a flat image as generated code is. */
#include "inlay/abi.h"

static void multiply(const void *arguments, int64_t begin, int64_t end, void *scratch) {
  const InlayAbiEnvironment *environment = arguments;
  float weight = ((const float *)environment->frozen)[*(const int64_t *)environment->inputs[1]];
  for (int64_t i = begin; i < end; ++i)
    ((float *)environment->arena)[i] = ((const float *)environment->inputs[0])[i] * weight;
}

static void reverse(const void *arguments, int64_t begin, int64_t end, void *scratch) {
  const InlayAbiEnvironment *environment = arguments;
  const float *last = (const float *)environment->arena + environment->symbols[0] - 1;
  for (int64_t i = begin; i < end; ++i)
    ((float *)environment->outputs[0])[i] = last[-i];
}

static void runStep(InlayAbiEnvironment *environment, InlayAbiKernel kernel, int64_t step) {
  int64_t count = environment->symbols[0];
  if (count > 1)
    environment->parallelFor(environment, kernel, environment, count);
  else
    kernel(environment, 0, count, environment->scratch);
  if (environment->stepEnded)
    environment->stepEnded(environment, step);
}

/* y = reverse(x * weights[which]), where there are two weights. */
__attribute__((section(".scale"))) int32_t scale(InlayAbiEnvironment *environment) {
  if (*(const uint64_t *)environment->inputs[1] > 1) {
    environment->failedStep = 0;
    return INLAY_ABI_CHECK_FAILED;
  }
  runStep(environment, multiply, 0);
  runStep(environment, reverse, 1);
  return INLAY_ABI_DONE;
}

/* Calls the function whose address is its input, so that a test can stand in for generated code. */
__attribute__((section(".call"))) int32_t call(InlayAbiEnvironment *environment) {
  return (*(const InlayAbiEntry *)environment->inputs[0])(environment);
}

/* Five steps, which copy out four floats each: the two tensors of the weights' part, and the one of
 * each other part. A part that the graph does not have gives zeros. */
__attribute__((section(".gather"))) int32_t gather(InlayAbiEnvironment *environment) {
  for (int step = 0; step < 5; ++step) {
    if (*(const volatile int32_t *)environment->abort)
      return INLAY_ABI_ABORTED;
    const void *const *table = environment->updatable[step == 0 ? 0 : step - 1];
    volatile float *output = (float *)environment->outputs[0] + 4 * step;
    for (int i = 0; i < 4; ++i)
      output[i] = table ? ((const float *)table[step == 1])[i] : 0;
    if (environment->stepEnded)
      environment->stepEnded(environment, step);
  }
  return INLAY_ABI_DONE;
}

/* A prepare function: the product of two inputs of four floats. */
__attribute__((section(".product"))) int32_t product(InlayAbiEnvironment *environment) {
  const float *left = environment->inputs[0], *right = environment->inputs[1];
  for (int i = 0; i < 4; ++i)
    ((float *)environment->outputs[0])[i] = left[i] * right[i];
  return INLAY_ABI_DONE;
}
