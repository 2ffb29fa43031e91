// Reading files. Throughout Platform, paths are UTF-8, and a call that fails sets errno.
#pragma once

#include <cstdint>
#include <span>

namespace inlay::platform {

/// A file descriptor, or a HANDLE of Windows.
using Handle = intptr_t;
inline constexpr Handle noHandle = -1;

/// What the system calls a Handle, and whether that is something other than a descriptor.
#ifdef _WIN32
inline constexpr const char *handleName = "handle";
inline constexpr bool hasOwnHandles = true;
#else
inline constexpr const char *handleName = "descriptor";
inline constexpr bool hasOwnHandles = false;
#endif

/// The handle behind a descriptor of the C library, or noHandle.
Handle getHandle(int descriptor);

/// The text for a value of errno.
const char *describeError(int error);

enum class FileKind : uint8_t { Regular, Folder, Pipe, Device };

/// A file that is open for reading. It may be renamed or deleted meanwhile.
class File {
public:
  File() = default;
  File(const File &) = delete;
  File &operator=(const File &) = delete;
  ~File();

  /// Opens any kind of file. A pipe can be read only if the call may wait for its writer.
  bool open(const char *path, bool mayWait = false);
  /// Returns how many bytes it read: 0 at the end, and -1 on failure.
  int64_t read(std::span<uint8_t> into) const;

  Handle handle = noHandle;
  FileKind kind = FileKind::Regular;
  /// Of a regular file, when it was opened.
  uint64_t bytes = 0;
};

} // namespace inlay::platform
