// Confines the files that an untrusted file refers to, to that file's folder.
#include "inlay/Runtime/Platform/Tools.h"
#include "inlay/Support/File.h"

#include <algorithm>
#include <filesystem>

namespace inlay::support {

namespace fs = std::filesystem;
using platform::toPath;

/// Both are canonical. A folder that was not found is empty, and holds nothing.
static bool holds(const fs::path &folder, const fs::path &file) {
  return !folder.empty() && std::ranges::mismatch(folder, file).in1 == folder.end();
}

/// Hugging Face's cache keeps a large file once for all repositories, as CACHE/blobs/ab/abDIGEST,
/// and links to it from CACHE/models--OWNER--NAME/blobs. Both arguments have canonical folders.
static bool leadsToSharedBlob(const fs::path &link, const fs::path &file) {
  constexpr size_t digestLength = 64;
  fs::path repository = link.parent_path().parent_path();
  std::string digest = file.filename().string();
  return link.parent_path().filename() == "blobs" &&
         repository.filename().string().find("--") != std::string::npos &&
         digest.size() == digestLength &&
         digest.find_first_not_of("0123456789abcdef") == std::string::npos &&
         file == repository.parent_path() / "blobs" / digest.substr(0, 2) / digest;
}

/// Where a file lies, with all links followed. A shared blob counts as lying in the repository
/// that links to it.
static fs::path locate(const fs::path &path, std::error_code &problem) {
  constexpr int maxLinks = 40;
  fs::path file = platform::findRealPath(path, problem);
  std::error_code ended;
  fs::path link = fs::absolute(path, ended);
  for (int i = 0; i < maxLinks && !problem && fs::is_symlink(link, ended); ++i) {
    link = platform::findRealPath(link.parent_path(), ended) / link.filename();
    if (leadsToSharedBlob(link, file))
      return link;
    link = link.parent_path() / fs::read_symlink(link, ended);
  }
  return file;
}

Status checkIsBeside(const std::string &owner, const std::string &path) {
  std::error_code problem;
  if (!fs::is_regular_file(toPath(owner), problem))
    return Error{"has no folder to lie in, since '" + owner + "' is not a regular file"};
  // Opening it fails too, and says why.
  if (!fs::exists(toPath(path), problem))
    return ok();
  fs::path file = locate(toPath(path), problem);
  if (problem)
    return Error{"cannot be followed: " + problem.message()};
  // A download cache keeps all files in one folder, and links to them from another. Whoever can
  // place the owner there could as well have it opened there.
  if (!holds(platform::findRealPath(fs::absolute(toPath(owner), problem).parent_path(), problem),
             file) &&
      !holds(locate(toPath(owner), problem).parent_path(), file))
    return Error{"leads to '" + file.string() + "', which is not inside the folder of '" + owner +
                 "'; if you trust it, copy that file there"};
  // Opening a pipe would block.
  if (!fs::is_regular_file(file, problem))
    return Error{"is not a regular file"};
  return ok();
}

Result<std::string> findBeside(const std::string &owner, std::string_view name) {
  fs::path relative = toPath(name).lexically_normal();
  if (relative.empty() || relative.has_root_path() || *relative.begin() == ".." ||
      name.find('\0') != std::string_view::npos)
    return Error{"is not inside the folder of '" + owner + "'"};
  std::string path = (toPath(owner).parent_path() / relative).string();
  if (Status beside = checkIsBeside(owner, path); !beside)
    return beside.error();
  return path;
}

} // namespace inlay::support
