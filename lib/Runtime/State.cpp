// A run never overwrites the state that it reads: it writes into a second buffer, or past the
// current length. So a run that fails has changed nothing.
#include "State.h"

#include <cinttypes>

namespace inlay::runtime {

InlayStatus State::create(const Graph &newGraph) {
  graph = &newGraph;
  const InlayAllocator &allocator = graph->allocator;
  size_t count = getStates().size();
  INLAY_TRY(slots.reset(allocator, count));
  INLAY_TRY(addresses.reset(allocator, 2 * count));
  INLAY_TRY(held.reset(allocator, count == 0 ? 0 : graph->bounds.size()));
  for (size_t i = 0; i < count; ++i)
    if (grows(getStates()[i]))
      INLAY_TRY(slots[i].cache.create(*graph, *getStates()[i]));
  reset();
  return INLAY_SUCCESS;
}

double State::getMostBytes() const {
  double bytes = 0;
  for (const fb::State *state : getStates())
    bytes += double(state->bytes()) * (grows(state) ? 1 : 2);
  return bytes;
}

static size_t getBytes(const fb::State &state, std::span<const Range> symbols) {
  InlayShape shape = evaluateShape(*state.tensor(), symbols);
  return std::ranges::min(shape.dims) < 0 ? 0 : getBytes(*state.tensor(), shape);
}

InlayStatus State::growBlock(Array<uint8_t> &block, size_t bytes) const {
  bytes = std::max<size_t>(bytes, 1);
  return block.size() < bytes ? block.reset(graph->allocator, bytes, INLAY_ABI_ALIGNMENT)
                              : INLAY_SUCCESS;
}

InlayStatus State::makeRoom(std::span<const Range> symbols, bool willFill) {
  for (size_t i = 0; i < slots.size(); ++i) {
    const fb::State *state = getStates()[i];
    Slot &slot = slots[i];
    if (grows(state)) {
      INLAY_TRY(slot.cache.makeRoom(symbols, willFill));
    } else if (slot.origin == Origin::Zeros) {
      for (Array<uint8_t> &block : slot.blocks)
        INLAY_TRY(growBlock(block, getBytes(*state, symbols)));
    } else {
      // A run cannot change the shape of a tensor that has a value.
      INLAY_TRY(growBlock(slot.blocks[1], getBytes(*state->tensor(), slot.shape)));
    }
  }
  return INLAY_SUCCESS;
}

std::optional<size_t> State::getGivenSymbol(size_t index, size_t axis) const {
  std::optional<size_t> symbol = format::getSoleSymbol(*getTensor(index).dims()->Get(axis));
  return slots[index].origin != Origin::Zeros || symbol == size_t(getStates()[index]->length())
             ? symbol
             : std::nullopt;
}

void State::holdShapes() {
  std::ranges::fill(held, -1);
  for (size_t i = 0; i < slots.size(); ++i)
    for (size_t axis = 0; axis < slots[i].shape.rank; ++axis)
      if (std::optional<size_t> symbol = getGivenSymbol(i, axis); symbol && held[*symbol] < 0)
        held[*symbol] = slots[i].shape.dims[axis];
}

void State::takeHeldShapes() {
  for (size_t i = 0; i < slots.size(); ++i)
    for (size_t axis = 0; axis < slots[i].shape.rank; ++axis)
      if (std::optional<size_t> symbol = getGivenSymbol(i, axis))
        slots[i].shape.dims[axis] = held[*symbol];
}

void State::reset() {
  hasWrites = false;
  for (size_t i = 0; i < slots.size(); ++i) {
    Slot &slot = slots[i];
    slot.origin = Origin::Zeros;
    slot.shape = {};
    for (const fb::Expression *dim : *getTensor(i).dims())
      slot.shape.dims[slot.shape.rank++] =
          std::max<int64_t>(evaluateSize(*dim, graph->bounds).lower, 0);
  }
  holdShapes();
}

InlayStatus State::getLength(int64_t &length) const {
  INLAY_TRY(checkAgreement());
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
    if (!grows(state) && state->filledAtZero() < 0 && length != present)
      return invalid("the state '%s' does not grow, so it cannot be taken back; reset it", name);
    if (grows(state) && (length > present || length < graph->bounds[state->length()].lower))
      return invalid("the state '%s' can be cut to a length from %" PRId64 " to %" PRId64
                     ", and not to %" PRId64,
                     name, graph->bounds[state->length()].lower, present, length);
  }
  for (const fb::State *state : getStates())
    if (grows(state))
      held[state->length()] = length;
  takeHeldShapes();
  return INLAY_SUCCESS;
}

/// Whether a run with these symbols leaves a tensor that does not grow as it is.
static bool isKept(const fb::State &state, std::span<const Range> symbols) {
  return state.filledAtZero() >= 0 && symbols[state.filledAtZero()].upper != 0;
}

InlayStatus State::prepare(Hash weights, std::span<const Range> symbols,
                           InlayAbiEnvironment &environment) {
  auto isFromRun = [](const Slot &slot) { return slot.origin == Origin::Run; };
  if (std::ranges::any_of(slots, isFromRun) && filledBy != weights)
    return fail(INLAY_ERROR_FOREIGN_STATE,
                "the state was filled under other weights than this run's; go back to that "
                "section, or reset the state");
  for (size_t i = 0; i < slots.size(); ++i) {
    const fb::State *state = getStates()[i];
    Slot &slot = slots[i];
    if (hasWrites)
      INLAY_TRY(checkWritten(i, symbols));
    void *&before = addresses[2 * i], *&after = addresses[2 * i + 1];
    // The state is zeroed at the first run, when its size is known.
    if (grows(state)) {
      before = after = slot.cache.data();
      if (slot.origin == Origin::Zeros && held[state->length()] != 0)
        std::memset(before, 0, state->bytes());
    } else if (state->filledAtZero() >= 0) {
      before = after = slot.blocks[isKept(*state, symbols) ? 0 : 1].data();
    } else {
      before = slot.blocks[0].data();
      after = slot.blocks[1].data();
      if (slot.origin == Origin::Zeros)
        std::memset(before, 0, getBytes(*state, symbols));
    }
  }
  environment.state = addresses.data();
  return INLAY_SUCCESS;
}

void State::commit(Hash weights, std::span<const Range> symbols) {
  if (slots.empty())
    return;
  filledBy = weights;
  hasWrites = false;
  for (size_t i = 0; i < slots.size(); ++i) {
    Slot &slot = slots[i];
    slot.origin = Origin::Run;
    slot.shape = evaluateShape(getTensor(i), symbols);
    if (!isKept(*getStates()[i], symbols))
      slot.blocks[0].swap(slot.blocks[1]);
    for (const fb::Expression *dim : *getTensor(i).dims())
      for (const fb::Token *token : *dim->postfix())
        if (token->operation() == fb::Operation::Symbol)
          held[token->value()] = symbols[token->value()].upper;
  }
  for (const fb::State *state : getStates())
    if (grows(state))
      held[state->length()] = evaluateSize(*state->nextLength(), symbols).upper;
  takeHeldShapes();
}

} // namespace inlay::runtime
