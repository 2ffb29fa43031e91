// Builds the parts of a graph's updatable data, and reads them.
#include "Image.h"

namespace inlay::runtime {

InlayStatus Values::create(const InlayAllocator &allocator, const fb::Updates &updates) {
  INLAY_TRY(prepared.reset(allocator, updates.prepared()->size()));
  return raw.reset(allocator, updates.raw()->size());
}

Value View::get(bool isRaw, uint32_t index) const {
  const Part *part = parts[format::getValuePart(*image->getUpdates(), isRaw, index)].get();
  return part ? part->values.at(isRaw, index) : Value();
}

Hash View::getId() const {
  Hash id = {};
  for (const Ref<Part> &part : parts)
    if (part.get())
      id = combine(id, part->id);
  return id;
}

void View::read(Parts which, Values &values) const {
  format::forEachValue(*image->getUpdates(), graph, which, [&](bool isRaw, uint32_t index) {
    values.at(isRaw, index) = get(isRaw, index);
  });
}

InlayStatus View::write(Parts which, const Values &values) {
  const fb::Updates &updates = *image->getUpdates();
  for (uint32_t number = 0; number < format::partCount; ++number) {
    bool isUsed = false;
    format::forEachValue(updates, graph, which & 1U << number,
                         [&](bool, uint32_t) { isUsed = true; });
    if (!isUsed)
      continue;
    const auto &table = format::getTable(updates, graph, number);
    Ref<Part> part;
    INLAY_TRY(part.create(&image->allocator));
    INLAY_TRY(part->values.create(image->allocator, updates));
    INLAY_TRY(part->table.reset(image->allocator, table.size()));
    format::forEachValue(updates, graph, 1U << number, [&](bool isRaw, uint32_t index) {
      part->values.at(isRaw, index) = values.at(isRaw, index);
      if (isRaw)
        part->id = combine(part->id, values.raw[index].digest);
    });
    for (uint32_t i = 0; i < table.size(); ++i)
      part->table[i] = values.prepared[table[i]].data;
    parts[number] = part;
  }
  return INLAY_SUCCESS;
}

InlayStatus View::requireUnchanged(InlayStatus status) const {
  if (!image->getUpdates())
    return INLAY_SUCCESS;
  auto forEachOwner = [&](auto visit) {
    format::forEachValue(*image->getUpdates(), graph, format::allParts,
                         [&](bool isRaw, uint32_t index) {
                           if (Value value = get(isRaw, index); value.owner.get())
                             visit(*value.owner);
                         });
  };
  bool hasChanged = false;
  forEachOwner([](Storage &owner) { owner.isVisited = false; });
  forEachOwner([&](Storage &owner) {
    hasChanged |= !std::exchange(owner.isVisited, true) && owner.hasChanged();
  });
  return hasChanged
             ? fail(status, "a tensor or a section was changed in its memory object while it was "
                            "used in place; put its bytes back, or return to the base")
             : INLAY_SUCCESS;
}

Hash combine(Hash first, Hash second) {
  const std::array both = {first, second};
  return format::digest(format::viewBytes(std::span<const Hash>(both)));
}

/// Compares bits, which raises no flag and holds in any floating-point mode.
template <typename Bits>
static int64_t findOutside(Bits infinity, const fb::RawTensor &tensor, const uint8_t *data) {
  uint64_t bytes = format::getBytes(tensor);
  Bits most = tensor.domain() == fb::Domain::Any ? infinity : infinity - 1;
  bool isPositive = tensor.domain() == fb::Domain::Positive;
  for (uint64_t i = 0; i < bytes / sizeof(Bits); ++i) {
    Bits bits = 0;
    std::memcpy(&bits, data + i * sizeof(Bits), sizeof(Bits));
    if (isPositive ? bits == 0 || bits > most : Bits(bits << 1) > Bits(most << 1))
      return int64_t(i);
  }
  return -1;
}

const char *describeForbidden(const fb::RawTensor &tensor) {
  return tensor.domain() == fb::Domain::Any      ? "NaN"
         : tensor.domain() == fb::Domain::Finite ? "a scale that is not finite"
                                                 : "a scale that is not positive and finite";
}

int64_t findForbidden(const fb::RawTensor &tensor, const uint8_t *data) {
  switch (tensor.type()) {
  case fb::ElementType::F16:
    return findOutside<uint16_t>(0x7c00, tensor, data);
  case fb::ElementType::BF16:
    return findOutside<uint16_t>(0x7f80, tensor, data);
  case fb::ElementType::F32:
    return findOutside<uint32_t>(0x7f80'0000, tensor, data);
  case fb::ElementType::F64:
    return findOutside<uint64_t>(0x7ff0'0000'0000'0000, tensor, data);
  default:
    return -1;
  }
}

} // namespace inlay::runtime
