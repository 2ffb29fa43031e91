// Checks ranges of memory objects, alone and against each other.
#include "Region.h"

#include <cinttypes>

namespace inlay::runtime {

InlayStatus Region::open(InlayMemory handle, uint64_t offset, uint64_t length, int access) {
  INLAY_TRY(memory.lookUp(handle));
  size_t size = memory->bytes.size();
  if (offset > size || length > size - offset)
    return invalid("%" PRIu64 " bytes at offset %" PRIu64
                   " pass the end of the memory object, which has %zu",
                   length, offset, size);
  if (!(memory->protect & access))
    return access == INLAY_PROTECT_WRITE ? invalid("the memory object is read-only; create it with "
                                                   "INLAY_PROTECT_WRITE to write to it")
                                         : invalid("the memory object is write-only; create it "
                                                   "with INLAY_PROTECT_READ to read it");
  bytes = memory->bytes.subspan(offset, length);
  return INLAY_SUCCESS;
}

static uint64_t getAddress(const Region &region) {
  return reinterpret_cast<uintptr_t>(region.bytes.data());
}

static uint64_t getFileOffset(const Region &region) {
  return region.memory->fileOffset + (region.bytes.data() - region.memory->bytes.data());
}

bool Region::overlaps(const Region &other) const {
  if (bytes.empty() || other.bytes.empty())
    return false;
  bool isOneFile =
      memory.get() && other.memory.get() && memory->mapping.isOfSameFile(other.memory->mapping);
  auto getStart = isOneFile ? getFileOffset : getAddress;
  uint64_t ours = getStart(*this), theirs = getStart(other);
  return ours <= theirs ? theirs - ours < bytes.size() : ours - theirs < other.bytes.size();
}

static Claim *constants, *written;

InlayStatus Claim::take(const Region &newRegion, Use use, const char *newWhat) {
  drop();
  if (newRegion.memory.get()) {
    bool writes = use == Use::Written;
    GlobalLock lock;
    for (const Claim *other = writes ? constants : written; other; other = other->next)
      if (newRegion.overlaps(other->region))
        return invalid("%s would overwrite %s that is used in place; give them separate ranges",
                       writes ? newWhat : other->what, writes ? other->what : newWhat);
    // Other threads read these as soon as the lock is gone. The old region is empty.
    region = newRegion;
    what = newWhat;
    link = writes ? &written : &constants;
    next = std::exchange(*link, this);
    if (next)
      next->link = &next;
    return INLAY_SUCCESS;
  }
  region = newRegion;
  return INLAY_SUCCESS;
}

void Claim::drop() {
  if (region.memory.get()) {
    GlobalLock lock;
    *link = next;
    if (next)
      next->link = link;
  }
  region = {};
}

} // namespace inlay::runtime
