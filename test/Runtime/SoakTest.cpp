// A process that executes and swaps sections for a long time does not grow.
#include "Resources.h"
#include "SharedFile.h"

using namespace inlay;
using namespace inlay::test;

// A sanitizer maps memory of its own, and holds back what is freed.
#ifndef __has_feature
#define __has_feature(name) 0 // NOLINT(bugprone-reserved-identifier)
#endif
#if __has_feature(address_sanitizer) || __has_feature(thread_sanitizer)
static constexpr bool isSanitized = true;
#else
static constexpr bool isSanitized = false;
#endif

static size_t getResidentBytes() {
  size_t total = 0, resident = 0;
  std::ifstream("/proc/self/statm") >> total >> resident;
  return resident * sysconf(_SC_PAGESIZE);
}

TEST(Soak, AMillionRunsWithASwapEveryHundredLeaveMemoryFlat) {
  Scratch scratch;
  SharedFile shared;
  constexpr InlaySectionType half = INLAY_SECTION_UPDATABLE_WEIGHTS;
  const File a = makeSectionA(), b = makeSectionB(), raw = makeSectionB(portable),
             weights = makeSectionA(half);
  const std::string path = scratch.write("a", a);
  shared.put(0, b);
  Device device(valueOf(serializeBinary(makeQuantized())));
  Gather gather(device.handle, "first");
  InlaySection kept = device.open(a);

  auto applyOnce = [&](auto open, auto source) {
    InlaySection section = nullptr;
    EXPECT_OK(open(device.handle, source, nullptr, &section));
    EXPECT_OK(inlayContextApplySection(device.handle, nullptr, section));
    return inlaySectionFree(section);
  };
  auto applyFromMemory = [&] {
    InlayBuffer buffer = {
        sizeof(buffer), INLAY_BUFFER_MEMORY, nullptr, b.size(), nullptr, 0, nullptr, 0};
    EXPECT_OK(inlayMemoryCreateFromFd(b.size(), INLAY_PROTECT_READ, shared.fd, 0, &buffer.memory));
    EXPECT_OK(applyOnce(inlaySectionOpenBuffer, &buffer));
    return inlayMemoryFree(buffer.memory);
  };
  const std::pair<std::function<InlayStatus()>, Seen> swaps[] = {
      {[&] { return device.apply(a); }, seenA},
      {[&] { return device.apply(raw); }, seenB},
      {[&] { return device.apply(weights, half); }, {12, 1, 4, 20, 4}},
      {[&] { return applyOnce(inlaySectionOpenPath, path.c_str()); }, seenA},
      {applyFromMemory, seenB},
      {[&] { return inlayContextApplySection(device.handle, nullptr, kept); }, seenA},
      {[&] { return inlayContextReturnToBase(device.handle, nullptr); }, firstBase},
      {[&] { return device.apply(b); }, seenB}};
  auto soak = [&](size_t runs) {
    for (size_t swap = 0; swap < runs / 100 && !HasFailure(); ++swap) {
      const auto &[apply, seen] = swaps[swap % std::size(swaps)];
      EXPECT_OK(apply());
      InlayTensorInfo output = {};
      output.size = sizeof(output);
      EXPECT_OK(inlayGraphGetOutput(gather.graph, 0, &output));
      EXPECT_EQ(output.scales[0], seen[2]);
      for (int run = 1; run < 100; ++run)
        if (inlayExecute(gather.handle, nullptr) != INLAY_SUCCESS)
          ADD_FAILURE() << inlayGetLastError();
      EXPECT_EQ(gather.run(), seen);
    }
  };
  auto countMappings = [] { return std::ranges::count(readFile("/proc/self/maps"), '\n'); };

  soak(8'000);
  const Resources resources = countResources();
  const auto mappings = countMappings();
  const size_t resident = getResidentBytes();
  soak(1'000'000);
  EXPECT_EQ(countResources(), resources);
  if (!isSanitized) {
#ifdef __GLIBC__
    EXPECT_EQ(countMappings(), mappings);
#else
    // musl's heap is many small mappings, which come and go. One for each swap would be 10,000.
    EXPECT_NEAR(countMappings(), mappings, 10);
#endif
    // The smallest block has 32 bytes, so one for each swap would be five times this.
    EXPECT_LE(getResidentBytes(), resident + 64'000);
    RecordProperty("growth", int(getResidentBytes() - resident));
  }
  EXPECT_OK(inlaySectionFree(kept));
}
