// A SharedFile is a temporary file.
#include "SharedFile.h"

#include <windows.h>

// These need windows.h.
#include <psapi.h>

namespace inlay::test {

const bool SharedFile::mayExecute = false;

SharedFile::SharedFile() {
  std::string path = testing::TempDir() + "inlay-test-" + std::to_string(std::random_device()());
  fd = open(path.c_str(), O_CREAT | O_EXCL | O_RDWR | O_BINARY | O_TEMPORARY, 0600);
  HANDLE object = CreateFileMappingW(reinterpret_cast<HANDLE>(_get_osfhandle(fd)), nullptr,
                                     PAGE_READWRITE, 0, size, nullptr);
  data = static_cast<uint8_t *>(MapViewOfFile(object, FILE_MAP_WRITE, 0, 0, size));
  EXPECT_NE(data, nullptr);
  CloseHandle(object);
}

void SharedFile::unmap() {
  if (data)
    UnmapViewOfFile(std::exchange(data, nullptr));
}

size_t SharedFile::countMappings(bool onlyExecutable) {
  size_t count = 0;
  MEMORY_BASIC_INFORMATION region;
  for (char *at = nullptr; VirtualQuery(at, &region, sizeof(region)); at += region.RegionSize) {
    char name[MAX_PATH] = {};
    if (region.Type == MEM_MAPPED && GetMappedFileNameA(GetCurrentProcess(), at, name, MAX_PATH))
      count += std::strstr(name, "inlay-test-") &&
               (!onlyExecutable || region.Protect == PAGE_EXECUTE_READ);
  }
  return count;
}

} // namespace inlay::test
