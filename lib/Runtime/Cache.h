// The memory of a state tensor that grows along an axis, as a key-value cache does.
#pragma once

#include "Graph.h"

namespace inlay::runtime {

/// The tensor is a view of a buffer that has the strides of the largest size. So each index of the
/// axes before the growing one has a contiguous stripe of the buffer, of which only the start is in
/// use.
class Cache {
public:
  InlayStatus create(const Graph &graph, const fb::State &newState);
  /// Commits the memory that a run with these symbols writes. `willFill` says that they are the
  /// values of a real run, and not upper bounds.
  InlayStatus makeRoom(std::span<const Range> symbols, bool willFill);

  uint8_t *data() const { return buffer.data(); }
  // These copy between the view of that shape and a dense tensor.
  InlayStatus read(const InlayShape &shape, uint8_t *dense) const;
  InlayStatus write(const InlayShape &shape, const uint8_t *dense);

private:
  void findLayout(const Graph &graph);
  InlayStatus commit(InlayShape wanted, bool willFill);
  InlayStatus checkLayout(const InlayShape &shape) const;
  /// Where a stripe of the view of that shape starts, if its first `axes` tell stripes apart.
  int64_t getOffset(const InlayShape &shape, size_t axes, int64_t stripe) const;
  void copy(const InlayShape &shape, const uint8_t *from, uint8_t *to) const;

  const fb::State *state = nullptr;
  SparseBlock buffer;
  /// The buffer's dimensions. Their rank is 0 if they are not known.
  InlayShape layout = {};
  /// How much of each axis is committed, up to the one that grows.
  InlayShape committed = {};
  size_t growingAxis = 0;
  /// The bytes from one index of each axis to the next.
  std::array<int64_t, INLAY_MAX_RANK> strides = {};
  /// With more stripes than this, the gaps between them are committed too.
  int64_t mostStripes = 0;
  bool isAllCommitted = true;
};

} // namespace inlay::runtime
