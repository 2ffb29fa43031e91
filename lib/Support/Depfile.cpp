// Writes the files that an output was made from, in Make's syntax. Ninja and CMake read a part of
// it, and keep the backslash of an escape that they do not know.
#include "inlay/Runtime/Platform/Tools.h"
#include "inlay/Support/BuildFiles.h"

#include <algorithm>
#include <set>

namespace inlay::support {

static bool isOneOf(char c, std::string_view set) { return set.find(c) != std::string_view::npos; }

/// Whether Make treats the character specially at that position, and no escape works in all of
/// Make, Ninja and CMake.
static bool defeatsEscapes(const std::string &path, size_t at) {
  char c = path[at];
  if (at + 1 == path.size() ? isOneOf(c, "\\:& ") : c == '\\' && isOneOf(path[at + 1], "#:%=$"))
    return true;
  return isOneOf(c, ";|*?\t\n\v\f\r") || (at == 0 && c == '~');
}

/// Make takes brackets as they are only if, as a pattern, they match no file.
static bool matchesAsPattern(const std::string &path) {
  return path.find('[') != std::string::npos && platform::matchesAnyFile(path);
}

/// A pattern that matches the path. To Ninja, unlike one with `?`, it is one name.
static std::string toPattern(const std::string &path) {
  std::string pattern;
  for (size_t at = 0; at < path.size(); ++at)
    pattern += defeatsEscapes(path, at) || isOneOf(path[at], "\\[%=") ? "[!0]" : path.substr(at, 1);
  return pattern;
}

/// In a target, `=` would make an assignment of the rule, and `%` a pattern rule.
static std::string escape(const std::string &path, bool isTarget = false) {
  bool needsPattern = matchesAsPattern(path);
  for (size_t at = 0; at < path.size(); ++at)
    needsPattern |= defeatsEscapes(path, at) || (isTarget && path[at] == '=');
  std::string text;
  size_t backslashes = 0;
  for (char c : needsPattern ? toPattern(path) : path) {
    // Backslashes are special only before a blank, where each needs another.
    if (c == ' ')
      text.append(backslashes + 1, '\\');
    else if (c == '#' || c == ':' || (isTarget && c == '%'))
      text += '\\';
    else if (c == '$')
      text += '$';
    text += c;
    backslashes = c == '\\' ? backslashes + 1 : 0;
  }
  return text;
}

static bool hasEquals(const std::string &name) { return name.find('=') != std::string::npos; }

/// Make takes a list for an assignment if its first name has `=`, or is a word such as `export`.
static bool canLead(const std::string &name) {
  return !hasEquals(name) && name.find_first_of("./") != std::string::npos;
}

std::string formatDepfile(std::span<const std::string> targets,
                          std::span<const std::string> inputs) {
  std::vector<std::string> names;
  std::set<std::string> seen;
  for (const std::string &input : inputs)
    if (seen.insert(input).second)
      names.push_back(escape(input));
  auto lead = std::ranges::find_if(names, canLead);
  if (lead != names.end())
    std::rotate(names.begin(), lead, lead + 1);
  else if (std::ranges::any_of(names, hasEquals))
    names.insert(names.begin(), "/dev/null");

  std::string text;
  for (const std::string &target : targets)
    text += (text.empty() ? "" : " ") + escape(target, /*isTarget=*/true);
  text += ':';
  for (const std::string &name : names)
    text += " \\\n  " + name;
  text += '\n';
  for (const std::string &name : names)
    if (!hasEquals(name))
      text += name + ":\n";
  return text;
}

} // namespace inlay::support
