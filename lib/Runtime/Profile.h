// The events of one call.
#pragma once

#include "Graph.h"

namespace inlay::runtime {

class Profile : public Object {
public:
  static constexpr Kind objectKind = Kind::Profile;

  /// Also starts the clock.
  void clear();
  /// Gives the time since the last work ended to the event of this kind, which is no step.
  void endWork(int32_t kind, int64_t bytes);
  /// Makes an event for each step, and starts the clock.
  InlayStatus beginSteps(size_t count);
  /// Gives the step the time since the last one ended.
  void endStep(size_t step);
  /// Adds the steps' costs, once the clock no longer matters.
  void finishSteps(const fb::Entry &entry, std::span<const Range> symbols);

  std::span<const InlayProfileEvent> getEvents() const { return events; }

private:
  Array<InlayProfileEvent> storage;
  std::array<InlayProfileEvent, INLAY_EVENT_APPLY - INLAY_EVENT_STEP> work = {};
  std::span<InlayProfileEvent> events;
  int64_t lastTime = 0;
};

} // namespace inlay::runtime
