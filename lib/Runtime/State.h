// The tensors that last from one run of an execution to the next.
#pragma once

#include "Cache.h"
#include "inlay/abi.h"

namespace inlay::runtime {

class State {
public:
  /// The graph must outlive this.
  InlayStatus create(const Graph &newGraph);

  /// The memory that the state needs at the graph's upper bounds. A double, since the sum may
  /// overflow.
  double getMostBytes() const;
  /// Allocates what a run with these symbols needs. `willFill` says that they are the values of a
  /// real run, and not upper bounds.
  InlayStatus makeRoom(std::span<const Range> symbols, bool willFill);

  bool isEmpty() const { return slots.empty(); }
  void reset();
  InlayStatus getLength(int64_t &length) const;
  InlayStatus truncate(int64_t length);

  InlayStatus checkIndex(size_t index) const {
    return runtime::checkIndex(index, slots.size(), "state");
  }
  // These take an index that has passed checkIndex.
  const fb::Tensor &getTensor(size_t index) const { return *getStates()[index]->tensor(); }
  InlayShape getShape(size_t index) const;
  /// `data` has room for the tensor.
  InlayStatus read(size_t index, uint8_t *data) const;
  /// The shape is within the tensor's bounds. A failure changes nothing.
  InlayStatus write(size_t index, const InlayShape &shape, const uint8_t *data);
  /// Tensors are written one by one, so they may disagree for a while. This refuses them then.
  InlayStatus checkAgreement() const;

  /// Refuses weights other than those that filled the state, and points the environment at it.
  InlayStatus prepare(Hash weights, std::span<const Range> symbols,
                      InlayAbiEnvironment &environment);
  /// Keeps what a run that succeeded has written. Until then, nothing has changed.
  void commit(Hash weights, std::span<const Range> symbols);

  /// For each symbol, the value that the state gives it, or -1. Empty if there is no state.
  std::span<const int64_t> getHeldSymbols() const { return held; }

private:
  /// Where a tensor's value is from.
  enum class Origin : uint8_t { Zeros, Caller, Run };

  /// A tensor that grows uses `cache`. Any other is dense, and has two `blocks`: a run reads the
  /// first and writes the second, and then they change places.
  struct Slot {
    Origin origin = Origin::Zeros;
    /// Zeros have no shape of their own, but for the length of those that grow.
    InlayShape shape = {};
    Cache cache;
    std::array<Array<uint8_t>, 2> blocks;
  };

  const flatbuffers::Vector<flatbuffers::Offset<fb::State>> &getStates() const {
    return *graph->signature->states();
  }
  static bool grows(const fb::State *state) { return state->length() >= 0; }
  InlayStatus growBlock(Array<uint8_t> &block, size_t bytes) const;
  /// The symbol that a tensor's size along an axis gives a value.
  std::optional<size_t> getGivenSymbol(size_t index, size_t axis) const;
  /// Sets `held` from the tensors' shapes.
  void holdShapes();
  /// Sets the tensors' shapes from `held`.
  void takeHeldShapes();
  InlayStatus checkWritten(size_t index, std::span<const Range> symbols) const;

  const Graph *graph = nullptr;
  Array<Slot> slots;
  /// For each tensor, the address to read and the address to write, as the ABI takes them.
  Array<void *> addresses;
  Array<int64_t> held;
  /// The weights of the last run that succeeded.
  Hash filledBy = {};
  /// Whether the caller has written a tensor since the last reset or run.
  bool hasWrites = false;
};

} // namespace inlay::runtime
