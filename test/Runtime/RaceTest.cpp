// All kinds of calls meet on one context, which is freed under them. ThreadSanitizer watches.
#include "Updatable.h"

#include <thread>

using namespace inlay;
using namespace inlay::test;

TEST(Race, EveryCallMayMeetEveryOtherAndTheEndOfItsContext) {
  constexpr InlaySectionType half = INLAY_SECTION_UPDATABLE_WEIGHTS;
  const File weights = makeSectionA(half), raw = makeSectionB(portable);
  Author author(valueOf(serializeBinary(makeQuantized())));
  Gather gather(author.handle, "first");
  InlayContext context = author.handle;

  auto execute = [&](int) {
    InlayStatus status = inlayExecute(gather.handle, nullptr);
    if (status == INLAY_SUCCESS)
      EXPECT_EQ(gather.y[4][0], gather.y[1][0] * gather.y[2][0]) << "bias * scale";
    return status;
  };
  auto update = [&](int round) {
    InlayStatus status = author.update(round % 2 ? "bias" : "scale", float(1 + round % 7));
    return status ? status : author.finalize();
  };
  auto apply = [&](int round) {
    return round % 3 == 0   ? author.apply(weights, half)
           : round % 3 == 1 ? author.apply(raw)
                            : inlayContextReturnToBase(context, nullptr);
  };
  auto write = [&, room = File(1 << 16)](int) {
    InlayBuffer buffer = bufferOf(room);
    uint64_t written = 0;
    return inlayContextGetBinarySection(context, nullptr, whole, &buffer, &written, nullptr,
                                        nullptr);
  };
  auto describe = [&](int) {
    InlaySection active = nullptr;
    InlayTensorInfo info = {};
    info.size = sizeof(info);
    InlayStatus status = inlayContextGetActiveSection(context, &active);
    if (status == INLAY_SUCCESS)
      status = inlaySectionGetOutput(active, gather.graph, 0, &info);
    inlaySectionFree(active);
    return status ? status : inlayGraphGetOutput(gather.graph, 0, &info);
  };
  auto add = [&, binary = makeBinary()](int round) mutable {
    if (round >= 8)
      return InlayStatus(INLAY_SUCCESS);
    for (format::Graph &graph : binary.graphs)
      graph.name += "'";
    return author.add(valueOf(serializeBinary(binary)));
  };

  const std::function<InlayStatus(int)> calls[] = {execute, update, apply, write, describe, add};
  constexpr int rounds = 300;
  std::atomic<size_t> busy = std::size(calls);
  std::atomic<bool> isEnding = false, hasEnded = false;
  std::vector<std::jthread> threads;
  for (const auto &call : calls) {
    threads.emplace_back([&] {
      for (int round = 0; !hasEnded; ++round) {
        InlayStatus status = call(round);
        EXPECT_TRUE(status == INLAY_SUCCESS || status == INLAY_ERROR_NOT_FINALIZED ||
                    (status == INLAY_ERROR_INVALID_HANDLE && isEnding))
            << inlayGetLastError();
        if (round == rounds)
          --busy;
        std::this_thread::yield();
      }
    });
  }
  while (busy != 0)
    std::this_thread::yield();
  isEnding = true;
  EXPECT_OK(inlayContextFree(context));
  hasEnded = true;
}
