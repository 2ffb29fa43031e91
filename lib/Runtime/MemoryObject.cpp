// Makes memory objects from file descriptors and from handles.
#include "Region.h"
#include "inlay/Format/Container.h"

#include <cerrno>
#include <cinttypes>

namespace inlay::runtime {

using platform::handleName;

static InlayStatus refuseMapping(int64_t handle, bool isWritable, int error) {
  if (error == EBADF)
    return invalid("the %s %" PRId64 " is not open", handleName, handle);
  if (error == ENOMEM)
    return fail(INLAY_ERROR_MEM_ALLOC, "there is no room to map the %s %" PRId64, handleName,
                handle);
  InlayStatus status = invalid("the %s %" PRId64 " cannot be mapped: %s", handleName, handle,
                               error == ESPIPE ? "it is a folder, a pipe or a socket"
                                               : platform::describeError(error));
  if (error == EACCES || error == EPERM)
    appendToError("; it must be open for reading%s",
                  isWritable ? " and writing, and not sealed against writes" : "");
  return status;
}

InlayStatus MemoryObject::create(uint64_t size, int newProtect, platform::Handle handle,
                                 uint64_t offset) {
  protect = newProtect;
  if (protect == 0 || (protect & ~(INLAY_PROTECT_READ | INLAY_PROTECT_WRITE)))
    return invalid("`protect` is %#x; give INLAY_PROTECT_READ, INLAY_PROTECT_WRITE or both",
                   unsigned(protect));
  if (size == 0)
    return invalid("a memory object cannot have 0 bytes");
  if (offset > INT64_MAX || size > INT64_MAX - offset)
    return invalid("%" PRIu64 " bytes at offset %" PRIu64 " overflow the size of a file", size,
                   offset);
  bool isWritable = protect & INLAY_PROTECT_WRITE;
  uint64_t fileBytes = 0;
  uint8_t *start = mapping.map(handle, offset, size, isWritable, fileBytes);
  if (!start && errno == ERANGE)
    return invalid("%" PRIu64 " bytes at offset %" PRIu64
                   " pass the end of the file, which has %" PRIu64,
                   size, offset, fileBytes);
  if (!start)
    return refuseMapping(handle, isWritable, errno);
  bytes = {start, size};
  fileOffset = offset;
  return INLAY_SUCCESS;
}

static InlayStatus createMemory(uint64_t size, int protect, platform::Handle handle,
                                uint64_t offset, InlayMemory *result) {
  Ref<MemoryObject> memory;
  INLAY_TRY(memory.create(nullptr));
  INLAY_TRY(memory->create(size, protect, handle, offset));
  return memory.publish(result);
}

} // namespace inlay::runtime

using namespace inlay::runtime;

size_t inlayGetPreferredAlignment() { return inlay::format::chunkAlignment; }

InlayStatus inlayMemoryCreateFromFd(uint64_t size, int protect, int fd, uint64_t offset,
                                    InlayMemory *memory) {
  INLAY_TRY(clearResult(memory, "memory"));
  return createMemory(size, protect, inlay::platform::getHandle(fd), offset, memory);
}

InlayStatus inlayMemoryCreateFromHandle(uint64_t size, int protect, void *handle, uint64_t offset,
                                        InlayMemory *memory) {
  INLAY_TRY(clearResult(memory, "memory"));
  if (!inlay::platform::hasOwnHandles)
    return fail(INLAY_ERROR_UNSUPPORTED_FEATURE,
                "only Windows has handles; use inlayMemoryCreateFromFd");
  return createMemory(size, protect, reinterpret_cast<inlay::platform::Handle>(handle), offset,
                      memory);
}

InlayStatus inlayMemoryFree(InlayMemory memory) { return freeHandle(memory, Kind::Memory); }

InlayStatus inlayMemoryGetInfo(InlayMemory handle, InlayMemoryInfo *info) {
  Ref<MemoryObject> memory;
  INLAY_TRY(memory.lookUp(handle));
  return writeInfo({0, memory->bytes.data(), memory->bytes.size(), memory->protect}, info);
}
