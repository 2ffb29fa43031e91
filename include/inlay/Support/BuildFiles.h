// The files by which a build system talks to a tool: response files in, dependency files out.
#pragma once

#include "inlay/Support/Result.h"

#include <span>
#include <string>
#include <vector>

namespace inlay::support {

/// The arguments after the program's name, with the words of FILE in place of each `@FILE`.
/// Blanks part the words. Quotes of either kind keep blanks, a backslash keeps the next character
/// or joins two lines (but not on Windows), and a line that starts with `#` is a comment. A word
/// that starts with a bare
/// `@` names another file, from the working folder.
Result<std::vector<std::string>> expandResponseFiles(int argc, char **argv);

/// What this thread's innermost ReadLog has noted; nothing if it has none.
std::vector<std::string> listFilesRead();

/// The first of `files` that writing `output` would replace, or null. Neither need exist yet. A
/// device, such as /dev/null, is never replaced.
const std::string *findReplaced(const std::string &output, std::span<const std::string> files);

/// A rule that Make, Ninja and CMake read. Each input is listed once, and gets an empty rule of its
/// own, so that Make runs the tool again when an input is gone. A name that they cannot all
/// read is spelled for Make; the others then miss that file, and run the tool every time.
std::string formatDepfile(std::span<const std::string> targets,
                          std::span<const std::string> inputs);

} // namespace inlay::support
