// Writes a file whole or not at all, and says why not.
#include "inlay/Runtime/Platform/Tools.h"
#include "inlay/Support/BuildFiles.h"
#include "inlay/Support/File.h"

#include <cerrno>

namespace fs = std::filesystem;

namespace inlay::support {

const std::string *findReplaced(const std::string &output, std::span<const std::string> files) {
  std::error_code ignored;
  auto resolve = [&](const fs::path &path) {
    return fs::weakly_canonical(fs::absolute(platform::followLinks(path), ignored), ignored);
  };
  fs::path target = platform::toPath(output);
  bool exists = fs::exists(target, ignored);
  if (exists && !fs::is_regular_file(target, ignored))
    return nullptr;
  for (const std::string &file : files)
    if (fs::path path = platform::toPath(file);
        exists ? fs::equivalent(target, path, ignored) : resolve(target) == resolve(path))
      return &file;
  return nullptr;
}

Status OutputFile::check(bool succeeded) const {
  if (succeeded)
    return ok();
  std::string why = errno == ENOENT   ? "its folder does not exist; create it first"
                    : errno == EISDIR ? "it is a folder; name a file"
                    : errno == ENOSPC ? "the disk is full; make room, or write elsewhere"
                                      : platform::describeError(errno);
  return Error{"cannot write '" + path + "': " + why};
}

OutputFile::OutputFile(std::string path)
    : path(std::move(path)), file(std::make_unique<platform::NewFile>()) {}
OutputFile::OutputFile(OutputFile &&) noexcept = default;
OutputFile::~OutputFile() = default;

Result<OutputFile> OutputFile::create(const std::string &path) {
  if (path.empty())
    return Error{"cannot write a file whose name is empty"};
  OutputFile output(path);
  if (Status created = output.check(output.file->create(path)); !created)
    return created.error();
  return output;
}

Status OutputFile::write(Bytes bytes) { return check(file->write(bytes)); }

Status OutputFile::sync() { return check(file->sync()); }

Status OutputFile::commit() { return check(file->sync() && file->commit()); }

Status writeFile(const std::string &path, Bytes bytes) {
  Result<OutputFile> file = OutputFile::create(path);
  if (!file)
    return file.error();
  Status written = file->write(bytes);
  return written ? file->commit() : written;
}

} // namespace inlay::support
