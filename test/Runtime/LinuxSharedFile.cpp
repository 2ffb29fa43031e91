// A SharedFile is a memfd.
#include "SharedFile.h"

#include <sys/mman.h>

namespace inlay::test {

const bool SharedFile::mayExecute = true;

SharedFile::SharedFile() : fd(memfd_create("inlay-test", MFD_ALLOW_SEALING)) {
  EXPECT_EQ(ftruncate(fd, size), 0);
  data = static_cast<uint8_t *>(mmap(nullptr, size, readWrite, MAP_SHARED, fd, 0));
}

void SharedFile::unmap() {
  if (data)
    munmap(std::exchange(data, nullptr), size);
}

size_t SharedFile::countMappings(bool onlyExecutable) {
  std::ifstream maps("/proc/self/maps");
  size_t count = 0;
  for (std::string line; std::getline(maps, line);)
    count += line.find("memfd:inlay-test") != std::string::npos &&
             (!onlyExecutable || line.find("xs ") != std::string::npos);
  return count;
}

} // namespace inlay::test
