// Checks the metadata of updatable tensors, the directory of their values, and the recipes.
#include "Verify.h"

namespace inlay::format {

static bool malformed(Problem &problem, const char *what) {
  return problem.set(Problem::Kind::Damaged, "has invalid metadata: %s", what);
}

static bool verifyRaw(const fb::RawTensor &tensor, uint32_t graphCount, Problem &problem) {
  auto bytes = int64_t(getElementBytes(tensor.type()));
  if (bytes == 0 || tensor.role() > fb::Role::MAX)
    return problem.set(Problem::Kind::Incompatible, "gives '%s' an unknown element type or role",
                       tensor.name()->c_str());
  if (tensor.dims()->size() > maxRank || !hasAlignedWords(tensor.dims()))
    return invalid(problem, tensor.name(), "has a malformed shape");
  for (int64_t dim : *tensor.dims())
    if (dim < 0 || !growWithinLimit(bytes, dim))
      return invalid(problem, tensor.name(), "has a shape that is malformed or too large");
  for (const fb::RawUse *use : *tensor.uses())
    if (use->graph() >= graphCount)
      return invalid(problem, tensor.name(), "belongs to no graph");
  return true;
}

/// Whether raw tensor `index` can give `count` scales or zero points.
static bool canQuantize(const fb::Updates *updates, int32_t index, uint32_t count, bool isScale) {
  if (index < 0 || !updates || uint32_t(index) >= updates->raw()->size())
    return index == -1;
  const fb::RawTensor &tensor = *updates->raw()->Get(index);
  uint64_t elements = getBytes(tensor) / getElementBytes(tensor.type());
  return (elements == 1 || elements == count) && tensor.isMixed() &&
         (isScale ? tensor.type() <= fb::ElementType::BF16 : tensor.type() >= fb::ElementType::I8);
}

static bool verifyQuantization(const fb::Metadata &metadata, Problem &problem) {
  for (const fb::Graph *graph : *metadata.graphs())
    for (const auto *tensors : {graph->inputs(), graph->outputs()})
      for (const fb::Tensor *tensor : *tensors)
        if (const fb::Quantization *given = tensor->quantization())
          if (uint32_t count = given->scales()->size();
              !canQuantize(metadata.updates(), given->rawScale(), count, true) ||
              !canQuantize(metadata.updates(), given->rawZeroPoint(), count, false))
            return invalid(problem, tensor->name(), "is quantized by a tensor that does not fit");
  return true;
}

bool verifyUpdates(const fb::Metadata &metadata, Problem &problem) {
  const fb::Updates *updates = metadata.updates();
  if (!updates)
    return verifyQuantization(metadata, problem);
  uint32_t graphCount = metadata.graphs()->size();
  for (const fb::RawTensor *tensor : *updates->raw())
    if (!verifyRaw(*tensor, graphCount, problem))
      return false;
  for (const fb::PreparedTensor *tensor : *updates->prepared())
    if (tensor->part() >= partCount || tensor->bytes() > maxBytes)
      return malformed(problem, "a prepared tensor is in no part, or too large");
  if (updates->tables()->size() != uint64_t(graphCount) * partCount)
    return malformed(problem, "the tables of updatable tensors do not match the graphs");
  for (uint32_t i = 0; i < updates->tables()->size(); ++i)
    for (uint32_t index : getTable(*updates, i / partCount, i % partCount))
      if (index >= updates->prepared()->size() ||
          getValuePart(*updates, false, index) != i % partCount)
        return malformed(problem, "a table names a tensor that is not of its part");
  return verifyQuantization(metadata, problem);
}

static bool fitsIn(uint64_t offset, uint64_t bytes, uint64_t size) {
  return offset % chunkAlignment == 0 && offset <= size && bytes <= size - offset;
}

static bool isSound(const Reader &reader, const ValueRecord &record) {
  const fb::Updates &updates = *reader.getMetadata().updates();
  if (record.graph >= reader.getMetadata().graphs()->size() || record.isRaw > 1 ||
      record.index >= (record.isRaw ? updates.raw()->size() : updates.prepared()->size()) ||
      !hasPart(getParts(reader.getSectionType()),
               getValuePart(updates, record.isRaw, record.index)))
    return false;
  if (record.chunk == noChunk)
    return record.isRaw || reader.hasChangesOnly();
  if (record.chunk >= reader.getHeader().chunkCount)
    return false;
  const ChunkEntry &chunk = reader.getChunk(record.chunk);
  return chunk.kind == (record.isRaw ? ChunkKind::RawValues : ChunkKind::PreparedValues) &&
         fitsIn(record.offset, getValueBytes(updates, record.isRaw, record.index), chunk.size);
}

bool Reader::verifyDirectory(Problem &problem) {
  if (!metadata->updates() && !isSection())
    return true;
  const ChunkEntry *chunk = findChunk(ChunkKind::Directory);
  if (!metadata->updates() || !chunk ||
      chunk->size % sizeof(ValueRecord) != sizeof(DirectoryHeader))
    return problem.set(Problem::Kind::Damaged, "is damaged: it has no directory of values");
  if (!verifyChunk(*chunk, problem))
    return false;
  const auto *header = reinterpret_cast<const DirectoryHeader *>(getBytes(*chunk).data());
  sectionType = header->type;
  records = {reinterpret_cast<const ValueRecord *>(header + 1), chunk->size / sizeof(ValueRecord)};
  if (getParts(sectionType) == 0)
    return problem.set(Problem::Kind::Incompatible, "has section type %u, which is unknown here",
                       unsigned(sectionType));
  auto isInPlace = [&](const ValueRecord &record) { return isSound(*this, record); };
  return (std::ranges::all_of(records, isInPlace) &&
          std::ranges::is_sorted(records, {}, &ValueRecord::graph)) ||
         problem.set(Problem::Kind::Damaged, "is damaged: a value is out of place");
}

static bool verifyInputs(const Reader &reader, const fb::Recipe &recipe, Parts &parts) {
  const fb::Updates &updates = *reader.getMetadata().updates();
  const ChunkEntry *constants = reader.findChunk(ChunkKind::Constants);
  for (const fb::RecipeInput *input : *recipe.inputs()) {
    if (input->raw() >= 0 && uint32_t(input->raw()) < updates.raw()->size())
      parts |= 1U << getValuePart(updates, true, input->raw());
    else if (input->raw() != -1 || !constants ||
             !fitsIn(input->offset(), input->bytes(), constants->size))
      return false;
  }
  return parts != 0;
}

static bool verifyRecipe(const Reader &reader, const fb::Authoring &authoring,
                         const fb::Recipe &recipe, Problem &problem) {
  const fb::Updates &updates = *reader.getMetadata().updates();
  Parts parts = 0;
  if (!verifyInputs(reader, recipe, parts))
    return malformed(problem, "a recipe has no raw input, or one that does not exist");
  uint32_t part = std::has_single_bit(parts) ? std::countr_zero(parts) : mixedPart;
  for (uint32_t index : *recipe.outputs())
    if (index >= updates.prepared()->size() || getValuePart(updates, false, index) != part)
      return malformed(problem, "a recipe's output is not of the part of its inputs");
  if (recipe.function() < 0)
    return (recipe.inputs()->size() == 1 && recipe.outputs()->size() == 1 &&
            getValueBytes(updates, true, recipe.inputs()->Get(0)->raw()) ==
                getValueBytes(updates, false, recipe.outputs()->Get(0))) ||
           malformed(problem, "a recipe with no function is no copy");
  for (const fb::PrepareCode *code : *authoring.codes())
    if (uint32_t(recipe.function()) >= code->entries()->size())
      return malformed(problem, "a recipe calls a function that does not exist");
  return true;
}

static bool isSound(const fb::PrepareCode &code, const ChunkEntry *chunk) {
  for (const fb::PrepareEntry *entry : *code.entries())
    if (!chunk || entry->offset() >= chunk->size || uint64_t(entry->arenaBytes()) > maxBytes ||
        uint64_t(entry->scratchBytes()) > INT32_MAX)
      return false;
  return chunk != nullptr;
}

static bool isSound(const fb::Origin &origin, const fb::Updates &updates) {
  for (const auto *weights : {origin.weights(), origin.constants()})
    for (const fb::OriginWeight *weight : *weights)
      if (weight->raw() >= int64_t(updates.raw()->size()) || !hasAlignedWords(weight->dims()))
        return false;
  return true;
}

const fb::Authoring *verifyAuthoring(const Reader &reader, Bytes bytes, Problem &problem) {
  if (!isFlatBuffer<fb::Authoring>(bytes, nullptr)) {
    malformed(problem, "its recipes are malformed");
    return nullptr;
  }
  const auto *authoring = flatbuffers::GetRoot<fb::Authoring>(bytes.data());
  for (const fb::Recipe *recipe : *authoring->recipes())
    if (!verifyRecipe(reader, *authoring, *recipe, problem))
      return nullptr;
  bool isWhole = authoring->origins()->size() == reader.getMetadata().graphs()->size();
  for (const fb::Origin *origin : *authoring->origins())
    isWhole = isWhole && isSound(*origin, *reader.getMetadata().updates());
  for (uint32_t i = 0; isWhole && i < authoring->codes()->size(); ++i)
    isWhole =
        isSound(*authoring->codes()->Get(i), reader.findChunk(ChunkKind::PrepareCode, noGraph, i));
  return isWhole || malformed(problem, "its prepare code or its origins are out of place")
             ? authoring
             : nullptr;
}

const fb::Authoring *Reader::openAuthoring(Problem &problem) const {
  const ChunkEntry *chunk = findChunk(ChunkKind::Recipes);
  if (!metadata->updates())
    problem.set(Problem::Kind::Unsupported,
                "has nothing updatable; compile the model with --updatable or --lora");
  else if (!chunk)
    problem.set(Problem::Kind::Unsupported,
                "has no authoring part; use the binary from before it was stripped");
  else if (verifyChunk(*chunk, problem))
    return verifyAuthoring(*this, getBytes(*chunk), problem);
  return nullptr;
}

} // namespace inlay::format
