// Decides between using the caller's bytes in place and copying them.
#include "Storage.h"

#include "Linked.h"

namespace inlay::runtime {

InlayStatus Storage::allocateBlock(uint64_t count) {
  if (count > format::maxBytes)
    return invalid("a buffer cannot have %zu bytes", size_t(count));
  // Even an empty tensor has an address, which tells that its value is known.
  INLAY_TRY(block.reset(allocator, std::max<uint64_t>(count, 1), format::chunkAlignment));
  avoidWasteAtEnd(allocator, block);
  bytes = block.first(count);
  return INLAY_SUCCESS;
}

InlayStatus Storage::copy(format::Bytes from) {
  INLAY_TRY(allocateBlock(from.size()));
  if (!from.empty())
    std::memcpy(block.data(), from.data(), from.size());
  return INLAY_SUCCESS;
}

InlayStatus Storage::read(const char *path, uint64_t most) {
  Descriptor opened;
  uint64_t size = 0;
  INLAY_TRY(opened.open(path, size));
  if (size > most)
    return fail(INLAY_ERROR_SYSTEM, "cannot read '%s': it is too large for what it should be",
                path);
  INLAY_TRY(allocateBlock(size));
  return opened.read(path, block.first(size));
}

InlayStatus Storage::load(const char *path, const Region &from, const char *what,
                          Descriptor *opened) {
  if (path) {
    Descriptor brief;
    INLAY_TRY(file.mapFile(path, opened ? *opened : brief));
    bytes = file.getBytes();
  } else if (from.memory.get() && from.isAlignedTo(format::chunkAlignment)) {
    INLAY_TRY(borrowed.take(from, Claim::Use::Constant, what));
    bytes = from.bytes;
  } else {
    linkedText = findLinkedText(from.bytes);
    if (linkedText.empty())
      return copy(from.bytes);
    bytes = from.bytes;
  }
  return INLAY_SUCCESS;
}

bool Storage::allowExecution(format::Bytes code) const {
  const MemoryObject *memory = borrowed.getRegion().memory.get();
  return memory && memory->protect == PROT_READ &&
         reinterpret_cast<uintptr_t>(code.data()) % format::codeAlignment == 0 &&
         memory->mapping.allowExecution(code);
}

void Storage::watch() {
  if (borrowed.getRegion().memory.get())
    watched = format::digest(bytes);
}

} // namespace inlay::runtime
