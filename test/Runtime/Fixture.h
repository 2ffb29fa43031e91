// A context binary around Entries.c, and short ways to use it.
#pragma once

#include "Support/Scratch.h"
#include "inlay/Format/Cpu.h"
#include "inlay/Format/Writer.h"
#include "inlay/Runtime/Platform/Memory.h"
#include "inlay/inlay.h"

#include <functional>
#include <map>
#include <numeric>

#define EXPECT_OK(call) EXPECT_EQ(call, INLAY_SUCCESS) << inlayGetLastError()
#define EXPECT_FAILS(call, status, words)                                                          \
  do {                                                                                             \
    EXPECT_EQ(call, INLAY_ERROR_##status);                                                         \
    EXPECT_CONTAINS(inlayGetLastError(), words);                                                   \
  } while (false)

namespace inlay::test {

inline constexpr int64_t longest = 300'000;

inline format::Binary makeBinary() {
  using namespace format;
  static const std::string image = readFile(INLAY_TEST_IMAGE);
  static constexpr float weights[] = {2, -3};
  const Expression n = symbol(0), floats = {n[0], constant(4)[0], {Operation::Mul}};
  Binary binary;
  binary.producer = "a test";
  binary.graphs = {{"scale",
                    {{"n", 0, longest}},
                    {{"x", ElementType::F32, {n}}, {"x=é", ElementType::I64, {}}},
                    {{"y", ElementType::F32, {n}}}},
                   {"call", {}, {{"callee", ElementType::U64, {constant(2)}}}, {}}};
  std::vector<Step> steps = {
      {{"pick", "times"}, "Gather+Mul", "map", n, floats, "the index is 0 or 1"},
      {{"flip"}, "Slice", "copy", constant(0), floats, ""}};
  binary.codes = {{getHostLevel().name,
                   support::asBytes(image),
                   {{64, floats, 0, steps}, {0, constant(100), 200, {}}}}};
  binary.frozenWeights = {{reinterpret_cast<const uint8_t *>(weights), sizeof(weights)}};
  return binary;
}

inline InlayStatus load(const format::Binary &binary, InlayContextOptions options,
                        InlayContext *context) {
  std::vector<uint8_t> file = valueOf(serializeBinary(binary));
  options.size = sizeof(options);
  return inlayContextCreateFromBuffer(file.data(), file.size(), &options, context);
}

struct Context {
  explicit Context(InlayContextOptions options = {}, const format::Binary &binary = makeBinary()) {
    EXPECT_OK(load(binary, options, &handle));
  }
  Context(const Context &) = delete;
  ~Context() { inlayContextFree(handle); }
  InlayContext handle = nullptr;
};

inline InlayContextOptions withThreads(size_t count) {
  return {0, nullptr, nullptr, count, 0, nullptr};
}

struct Execution {
  Execution(InlayContext context, const char *name,
            const InlayExecutionOptions *options = nullptr) {
    EXPECT_OK(inlayContextFindGraph(context, name, &graph));
    EXPECT_OK(inlayExecutionCreate(graph, options, &handle));
  }
  Execution(const Execution &) = delete;
  ~Execution() { inlayExecutionFree(handle); }
  InlayGraph graph = nullptr;
  InlayExecution handle = nullptr;
};

/// The graph "scale", with its tensors set.
struct Scale : Execution {
  Scale(InlayContext context, int64_t n) : Execution(context, "scale"), x(n), y(n) {
    InlayShape vector = {1, {n}}, scalar = {};
    EXPECT_OK(inlayExecutionSetInput(handle, 0, INLAY_FLOAT32, &vector, x.data(), 4 * n));
    EXPECT_OK(inlayExecutionSetInput(handle, 1, INLAY_INT64, &scalar, &which, 8));
    EXPECT_OK(inlayExecutionSetOutput(handle, 0, y.data(), 4 * n));
  }

  bool computes(float first = 1, const InlayExecuteOptions *options = nullptr) {
    std::iota(x.begin(), x.end(), first);
    return inlayExecute(handle, options) == INLAY_SUCCESS &&
           std::equal(x.begin(), x.end(), y.rbegin(),
                      [&](float in, float out) { return out == in * (which ? -3.F : 2.F); });
  }

  std::vector<float> x, y;
  int64_t which = 0;
};

/// Refuses every allocation after its budget.
struct Ledger {
  std::map<void *, size_t> live;
  size_t budget = SIZE_MAX;
  std::function<void()> onAllocate;
  InlayAllocator allocator = {this, allocate, release};

  static void *allocate(void *user, size_t bytes, size_t alignment) {
    auto &ledger = *static_cast<Ledger *>(user);
    if (ledger.onAllocate)
      ledger.onAllocate();
    if (ledger.budget == 0)
      return nullptr;
    --ledger.budget;
    void *memory = platform::allocateBlock(bytes, alignment);
    ledger.live[memory] = bytes;
    return memory;
  }
  static void release(void *user, void *memory, size_t bytes) {
    EXPECT_EQ(static_cast<Ledger *>(user)->live.extract(memory).mapped(), bytes);
    platform::releaseBlock(memory, bytes);
  }
};

} // namespace inlay::test
