// Reads files in place, and writes them whole or not at all. Every error names its file.
#pragma once

#include "inlay/Support/FileKind.h"
#include "inlay/Support/Result.h"

#include <memory>
#include <string>
#include <vector>

namespace inlay::platform {
class NewFile;
} // namespace inlay::platform

namespace inlay::support {

/// A read-only view of a file. Copies share it, and the bytes never move.
class MappedFile {
public:
  /// An empty file is no error. A pipe is read to its end.
  static Result<MappedFile> open(const std::string &path);

  Bytes bytes() const { return {data.get(), size}; }

private:
  std::shared_ptr<const uint8_t> data;
  size_t size = 0;
};

/// While it lives, it notes each regular file that its thread opens as a MappedFile. So a depfile
/// misses no reader, however deep that lies.
class ReadLog {
public:
  ReadLog();
  ReadLog(const ReadLog &) = delete;
  ~ReadLog();

  std::vector<std::string> paths;

private:
  ReadLog *outer;
};

/// Whether the file `owner` may name `path`: with all links followed, it must be a regular file in
/// or below the owner's folder, or below the folder that the owner is a link into. A path that does
/// not exist passes. An error's message continues a sentence that starts with the path.
Status checkIsBeside(const std::string &owner, const std::string &path);
/// The path for a `name` that is relative to the owner's folder, with the same check.
Result<std::string> findBeside(const std::string &owner, std::string_view name);

/// "'model.onnx' is not `expected`: it is a Git LFS pointer; fetch ...".
Error wrongKindOfFile(const std::string &path, Bytes bytes, const std::string &expected);

/// A file that takes its name on commit(), and otherwise leaves nothing behind. A symbolic link is
/// written through; a device or a pipe, which cannot be replaced, is written directly.
class OutputFile {
public:
  static Result<OutputFile> create(const std::string &path);
  OutputFile(OutputFile &&other) noexcept;
  OutputFile &operator=(OutputFile &&) = delete;
  ~OutputFile();

  Status write(Bytes bytes);
  /// Puts the bytes on the disk. Sync all files of a set before committing any.
  Status sync();
  Status commit();

private:
  explicit OutputFile(std::string path);
  /// Makes an error of errno, unless the call has succeeded.
  Status check(bool succeeded) const;

  std::string path;
  std::unique_ptr<platform::NewFile> file;
};

Status writeFile(const std::string &path, Bytes bytes);

} // namespace inlay::support
