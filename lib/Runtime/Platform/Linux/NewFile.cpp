// Writes a file beside its destination on Linux, and renames it once it is whole.
#include "inlay/Runtime/Platform/Tools.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>

namespace fs = std::filesystem;

namespace inlay::platform {

static std::string getDescriptorPath(Handle descriptor) {
  return "/proc/self/fd/" + std::to_string(descriptor);
}

/// A file with no name vanishes even if the process is killed. Naming it later takes /proc.
static Handle openUnnamed(const fs::path &folder) {
  int descriptor = open(folder.c_str(), O_TMPFILE | O_WRONLY | O_CLOEXEC, 0666);
  if (descriptor < 0 || access(getDescriptorPath(descriptor).c_str(), F_OK) == 0)
    return descriptor;
  close(descriptor);
  return noHandle;
}

bool NewFile::create(const std::string &path) {
  struct stat status;
  bool exists = stat(path.c_str(), &status) == 0;
  if (!exists && errno != ENOENT)
    return false;
  if (exists && !S_ISREG(status.st_mode)) {
    handle = open(path.c_str(), O_WRONLY | O_CLOEXEC);
    return handle != noHandle;
  }
  // Renaming would replace a file that its owner has protected.
  if (exists && access(path.c_str(), W_OK) != 0)
    return false;

  destination = followLinks(path);
  handle = openUnnamed(getFolder());
  for (unsigned attempt = 0; handle == noHandle; ++attempt) {
    fs::path name = getTemporaryName(attempt);
    handle = open(name.c_str(), O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, 0666);
    if (handle != noHandle)
      temporary = name;
    else if (errno != EEXIST)
      return false;
  }
  if (exists)
    fchmod(int(handle), status.st_mode & 0777);
  return true;
}

NewFile::~NewFile() {
  if (handle != noHandle)
    close(int(handle));
  if (!temporary.empty())
    unlink(temporary.c_str());
}

bool NewFile::write(std::span<const uint8_t> bytes) const {
  constexpr size_t piece = size_t(8) << 20;
  while (!bytes.empty()) {
    // The disk takes the earlier pieces meanwhile, which leaves less for `sync` to wait for.
    if (bytes.size() >= piece)
      sync_file_range(int(handle), 0, 0, SYNC_FILE_RANGE_WRITE);
    ssize_t count = ::write(int(handle), bytes.data(), std::min(bytes.size(), piece));
    if (count >= 0)
      bytes = bytes.subspan(count);
    else if (errno != EINTR)
      return false;
  }
  return true;
}

bool NewFile::sync() const {
  return destination.empty() || fsync(int(handle)) == 0 || errno == EINVAL;
}

bool NewFile::commit() {
  if (destination.empty())
    return true;
  for (unsigned attempt = 0; temporary.empty(); ++attempt) {
    fs::path name = getTemporaryName(attempt);
    std::string source = getDescriptorPath(handle);
    if (linkat(AT_FDCWD, source.c_str(), AT_FDCWD, name.c_str(), AT_SYMLINK_FOLLOW) == 0)
      temporary = name;
    else if (errno != EEXIST)
      return false;
  }
  if (rename(temporary.c_str(), destination.c_str()) != 0)
    return false;
  temporary.clear();
  return true;
}

} // namespace inlay::platform
