// What lasts from one run to the next: state that the caller reads and writes, and the seed.
#include "StandIn.h"

#include <set>

using namespace inlay::format;
using namespace inlay::test;
using Values = std::vector<int32_t>;

namespace {

enum Index : uint8_t { Keys, Twin, Sum, Once };

/// `keys` is [batch, 2, past, 3], and `twin` is [past]. Both grow by 1. `sum` and `once` are
/// [batch].
Binary makeStateful(int64_t mostPast = 4) {
  return makeStandIn([&](Graph &graph) {
    const Expression batch = symbol(0), past = symbol(1),
                     next = combine(past, Operation::Add, constant(1));
    graph.symbols = {{"batch", 1, 3}, {"past", 0, mostPast}};
    graph.inputs.push_back({"x", ElementType::F32, {batch}});
    graph.states = {{{"keys", ElementType::I32, {batch, constant(2), past, constant(3)}},
                     72 * (mostPast + 1),
                     1,
                     next},
                    {{"twin", ElementType::I32, {past}}, 4 * (mostPast + 1), 1, next},
                    {{"sum", ElementType::I32, {batch}}, 12},
                    {{"once", ElementType::I32, {batch}}, 12, -1, {}, 1}};
  });
}

Values count(size_t size, int32_t first = 1) {
  Values values(size);
  std::iota(values.begin(), values.end(), first);
  return values;
}

struct Stateful : StandIn {
  using StandIn::StandIn;

  InlayStatus write(size_t index, const InlayShape &shape, const Values &values) const {
    return inlayExecutionWriteState(handle, index, INLAY_INT32, &shape, values.data(),
                                    4 * values.size());
  }
  void writeAll(int64_t batch, int64_t past) const {
    EXPECT_OK(write(Keys, {4, {batch, 2, past, 3}}, count(6 * batch * past)));
    EXPECT_OK(write(Twin, {1, {past}}, count(past)));
    EXPECT_OK(write(Once, {1, {batch}}, count(batch, 70)));
    EXPECT_OK(setInput(1, {1, {batch}}));
  }
  Values read(size_t index) const {
    size_t bytes = 0;
    EXPECT_OK(inlayExecutionGetStateShape(handle, index, nullptr, &bytes));
    Values values(bytes / 4, -1);
    EXPECT_OK(inlayExecutionReadState(handle, index, values.data(), bytes));
    return values;
  }
  int64_t getLength() const {
    int64_t length = -1;
    EXPECT_OK(inlayExecutionGetStateLength(handle, &length));
    return length;
  }
};

int32_t *at(const InlayAbiEnvironment &environment, size_t pointer) {
  return static_cast<int32_t *>(environment.state[pointer]);
}

} // namespace

TEST(State, IsDescribed) {
  Stateful state(makeStateful());
  InlayTensorInfo info = {};
  info.size = sizeof(info);
  EXPECT_OK(inlayGraphGetState(state.execution.graph, Keys, &info));
  EXPECT_STREQ(info.name, "keys");
  EXPECT_EQ(info.type, INLAY_INT32);
  EXPECT_EQ(info.symbols[2], 1);
  EXPECT_EQ(info.maxBytes, 360U);
  EXPECT_FAILS(inlayGraphGetState(state.execution.graph, 4, &info), INVALID_ARGUMENT, "no state 4");
  EXPECT_EQ(state.read(Keys), Values());
  EXPECT_EQ(state.read(Sum), Values{0});
  EXPECT_OK(state.write(Once, {1, {3}}, count(3)));
  EXPECT_EQ(state.read(Sum), Values(3));
}

TEST(State, ThatIsWrittenLiesAsTheCodeReadsIt) {
  // The second is too large to be committed at once.
  for (int64_t most : {4, 2'000'000}) {
    Stateful state(makeStateful(most));
    const int64_t past = std::min<int64_t>(most, 5000);
    state.writeAll(2, past);
    EXPECT_OK(state.write(Sum, {1, {2}}, {5, 6}));
    EXPECT_EQ(state.getLength(), past);
    Values expected;
    EXPECT_OK(state.run([&](InlayAbiEnvironment &environment) {
      EXPECT_EQ(environment.symbols[1], past);
      for (int32_t stripe = 0; stripe < 4; ++stripe) {
        int32_t *start = at(environment, 0) + (most + 1) * 3 * stripe;
        EXPECT_EQ(Values(start, start + 3 * past), count(3 * past, int32_t(1 + past * 3 * stripe)));
        std::fill_n(start + 3 * past, 3, -stripe);
        expected.insert(expected.end(), start, start + 3 * past + 3);
      }
      for (int row : {0, 1})
        at(environment, 5)[row] = 2 * at(environment, 4)[row];
      EXPECT_EQ(at(environment, 6)[1], 71);
      return INLAY_ABI_DONE;
    }));
    EXPECT_EQ(state.read(Keys), expected);
    EXPECT_EQ(state.read(Sum), (Values{10, 12}));
    EXPECT_EQ(state.read(Once), count(2, 70));
    EXPECT_EQ(state.getLength(), past + 1);
    EXPECT_OK(inlayExecutionResetState(state.handle));
    EXPECT_EQ(state.read(Keys), Values());
    EXPECT_EQ(state.read(Sum), Values{0});
  }
}

