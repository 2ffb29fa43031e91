// What the tools need of the system and the runtime does not. This part uses the C++ library.
#pragma once

#include "inlay/Runtime/Platform/Files.h"

#include <filesystem>
#include <string>

namespace inlay::platform {

/// Makes the arguments and the standard streams UTF-8, and a limit on file sizes a plain error.
void prepareTool(int &argc, char **&argv);

/// Make every path from text so. Its own constructor takes a `char` for Latin-1, or for the
/// system's code page, on Windows. `string()` gives UTF-8 again.
inline std::filesystem::path toPath(std::string_view text) {
  return std::u8string(text.begin(), text.end());
}

/// The absolute path of a file that exists, with all links followed.
std::filesystem::path findRealPath(const std::filesystem::path &path, std::error_code &problem);
/// Where a chain of symbolic links ends, which need not exist yet.
std::filesystem::path followLinks(std::filesystem::path path);
/// Whether any file matches the path when Make takes it for a pattern.
bool matchesAnyFile(const std::string &pattern);
/// Whether that character of a name would keep it from being the name of an ordinary file.
bool isReservedInFileName(std::string_view name, size_t at);

/// A file that takes its name on commit(), and otherwise leaves nothing behind. A symbolic link is
/// written through; a device or a pipe, which cannot be replaced, is written directly.
class NewFile {
public:
  NewFile() = default;
  NewFile(const NewFile &) = delete;
  NewFile &operator=(const NewFile &) = delete;
  ~NewFile();

  bool create(const std::string &path);
  bool write(std::span<const uint8_t> bytes) const;
  /// Puts the bytes on the disk.
  bool sync() const;
  bool commit();

private:
  std::filesystem::path getFolder() const;
  std::filesystem::path getTemporaryName(unsigned attempt) const;

  Handle handle = noHandle;
  /// What the commit replaces, if anything; and the name until then, if any.
  std::filesystem::path destination, temporary;
};

} // namespace inlay::platform
