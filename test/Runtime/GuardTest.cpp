// Guards on sizes: those that the runtime checks before a run, and those that the code reports.
#include "StandIn.h"

using namespace inlay::format;
using namespace inlay::test;
using enum fb::Relation;

/// Its input `x` is [h, w]. The state `sum` keeps its shape, and `cache` grows by one.
static Binary makeGuarded(const std::vector<Guard> &guards) {
  return makeStandIn([&](Graph &graph) {
    graph.symbols = {{"h", 0, 64}, {"w", 0, 64}, {"past", 0, 8}};
    graph.inputs.push_back({"x", ElementType::F32, {symbol(0), symbol(1)}});
    graph.outputs = {{"y", ElementType::F32, {constant(0)}}};
    graph.states = {{{"sum", ElementType::I32, {}}, 4},
                    {{"cache", ElementType::I32, {symbol(2)}},
                     36,
                     2,
                     combine(symbol(2), Operation::Add, constant(1))}};
    graph.guards = guards;
  });
}

namespace {
struct Guarded : StandIn {
  explicit Guarded(const std::vector<Guard> &guards) : StandIn(makeGuarded(guards)) {
    EXPECT_OK(inlayExecutionSetOutput(handle, 0, nullptr, 0));
    EXPECT_OK(setInput(1, {2, {4, 4}}));
  }
};
} // namespace

static InlayGuardInfo getFailedGuard(const Guarded &graph) {
  InlayGuardInfo info = {};
  info.size = sizeof(info);
  EXPECT_OK(inlayExecutionGetFailedGuard(graph.handle, &info));
  return info;
}

TEST(Guards, OnInputsFailBeforeTheRun) {
  struct Case {
    fb::Relation relation;
    std::vector<std::array<int64_t, 2>> met, broken;
    std::string need;
  };
  for (const Case &given : std::vector<Case>{
           {Equal, {{0, 0}, {5, 5}}, {{1, 5}, {5, 1}, {6, 4}}, "rows, and gets 6 and 4"},
           {EqualOrOne, {{5, 5}, {1, 5}}, {{5, 1}, {0, 1}, {6, 4}}, "rows, and gets 6 and 4"},
           {Broadcast, {{5, 5}, {1, 5}, {5, 1}}, {{0, 2}, {6, 4}}, "rows, and gets 6 and 4"},
           {Multiple,
            {{8, 4}, {0, 4}},
            {{4, 0}, {0, 0}, {6, 4}},
            "rows that is a multiple of 4, and gets 6"},
           {AtLeast, {{4, 4}, {5, 4}}, {{3, 4}}, "rows of at least 4, and gets 3"},
           {AtMost, {{4, 4}, {3, 4}}, {{5, 4}}, "rows of at most 4, and gets 5"}}) {
    Guarded graph({{"other", Equal, constant(1), constant(1)},
                   {"Add %s", given.relation, symbol(0), symbol(1), "", "rows", "pad %n"}});
    size_t runs = 0;
    auto count = [&](InlayAbiEnvironment &) { return ++runs, INLAY_ABI_DONE; };
    for (auto [h, w] : given.broken) {
      EXPECT_OK(graph.setInput(1, {2, {h, w}}));
      EXPECT_FAILS(inlayExecutionGetOutputShape(graph.handle, 0, nullptr, nullptr),
                   INVALID_ARGUMENT, "'Add %s' needs");
      EXPECT_FAILS(graph.run(count), INVALID_ARGUMENT, "'Add %s' needs");
      InlayGuardInfo failed = getFailedGuard(graph);
      EXPECT_STREQ(failed.node, "Add %s");
      EXPECT_EQ(std::tuple(failed.relation, failed.lhs, failed.rhs),
                std::tuple(InlayRelation(given.relation), h, w));
    }
    auto [h, w] = given.broken.back();
    EXPECT_EQ(inlayGetLastError(), "'Add %s' needs " + given.need + " for x=" + std::to_string(h) +
                                       "x" + std::to_string(w) + ", past=0; pad %n");
    for (auto [rows, columns] : given.met) {
      EXPECT_OK(graph.setInput(1, {2, {rows, columns}}));
      EXPECT_OK(graph.run(count));
      EXPECT_EQ(getFailedGuard(graph).node, nullptr);
    }
    EXPECT_EQ(runs, given.met.size());
  }
}

