// Writes a file beside its destination, and renames it once it is whole.
#include "inlay/Support/BuildFiles.h"
#include "inlay/Support/File.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <filesystem>

namespace fs = std::filesystem;

namespace inlay::support {

/// Where a chain of symbolic links ends, which need not exist yet.
static fs::path followLinks(fs::path path) {
  constexpr int maxLinks = 40;
  for (int i = 0; i < maxLinks; ++i) {
    std::error_code notLink;
    fs::path target = fs::read_symlink(path, notLink);
    if (notLink)
      break;
    path = path.parent_path() / target;
  }
  return path;
}

const std::string *findReplaced(const std::string &output, std::span<const std::string> files) {
  std::error_code ignored;
  auto resolve = [&](const std::string &path) {
    return fs::weakly_canonical(fs::absolute(followLinks(path), ignored), ignored);
  };
  bool exists = fs::exists(output, ignored);
  if (exists && !fs::is_regular_file(output, ignored))
    return nullptr;
  for (const std::string &file : files)
    if (exists ? fs::equivalent(output, file, ignored) : resolve(output) == resolve(file))
      return &file;
  return nullptr;
}

static fs::path getFolder(const fs::path &path) {
  return path.has_parent_path() ? path.parent_path() : ".";
}

static std::string getDescriptorPath(int descriptor) {
  return "/proc/self/fd/" + std::to_string(descriptor);
}

/// A file with no name vanishes even if the process is killed. Naming it later takes /proc.
static int openUnnamed(const fs::path &folder) {
  int descriptor = open(folder.c_str(), O_TMPFILE | O_WRONLY | O_CLOEXEC, 0666);
  if (descriptor < 0 || access(getDescriptorPath(descriptor).c_str(), F_OK) == 0)
    return descriptor;
  close(descriptor);
  return -1;
}

std::string OutputFile::getTemporaryName(unsigned attempt) const {
  return getFolder(destination) /
         (".inlay-" + std::to_string(getpid()) + "-" + std::to_string(attempt));
}

Error OutputFile::failure() const {
  std::string why = errno == ENOENT   ? "its folder does not exist; create it first"
                    : errno == EISDIR ? "it is a folder; name a file"
                    : errno == ENOSPC ? "the disk is full; make room, or write elsewhere"
                                      : std::strerror(errno);
  return {"cannot write '" + path + "': " + why};
}

Result<OutputFile> OutputFile::create(const std::string &path) {
  if (path.empty())
    return Error{"cannot write a file whose name is empty"};
  OutputFile file;
  file.path = path;
  struct stat status;
  bool exists = stat(path.c_str(), &status) == 0;
  if (!exists && errno != ENOENT)
    return file.failure();
  if (exists && !S_ISREG(status.st_mode)) {
    file.descriptor = open(path.c_str(), O_WRONLY | O_CLOEXEC);
    if (file.descriptor < 0)
      return file.failure();
    return file;
  }
  // Renaming would replace a file that its owner has protected.
  if (exists && access(path.c_str(), W_OK) != 0)
    return file.failure();

  file.destination = followLinks(path);
  file.descriptor = openUnnamed(getFolder(file.destination));
  for (unsigned attempt = 0; file.descriptor < 0; ++attempt) {
    std::string name = file.getTemporaryName(attempt);
    file.descriptor = open(name.c_str(), O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, 0666);
    if (file.descriptor >= 0)
      file.temporary = name;
    else if (errno != EEXIST)
      return file.failure();
  }
  if (exists)
    fchmod(file.descriptor, status.st_mode & 0777);
  return file;
}

OutputFile::OutputFile(OutputFile &&other) noexcept
    : descriptor(std::exchange(other.descriptor, -1)), path(std::move(other.path)),
      destination(std::move(other.destination)), temporary(std::exchange(other.temporary, {})) {}

OutputFile::~OutputFile() {
  if (descriptor >= 0)
    close(descriptor);
  if (!temporary.empty())
    unlink(temporary.c_str());
}

Status OutputFile::write(Bytes bytes) {
  constexpr size_t piece = size_t(8) << 20;
  while (!bytes.empty()) {
    // The disk takes the earlier pieces meanwhile, which leaves less for `sync` to wait for.
    if (bytes.size() >= piece)
      sync_file_range(descriptor, 0, 0, SYNC_FILE_RANGE_WRITE);
    ssize_t count = ::write(descriptor, bytes.data(), std::min(bytes.size(), piece));
    if (count >= 0)
      bytes = bytes.subspan(count);
    else if (errno != EINTR)
      return failure();
  }
  return ok();
}

Status OutputFile::sync() {
  if (!destination.empty() && fsync(descriptor) != 0 && errno != EINVAL)
    return failure();
  return ok();
}

Status OutputFile::commit() {
  if (Status synced = sync(); !synced || destination.empty())
    return synced;
  for (unsigned attempt = 0; temporary.empty(); ++attempt) {
    std::string name = getTemporaryName(attempt), source = getDescriptorPath(descriptor);
    if (linkat(AT_FDCWD, source.c_str(), AT_FDCWD, name.c_str(), AT_SYMLINK_FOLLOW) == 0)
      temporary = name;
    else if (errno != EEXIST)
      return failure();
  }
  if (rename(temporary.c_str(), destination.c_str()) != 0)
    return failure();
  temporary.clear();
  return ok();
}

Status writeFile(const std::string &path, Bytes bytes) {
  Result<OutputFile> file = OutputFile::create(path);
  if (!file)
    return file.error();
  Status written = file->write(bytes);
  return written ? file->commit() : written;
}

} // namespace inlay::support
