// Matches names against the shell's patterns, alike on every system.
#pragma once

#include <string_view>

namespace inlay::support {

/// As fnmatch with no flags, in the C locale: `*`, `?`, `[a-z]`, `[!a]`, `[[:digit:]]`, and `\` to
/// take the next character as it is.
bool matchesGlob(std::string_view glob, std::string_view name);

} // namespace inlay::support
