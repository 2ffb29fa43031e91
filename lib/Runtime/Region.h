// Memory objects, the ranges of bytes that calls are given, and who uses those in place.
#pragma once

#include "Object.h"

#include <sys/mman.h>

namespace inlay::runtime {

/// A shared mapping of a part of a file.
struct MemoryObject : Object {
  static constexpr Kind objectKind = Kind::Memory;

  InlayStatus create(uint64_t size, int newProtect, int descriptor, uint64_t offset);

  Mapping mapping;
  std::span<uint8_t> bytes;
  int protect = 0;
  /// Which file this is, and where `bytes` start in it. The inode is 0 if it tells nothing.
  uint64_t device = 0, inode = 0, fileOffset = 0;
};

/// Plain bytes of the caller's, or a part of a memory object, which it keeps alive.
struct Region {
  Region() = default;
  Region(const void *data, size_t count)
      : bytes(static_cast<uint8_t *>(const_cast<void *>(data)), count) {}

  /// `access` is PROT_READ or PROT_WRITE.
  InlayStatus open(InlayMemory handle, uint64_t offset, uint64_t length, int access);
  /// Also where two memory objects show the same bytes of a file at different addresses.
  bool overlaps(const Region &other) const;
  bool isAlignedTo(size_t alignment) const {
    return reinterpret_cast<uintptr_t>(bytes.data()) % alignment == 0;
  }

  Ref<MemoryObject> memory;
  std::span<uint8_t> bytes;
};

/// Keeps the runtime from writing over what it has verified and uses in place, in any context.
class Claim {
public:
  enum class Use : uint8_t { Constant, Written };

  Claim() = default;
  Claim(const Claim &) = delete;
  Claim &operator=(const Claim &) = delete;
  ~Claim() { drop(); }

  /// Fails if a part of a memory object is claimed for the other use. `newWhat` is a literal.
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