TEST(Guards, FollowTheLengthOfTheState) {
  Guarded graph({{"positions", AtMost, combine(symbol(2), Operation::Add, symbol(0)), constant(5),
                  "", "a size", "stop"}});
  EXPECT_OK(graph.run());
  EXPECT_OK(graph.run());
  EXPECT_FAILS(graph.run(), INVALID_ARGUMENT, "at most 5, and gets 6 for x=4x4, past=2; stop");
  EXPECT_OK(inlayExecutionResetState(graph.handle));
  EXPECT_OK(graph.run());
}

TEST(Guards, ThatFailInARunLeaveTheStateAsItWas) {
  Guarded graph({{"first"}, {"Range", AtMost, {}, {}, "", "a size", "raise --dim"}});
  int32_t seen = -1;
  auto add = [&](int64_t failedGuard) {
    return [&seen, failedGuard](InlayAbiEnvironment &environment) {
      seen = *static_cast<int32_t *>(environment.state[0]);
      *static_cast<int32_t *>(environment.state[1]) = seen + 1;
      if (failedGuard < 0)
        return INLAY_ABI_DONE;
      environment.failedGuard = failedGuard;
      environment.failedSizes[0] = 101;
      environment.failedSizes[1] = 100;
      return INLAY_ABI_GUARD_FAILED;
    };
  };
  EXPECT_OK(graph.run(add(-1)));
  EXPECT_FAILS(graph.run(add(1)), CHECK_FAILED,
               "'Range' needs a size of at most 100, and gets 101 for x=4x4, past=1; raise --dim");
  EXPECT_FAILS(graph.run(add(2)), CHECK_FAILED, "the graph refused its sizes");
  EXPECT_FAILS(graph.run([](InlayAbiEnvironment &) { return INLAY_ABI_CHECK_FAILED; }),
               CHECK_FAILED, "the graph refused its data");
  int64_t length = 0;
  EXPECT_OK(inlayExecutionGetStateLength(graph.handle, &length));
  EXPECT_EQ(length, 1);
  EXPECT_OK(graph.run(add(-1)));
  EXPECT_EQ(seen, 1);
}

TEST(Guards, OfAnUnknownRelationAreLeftToTheCode) {
  EXPECT_OK(Guarded({{"later", fb::Relation(99), symbol(0), constant(7)}}).run());
}

TEST(Guards, KeepTheRemedyWhateverTheNames) {
  const std::string lengthy(3000, 'n');
  Binary binary = makeGuarded({{lengthy, Equal, symbol(0), symbol(1), "", "sizes", "pad it"}});
  binary.graphs[1].inputs[1].name = lengthy;
  StandIn graph(binary);
  EXPECT_OK(graph.setInput(1, {2, {3, 4}}));
  EXPECT_FAILS(graph.run(), INVALID_ARGUMENT, "n=3x4, past=0; pad it");
}

TEST(Guards, AreKeptByAnAuthoringContext) {
  std::vector<uint8_t> file =
      valueOf(serializeBinary(makeGuarded({{"Add", Equal, symbol(0), symbol(1)}})));
  InlayContext author = nullptr, copy = nullptr;
  EXPECT_OK(inlayContextCreate(nullptr, &author));
  EXPECT_OK(inlayContextAddBinaryFromBuffer(author, file.data(), file.size()));
  InlayBuffer buffer = {sizeof(buffer), INLAY_BUFFER_BYTES, nullptr, 0, nullptr, 0, nullptr, 0};
  EXPECT_OK(inlayContextGetBinarySize(author, &buffer.bytes));
  std::vector<uint8_t> written(buffer.bytes);
  buffer.data = written.data();
  uint64_t bytes = 0;
  EXPECT_OK(inlayContextGetBinary(author, &buffer, &bytes));
  EXPECT_OK(inlayContextCreateFromBuffer(written.data(), bytes, nullptr, &copy));
  Execution execution(copy, "call");
  const uint64_t data[2] = {};
  const InlayShape callee = {1, {2}}, x = {2, {1, 2}};
  EXPECT_OK(inlayExecutionSetInput(execution.handle, 0, INLAY_UINT64, &callee, data, 16));
  EXPECT_OK(inlayExecutionSetInput(execution.handle, 1, INLAY_FLOAT32, &x, data, 8));
  EXPECT_FAILS(inlayExecute(execution.handle, nullptr), INVALID_ARGUMENT, "'Add' needs");
  inlayContextFree(copy);
  inlayContextFree(author);
}
