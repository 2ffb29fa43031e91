// Checks the relations between sizes that a graph relies on, and says which one has failed.
#include "Bindings.h"

#include <cinttypes>

namespace inlay::runtime {

/// The error text has a limit, and the remedy comes last.
constexpr int longestName = 240;

InlayStatus Bindings::checkGuards() {
  const auto *guards = graph->signature->guards();
  for (uint32_t i = 0; guards && i < guards->size(); ++i) {
    const fb::Guard &guard = *guards->Get(i);
    if (!guard.lhs())
      continue;
    int64_t lhs = evaluateSize(*guard.lhs(), symbols).upper;
    int64_t rhs = evaluateSize(*guard.rhs(), symbols).upper;
    if (!format::holds(guard.relation(), lhs, rhs))
      return explainGuard(INLAY_ERROR_INVALID_ARGUMENT, i, lhs, rhs);
  }
  return INLAY_SUCCESS;
}

static void appendNeed(const fb::Guard &guard, int64_t lhs, int64_t rhs) {
  using enum fb::Relation;
  const char *subject = guard.subject()->c_str();
  switch (guard.relation()) {
  case Multiple:
    return appendToError("%s that is a multiple of %" PRId64 ", and gets %" PRId64, subject, rhs,
                         lhs);
  case AtLeast:
  case AtMost:
    return appendToError("%s of at %s %" PRId64 ", and gets %" PRId64, subject,
                         guard.relation() == AtLeast ? "least" : "most", rhs, lhs);
  default:
    return appendToError("%s, and gets %" PRId64 " and %" PRId64, subject, lhs, rhs);
  }
}

InlayStatus Bindings::explainGuard(InlayStatus status, uint64_t index, int64_t lhs, int64_t rhs) {
  const auto *guards = graph->signature->guards();
  if (!guards || index >= guards->size())
    return fail(status, "the graph refused its sizes");
  const fb::Guard &guard = *guards->Get(index);
  static_assert(int(fb::Relation::MAX) == INLAY_RELATION_AT_MOST);
  failedGuard = {sizeof(failedGuard), guard.node()->c_str(), InlayRelation(guard.relation()), lhs,
                 rhs};
  fail(status, "'%.*s' needs ", longestName, guard.node()->c_str());
  appendNeed(guard, lhs, rhs);

  // A decoder has dozens of inputs, which would leave no room for the remedy.
  constexpr size_t mostShown = 4;
  size_t shown = 0;
  for (size_t i = 0; i < inputs.size() && shown < mostShown; ++i) {
    auto varies = [](const fb::Expression *dim) { return !format::evaluate(*dim, {}); };
    if (std::none_of(getInput(i).dims()->begin(), getInput(i).dims()->end(), varies))
      continue;
    appendToError("%s %.*s", shown++ == 0 ? " for" : ",", longestName, getInput(i).name()->c_str());
    for (size_t axis = 0; axis < inputs[i].shape.rank; ++axis)
      appendToError("%c%" PRId64, axis == 0 ? '=' : 'x', inputs[i].shape.dims[axis]);
  }
  const auto &states = *graph->signature->states();
  auto grows = [](const fb::State *state) { return state->length() >= 0; };
  if (auto cache = std::find_if(states.begin(), states.end(), grows); cache != states.end())
    appendToError("%s %.*s=%" PRId64, shown == 0 ? " for" : ",", longestName,
                  graph->getSymbolName(cache->length()), symbols[cache->length()].upper);
  appendToError("; %s", guard.remedy()->c_str());
  return status;
}

} // namespace inlay::runtime
