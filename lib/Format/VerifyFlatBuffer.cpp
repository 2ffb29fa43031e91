// Bounds the work of verifying metadata. A FlatBuffer's tables may share a list, so a small file
// can describe a vast structure. Our writer shares no list, so such files are refused.
#include "Verify.h"

namespace inlay::format {
namespace {

/// Checks that a section's metadata lists no code. Only code has lists of strings, which the
/// FlatBuffer verifier does not count towards its limit.
struct MetadataWithoutCode : private flatbuffers::Table {
  // NOLINTNEXTLINE(readability-identifier-naming)
  bool Verify(flatbuffers::Verifier &verifier) const {
    if (!VerifyTableStart(verifier) || !VerifyOffsetRequired(verifier, fb::Metadata::VT_CODES))
      return false;
    const auto *codes = GetPointer<const flatbuffers::Vector<uint32_t> *>(fb::Metadata::VT_CODES);
    return verifier.VerifyVector(codes) && codes->size() == 0;
  }
};

} // namespace

static uint64_t countElements(const fb::Tensor &tensor) {
  uint64_t count = tensor.quantization() ? tensor.quantization()->scales()->size() : 0;
  for (const fb::Expression *dim : *tensor.dims())
    count += dim->postfix()->size();
  return count;
}

/// The total length of the lists that verification walks, and that have no fixed limit.
static uint64_t countElements(const fb::Metadata &metadata) {
  uint64_t count = 0;
  for (const fb::Graph *graph : *metadata.graphs()) {
    for (const auto *tensors : {graph->inputs(), graph->outputs()})
      for (const fb::Tensor *tensor : *tensors)
        count += countElements(*tensor);
    for (const fb::State *state : *graph->states())
      count += countElements(*state->tensor()) +
               (state->nextLength() ? state->nextLength()->postfix()->size() : 0);
    if (graph->guards())
      for (const fb::Guard *guard : *graph->guards())
        for (const fb::Expression *side : {guard->lhs(), guard->rhs()})
          count += side ? side->postfix()->size() : 0;
  }
  if (const fb::Updates *updates = metadata.updates()) {
    for (const fb::RawTensor *tensor : *updates->raw())
      count += tensor->uses()->size();
    for (const fb::PartTable *table : *updates->tables())
      count += table->prepared()->size();
  }
  return count;
}

bool isMetadata(Bytes bytes, bool isSection) {
  return (!isSection || isFlatBuffer<MetadataWithoutCode>(bytes, nullptr)) &&
         isFlatBuffer<fb::Metadata>(bytes, fb::MetadataIdentifier()) &&
         countElements(*fb::GetMetadata(bytes.data())) <= bytes.size() / 4;
}

} // namespace inlay::format
