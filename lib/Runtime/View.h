// The values of one graph's updatable tensors. They are immutable, so an update swaps pointers.
#pragma once

#include "Storage.h"

namespace inlay::runtime {

namespace fb = format::fb;
using format::Hash;
using format::Parts;
class Image;

struct Value {
  /// Null for a raw tensor of which only the digest is known.
  const uint8_t *data = nullptr;
  Ref<Storage> owner;
  /// The digest of a raw tensor's bytes. Zero for a prepared tensor.
  Hash digest = {};

  bool isSet() const { return data || digest != Hash{}; }
};

/// Indexed as the binary numbers its tensors. Those that the graph does not have are not set.
struct Values {
  Array<Value> prepared, raw;

  InlayStatus create(const InlayAllocator &allocator, const fb::Updates &updates);
  Value &at(bool isRaw, uint32_t index) const { return isRaw ? raw[index] : prepared[index]; }
};

/// One part of a graph's updatable data (see format::weightsPart). Its prepared tensors were
/// computed from raw tensors with the digests in `values`.
struct Part : Object {
  static constexpr Kind objectKind = Kind::Internal;

  Values values;
  /// The addresses of the prepared tensors, in the order in which generated code indexes them.
  Array<const void *> table;
  Hash id = {};
};

/// All that one run of a graph sees. A part that the graph does not have is null.
struct View {
  const Image *image = nullptr;
  uint32_t graph = 0;
  std::array<Ref<Part>, format::partCount> parts;

  /// Not set if the graph does not have the tensor.
  Value get(bool isRaw, uint32_t index) const;
  /// Equal for views whose raw tensors are equal.
  Hash getId() const;
  /// Copies the values of these parts.
  void read(Parts which, Values &values) const;
  /// Replaces these parts by new ones.
  InlayStatus write(Parts which, const Values &values);
  /// Fails with `status` if a value lies in a memory object that changed after it was verified.
  InlayStatus requireUnchanged(InlayStatus status) const;
};

Hash combine(Hash first, Hash second);
/// The index of the first element that is NaN or outside the tensor's domain, or -1.
int64_t findForbidden(const fb::RawTensor &tensor, const uint8_t *data);
/// Describes such an element, for an error message.
const char *describeForbidden(const fb::RawTensor &tensor);

} // namespace inlay::runtime
