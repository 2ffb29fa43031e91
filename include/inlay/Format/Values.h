// The directory that says where a file holds the values of updatable tensors, and how both the
// compiler and the runtime lay those values out.
#pragma once

#include "inlay/Format/Container.h"
#include "inlay/Format/Metadata_generated.h"

namespace inlay::format {

/// The C API's InlaySectionType has the same values.
enum class SectionType : uint32_t { Updatable = 1, Weights, Quantization, Adapter };

/// Bit i stands for part i.
using Parts = uint32_t;
inline constexpr Parts allParts = (1U << partCount) - 1;
constexpr bool hasPart(Parts parts, uint32_t part) { return parts >> part & 1; }

/// These return 0 and null for an unknown type.
Parts getParts(SectionType type);
const char *getSectionTypeName(SectionType type);

/// A bias that the exporter dropped has the site number of its layer's matrix or filter, plus this.
inline constexpr uint32_t restoredBiasSite = 1U << 31;

inline constexpr uint32_t noChunk = UINT32_MAX;

/// One tensor, as one graph sees it.
struct ValueRecord {
  uint32_t graph;
  /// Whether `index` is that of a raw tensor, and not of a prepared one.
  uint32_t isRaw, index;
  /// noChunk for a tensor of which the file has only the digest.
  uint32_t chunk;
  /// From the start of the chunk.
  uint64_t offset;
  /// The digest of a raw tensor's bytes. For a prepared one that is left to the base, a digest of
  /// those of all the base's raw tensors.
  Hash digest;
};

/// The records follow it, to the end of the chunk. A context binary's type is Updatable.
struct DirectoryHeader {
  SectionType type;
  uint32_t reserved;
};

static_assert(sizeof(ValueRecord) == 40 && sizeof(DirectoryHeader) == 8);

// These take verified metadata.

uint32_t getPart(fb::Role role);
uint64_t getBytes(const fb::RawTensor &tensor);
uint64_t getValueBytes(const fb::Updates &updates, bool isRaw, uint32_t index);
uint32_t getValuePart(const fb::Updates &updates, bool isRaw, uint32_t index);
/// Null if the graph does not have the tensor.
const fb::RawUse *findUse(const fb::RawTensor &tensor, uint32_t graph);

inline const flatbuffers::Vector<uint32_t> &getTable(const fb::Updates &updates, uint32_t graph,
                                                     uint32_t part) {
  return *updates.tables()->Get(graph * partCount + part)->prepared();
}

/// Calls visit(isRaw, index) for a graph's tensors in these parts, in the order of a file.
template <typename Visit>
void forEachValue(const fb::Updates &updates, uint32_t graph, Parts parts, Visit visit) {
  for (uint32_t part = 0; part < partCount; ++part)
    if (hasPart(parts, part))
      for (uint32_t index : getTable(updates, graph, part))
        visit(false, index);
  for (uint32_t part = 0; part < partCount; ++part)
    for (uint32_t index = 0; hasPart(parts, part) && index < updates.raw()->size(); ++index)
      if (getValuePart(updates, true, index) == part && findUse(*updates.raw()->Get(index), graph))
        visit(true, index);
}

struct PlannedValue {
  ValueRecord record;
  /// Null to store only the digest.
  const uint8_t *data;
  /// The links of a hash table that `planValues` builds inside the values, since it must not
  /// allocate.
  const PlannedValue *bucket = nullptr, *next = nullptr;
};

/// The most chunks that the values of one graph take.
inline constexpr size_t valueChunksPerGraph = size_t(2) * partCount;

/// Assigns each value a chunk and an offset, and fills in `chunks` except for their offsets and
/// checksums. A value that an earlier graph has too is stored once, and its `data` becomes null.
/// `chunks[0]` will have the index `firstChunk`. Returns the number of chunks.
size_t planValues(const fb::Updates &updates, std::span<PlannedValue> values,
                  std::span<ChunkEntry> chunks, uint32_t firstChunk);

} // namespace inlay::format
