// The fuzzers' checks, and their files.
#include "Fuzz.h"

#include <fcntl.h>
#include <unistd.h>

#include <cstdio>
#include <filesystem>

namespace inlay::fuzz {

namespace fs = std::filesystem;

void require(bool holds, const std::string &what) {
  if (holds)
    return;
  std::fprintf(stderr, "this does not hold: %s\n", what.c_str());
  std::abort();
}

void touch(const void *data, size_t bytes) {
  std::array<char, 4096> copy;
  // The sanitizer checks a whole memcpy at once, which the compiler must not know to be one.
  static void *(*volatile copyBytes)(void *, const void *, size_t) = std::memcpy;
  for (size_t at = 0; at < bytes; at += copy.size())
    copyBytes(copy.data(), static_cast<const char *>(data) + at, std::min(copy.size(), bytes - at));
}

static fs::path getFiles() {
  const char *folder = std::getenv("INLAY_FUZZ_FILES");
  require(folder != nullptr, "INLAY_FUZZ_FILES names a folder that seeds.py filled");
  return folder;
}

std::string getBasePath(const std::string &name) {
  return getFiles() / "bases" / (name + ".inlay");
}

namespace {
struct OwnFolder {
  OwnFolder() { fs::copy(getFiles() / "beside", path); }
  ~OwnFolder() { fs::remove_all(path); }
  fs::path path = getFiles() / ("process-" + std::to_string(getpid()));
};
} // namespace

std::string saveInput(const std::string &name, Bytes input) {
  static const OwnFolder folder;
  std::string path = folder.path / name;
  // A file that is emptied or replaced would go to the disk each time.
  int file = open(path.c_str(), O_WRONLY | O_CREAT, 0600);
  require(write(file, input.data(), input.size()) == std::ssize(input) &&
              ftruncate(file, std::ssize(input)) == 0 && close(file) == 0,
          "the input can be saved");
  return path;
}

} // namespace inlay::fuzz
