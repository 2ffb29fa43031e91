// Maps a file, or reads what cannot be mapped.
#include "inlay/Runtime/Platform/Memory.h"
#include "inlay/Support/BuildFiles.h"
#include "inlay/Support/File.h"

#include <array>
#include <cerrno>
#include <vector>

#if __has_include(<sanitizer/asan_interface.h>) && !defined(_WIN32)
#include <sanitizer/asan_interface.h>
#else
#define ASAN_POISON_MEMORY_REGION(start, size) ((void)(start), (void)(size))
#define ASAN_UNPOISON_MEMORY_REGION(start, size) ((void)(start), (void)(size))
#endif

namespace inlay::support {

static thread_local ReadLog *readLog = nullptr;

ReadLog::ReadLog() : outer(std::exchange(readLog, this)) {}
ReadLog::~ReadLog() { readLog = outer; }

std::vector<std::string> listFilesRead() {
  return readLog ? readLog->paths : std::vector<std::string>();
}

/// Leaves the cause in errno when it returns null.
static std::shared_ptr<const uint8_t> map(const platform::File &file) {
  auto mapping = std::make_shared<platform::Mapping>();
  if (!mapping->mapFile(file))
    return nullptr;
  // AddressSanitizer would let a parser read on to the end of the page.
  constexpr size_t leastPage = 4096;
  size_t size = file.bytes, slack = -size % leastPage;
  ASAN_POISON_MEMORY_REGION(mapping->getBytes().data() + size, slack);
  return {mapping->getBytes().data(), [mapping, size, slack](uint8_t *start) {
            ASAN_UNPOISON_MEMORY_REGION(start + size, slack);
          }};
}

static bool readAll(const platform::File &file, std::vector<uint8_t> &bytes) {
  std::array<uint8_t, 1 << 16> block;
  int64_t count = 0;
  while ((count = file.read(block)) > 0)
    bytes.insert(bytes.end(), block.begin(), block.begin() + count);
  return count == 0;
}

Result<MappedFile> MappedFile::open(const std::string &path) {
  using platform::describeError;
  auto fail = [&](const std::string &why) { return Error{"cannot read '" + path + "': " + why}; };
  platform::File source;
  if (!source.open(path.c_str(), /*mayWait=*/true))
    return fail(errno == ENOENT ? "there is no such file; check the path" : describeError(errno));
  MappedFile file;
  if (source.kind == platform::FileKind::Regular) {
    if (readLog)
      readLog->paths.push_back(path);
    file.size = source.bytes;
    if (file.size != 0)
      file.data = map(source);
    if (file.size != 0 && !file.data)
      return fail(describeError(errno));
  } else if (source.kind == platform::FileKind::Pipe) {
    auto bytes = std::make_shared<std::vector<uint8_t>>();
    if (!readAll(source, *bytes))
      return fail(describeError(errno));
    file.size = bytes->size();
    file.data = {bytes, bytes->data()};
  } else {
    return fail(source.kind == platform::FileKind::Folder ? "it is a folder; name a file in it"
                                                          : "it is a device; name a file");
  }
  return file;
}

Error wrongKindOfFile(const std::string &path, Bytes bytes, const std::string &expected) {
  return {"'" + path + "' is not " + expected + ": it is " + describe(identify(bytes))};
}

} // namespace inlay::support
