// Writes a file beside its destination on Windows, and renames it once it is whole.
#include "Win32.h"
#include "inlay/Runtime/Platform/Tools.h"

#include <algorithm>
#include <cerrno>

namespace fs = std::filesystem;

namespace inlay::platform {

bool NewFile::create(const std::string &path) {
  // Renaming would replace a file that its owner has protected, so try to write to it.
  WidePath wide(path.c_str());
  handle = openPath(wide.text, GENERIC_WRITE, FILE_SHARE_READ | FILE_SHARE_WRITE, OPEN_EXISTING);
  if (handle == noHandle && errno != ENOENT)
    return false;
  if (handle != noHandle) {
    BY_HANDLE_FILE_INFORMATION information;
    FileKind kind = getKind(handle, information);
    errno = EISDIR;
    if (kind != FileKind::Regular)
      return kind != FileKind::Folder;
    CloseHandle(toNative(handle));
    handle = noHandle;
  }

  destination = followLinks(toPath(path));
  for (unsigned attempt = 0; handle == noHandle; ++attempt) {
    fs::path name = getTemporaryName(attempt);
    handle = openPath(WidePath(name.string().c_str()).text, GENERIC_WRITE, 0, CREATE_NEW);
    if (handle != noHandle)
      temporary = name;
    else if (errno != EEXIST)
      return false;
  }
  return true;
}

NewFile::~NewFile() {
  if (handle != noHandle)
    CloseHandle(toNative(handle));
  if (WidePath wide(temporary.string().c_str()); !temporary.empty() && wide.text)
    DeleteFileW(wide.text);
}

bool NewFile::write(std::span<const uint8_t> bytes) const {
  for (DWORD count = 0; !bytes.empty(); bytes = bytes.subspan(count))
    if (!checkCall(WriteFile(toNative(handle), bytes.data(),
                             std::min<size_t>(bytes.size(), 1 << 30), &count, nullptr)))
      return false;
  return true;
}

bool NewFile::sync() const {
  return destination.empty() || checkCall(FlushFileBuffers(toNative(handle)));
}

bool NewFile::commit() {
  if (destination.empty())
    return true;
  CloseHandle(toNative(handle));
  handle = noHandle;
  WidePath from(temporary.string().c_str()), to(destination.string().c_str());
  if (!from.text || !to.text)
    return false;
  if (!checkCall(MoveFileExW(from.text, to.text, MOVEFILE_REPLACE_EXISTING))) {
    // create() found the right to write, so what stands in the way is a program that uses the file.
    errno = errno == EACCES ? EBUSY : errno;
    return false;
  }
  temporary.clear();
  return true;
}

} // namespace inlay::platform
