// An execution of a graph whose code is a function of the test.
#pragma once

#include "Fixture.h"

namespace inlay::test {

/// Takes the graph "call" of the fixture. Its first input stays the function's address.
inline format::Binary makeStandIn(const std::function<void(format::Graph &)> &describe) {
  format::Binary binary = makeBinary();
  describe(binary.graphs[1]);
  return binary;
}

struct StandIn {
  using Code = std::function<int32_t(InlayAbiEnvironment &)>;

  explicit StandIn(const format::Binary &binary, const InlayExecutionOptions *options = nullptr,
                   InlayContextOptions contextOptions = withThreads(1))
      : context(contextOptions, binary), execution(context.handle, "call", options) {
    InlayShape shape = {1, {2}};
    EXPECT_OK(inlayExecutionSetInput(handle, 0, INLAY_UINT64, &shape, &callee, sizeof(callee)));
  }

  /// Sets an input of floats, whose values do not matter.
  InlayStatus setInput(size_t index, const InlayShape &shape) const {
    static constexpr float zeros[4096] = {};
    size_t count = std::reduce(shape.dims, shape.dims + shape.rank, int64_t(1), std::multiplies());
    return inlayExecutionSetInput(handle, index, INLAY_FLOAT32, &shape, zeros, 4 * count);
  }

  InlayStatus run(const Code &code = [](InlayAbiEnvironment &) { return INLAY_ABI_DONE; }) {
    callee.code = &code;
    return inlayExecute(handle, nullptr);
  }

  struct Callee {
    INLAY_ABI_CALL static int32_t enter(InlayAbiEnvironment *environment) {
      return (*static_cast<const Callee *>(environment->inputs[0])->code)(*environment);
    }
    InlayAbiEntry entry = enter;
    const Code *code = nullptr;
  } callee;
  Context context;
  Execution execution;
  InlayExecution handle = execution.handle;
};

inline format::Expression combine(format::Expression lhs, format::Operation operation,
                                  const format::Expression &rhs) {
  lhs.insert(lhs.end(), rhs.begin(), rhs.end());
  lhs.push_back({operation});
  return lhs;
}

} // namespace inlay::test
