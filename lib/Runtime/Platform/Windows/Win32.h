// What the files of this folder share: the system's header, its errors and its paths.
#pragma once

#include "inlay/Runtime/Platform/Files.h"

// Windows 10.
#undef _WIN32_WINNT
#define _WIN32_WINNT 0x0A00 // NOLINT(bugprone-reserved-identifier)
#define WIN32_LEAN_AND_MEAN
#include <windows.h>

namespace inlay::platform {

inline HANDLE toNative(Handle handle) { return reinterpret_cast<HANDLE>(handle); }
inline Handle fromNative(HANDLE handle) { return reinterpret_cast<Handle>(handle); }

/// Returns `succeeded`. If that is false, it first sets errno from GetLastError.
bool checkCall(bool succeeded);

/// Opens a file or a folder, and leaves others free to rename and delete it.
Handle openPath(const wchar_t *path, DWORD access, DWORD sharing, DWORD disposition);
FileKind getKind(Handle handle, BY_HANDLE_FILE_INFORMATION &information);

/// By way of the one type of function from which compilers let any other be cast.
template <typename Function, typename Other>
Function castFunction(Other other) {
  return reinterpret_cast<Function>(reinterpret_cast<void (*)()>(other));
}

inline uint64_t combine(DWORD high, DWORD low) { return uint64_t(high) << 32 | low; }

/// A path in UTF-16, in a form to which the limit of 260 characters does not apply.
class WidePath {
public:
  explicit WidePath(const char *path);
  WidePath(const WidePath &) = delete;
  WidePath &operator=(const WidePath &) = delete;
  ~WidePath();

  /// Null, with errno set, if the path could not be converted.
  const wchar_t *text = nullptr;

private:
  wchar_t *storage = nullptr;
};

} // namespace inlay::platform
