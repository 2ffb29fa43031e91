// Windows has no fnmatch.
#include "inlay/Support/Glob.h"

#include <cstdint>
#include <cwctype>
#include <optional>
#include <string>

namespace inlay::support {

/// Takes one character from the start of `glob`, with its backslash if it has one.
static uint8_t takeCharacter(std::string_view &glob) {
  size_t length = glob[0] == '\\' && glob.size() > 1 ? 2 : 1;
  uint8_t taken = glob[length - 1];
  glob.remove_prefix(length);
  return taken;
}

/// Takes a set from the start of `glob`, and tells whether it holds `c`. A bracket that is never
/// closed starts no set.
static std::optional<bool> takeSet(std::string_view &glob, uint8_t c) {
  std::string_view rest = glob.substr(1);
  bool isInverted = rest.starts_with('!') || rest.starts_with('^'), holds = false;
  rest.remove_prefix(isInverted ? 1 : 0);
  for (bool isFirst = true; !rest.empty(); isFirst = false) {
    if (rest[0] == ']' && !isFirst) {
      glob = rest.substr(1);
      return holds != isInverted;
    }
    if (size_t end = rest.find(":]", 2); rest.starts_with("[:") && end != std::string_view::npos) {
      holds |= c < 128 && std::iswctype(c, std::wctype(std::string(rest, 2, end - 2).c_str()));
      rest.remove_prefix(end + 2);
      continue;
    }
    uint8_t low = takeCharacter(rest), high = low;
    if (rest.size() > 1 && rest[0] == '-' && rest[1] != ']') {
      rest.remove_prefix(1);
      high = takeCharacter(rest);
    }
    holds |= low <= c && c <= high;
  }
  return std::nullopt;
}

/// Takes what stands for one character from the start of `glob`, and tells whether `c` fits it.
static bool takeAndMatch(std::string_view &glob, uint8_t c) {
  if (glob[0] == '[')
    if (std::optional<bool> holds = takeSet(glob, c))
      return *holds;
  bool isAny = glob[0] == '?', isCutShort = glob == "\\";
  return (takeCharacter(glob) == c || isAny) && !isCutShort;
}

bool matchesGlob(std::string_view glob, std::string_view name) {
  // After a mismatch, the latest star takes one more character.
  std::optional<std::string_view> afterStar;
  std::string_view retry;
  while (!name.empty()) {
    if (glob.starts_with('*')) {
      afterStar = glob = glob.substr(1);
      retry = name;
    } else if (!glob.empty() && takeAndMatch(glob, name[0])) {
      name.remove_prefix(1);
    } else if (afterStar) {
      glob = *afterStar;
      name = retry = retry.substr(1);
    } else {
      return false;
    }
  }
  return glob.find_first_not_of('*') == std::string_view::npos;
}

} // namespace inlay::support
