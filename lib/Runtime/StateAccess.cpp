// Lets the caller read and write state, and finds out whether what was written fits together.
#include "State.h"

#include <cinttypes>

namespace inlay::runtime {

InlayShape State::getShape(size_t index) const {
  InlayShape shape = slots[index].shape;
  if (slots[index].origin != Origin::Zeros)
    return shape;
  for (size_t axis = 0; axis < shape.rank; ++axis)
    if (auto symbol = format::getSoleSymbol(*getTensor(index).dims()->Get(axis));
        symbol && held[*symbol] >= 0 && !getGivenSymbol(index, axis))
      shape.dims[axis] = held[*symbol];
  return shape;
}

InlayStatus State::read(size_t index, uint8_t *data) const {
  const Slot &slot = slots[index];
  size_t bytes = getBytes(getTensor(index), getShape(index));
  if (bytes == 0)
    return INLAY_SUCCESS;
  if (slot.origin == Origin::Zeros)
    std::memset(data, 0, bytes);
  else if (grows(getStates()[index]))
    return slot.cache.read(slot.shape, data);
  else
    std::memcpy(data, slot.blocks[0].data(), bytes);
  return INLAY_SUCCESS;
}

InlayStatus State::write(size_t index, const InlayShape &shape, const uint8_t *data) {
  Slot &slot = slots[index];
  if (grows(getStates()[index])) {
    INLAY_TRY(slot.cache.write(shape, data));
  } else {
    size_t bytes = getBytes(getTensor(index), shape);
    INLAY_TRY(growBlock(slot.blocks[1], bytes));
    std::copy_n(data, bytes, slot.blocks[1].data());
    slot.blocks[0].swap(slot.blocks[1]);
  }
  slot.origin = Origin::Caller;
  slot.shape = shape;
  hasWrites = true;
  holdShapes();
  return INLAY_SUCCESS;
}

InlayStatus State::checkAgreement() const {
  for (size_t i = 0; hasWrites && i < slots.size(); ++i)
    for (size_t axis = 0; axis < slots[i].shape.rank; ++axis) {
      std::optional<size_t> symbol = getGivenSymbol(i, axis);
      if (!symbol || slots[i].shape.dims[axis] == held[*symbol])
        continue;
      // The first tensor that gives the symbol has decided its value.
      for (size_t first = 0;; ++first)
        for (size_t along = 0; along < slots[first].shape.rank; ++along)
          if (getGivenSymbol(first, along) == symbol)
            return invalid("the dimension '%s' is %" PRId64 " in the state '%s' and %" PRId64
                           " in '%s'; write both with one size, or reset the state",
                           graph->getSymbolName(*symbol), held[*symbol],
                           getTensor(first).name()->c_str(), slots[i].shape.dims[axis],
                           getTensor(i).name()->c_str());
    }
  return INLAY_SUCCESS;
}

InlayStatus State::checkWritten(size_t index, std::span<const Range> symbols) const {
  const Slot &slot = slots[index];
  const char *name = getTensor(index).name()->c_str();
  if (slot.origin == Origin::Zeros) {
    int32_t length = getStates()[index]->filledAtZero();
    return length < 0 || symbols[length].upper == 0
               ? INLAY_SUCCESS
               : invalid("the state '%s' has no value, since only a run on an empty cache computes "
                         "it; write it too, or reset the state",
                         name);
  }
  // A dimension such as `2 * batch` can only be checked now.
  InlayShape needed = evaluateShape(getTensor(index), symbols);
  if (std::equal(needed.dims, needed.dims + needed.rank, slot.shape.dims))
    return INLAY_SUCCESS;
  InlayStatus status = invalid("the state '%s' has shape ", name);
  appendShapeToError(slot.shape);
  appendToError(", and this run needs ");
  appendShapeToError(needed);
  appendToError("; write it with that shape, or reset the state");
  return status;
}

} // namespace inlay::runtime
