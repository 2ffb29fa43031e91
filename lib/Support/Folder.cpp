// Keeps the files that a stranger's file names inside that file's folder.
#include "inlay/Support/File.h"

#include <algorithm>
#include <filesystem>

namespace inlay::support {

namespace fs = std::filesystem;

/// Both are canonical. A folder that was not found is empty, and holds nothing.
static bool holds(const fs::path &folder, const fs::path &file) {
  return !folder.empty() && std::ranges::mismatch(folder, file).in1 == folder.end();
}

Status checkIsBeside(const std::string &owner, const std::string &path) {
  std::error_code problem;
  if (!fs::is_regular_file(owner, problem))
    return Error{"has no folder to lie in, since '" + owner + "' is not a regular file"};
  // Opening it fails too, and says why.
  if (!fs::exists(path, problem))
    return ok();
  fs::path file = fs::canonical(path, problem);
  if (problem)
    return Error{"cannot be followed: " + problem.message()};
  // A download cache keeps all files in one folder, and links to them from another. Whoever can
  // place the owner there could as well have it opened there.
  if (!holds(fs::canonical(fs::absolute(owner, problem).parent_path(), problem), file) &&
      !holds(fs::canonical(owner, problem).parent_path(), file))
    return Error{"leads to '" + file.string() + "', which is not inside the folder of '" + owner +
                 "'; if you trust it, copy that file there"};
  // A pipe would be waited for.
  if (!fs::is_regular_file(file, problem))
    return Error{"is not a regular file"};
  return ok();
}

Result<std::string> findBeside(const std::string &owner, std::string_view name) {
  fs::path relative = fs::path(name).lexically_normal();
  if (relative.empty() || relative.is_absolute() || *relative.begin() == ".." ||
      name.find('\0') != std::string_view::npos)
    return Error{"is not inside the folder of '" + owner + "'"};
  std::string path = fs::path(owner).parent_path() / relative;
  if (Status beside = checkIsBeside(owner, path); !beside)
    return beside.error();
  return path;
}

} // namespace inlay::support
