// The C++ header.
#include "Fixture.h"
#include "inlay/inlay.hpp"

namespace cxx = inlay::cxx;
using namespace inlay::test;

static_assert(cxx::elementType<int8_t> == INLAY_INT8 && cxx::elementType<long long> == INLAY_INT64);
static_assert(cxx::elementType<uint16_t> == INLAY_UINT16 && cxx::elementType<bool> == INLAY_BOOL);
static_assert(cxx::Elements<std::vector<float> &> && cxx::Elements<std::span<const float>>);
static_assert(!cxx::Elements<std::vector<float>>, "a temporary would be gone before the run");
static_assert(!std::is_copy_constructible_v<cxx::Context>);

static cxx::Context loadFixture() {
  std::vector<uint8_t> bytes = valueOf(serializeBinary(makeBinary()));
  return cxx::Context(std::as_bytes(std::span(bytes)));
}

template <typename Call>
static std::string getFailure(InlayStatus expected, Call call) {
  try {
    call();
  } catch (const cxx::Error &error) {
    EXPECT_EQ(error.getStatus(), expected);
    return error.what();
  }
  return "";
}

TEST(Cxx, RunsAfterItsContextIsGone) {
  cxx::Execution execution(loadFixture().getGraph("scale"));
  const std::vector<float> x = {1, 2, 3};
  int64_t which[] = {1};
  execution.setInput(0, x, {3});
  execution.setInput(1, which, {});
  std::vector<float> y(execution.getOutputSize(0));
  execution.setOutput(0, y);
  cxx::Profile profile;
  execution.run({.profile = profile});
  EXPECT_EQ(y, (std::vector<float>{-9, -6, -3}));
  EXPECT_FALSE(profile.getEvents().empty());
}

TEST(Cxx, FailuresThrow) {
  cxx::Context context = loadFixture();
  cxx::Execution execution(context.getGraph("scale"));
  std::vector<int32_t> integers(4);
  EXPECT_CONTAINS(getFailure(INLAY_ERROR_SYSTEM, [] { cxx::Context absent("absent"); }), "absent");
  EXPECT_CONTAINS(getFailure(INLAY_ERROR_INVALID_ARGUMENT, [&] { context.getGraph(); }), "'call'");
  EXPECT_CONTAINS(
      getFailure(INLAY_ERROR_INVALID_ARGUMENT, [&] { execution.setInput(0, integers, {4}); }),
      "int32");
  EXPECT_CONTAINS(
      getFailure(INLAY_ERROR_INVALID_ARGUMENT, [&] { execution.setOutput(0, integers); }), "int32");
}

TEST(Cxx, HandlesAreFreedOnce) {
  cxx::Signal kept, moved;
  InlaySignal first = kept, second = moved;
  kept = std::move(moved);
  EXPECT_EQ(inlaySignalTrigger(first), INLAY_ERROR_INVALID_HANDLE);
  EXPECT_EQ(kept.release(), second);
  EXPECT_OK(inlaySignalFree(second));
}
