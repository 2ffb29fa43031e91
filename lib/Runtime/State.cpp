// A run writes beside the state that it reads: into a second place, or past the present length.
// So one that fails has changed nothing.
#include "State.h"

#include <cinttypes>

namespace inlay::runtime {

static bool grows(const fb::State *state) { return state->length() >= 0; }

static Hash identify(const View &view) {
  Hash id = {};
  for (const Ref<Part> &part : view.parts)
    if (part.get())
      id = combine(id, part->id);
  return id;
}

InlayStatus State::create(const Graph &newGraph) {
  graph = &newGraph;
  const InlayAllocator &allocator = graph->allocator;
  size_t count = getStates().size();
  INLAY_TRY(storage.reset(allocator, 2 * count));
  INLAY_TRY(places.reset(allocator, 2 * count));
  INLAY_TRY(held.reset(allocator, count == 0 ? 0 : graph->bounds.size()));
  for (size_t i = 0; i < places.size(); ++i) {
    const fb::State *state = getStates()[i / 2];
    bool isShared = i % 2 == 1 && grows(state);
    if (!isShared)
      INLAY_TRY(
          storage[i].reset(allocator, std::max<int64_t>(state->bytes(), 1), INLAY_ABI_ALIGNMENT));
    places[i] = storage[i - isShared].data();
  }
  reset();
  return INLAY_SUCCESS;
}

void State::reset() {
  filledBy.reset();
  std::ranges::fill(held, -1);
  for (size_t i = 0; i < getStates().size(); ++i) {
    const fb::State *state = getStates()[i];
    if (grows(state))
      held[state->length()] = graph->bounds[state->length()].lower;
    // The pages of a cache that starts empty stay untouched.
    if (!grows(state) || held[state->length()] != 0)
      std::memset(places[2 * i], 0, state->bytes());
  }
}

InlayStatus State::getLength(int64_t &length) const {
  std::optional<int32_t> symbol;
  for (const fb::State *state : getStates()) {
    if (!grows(state))
      continue;
    if (symbol && held[*symbol] != held[state->length()])
      return invalid("the state has no one length: '%s' and '%s' differ",
                     graph->getSymbolName(*symbol), graph->getSymbolName(state->length()));
    symbol = state->length();
  }
  if (!symbol)
    return invalid("the graph '%s' has no state that grows", graph->getName());
  length = held[*symbol];
  return INLAY_SUCCESS;
}

InlayStatus State::truncate(int64_t length) {
  int64_t present = 0;
  INLAY_TRY(getLength(present));
  for (const fb::State *state : getStates()) {
    const char *name = state->tensor()->name()->c_str();
    if (!grows(state) && length != present)
      return invalid("the state '%s' does not grow, so it cannot be taken back; reset it", name);
    if (grows(state) && (length > present || length < graph->bounds[state->length()].lower))
      return invalid("the state '%s' can be cut to a length from %" PRId64 " to %" PRId64
                     ", and not to %" PRId64,
                     name, graph->bounds[state->length()].lower, present, length);
  }
  for (const fb::State *state : getStates())
    if (grows(state))
      held[state->length()] = length;
  return INLAY_SUCCESS;
}

InlayStatus State::prepare(const View &view, InlayAbiEnvironment &environment) {
  if (filledBy && *filledBy != identify(view))
    return fail(INLAY_ERROR_FOREIGN_STATE,
                "the state was filled under other weights than this run's; go back to that "
                "section, or reset the state");
  environment.state = places.data();
  return INLAY_SUCCESS;
}

void State::commit(const View &view, std::span<const Range> symbols) {
  if (places.empty())
    return;
  filledBy = identify(view);
  for (size_t i = 0; i < getStates().size(); ++i) {
    std::swap(places[2 * i], places[2 * i + 1]);
    for (const fb::Expression *dim : *getStates()[i]->tensor()->dims())
      for (const fb::Token *token : *dim->postfix())
        if (token->operation() == fb::Operation::Symbol)
          held[token->value()] = symbols[token->value()].upper;
  }
  for (const fb::State *state : getStates())
    if (grows(state))
      held[state->length()] = evaluateSize(*state->nextLength(), symbols).upper;
}

} // namespace inlay::runtime