TEST(State, ABadWriteOrReadChangesNothing) {
  const int64_t bounds[] = {2, 3};
  InlayExecutionOptions options = {sizeof(options), bounds, 0};
  Stateful state(makeStateful(), &options);
  state.writeAll(1, 2);
  EXPECT_FAILS(state.write(Twin, {1, {4}}, count(4)), INVALID_ARGUMENT,
               "the state 'twin' has shape [4], and the graph takes [past=0 to 3]");
  EXPECT_FAILS(state.write(Keys, {4, {1, 3, 1, 2}}, count(6)), INVALID_ARGUMENT,
               "takes [batch=1 to 2, 2, past=0 to 3, 3]");
  EXPECT_FAILS(state.write(Twin, {1, {-1}}, {}), INVALID_ARGUMENT, "has shape [-1]");
  EXPECT_FAILS(state.write(Twin, {17, {}}, {}), INVALID_ARGUMENT, "has rank 17");
  EXPECT_FAILS(state.write(Twin, {1, {3}}, count(2)), INVALID_ARGUMENT,
               "has 8 bytes, and its shape needs 12");
  EXPECT_FAILS(state.write(4, {}, {}), INVALID_ARGUMENT, "there is no state 4");
  const InlayShape one = {1, {1}};
  int32_t room = 0;
  EXPECT_FAILS(inlayExecutionWriteState(state.handle, Twin, INLAY_FLOAT32, &one, &room, 4),
               INVALID_ARGUMENT, "has type float32, and the graph takes int32");
  EXPECT_FAILS(inlayExecutionWriteState(state.handle, Twin, INLAY_INT32, &one, nullptr, 4),
               INVALID_ARGUMENT, "NULL");
  EXPECT_FAILS(inlayExecutionWriteState(state.handle, Twin, INLAY_INT32, nullptr, &room, 4),
               INVALID_ARGUMENT, "NULL");
  EXPECT_FAILS(inlayExecutionReadState(state.handle, Twin, &room, 4), INVALID_ARGUMENT,
               "needs 8 bytes, and has room for 4");
  EXPECT_FAILS(inlayExecutionReadState(state.handle, Twin, nullptr, 8), INVALID_ARGUMENT, "NULL");
  EXPECT_FAILS(inlayExecutionReadState(nullptr, Twin, &room, 4), INVALID_HANDLE, "");
  EXPECT_EQ(state.read(Twin), count(2));
  EXPECT_EQ(state.read(Keys), count(12));
  EXPECT_OK(state.run());
}

TEST(State, MustAgreeByTheNextRun) {
  Stateful state(makeStateful());
  EXPECT_OK(state.setInput(1, {1, {1}}));
  EXPECT_OK(state.write(Twin, {1, {2}}, count(2)));
  const char *differ = "the dimension 'past' is 0 in the state 'keys' and 2 in 'twin'";
  int64_t length = 0;
  EXPECT_FAILS(state.run(), INVALID_ARGUMENT, differ);
  EXPECT_FAILS(inlayExecutionGetStateLength(state.handle, &length), INVALID_ARGUMENT, differ);
  EXPECT_FAILS(inlayExecutionTruncateState(state.handle, 0), INVALID_ARGUMENT, differ);
  EXPECT_OK(state.write(Keys, {4, {2, 2, 2, 3}}, count(24)));
  EXPECT_FAILS(state.run(), INVALID_ARGUMENT, "'batch' is 1 in the input 'x' and 2 in the state");
  EXPECT_OK(state.setInput(1, {1, {2}}));
  EXPECT_FAILS(state.run(), INVALID_ARGUMENT, "the state 'once' has no value");
  EXPECT_OK(state.write(Once, {1, {3}}, count(3)));
  EXPECT_FAILS(state.run(), INVALID_ARGUMENT, "'batch' is 2 in the state 'keys' and 3 in 'once'");
  EXPECT_OK(state.write(Once, {1, {2}}, count(2)));
  EXPECT_OK(state.run());
  EXPECT_OK(state.write(Twin, {1, {2}}, count(2)));
  EXPECT_FAILS(state.run(), INVALID_ARGUMENT, "'past' is 3 in the state 'keys' and 2 in 'twin'");
}

