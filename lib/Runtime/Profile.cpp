// Records the time of each step, and hands out the events.
#include "Profile.h"

#include "inlay/Runtime/Platform/Threads.h"

namespace inlay::runtime {

void Profile::clear() {
  events = {};
  lastTime = platform::getNanoseconds();
}

void Profile::endWork(int32_t kind, int64_t bytes) {
  size_t index = std::ranges::find(events, kind, &InlayProfileEvent::kind) - events.begin();
  if (index == events.size()) {
    events = std::span(work).first(index + 1);
    events[index] = {sizeof(InlayProfileEvent), kind, 0, 0, 0, 0, 0};
  }
  events[index].bytes += bytes;
  endStep(index);
}

InlayStatus Profile::beginSteps(size_t count) {
  if (storage.size() < count)
    INLAY_TRY(storage.reset(allocator, count));
  events = storage.first(count);
  for (size_t i = 0; i < count; ++i)
    events[i] = {sizeof(InlayProfileEvent), INLAY_EVENT_STEP, i, 0, 0, 0, 0};
  lastTime = platform::getNanoseconds();
  return INLAY_SUCCESS;
}

void Profile::endStep(size_t step) {
  if (step >= events.size())
    return;
  int64_t now = platform::getNanoseconds();
  events[step].nanoseconds += now - std::exchange(lastTime, now);
  ++events[step].count;
}

void Profile::finishSteps(const fb::Entry &entry, std::span<const Range> symbols) {
  for (InlayProfileEvent &event : events) {
    // A cost that is unknown, or that overflows, is reported as 0.
    auto getTotal = [&](const fb::Expression *cost) {
      int64_t once = std::max<int64_t>(evaluateSize(*cost, symbols).upper, 0), total = 0;
      return __builtin_mul_overflow(once, event.count, &total) ? 0 : total;
    };
    const fb::Step &step = *entry.steps()->Get(event.step);
    event.flops = getTotal(step.flops());
    event.bytes = getTotal(step.bytes());
  }
}

} // namespace inlay::runtime

using namespace inlay::runtime;

InlayStatus inlayProfileCreate(const InlayProfileOptions *given, InlayProfile *handle) {
  INLAY_TRY(clearResult(handle, "profile"));
  InlayProfileOptions options = {};
  INLAY_TRY(readOptions(given, options));
  Ref<Profile> profile;
  INLAY_TRY(profile.create(options.allocator));
  return profile.publish(handle);
}

InlayStatus inlayProfileFree(InlayProfile profile) { return freeHandle(profile, Kind::Profile); }

InlayStatus inlayProfileReset(InlayProfile handle) {
  Exclusive<Profile> profile;
  INLAY_TRY(profile.lookUp(handle));
  profile->clear();
  return INLAY_SUCCESS;
}

InlayStatus inlayProfileGetEventCount(InlayProfile handle, size_t *count) {
  Exclusive<Profile> profile;
  INLAY_TRY(profile.lookUp(handle));
  INLAY_TRY(clearResult(count, "count"));
  *count = profile->getEvents().size();
  return INLAY_SUCCESS;
}

InlayStatus inlayProfileGetEvent(InlayProfile handle, size_t index, InlayProfileEvent *event) {
  Exclusive<Profile> profile;
  INLAY_TRY(profile.lookUp(handle));
  INLAY_TRY(checkIndex(index, profile->getEvents().size(), "event"));
  return writeInfo(profile->getEvents()[index], event);
}
