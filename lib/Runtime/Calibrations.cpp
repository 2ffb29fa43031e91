// Converts each calibration of an input or output once, when it is first asked for.
#include "Calibrations.h"

#include "Image.h"
#include "inlay/Format/Quantization.h"

namespace inlay::runtime {

Calibrations::~Calibrations() {
  // One by one, since a long list would overflow the stack.
  while (first.get()) {
    Ref<Entry> next = first->next;
    first = next;
  }
}

InlayStatus Calibrations::describe(const fb::Tensor &tensor, const View &view,
                                   InlayTensorInfo &info) {
  const fb::Quantization *quantization = tensor.quantization();
  if (!quantization || (quantization->rawScale() < 0 && quantization->rawZeroPoint() < 0))
    return INLAY_SUCCESS;
  auto get = [&](int32_t index) {
    Value value = index < 0 ? Value() : view.get(true, index);
    return format::RawValue{value.data, value.digest};
  };
  format::RawValue scale = get(quantization->rawScale()), zero = get(quantization->rawZeroPoint());
  Hash id = combine(scale.digest, zero.digest);

  Lock lock(mutex);
  Entry *entry = first.get();
  while (entry && (entry->tensor != &tensor || entry->id != id))
    entry = entry->next.get();
  if (!entry) {
    const InlayAllocator &allocator = view.image->allocator;
    Ref<Entry> added;
    INLAY_TRY(added.create(&allocator));
    INLAY_TRY(added->scales.reset(allocator, info.scaleCount));
    INLAY_TRY(added->zeroPoints.reset(allocator, info.scaleCount));
    if (!format::readQuantization(*quantization, view.image->getUpdates(), scale, zero,
                                  added->scales.data(), added->zeroPoints.data()))
      return fail(INLAY_ERROR_DAMAGED_BINARY, "the quantization of '%s' is damaged", info.name);
    added->tensor = &tensor;
    added->id = id;
    added->next = first;
    first = added;
    entry = first.get();
  }
  info.scales = entry->scales.data();
  info.zeroPoints = entry->zeroPoints.data();
  return INLAY_SUCCESS;
}

} // namespace inlay::runtime
