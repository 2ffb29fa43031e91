// Reads files on Linux.
#include "inlay/Runtime/Platform/Files.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>

namespace inlay::platform {

Handle getHandle(int descriptor) { return descriptor; }

const char *describeError(int error) { return std::strerror(error); }

File::~File() {
  if (handle != noHandle)
    close(int(handle));
}

bool File::open(const char *path, bool mayWait) {
  handle = ::open(path, O_RDONLY | O_CLOEXEC | (mayWait ? 0 : O_NONBLOCK));
  struct stat status;
  if (handle == noHandle || fstat(int(handle), &status) != 0)
    return false;
  kind = S_ISREG(status.st_mode)    ? FileKind::Regular
         : S_ISDIR(status.st_mode)  ? FileKind::Folder
         : S_ISFIFO(status.st_mode) ? FileKind::Pipe
                                    : FileKind::Device;
  bytes = status.st_size;
  return true;
}

int64_t File::read(std::span<uint8_t> into) const {
  while (true)
    if (ssize_t count = ::read(int(handle), into.data(), into.size()); count >= 0 || errno != EINTR)
      return count;
}

} // namespace inlay::platform
