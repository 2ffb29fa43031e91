// Commits the stripes of a cache as far as they are in use, and copies them in and out.
#include "Cache.h"

#include "inlay/abi.h"

#include <bit>

namespace inlay::runtime {

void Cache::findLayout(const Graph &graph) {
  const auto &dims = *state->tensor()->dims();
  InlayShape shape = evaluateShape(*state->tensor(), graph.bounds);
  while (growingAxis < shape.rank &&
         format::getSoleSymbol(*dims[growingAxis]) != size_t(state->length()))
    ++growingAxis;
  if (growingAxis == shape.rank)
    return;
  shape.dims[growingAxis] = 1;
  auto bytesPerLength = int64_t(getBytes(*state->tensor(), shape));
  if (bytesPerLength <= 0 || state->bytes() % bytesPerLength != 0)
    return;
  shape.dims[growingAxis] = state->bytes() / bytesPerLength;
  // For a formula, the compiler may have found a tighter bound than we can. It has not if our
  // bounds account for all the bytes.
  auto isFormula = [](const fb::Expression *dim) { return dim->postfix()->size() != 1; };
  if (std::any_of(dims.begin(), dims.end(), isFormula) &&
      shape.dims[growingAxis] != evaluateSize(*state->nextLength(), graph.bounds).upper)
    return;
  layout = shape;
  auto stride = int64_t(format::getElementBytes(state->tensor()->type()));
  for (size_t axis = layout.rank; axis-- > 0; stride *= layout.dims[axis])
    strides[axis] = stride;
}

InlayStatus Cache::create(const Graph &graph, const fb::State &newState) {
  state = &newState;
  // Each stripe takes two of the 65,530 mappings that Linux gives a process.
  mostStripes = 4096 / graph.signature->states()->size();
  INLAY_TRY(buffer.create(graph.allocator, state->bytes(), INLAY_ABI_ALIGNMENT));
  findLayout(graph);
  isAllCommitted =
      !buffer.needsCommitting() || layout.rank == 0 || graph.bounds[state->length()].lower != 0;
  return isAllCommitted ? buffer.commit(0, state->bytes()) : INLAY_SUCCESS;
}

static int64_t multiply(const InlayShape &shape, size_t axes) {
  int64_t product = 1;
  for (int64_t dim : std::span(shape.dims, axes))
    product *= dim;
  return product;
}

int64_t Cache::getOffset(const InlayShape &shape, size_t axes, int64_t stripe) const {
  int64_t offset = 0;
  for (size_t axis = axes; axis-- > 0; stripe /= shape.dims[axis])
    offset += stripe % shape.dims[axis] * strides[axis];
  return offset;
}

InlayStatus Cache::commit(InlayShape wanted, bool willFill) {
  if (isAllCommitted)
    return INLAY_SUCCESS;
  constexpr int64_t fewestRows = 64;
  int64_t &rows = wanted.dims[growingAxis];
  rows = int64_t(std::bit_ceil<uint64_t>(std::max(rows, fewestRows)));
  for (size_t axis = 0; axis <= growingAxis; ++axis)
    wanted.dims[axis] = std::clamp(wanted.dims[axis], committed.dims[axis], layout.dims[axis]);
  int64_t stripes = multiply(wanted, growingAxis);
  if (stripes == 0 || std::equal(wanted.dims, wanted.dims + growingAxis + 1, committed.dims))
    return INLAY_SUCCESS;

  int64_t bytes = rows * strides[growingAxis];
  if (stripes > mostStripes)
    INLAY_TRY(buffer.commit(0, getOffset(wanted, growingAxis, stripes - 1) + bytes));
  else
    for (int64_t stripe = 0; stripe < stripes; ++stripe)
      INLAY_TRY(buffer.commit(getOffset(wanted, growingAxis, stripe), bytes, willFill));
  committed = wanted;
  return INLAY_SUCCESS;
}

InlayStatus Cache::makeRoom(std::span<const Range> symbols, bool willFill) {
  if (isAllCommitted)
    return INLAY_SUCCESS;
  InlayShape wanted = evaluateShape(*state->tensor(), symbols);
  wanted.dims[growingAxis] = evaluateSize(*state->nextLength(), symbols).upper;
  return commit(wanted, willFill);
}

InlayStatus Cache::checkLayout(const InlayShape &shape) const {
  if (layout.rank != 0 &&
      std::equal(shape.dims, shape.dims + shape.rank, layout.dims, std::less_equal()))
    return INLAY_SUCCESS;
  return fail(INLAY_ERROR_UNSUPPORTED_FEATURE,
              "the binary does not tell how the state '%s' lies in memory; compile the model with "
              "a number or a range for each of its dimensions",
              state->tensor()->name()->c_str());
}

/// One of `from` and `to` is the buffer, and the other is dense.
void Cache::copy(const InlayShape &shape, const uint8_t *from, uint8_t *to) const {
  // The view is contiguous from its last axis that does not fill the buffer's.
  size_t axes = shape.rank - 1;
  while (axes > 0 && shape.dims[axes] == layout.dims[axes])
    --axes;
  int64_t bytes = shape.dims[axes] * strides[axes];
  for (int64_t stripe = 0, stripes = multiply(shape, axes); bytes > 0 && stripe < stripes;
       ++stripe) {
    int64_t inBuffer = getOffset(shape, axes, stripe), inDense = stripe * bytes;
    std::memcpy(to + (to == data() ? inBuffer : inDense),
                from + (to == data() ? inDense : inBuffer), bytes);
  }
}

InlayStatus Cache::read(const InlayShape &shape, uint8_t *dense) const {
  INLAY_TRY(checkLayout(shape));
  copy(shape, data(), dense);
  return INLAY_SUCCESS;
}

InlayStatus Cache::write(const InlayShape &shape, const uint8_t *dense) {
  INLAY_TRY(checkLayout(shape));
  INLAY_TRY(commit(shape, /*willFill=*/true));
  copy(shape, dense, data());
  return INLAY_SUCCESS;
}

} // namespace inlay::runtime
