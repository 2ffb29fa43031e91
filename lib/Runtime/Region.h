// Memory objects, the byte ranges that callers pass, and claims on the ranges that are used in
// place.
#pragma once

#include "Object.h"

namespace inlay::runtime {

/// A shared mapping of a range of a file.
struct MemoryObject : Object {
  static constexpr Kind objectKind = Kind::Memory;

  InlayStatus create(uint64_t size, int newProtect, platform::Handle handle, uint64_t offset);

  platform::SharedMapping mapping;
  std::span<uint8_t> bytes;
  int protect = 0;
  /// Where `bytes` start in the file.
  uint64_t fileOffset = 0;
};

/// Plain bytes of the caller's, or a range of a memory object, which it keeps alive.
struct Region {
  Region() = default;
  Region(const void *data, size_t count)
      : bytes(static_cast<uint8_t *>(const_cast<void *>(data)), count) {}

  /// `access` is INLAY_PROTECT_READ or INLAY_PROTECT_WRITE.
  InlayStatus open(InlayMemory handle, uint64_t offset, uint64_t length, int access);
  /// Also true where two memory objects map the same bytes of a file at different addresses.
  bool overlaps(const Region &other) const;
  bool isAlignedTo(size_t alignment) const {
    return reinterpret_cast<uintptr_t>(bytes.data()) % alignment == 0;
  }

  Ref<MemoryObject> memory;
  std::span<uint8_t> bytes;
};

/// Registers a range as read in place or as written, across all contexts. This keeps the runtime
/// from writing over bytes that it has verified and still uses.
class Claim {
public:
  enum class Use : uint8_t { Constant, Written };

  Claim() = default;
  Claim(const Claim &) = delete;
  Claim &operator=(const Claim &) = delete;
  ~Claim() { drop(); }

  /// Fails if the region overlaps one in a memory object that is claimed for the other use.
  /// `newWhat` names it in errors, and must be a string literal.
  InlayStatus take(const Region &newRegion, Use use, const char *newWhat);
  void drop();
  const Region &getRegion() const { return region; }

private:
  Region region;
  const char *what = nullptr;
  /// The claims of one use are a list, under the GlobalLock. `link` points to what points here.
  Claim *next = nullptr, **link = nullptr;
};

} // namespace inlay::runtime
