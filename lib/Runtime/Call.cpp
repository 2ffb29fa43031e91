// Signals, and how a call checks one for an abort or a timeout.
#include "Call.h"

#include "inlay/Runtime/Platform/Threads.h"

#include <cinttypes>

namespace inlay::runtime {

InlayStatus Call::begin(InlayProfile profileHandle, InlaySignal signalHandle) {
  if (profileHandle) {
    INLAY_TRY(profile.lookUp(profileHandle));
    profile->clear();
  }
  if (!signalHandle)
    return INLAY_SUCCESS;
  INLAY_TRY(signal.lookUp(signalHandle));
  signal->stop &= ~Signal::timedOut;
  constexpr uint64_t longest = never / 2000;
  if (signal->timeoutMicroseconds != 0)
    deadline =
        platform::getNanoseconds() + int64_t(std::min(signal->timeoutMicroseconds, longest)) * 1000;
  return INLAY_SUCCESS;
}

void Call::poll() const {
  if (hasDeadline() && platform::getNanoseconds() >= deadline)
    signal->stop |= Signal::timedOut;
}

InlayStatus Call::check() const {
  if (!signal.get())
    return INLAY_SUCCESS;
  poll();
  int32_t stop = signal->stop.fetch_and(~Signal::triggered);
  if (stop & Signal::triggered)
    return fail(INLAY_ERROR_ABORTED, "the call was aborted by its signal");
  if (stop & Signal::timedOut)
    return fail(INLAY_ERROR_TIMED_OUT, "the call took more than its %" PRIu64 " microseconds",
                signal->timeoutMicroseconds);
  return INLAY_SUCCESS;
}

const int32_t *Call::getAbortFlag() const {
  static constexpr int32_t neverAbort = 0;
  static_assert(sizeof(Signal::stop) == sizeof(int32_t));
  return signal.get() ? reinterpret_cast<const int32_t *>(&signal->stop) : &neverAbort;
}

void Call::endWork(int32_t kind, uint64_t bytes) const {
  if (profile.get())
    profile->endWork(kind, int64_t(bytes));
}

} // namespace inlay::runtime

using namespace inlay::runtime;

InlayStatus inlaySignalCreate(const InlaySignalOptions *given, InlaySignal *handle) {
  INLAY_TRY(clearResult(handle, "signal"));
  InlaySignalOptions options = {};
  INLAY_TRY(readOptions(given, options));
  Ref<Signal> signal;
  INLAY_TRY(signal.create(options.allocator));
  signal->timeoutMicroseconds = options.timeoutMicroseconds;
  return signal.publish(handle);
}

InlayStatus inlaySignalFree(InlaySignal handle) {
  Exclusive<Signal> signal;
  INLAY_TRY(signal.lookUp(handle));
  return freeHandle(handle, Kind::Signal);
}

InlayStatus inlaySignalSetTimeout(InlaySignal handle, uint64_t microseconds) {
  Exclusive<Signal> signal;
  INLAY_TRY(signal.lookUp(handle));
  signal->timeoutMicroseconds = microseconds;
  return INLAY_SUCCESS;
}

InlayStatus inlaySignalTrigger(InlaySignal handle) {
  Ref<Signal> signal;
  INLAY_TRY(signal.lookUp(handle));
  signal->stop |= Signal::triggered;
  return INLAY_SUCCESS;
}
