// The results of getBinarySection, through both spellings and both tables; profiles and signals.
#include "Updatable.h"
#include "inlay/Format/Reader.h"
#include "inlay/qnn.h"

#include <thread>

using namespace inlay;
using namespace inlay::test;

namespace {

enum class Spelling : uint8_t { Inlay, InlayTable, Qnn, QnnTable };

class GetSection : public testing::TestWithParam<Spelling> {
protected:
  GetSection() {
    EXPECT_OK(inlayProfileCreate(nullptr, &ownProfile));
    EXPECT_OK(inlaySignalCreate(nullptr, &ownSignal));
  }
  ~GetSection() override {
    EXPECT_OK(inlayProfileFree(ownProfile));
    EXPECT_OK(inlaySignalFree(ownSignal));
  }

  static bool isQnn() { return GetParam() == Spelling::Qnn || GetParam() == Spelling::QnnTable; }

  uint64_t call() {
    written = 99;
    uint64_t *count = givesWritten ? &written : nullptr;
    if (!isQnn()) {
      auto get = GetParam() == Spelling::Inlay
                     ? inlayContextGetBinarySection
                     : inlayGetApi(INLAY_API_VERSION)->contextGetBinarySection;
      return get(context, graph, type, givesBuffer ? &buffer : nullptr, count, profile, signal);
    }
    const QnnInterface_t **providers = nullptr;
    uint32_t providerCount = 0;
    EXPECT_EQ(QnnInterface_getProviders(&providers, &providerCount), QNN_SUCCESS);
    auto get = GetParam() == Spelling::Qnn
                   ? QnnContext_getBinarySection
                   : providers[0]->QNN_INTERFACE_VER_NAME.contextGetBinarySection;
    QnnContext_Buffer_t spelled = {QNN_CONTEXT_BUFFER_VERSION_1,
                                   {buffer.kind, {{buffer.data, buffer.bytes}}}};
    return get(context, graph, type, givesBuffer ? &spelled : nullptr, count, profile, signal);
  }

  void expectFailure(InlayStatus status, Qnn_ErrorHandle_t spelled, const char *words) {
    SCOPED_TRACE(words);
    EXPECT_EQ(call(), isQnn() ? spelled : uint64_t(status));
    EXPECT_CONTAINS(inlayGetLastError(), words);
    EXPECT_EQ(written, givesWritten ? 0U : 99U);
  }

  File getWritten() const { return {room.data(), room.data() + written}; }

  Ledger ledger;
  Author author = Author(valueOf(serializeBinary(makeUpdatable())), &ledger.allocator);
  InlayProfile ownProfile = nullptr;
  InlaySignal ownSignal = nullptr;
  File room = File(1 << 16);

  InlayContext context = author.handle;
  InlayGraph graph = author.graph("first");
  InlaySectionType type = whole;
  InlayBuffer buffer = bufferOf(room);
  bool givesBuffer = true, givesWritten = true;
  uint64_t written = 0;
  InlayProfile profile = nullptr;
  InlaySignal signal = nullptr;
};

} // namespace

