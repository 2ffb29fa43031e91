// Checks what the FlatBuffer verifier cannot: indices, bounds, and that no size can overflow.
#include "Verify.h"

namespace inlay::format {

std::span<Range> getBounds(const fb::Graph &graph, std::span<Range> storage) {
  size_t count = 0;
  for (const fb::Symbol *symbol : *graph.symbols())
    storage[count++] = {symbol->lower(), symbol->upper()};
  return storage.first(count);
}

/// The upper bound of a size, or -1 if it is malformed, negative or too large.
static int64_t getLargest(const fb::Expression &size, std::span<const Range> bounds) {
  std::optional<Range> range =
      hasAlignedWords(size.postfix()) ? evaluate(size, bounds) : std::nullopt;
  return range && range->upper >= 0 && range->upper <= maxBytes ? range->upper : -1;
}

static bool verifyTensor(const fb::Tensor &tensor, std::span<const Range> bounds,
                         Problem &problem) {
  auto bytes = int64_t(getElementBytes(tensor.type()));
  if (bytes == 0)
    return problem.set(Problem::Kind::Incompatible, "gives '%s' an unknown element type",
                       tensor.name()->c_str());
  if (tensor.dims()->size() > maxRank)
    return invalid(problem, tensor.name(), "has too many dimensions");
  for (const fb::Expression *dim : *tensor.dims()) {
    int64_t size = getLargest(*dim, bounds);
    if (size < 0 || !growWithinLimit(bytes, size))
      return invalid(problem, tensor.name(), "has a shape that is malformed or too large");
  }
  const fb::Quantization *quantization = tensor.quantization();
  if (quantization && (quantization->scales()->size() != quantization->zeroPoints()->size() ||
                       !hasAlignedWords(quantization->zeroPoints())))
    return invalid(problem, tensor.name(), "has scales that do not match its zero points");
  return true;
}

static bool verifyState(const fb::State &state, std::span<const Range> bounds, Problem &problem) {
  const fb::Tensor &tensor = *state.tensor();
  if (!verifyTensor(tensor, bounds, problem))
    return false;
  auto bytes = int64_t(getElementBytes(tensor.type()));
  for (const fb::Expression *dim : *tensor.dims())
    bytes *= getLargest(*dim, bounds);
  if (state.bytes() < bytes || state.bytes() > maxBytes)
    return invalid(problem, tensor.name(), "has a size that does not fit its shape");
  if (state.length() != -1 && (size_t(state.length()) >= bounds.size() || !state.nextLength() ||
                               getLargest(*state.nextLength(), bounds) < 0))
    return invalid(problem, tensor.name(), "has a malformed length");
  return true;
}

/// The runtime finds a length in the tensor's shape, and what is filled once needs such a length.
static bool verifyLengths(const fb::Graph &graph, Problem &problem) {
  std::array<bool, maxSymbols> isLength = {};
  for (const fb::State *state : *graph.states()) {
    if (state->length() == -1)
      continue;
    auto isIt = [&](const fb::Expression *dim) {
      return getSoleSymbol(*dim) == size_t(state->length());
    };
    if (std::none_of(state->tensor()->dims()->begin(), state->tensor()->dims()->end(), isIt))
      return invalid(problem, state->tensor()->name(), "has a malformed length");
    isLength[state->length()] = true;
  }
  for (const fb::State *state : *graph.states())
    if (int32_t symbol = state->filledAtZero();
        symbol != -1 &&
        (state->length() != -1 || size_t(symbol) >= maxSymbols || !isLength[symbol]))
      return invalid(problem, state->tensor()->name(), "is filled at a length that no cache has");
  return true;
}

static bool verifyGuard(const fb::Guard &guard, std::span<const Range> bounds, Problem &problem) {
  auto isSound = [&](const fb::Expression *side) {
    return side && hasAlignedWords(side->postfix()) && evaluate(*side, bounds);
  };
  return (!guard.lhs() && !guard.rhs()) || (isSound(guard.lhs()) && isSound(guard.rhs())) ||
         invalid(problem, guard.node(), "has a malformed guard");
}

static bool verifyEntry(const fb::Entry &entry, const fb::Graph &graph, uint64_t codeBytes,
                        std::span<const Range> bounds, Problem &problem) {
  if (entry.offset() >= codeBytes)
    return invalid(problem, graph.name(), "has its entry outside the code");
  if (getLargest(*entry.arenaBytes(), bounds) < 0 || entry.scratchBytes() < 0 ||
      entry.scratchBytes() > INT32_MAX)
    return invalid(problem, graph.name(),
                   "needs an amount of memory that is malformed or too large");
  // A step's costs are not verified here. Only profiles use them, and check them as they do.
  for (const fb::Step *step : *entry.steps())
    if (!hasAlignedWords(step->flops()->postfix()) || !hasAlignedWords(step->bytes()->postfix()))
      return invalid(problem, graph.name(), "has a malformed step");
  return true;
}

static bool verifyGraph(const Reader &reader, uint32_t index, Problem &problem) {
  const fb::Graph &graph = *reader.getMetadata().graphs()->Get(index);
  if (graph.symbols()->size() > maxSymbols)
    return invalid(problem, graph.name(), "has too many symbols");
  for (const fb::Symbol *symbol : *graph.symbols())
    if (symbol->lower() < 0 || symbol->lower() > symbol->upper())
      return invalid(problem, symbol->name(), "has bounds that hold no size");
  std::array<Range, maxSymbols> storage;
  std::span<Range> bounds = getBounds(graph, storage);

  for (const auto *tensors : {graph.inputs(), graph.outputs()})
    for (const fb::Tensor *tensor : *tensors)
      if (!verifyTensor(*tensor, bounds, problem))
        return false;
  for (const fb::State *state : *graph.states())
    if (!verifyState(*state, bounds, problem))
      return false;
  if (!verifyLengths(graph, problem))
    return false;
  for (uint32_t i = 0; graph.guards() && i < graph.guards()->size(); ++i)
    if (!verifyGuard(*graph.guards()->Get(i), bounds, problem))
      return false;
  for (const fb::Code *code : *reader.getMetadata().codes())
    if (!verifyEntry(*code->entries()->Get(index), graph, reader.getChunk(code->chunk()).size,
                     bounds, problem))
      return false;
  return true;
}

bool Reader::verifyMetadata(Problem &problem) {
  const ChunkEntry *chunk = findChunk(ChunkKind::Metadata);
  if (!chunk)
    return problem.set(Problem::Kind::Damaged, "is damaged: it has no metadata");
  if (!verifyChunk(*chunk, problem))
    return false;
  Bytes bytes = getBytes(*chunk);
  if (!isMetadata(bytes, isSection()))
    return problem.set(Problem::Kind::Damaged, "is damaged: its metadata is malformed");
  metadata = fb::GetMetadata(bytes.data());

  for (const fb::Code *code : *metadata->codes()) {
    if (code->chunk() >= getHeader().chunkCount || getChunk(code->chunk()).kind != ChunkKind::Code)
      return invalid(problem, code->level(), "has no chunk of code");
    if (const ChunkEntry *directory = findChunk(ChunkKind::Directory);
        directory && directory < &getChunk(code->chunk()))
      return invalid(problem, code->level(), "has its code after the directory");
    if (code->entries()->size() != metadata->graphs()->size())
      return invalid(problem, code->level(), "does not have one entry for each graph");
  }
  for (uint32_t i = 0; i < metadata->graphs()->size(); ++i)
    if (!verifyGraph(*this, i, problem))
      return false;
  return verifyUpdates(*metadata, problem);
}

} // namespace inlay::format
