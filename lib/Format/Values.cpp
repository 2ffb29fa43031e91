// Facts about updatable tensors, and the places of their values in a file.
#include "inlay/Format/Values.h"

#include "inlay/Format/Expression.h"

#include <utility>

namespace inlay::format {

Parts getParts(SectionType type) {
  switch (type) {
  case SectionType::Updatable:
    return allParts;
  case SectionType::Weights:
    return 1U << weightsPart;
  case SectionType::Quantization:
    return 1U << quantizationPart;
  case SectionType::Adapter:
    return 1U << adapterPart;
  }
  return 0;
}

const char *getSectionTypeName(SectionType type) {
  static constexpr const char *names[] = {"UPDATABLE", "UPDATABLE_WEIGHTS", "UPDATABLE_QUANT_PARAM",
                                          "ADAPTER"};
  return getParts(type) != 0 ? names[uint32_t(type) - 1] : nullptr;
}

uint32_t getPart(fb::Role role) {
  if (role == fb::Role::Weight)
    return weightsPart;
  return role == fb::Role::Quantization ? quantizationPart : adapterPart;
}

uint64_t getBytes(const fb::RawTensor &tensor) {
  uint64_t bytes = getElementBytes(tensor.type());
  for (int64_t dim : *tensor.dims())
    bytes *= dim;
  return bytes;
}

uint64_t getValueBytes(const fb::Updates &updates, bool isRaw, uint32_t index) {
  return isRaw ? getBytes(*updates.raw()->Get(index)) : updates.prepared()->Get(index)->bytes();
}

uint32_t getValuePart(const fb::Updates &updates, bool isRaw, uint32_t index) {
  return isRaw ? getPart(updates.raw()->Get(index)->role())
               : updates.prepared()->Get(index)->part();
}

const fb::RawUse *findUse(const fb::RawTensor &tensor, uint32_t graph) {
  for (const fb::RawUse *use : *tensor.uses())
    if (use->graph() == graph)
      return use;
  return nullptr;
}

static const ValueRecord *findEqual(const PlannedValue *other, const PlannedValue &value,
                                    uint64_t bytes) {
  for (; other; other = other->next)
    if (other->record.index == value.record.index && other->record.isRaw == value.record.isRaw &&
        (other->data == value.data || std::memcmp(other->data, value.data, bytes) == 0))
      return &other->record;
  return nullptr;
}

size_t planValues(const fb::Updates &updates, std::span<PlannedValue> values,
                  std::span<ChunkEntry> chunks, uint32_t firstChunk) {
  size_t count = 0;
  for (size_t i = 0; i < values.size(); ++i) {
    ValueRecord &record = values[i].record;
    record.chunk = noChunk;
    record.offset = 0;
    if (!values[i].data)
      continue;
    uint64_t bytes = getValueBytes(updates, record.isRaw, record.index);
    const PlannedValue *&bucket = values[record.index % values.size()].bucket;
    if (const ValueRecord *equal = findEqual(bucket, values[i], bytes)) {
      record.chunk = equal->chunk;
      record.offset = equal->offset;
      values[i].data = nullptr;
      continue;
    }
    values[i].next = std::exchange(bucket, &values[i]);
    ChunkKind kind = record.isRaw ? ChunkKind::RawValues : ChunkKind::PreparedValues;
    uint32_t part = getValuePart(updates, record.isRaw, record.index);
    ChunkEntry *chunk = count == 0 ? nullptr : &chunks[count - 1];
    if (!chunk || chunk->kind != kind || chunk->graph != record.graph || chunk->part != part) {
      chunk = &chunks[count++];
      *chunk = {kind, 0, record.graph, part, 0, 0, 0, {}};
    }
    record.chunk = firstChunk + count - 1;
    record.offset = alignUp(chunk->size, chunkAlignment);
    chunk->size = record.offset + bytes;
  }
  return count;
}

} // namespace inlay::format