#define EXPECT_RESULT(name, words)                                                                 \
  expectFailure(INLAY_ERROR_##name, QNN_CONTEXT_ERROR_##name, words)

INSTANTIATE_TEST_SUITE_P(Spellings, GetSection,
                         testing::Values(Spelling::Inlay, Spelling::InlayTable, Spelling::Qnn,
                                         Spelling::QnnTable));

TEST_P(GetSection, HoldsOneGraphOrAll) {
  author.with({{"filter", 4}});
  ASSERT_EQ(call(), QNN_SUCCESS);
  Device device;
  EXPECT_OK(device.apply(getWritten()));
  EXPECT_EQ(device.run()[0], 12);
  EXPECT_EQ(device.run("second"), secondBase);

  EXPECT_TRUE(inlayHasCapability(INLAY_CAPABILITY_CONTEXT_SUPPORT_BINARY_SECTION_FULL_CONTEXT));
  EXPECT_EQ(QnnProperty_hasCapability(77), QNN_PROPERTY_NOT_SUPPORTED);
  graph = nullptr;
  ASSERT_EQ(call(), QNN_SUCCESS);
  EXPECT_OK(device.apply(getWritten()));
  EXPECT_EQ(device.run("second")[0], 12);
  File file = getWritten();
  support::Bytes shared = quadOf(12);
  auto first = std::ranges::search(file, shared);
  ASSERT_FALSE(first.empty());
  EXPECT_TRUE(std::ranges::search(std::span(first.end(), file.end()), shared).empty());
}

TEST_P(GetSection, UnsupportedFeature) {
  type = 9;
  EXPECT_RESULT(UNSUPPORTED_FEATURE, "no type of section");
  type = INLAY_SECTION_ADAPTER;
  graph = author.graph("second");
  EXPECT_RESULT(UNSUPPORTED_FEATURE, "--lora");
  type = whole;
  buffer.kind = 9;
  EXPECT_RESULT(UNSUPPORTED_FEATURE, "kind");
}

TEST_P(GetSection, InvalidHandle) {
  context = nullptr;
  EXPECT_RESULT(INVALID_HANDLE, "NULL");
  context = reinterpret_cast<InlayContext>(graph);
  EXPECT_RESULT(INVALID_HANDLE, "another type");
  context = Author().handle;
  EXPECT_RESULT(INVALID_HANDLE, "freed");
}

TEST_P(GetSection, InvalidArgument) {
  buffer.bytes = author.getSection(whole, "first").size() - 1;
  EXPECT_RESULT(INVALID_ARGUMENT, "has room for");
  buffer.data = nullptr;
  EXPECT_RESULT(INVALID_ARGUMENT, "`buffer->data`");
  givesBuffer = false;
  EXPECT_RESULT(INVALID_ARGUMENT, "`buffer`");
  givesWritten = false;
  EXPECT_RESULT(INVALID_ARGUMENT, "`written`");
  Author other;
  graph = other.graph("first");
  EXPECT_RESULT(INVALID_ARGUMENT, "another context");
  profile = reinterpret_cast<InlayProfile>(ownSignal);
  EXPECT_RESULT(INVALID_ARGUMENT, "the profile");
}

TEST_P(GetSection, NotFinalized) {
  EXPECT_OK(author.update("offset", 1));
  EXPECT_RESULT(NOT_FINALIZED, "'second'");
  EXPECT_EQ(QnnGraph_finalize(graph, nullptr, nullptr), QNN_SUCCESS);
  EXPECT_RESULT(NOT_FINALIZED, "'second'");
  EXPECT_EQ(QnnGraph_finalize(author.graph("second"), nullptr, nullptr), QNN_SUCCESS);
  EXPECT_EQ(call(), QNN_SUCCESS);
}

TEST_P(GetSection, GetBinaryFailed) {
  File file = valueOf(serializeBinary(makeUpdatable()));
  format::Reader reader;
  format::Problem problem;
  ASSERT_TRUE(reader.open(file, problem));
  file[reader.findChunk(format::ChunkKind::PreparedValues, 0)->offset] ^= 1;
  Author damaged(file);
  context = damaged.handle;
  graph = nullptr;
  EXPECT_RESULT(GET_BINARY_FAILED, "prepared values");
}

TEST_P(GetSection, MemAlloc) {
  ledger.budget = 0;
  EXPECT_RESULT(MEM_ALLOC, "no memory");
}

TEST_P(GetSection, ReportsTheFirstOfSeveralFaults) {
  Device device;
  EXPECT_OK(author.update("bias", 1));
  context = nullptr;
  givesBuffer = false;
  type = 9;
  EXPECT_RESULT(INVALID_HANDLE, "NULL");
  context = device.handle;
  expectFailure(INLAY_ERROR_OPERATION_NOT_PERMITTED, QNN_COMMON_ERROR_OPERATION_NOT_PERMITTED,
                "cached");
  context = author.handle;
  EXPECT_RESULT(INVALID_ARGUMENT, "`buffer`");
  givesBuffer = true;
  EXPECT_RESULT(UNSUPPORTED_FEATURE, "no type");
  type = whole;
  EXPECT_RESULT(NOT_FINALIZED, "'first'");
  buffer.bytes = 8;
  EXPECT_RESULT(INVALID_ARGUMENT, "has room for");
}

static std::vector<InlayProfileEvent> getEvents(InlayProfile profile) {
  size_t count = 0;
  EXPECT_OK(inlayProfileGetEventCount(profile, &count));
  std::vector<InlayProfileEvent> events(count);
  for (size_t i = 0; i < count; ++i) {
    events[i].size = sizeof(InlayProfileEvent);
    EXPECT_OK(inlayProfileGetEvent(profile, i, &events[i]));
  }
  return events;
}

TEST_P(GetSection, ResetsAReusedProfile) {
  profile = ownProfile;
  EXPECT_OK(author.update("filter", 4));
  EXPECT_OK(inlayContextFinalize(context, nullptr, profile, nullptr));
  ASSERT_EQ(getEvents(profile).size(), 1U);
  EXPECT_EQ(getEvents(profile)[0].kind, INLAY_EVENT_PREPARE);
  EXPECT_EQ(getEvents(profile)[0].count, 1) << "the graphs share the recipe";
  for (int i = 0; i < 2; ++i) {
    ASSERT_EQ(call(), QNN_SUCCESS);
    std::vector<InlayProfileEvent> events = getEvents(profile);
    ASSERT_EQ(events.size(), 2U);
    EXPECT_EQ(events[1].kind, INLAY_EVENT_WRITE);
    EXPECT_EQ(events[1].bytes, int64_t(written));
  }
  type = 9;
  EXPECT_RESULT(UNSUPPORTED_FEATURE, "no type");
  EXPECT_TRUE(getEvents(profile).empty());
}

// The allocator is the tests' way into a running call.

TEST_P(GetSection, IsAbortedOnce) {
  signal = ownSignal;
  ledger.onAllocate = [&] { EXPECT_OK(inlaySignalTrigger(signal)); };
  EXPECT_RESULT(ABORTED, "aborted");
  ledger.onAllocate = nullptr;
  EXPECT_EQ(call(), QNN_SUCCESS);
}

TEST_P(GetSection, TimesOut) {
  signal = ownSignal;
  EXPECT_OK(inlaySignalSetTimeout(signal, 50));
  ledger.onAllocate = [] {
    // Windows rounds so short a sleep down to none.
    using Clock = std::chrono::steady_clock;
    for (Clock::time_point end = Clock::now() + std::chrono::microseconds(100); Clock::now() < end;)
      std::this_thread::yield();
  };
  EXPECT_RESULT(TIMED_OUT, "50 microseconds");
  EXPECT_OK(inlaySignalSetTimeout(signal, UINT64_MAX));
  EXPECT_EQ(call(), QNN_SUCCESS);
}

TEST_P(GetSection, RefusesABusySignal) {
  signal = ownSignal;
  Author other;
  int visits = 0;
  ledger.onAllocate = [&] {
    ++visits;
    context = other.handle;
    graph = nullptr;
    expectFailure(INLAY_ERROR_SIGNAL_IN_USE, QNN_SIGNAL_ERROR_SIGNAL_IN_USE, "signal");
    EXPECT_FAILS(inlaySignalSetTimeout(signal, 1), SIGNAL_IN_USE, "signal");
    EXPECT_FAILS(inlaySignalFree(signal), SIGNAL_IN_USE, "signal");
  };
  EXPECT_EQ(call(), QNN_SUCCESS);
  EXPECT_GT(visits, 0);
}

TEST(Signal, StopsAnExecutionBetweenSteps) {
  Context context;
  Execution execution(context.handle, "call");
  static InlaySignal signal;
  static bool triggers;
  struct Code {
    INLAY_ABI_CALL static int32_t stepUntilStopped(InlayAbiEnvironment *environment) {
      if (triggers)
        inlaySignalTrigger(signal);
      while (*environment->abort == 0)
        environment->stepEnded(environment, 0);
      return INLAY_ABI_ABORTED;
    }
  };
  const uint64_t callee[2] = {reinterpret_cast<uint64_t>(Code::stepUntilStopped), 0};
  InlayShape shape = {1, {2}};
  EXPECT_OK(inlayExecutionSetInput(execution.handle, 0, INLAY_UINT64, &shape, callee, 16));
  EXPECT_OK(inlaySignalCreate(nullptr, &signal));
  InlayExecuteOptions options = {sizeof(options), nullptr, signal, nullptr};
  triggers = true;
  EXPECT_FAILS(inlayExecute(execution.handle, &options), ABORTED, "signal");
  triggers = false;
  EXPECT_OK(inlaySignalSetTimeout(signal, 2000));
  EXPECT_FAILS(inlayExecute(execution.handle, &options), TIMED_OUT, "2000");
  EXPECT_OK(inlaySignalFree(signal));
}

TEST(Signal, LeavesTheContextAsItWas) {
  InlaySignal signal = nullptr;
  EXPECT_OK(inlaySignalCreate(nullptr, &signal));
  Author author;
  File section = makeSectionA();
  InlayBuffer buffer = bufferOf(section);
  EXPECT_OK(inlaySignalTrigger(signal));
  EXPECT_FAILS(
      inlayContextApplyBinarySection(author.handle, nullptr, whole, &buffer, nullptr, signal),
      ABORTED, "signal");
  EXPECT_EQ(author.run(), firstBase);
  EXPECT_OK(author.update("gain", 1));
  EXPECT_OK(inlaySignalTrigger(signal));
  EXPECT_FAILS(inlayContextFinalize(author.handle, nullptr, nullptr, signal), ABORTED, "signal");
  EXPECT_OK(inlayContextFinalize(author.handle, nullptr, nullptr, signal));
  EXPECT_EQ(author.run()[0], 2);
  EXPECT_OK(inlaySignalFree(signal));
}
