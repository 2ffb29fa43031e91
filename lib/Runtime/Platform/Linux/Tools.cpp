// A tool's process and paths on Linux.
#include "inlay/Runtime/Platform/Tools.h"

#include <glob.h>

#include <csignal>

namespace fs = std::filesystem;

namespace inlay::platform {

void prepareTool(int &, char **&) { std::signal(SIGXFSZ, SIG_IGN); }

fs::path findRealPath(const fs::path &path, std::error_code &problem) {
  return fs::canonical(path, problem);
}

fs::path followLinks(fs::path path) {
  constexpr int maxLinks = 40;
  for (int i = 0; i < maxLinks; ++i) {
    std::error_code notLink;
    fs::path target = fs::read_symlink(path, notLink);
    if (notLink)
      break;
    path = path.parent_path() / target;
  }
  return path;
}

bool matchesAnyFile(const std::string &pattern) {
  glob_t found = {};
  bool matches = glob(pattern.c_str(), 0, nullptr, &found) == 0;
  globfree(&found);
  return matches;
}

bool isReservedInFileName(std::string_view name, size_t at) { return name[at] == '/'; }

} // namespace inlay::platform
