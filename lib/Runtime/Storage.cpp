// Decides between using the caller's bytes in place and copying them.
#include "Storage.h"

#include "Linked.h"

#include <cerrno>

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

static InlayStatus refuseFile(const char *path, const char *why = nullptr) {
  if (!why)
    why =
        errno == ENOENT ? "there is no such file; check the path" : platform::describeError(errno);
  return fail(INLAY_ERROR_SYSTEM, "cannot read '%s': %s", path, why);
}

static InlayStatus openRegular(platform::File &file, const char *path) {
  if (!file.open(path))
    return refuseFile(path);
  return file.kind == platform::FileKind::Regular
             ? INLAY_SUCCESS
             : refuseFile(path, "it is a folder, a pipe or a device; name a file");
}

InlayStatus Storage::read(const char *path, uint64_t most) {
  platform::File opened;
  INLAY_TRY(openRegular(opened, path));
  if (opened.bytes > most)
    return refuseFile(path, "it is too large for what it should be");
  INLAY_TRY(allocateBlock(opened.bytes));
  for (std::span<uint8_t> rest = block.first(opened.bytes); !rest.empty();) {
    int64_t count = opened.read(rest);
    if (count <= 0)
      return refuseFile(path, count == 0 ? "it was cut short while it was read" : nullptr);
    rest = rest.subspan(count);
  }
  return INLAY_SUCCESS;
}

InlayStatus Storage::load(const char *path, const Region &from, const char *what,
                          platform::File *opened) {
  if (path) {
    platform::File brief, &source = opened ? *opened : brief;
    INLAY_TRY(openRegular(source, path));
    if (source.bytes != 0 && !file.mapFile(source))
      return refuseFile(path);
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
  return memory && memory->protect == INLAY_PROTECT_READ &&
         reinterpret_cast<uintptr_t>(code.data()) % format::codeAlignment == 0 &&
         memory->mapping.allowExecution(code);
}

void Storage::watch() {
  if (borrowed.getRegion().memory.get())
    watched = format::digest(bytes);
}

} // namespace inlay::runtime
