// Reads files on Windows, and translates its paths and errors.
#include "Win32.h"

#include <io.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <string_view>

namespace inlay::platform {

static int toErrno(DWORD error) {
  constexpr DWORD dynamicCodeBlocked = 1655;
  switch (error) {
  case ERROR_FILE_NOT_FOUND:
  case ERROR_PATH_NOT_FOUND:
  case ERROR_INVALID_DRIVE:
  case ERROR_BAD_NETPATH:
  case ERROR_BAD_NET_NAME:
    return ENOENT;
  case ERROR_ACCESS_DENIED:
  case ERROR_WRITE_PROTECT:
  case dynamicCodeBlocked:
    return EACCES;
  case ERROR_SHARING_VIOLATION:
  case ERROR_LOCK_VIOLATION:
  case ERROR_USER_MAPPED_FILE:
    return EBUSY;
  case ERROR_NOT_ENOUGH_MEMORY:
  case ERROR_OUTOFMEMORY:
  case ERROR_COMMITMENT_LIMIT:
  case ERROR_NO_SYSTEM_RESOURCES:
    return ENOMEM;
  case ERROR_DISK_FULL:
  case ERROR_HANDLE_DISK_FULL:
    return ENOSPC;
  case ERROR_FILE_EXISTS:
  case ERROR_ALREADY_EXISTS:
    return EEXIST;
  case ERROR_INVALID_HANDLE:
    return EBADF;
  case ERROR_NO_UNICODE_TRANSLATION:
  case ERROR_INVALID_NAME:
    return EILSEQ;
  case ERROR_FILENAME_EXCED_RANGE:
    return ENAMETOOLONG;
  case ERROR_INVALID_PARAMETER:
    return EINVAL;
  default:
    return EIO;
  }
}

bool checkCall(bool succeeded) {
  if (!succeeded)
    errno = toErrno(GetLastError());
  return succeeded;
}

const char *describeError(int error) {
  return error == EBUSY    ? "another program has it open"
         : error == EILSEQ ? "its path is not UTF-8, or has a character that Windows reserves"
                           : std::strerror(error);
}

WidePath::WidePath(const char *path) {
  constexpr DWORD most = 32768;
  constexpr std::wstring_view local = L"\\\\?\\", network = L"\\\\?\\UNC";
  storage =
      static_cast<wchar_t *>(std::malloc((network.size() + size_t(2) * most) * sizeof(wchar_t)));
  if (!storage) {
    errno = ENOMEM;
    return;
  }
  wchar_t *full = storage + network.size(), *given = full + most;
  if (std::strlen(path) >= most) {
    errno = ENAMETOOLONG;
    return;
  }
  if (!checkCall(MultiByteToWideChar(CP_UTF8, MB_ERR_INVALID_CHARS, path, -1, given, most) != 0))
    return;
  DWORD length = GetFullPathNameW(given, most, full, nullptr);
  if (length == 0 || length >= most) {
    errno = length == 0 ? ENOENT : ENAMETOOLONG;
    return;
  }
  // A drive's path gets a prefix, and a server's gets one in place of its first backslash. A
  // device's has one already.
  bool hasDrive = full[1] == L':', isDevice = !hasDrive && (full[2] == L'?' || full[2] == L'.');
  std::wstring_view prefix = hasDrive ? local : isDevice ? L"" : network;
  wchar_t *start = full + (hasDrive || isDevice ? 0 : 1) - prefix.size();
  std::ranges::copy(prefix, start);
  text = start;
}

WidePath::~WidePath() { std::free(storage); }

Handle openPath(const wchar_t *path, DWORD access, DWORD sharing, DWORD disposition) {
  if (!path)
    return noHandle;
  Handle handle = fromNative(CreateFileW(path, access, sharing | FILE_SHARE_DELETE, nullptr,
                                         disposition, FILE_FLAG_BACKUP_SEMANTICS, nullptr));
  checkCall(handle != noHandle);
  return handle;
}

FileKind getKind(Handle handle, BY_HANDLE_FILE_INFORMATION &information) {
  DWORD type = GetFileType(toNative(handle));
  if (type != FILE_TYPE_DISK || !GetFileInformationByHandle(toNative(handle), &information))
    return type == FILE_TYPE_PIPE ? FileKind::Pipe : FileKind::Device;
  return information.dwFileAttributes & FILE_ATTRIBUTE_DIRECTORY ? FileKind::Folder
                                                                 : FileKind::Regular;
}

Handle getHandle(int descriptor) {
  return descriptor < 0 ? noHandle : std::max(_get_osfhandle(descriptor), noHandle);
}

File::~File() {
  if (handle != noHandle)
    CloseHandle(toNative(handle));
}

// Opening a pipe never waits here.
bool File::open(const char *path, bool) {
  handle = openPath(WidePath(path).text, GENERIC_READ, FILE_SHARE_READ | FILE_SHARE_WRITE,
                    OPEN_EXISTING);
  if (handle == noHandle)
    return false;
  BY_HANDLE_FILE_INFORMATION information = {};
  kind = getKind(handle, information);
  bytes = combine(information.nFileSizeHigh, information.nFileSizeLow);
  return true;
}

int64_t File::read(std::span<uint8_t> into) const {
  DWORD count = 0, wanted = std::min<size_t>(into.size(), 1 << 30);
  bool isRead = ReadFile(toNative(handle), into.data(), wanted, &count, nullptr);
  return checkCall(isRead || GetLastError() == ERROR_BROKEN_PIPE) ? int64_t(count) : -1;
}

} // namespace inlay::platform
