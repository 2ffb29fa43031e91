// Maps what a handle of Windows stands for: a file, or a file mapping object.
#include "Win32.h"
#include "inlay/Runtime/Platform/Memory.h"

#include <atomic>
#include <cerrno>

namespace inlay::platform {

static uint8_t *failWith(int error) {
  errno = error;
  return nullptr;
}

/// Of a file mapping object, in whole pages: Win32 tells no more. 0 if it cannot be mapped at all.
static uint64_t getObjectBytes(HANDLE object, DWORD access) {
  void *view = MapViewOfFile(object, access, 0, 0, 0);
  if (!checkCall(view != nullptr))
    return 0;
  // Pages that are only reserved cannot be used.
  MEMORY_BASIC_INFORMATION region = {};
  VirtualQuery(view, &region, sizeof(region));
  UnmapViewOfFile(view);
  errno = EACCES;
  return region.State == MEM_COMMIT ? region.RegionSize : 0;
}

SharedMapping::~SharedMapping() {
  if (object != noHandle)
    CloseHandle(toNative(object));
}

uint8_t *SharedMapping::map(Handle handle, uint64_t offset, uint64_t bytes, bool isWritable,
                            uint64_t &fileBytes) {
  // Kernels read back what they wrote to an output.
  DWORD access = isWritable ? FILE_MAP_READ | FILE_MAP_WRITE : FILE_MAP_READ, flags = 0;
  // To Windows, noHandle is the process itself.
  if (handle == noHandle || !GetHandleInformation(toNative(handle), &flags))
    return failWith(EBADF);
  BY_HANDLE_FILE_INFORMATION file = {};
  FileKind kind = getKind(handle, file);
  if (kind == FileKind::Folder || kind == FileKind::Pipe)
    return failWith(ESPIPE);
  bool isFile = kind == FileKind::Regular;
  fileBytes = isFile ? combine(file.nFileSizeHigh, file.nFileSizeLow)
                     : getObjectBytes(toNative(handle), access);
  if (!isFile && fileBytes == 0)
    return failWith(errno == EBADF ? ENODEV : errno);
  if (offset + bytes > fileBytes)
    return failWith(ERANGE);

  HANDLE own = nullptr, process = GetCurrentProcess();
  if (isFile)
    own = CreateFileMappingW(toNative(handle), nullptr, isWritable ? PAGE_READWRITE : PAGE_READONLY,
                             0, 0, nullptr);
  else
    DuplicateHandle(process, toNative(handle), process, &own, 0, FALSE, DUPLICATE_SAME_ACCESS);
  if (!checkCall(own != nullptr))
    return nullptr;
  object = fromNative(own);
  volume = file.dwVolumeSerialNumber;
  number = combine(file.nFileIndexHigh, file.nFileIndexLow);

  SYSTEM_INFO system;
  GetSystemInfo(&system);
  uint64_t before = offset % system.dwAllocationGranularity, start = offset - before;
  if (!adopt(MapViewOfFile(own, access, DWORD(start >> 32), DWORD(start), before + bytes),
             before + bytes))
    return nullptr;
  return getBytes().data() + before;
}

bool SharedMapping::isOfSameFile(const SharedMapping &other) const {
  if (number != 0 || other.number != 0)
    return number == other.number && volume == other.volume;
  // mingw-w64 has no import library for this DLL.
  static std::atomic<decltype(&CompareObjectHandles)> compare;
  if (!compare)
    compare = castFunction<decltype(&CompareObjectHandles)>(
        GetProcAddress(GetModuleHandleW(L"kernelbase"), "CompareObjectHandles"));
  return object == other.object || compare.load()(toNative(object), toNative(other.object));
}

} // namespace inlay::platform
