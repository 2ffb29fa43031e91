// A profile never keeps an earlier call's events, however early the next call fails.
#include "Updatable.h"
#include "inlay/qnn.h"

using namespace inlay::test;

TEST(Profile, IsResetByEveryCallThatFails) {
  InlayProfile profile = nullptr;
  EXPECT_OK(inlayProfileCreate(nullptr, &profile));
  Device cached;
  Author author;
  Gather gather(cached.handle, "first");
  File room(100);
  InlayBuffer buffer = bufferOf(room);
  uint64_t written = 0;
  InlaySection section = nullptr;
  InlayContext context = nullptr;
  const InlayExecuteOptions execute = {sizeof(execute), profile, nullptr, nullptr};
  const InlaySectionOptions open = {sizeof(open), profile, nullptr, 0};
  struct {
    InlayExecuteOptions known;
    uint64_t unknown;
  } newer = {{sizeof(newer), profile, nullptr, nullptr}, 1};
  auto get = [&](InlayContext from) {
    return inlayContextGetBinarySection(from, nullptr, whole, &buffer, &written, profile, nullptr);
  };

  const std::vector<std::function<uint64_t()>> calls = {
      [&] { return get(nullptr); },
      [&] { return get(cached.handle); },
      [&] { return get(author.handle); },
      [&] {
        return inlayContextApplyBinarySection(nullptr, nullptr, whole, &buffer, profile, nullptr);
      },
      [&] { return inlayContextFinalize(nullptr, nullptr, profile, nullptr); },
      [&] { return inlayContextFinalize(cached.handle, nullptr, profile, nullptr); },
      [&] { return inlayGraphFinalize(nullptr, profile, nullptr); },
      [&] { return inlaySectionOpenPath(nullptr, "none", &open, &section); },
      [&] { return inlaySectionOpenBuffer(cached.handle, &buffer, &open, nullptr); },
      [&] { return inlayExecute(nullptr, &execute); },
      [&] { return inlayExecute(gather.handle, &newer.known); },
      [&] { return QnnContext_free(nullptr, profile); },
      [&] {
        return QnnContext_createFromBinary(nullptr, nullptr, nullptr, room.data(), room.size(),
                                           &context, profile);
      }};
  auto countEvents = [&] {
    size_t count = 0;
    EXPECT_OK(inlayProfileGetEventCount(profile, &count));
    return count;
  };
  for (size_t i = 0; i < calls.size(); ++i) {
    EXPECT_OK(inlayExecute(gather.handle, &execute));
    ASSERT_EQ(countEvents(), 5U);
    EXPECT_NE(calls[i](), 0U) << "call " << i;
    EXPECT_EQ(countEvents(), 0U) << "call " << i;
  }
  EXPECT_OK(inlayProfileFree(profile));
}
