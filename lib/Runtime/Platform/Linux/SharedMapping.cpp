// Maps what a descriptor of Linux stands for: a file, a memfd, a dma-buf or a device.
#include "Pages.h"
#include "inlay/Runtime/Platform/Memory.h"

#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#include <cerrno>
#include <optional>

namespace inlay::platform {

/// The file's size. None for a device that does not report one, whose driver checks the range
/// itself.
static std::optional<uint64_t> getFileBytes(int descriptor, const struct stat &status) {
  // musl takes the request as an int.
  if (uint64_t bytes = 0;
      S_ISBLK(status.st_mode) && ioctl(descriptor, uint32_t(BLKGETSIZE64), &bytes) == 0)
    return bytes;
  // A dma-buf is no regular file, and has a size.
  if (S_ISREG(status.st_mode) || status.st_size > 0)
    return status.st_size;
  return std::nullopt;
}

static uint64_t getPageBytes(int descriptor) {
  // HUGETLBFS_MAGIC, of the kernel's headers, which a toolchain for musl may lack.
  constexpr uint32_t hugetlbfs = 0x958458f6;
  struct statfs system;
  bool isHuge = fstatfs(descriptor, &system) == 0 && system.f_type == hugetlbfs;
  return isHuge ? system.f_bsize : getPageBytes();
}

static uint8_t *failWith(int error) {
  errno = error;
  return nullptr;
}

SharedMapping::~SharedMapping() = default;

uint8_t *SharedMapping::map(Handle handle, uint64_t offset, uint64_t bytes, bool isWritable,
                            uint64_t &fileBytes) {
  int descriptor = int(handle);
  struct stat status;
  if (fstat(descriptor, &status) != 0)
    return nullptr;
  if (S_ISDIR(status.st_mode) || S_ISFIFO(status.st_mode) || S_ISSOCK(status.st_mode))
    return failWith(ESPIPE);
  // mmap takes a range past the end, and the first access to it kills the process.
  std::optional<uint64_t> size = getFileBytes(descriptor, status);
  fileBytes = size.value_or(0);
  if (size && offset + bytes > *size)
    return failWith(ERANGE);

  uint64_t page = getPageBytes(descriptor), intoPage = offset % page,
           length = roundUp(intoPage + bytes, page);
  // Kernels read back what they wrote to an output.
  int protect = isWritable ? PROT_READ | PROT_WRITE : PROT_READ;
  void *start = mmap(nullptr, length, protect, MAP_SHARED, descriptor, off_t(offset - intoPage));
  // Older Linux refuses any shared mapping of a memfd that is sealed against writes. Its bytes
  // cannot change, so a private one shows the same pages.
  if (start == MAP_FAILED && errno == EPERM && !isWritable)
    start = mmap(nullptr, length, protect, MAP_PRIVATE, descriptor, off_t(offset - intoPage));
  if (!adopt(start, length))
    return nullptr;
  volume = status.st_dev;
  // The buffers of a device such as /dev/zero or ashmem are distinct, and all have its inode.
  number = size ? status.st_ino : 0;
  return getBytes().data() + intoPage;
}

bool SharedMapping::isOfSameFile(const SharedMapping &other) const {
  return number != 0 && number == other.number && volume == other.volume;
}

} // namespace inlay::platform