TEST(State, WithAFormulaIsCheckedAgainstTheInputs) {
  Binary binary = makeStateful();
  binary.graphs[1].states = {
      {{"pairs", ElementType::I32, {combine(symbol(0), Operation::Mul, constant(2))}}, 24}};
  Stateful state(binary);
  EXPECT_OK(state.write(0, {1, {4}}, count(4)));
  EXPECT_OK(state.setInput(1, {1, {3}}));
  EXPECT_FAILS(state.run(), INVALID_ARGUMENT, "'pairs' has shape [4], and this run needs [6]");
  EXPECT_OK(state.setInput(1, {1, {2}}));
  EXPECT_OK(state.run());
}

TEST(State, ThatIsFilledOnceOutlastsFailuresAndCuts) {
  Binary binary = makeStateful();
  std::erase_if(binary.graphs[1].states,
                [](const State &state) { return state.tensor.name == "sum"; });
  Stateful state(binary);
  auto fill = [](int32_t value, int32_t result) {
    return [=](InlayAbiEnvironment &environment) { return *at(environment, 4) = value, result; };
  };
  EXPECT_OK(state.setInput(1, {1, {1}}));
  EXPECT_OK(state.run(fill(7, INLAY_ABI_DONE)));
  for (int run = 0; run < 3; ++run)
    EXPECT_OK(state.run([](InlayAbiEnvironment &environment) {
      EXPECT_EQ(*at(environment, 4), 7);
      return INLAY_ABI_DONE;
    }));
  EXPECT_OK(inlayExecutionTruncateState(state.handle, 0));
  EXPECT_FAILS(state.run(fill(8, INLAY_ABI_CHECK_FAILED)), CHECK_FAILED, "");
  EXPECT_EQ(state.read(2), Values{7});
  EXPECT_OK(state.run(fill(9, INLAY_ABI_DONE)));
  EXPECT_EQ(state.read(2), Values{9});
}

TEST(State, AWriteWithoutMemoryChangesNothing) {
  Ledger ledger;
  Binary binary = makeStateful();
  binary.graphs[1].symbols[0].upper = 1 << 24;
  binary.graphs[1].states = {{{"sum", ElementType::I32, {symbol(0)}}, 4 << 24}};
  Stateful state(binary, nullptr, {0, &ledger.allocator, nullptr, 1, 0, nullptr});
  EXPECT_OK(state.write(0, {1, {2}}, count(2)));
  ledger.budget = 0;
  EXPECT_FAILS(state.write(0, {1, {900}}, count(900)), MEM_ALLOC, "");
  EXPECT_EQ(state.read(0), count(2));
  ledger.budget = SIZE_MAX;
  EXPECT_OK(state.setInput(1, {1, {2}}));
  EXPECT_OK(state.run([](InlayAbiEnvironment &environment) {
    std::reverse_copy(at(environment, 0), at(environment, 0) + 2, at(environment, 1));
    return INLAY_ABI_DONE;
  }));
  EXPECT_EQ(state.read(0), (Values{2, 1}));
}

static std::vector<uint64_t> draw(StandIn &graph, size_t runs) {
  std::vector<uint64_t> seeds;
  while (runs-- > 0)
    EXPECT_OK(graph.run([&](InlayAbiEnvironment &environment) {
      seeds.push_back(environment.seed);
      return INLAY_ABI_DONE;
    }));
  return seeds;
}

TEST(Seed, MovesOnWithEachRunThatSucceeds) {
  InlayExecutionOptions options = {sizeof(options), nullptr, 7};
  StandIn first(makeBinary(), &options), second(makeBinary(), &options);
  const std::vector<uint64_t> seeds = draw(first, 3);
  EXPECT_EQ(seeds[0], 7U);
  EXPECT_EQ(draw(second, 2), std::vector(seeds.begin(), seeds.begin() + 2));
  EXPECT_FAILS(second.run([](InlayAbiEnvironment &) { return INLAY_ABI_CHECK_FAILED; }),
               CHECK_FAILED, "");
  EXPECT_OK(inlayExecutionResetState(second.handle));
  EXPECT_EQ(draw(second, 1)[0], seeds[2]);
  EXPECT_OK(inlayExecutionSetSeed(second.handle, 7));
  EXPECT_EQ(draw(second, 3), seeds);

  std::set<uint64_t> all;
  for (uint64_t seed = 0; seed < 50; ++seed) {
    EXPECT_OK(inlayExecutionSetSeed(first.handle, seed));
    for (uint64_t drawn : draw(first, 50))
      all.insert(drawn);
  }
  EXPECT_EQ(all.size(), 2500U);
}

TEST(Seed, IsZeroForOptionsOfAnOlderProgram) {
  InlayExecutionOptions options = {offsetof(InlayExecutionOptions, seed), nullptr, 7};
  StandIn older(makeBinary(), &options), plain(makeBinary());
  EXPECT_EQ(draw(older, 1)[0], 0U);
  EXPECT_EQ(draw(plain, 1)[0], 0U);
}
