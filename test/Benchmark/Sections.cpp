// inlay-bench-sections BINARY SECTION: prints, as JSON, what it costs to apply an opened section
// and to keep a hundred open.
#include "inlay/inlay.h"

#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <vector>

static void check(InlayStatus status) {
  if (status != INLAY_SUCCESS) {
    std::fprintf(stderr, "%s\n", inlayGetLastError());
    std::exit(1);
  }
}

static double getResidentMegabytes() {
  double size = 0, resident = 0;
  std::ifstream("/proc/self/statm") >> size >> resident;
  return resident * double(sysconf(_SC_PAGESIZE)) / 1e6;
}

/// One after another, so that each call changes what is active.
static double getMedianMicroseconds(InlayContext context,
                                    const std::vector<InlaySection> &sections) {
  using Clock = std::chrono::steady_clock;
  std::vector<double> times(10'001);
  for (size_t i = 0; i < times.size(); ++i) {
    Clock::time_point start = Clock::now();
    check(inlayContextApplySection(context, nullptr, sections[i % sections.size()]));
    times[i] = std::chrono::duration<double, std::micro>(Clock::now() - start).count();
  }
  std::ranges::sort(times);
  return times[times.size() / 2];
}

int main(int argc, char **argv) {
  if (argc != 3) {
    std::fprintf(stderr, "usage: %s MODEL.inlay TUNED.section\n", argv[0]);
    return 2;
  }
  // Verifying reads the base, which makes it resident as a run would.
  InlayContextOptions options = {sizeof(options),          nullptr, nullptr, 1,
                                 INLAY_CONTEXT_VERIFY_ALL, nullptr};
  InlayContext context = nullptr;
  check(inlayContextCreateFromPath(argv[1], &options, &context));

  // Copies, since mappings of one file would share their pages as different adapters cannot.
  std::ifstream file(argv[2], std::ios::binary);
  std::vector<char> bytes(std::istreambuf_iterator<char>(file), {});
  if (bytes.empty()) {
    std::fprintf(stderr, "cannot read '%s'\n", argv[2]);
    return 1;
  }
  InlayBuffer buffer = {
      sizeof(buffer), INLAY_BUFFER_BYTES, bytes.data(), bytes.size(), nullptr, 0, nullptr, 0};
  std::vector<InlaySection> sections(100);
  double before = getResidentMegabytes();
  for (InlaySection &section : sections)
    check(inlaySectionOpenBuffer(context, &buffer, nullptr, &section));
  double after = getResidentMegabytes();

  std::printf("{\"apply_median_us\": %.3f, \"sections_open\": %zu, \"resident_before_mb\": %.2f, "
              "\"resident_after_mb\": %.2f}\n",
              getMedianMicroseconds(context, sections), sections.size(), before, after);
  for (InlaySection section : sections)
    check(inlaySectionFree(section));
  check(inlayContextFree(context));
  return 0;
}
