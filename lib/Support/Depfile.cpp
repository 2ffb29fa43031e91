// Writes the files that an output was made from, in Make's syntax.
#include "inlay/Support/BuildFiles.h"

#include <algorithm>
#include <set>

namespace inlay::support {

static std::string escape(const std::string &path) {
  std::string text;
  size_t backslashes = 0;
  for (char c : path) {
    // Backslashes are special only before a blank, where each needs another.
    if (c == ' ' || c == '\t')
      text.append(backslashes + 1, '\\');
    else if (c == '#' || c == ':')
      text += '\\';
    else if (c == '$')
      text += '$';
    text += c;
    backslashes = c == '\\' ? backslashes + 1 : 0;
  }
  return text;
}

std::string formatDepfile(std::span<const std::string> targets,
                          std::span<const std::string> inputs) {
  std::vector<std::string> names;
  std::set<std::string> seen;
  for (const std::string &input : inputs)
    if (seen.insert(input).second)
      names.push_back(escape(input));
  // Make takes a first input with `=` for an assignment, and has no escape that Ninja reads too.
  auto plain = std::ranges::find_if(
      names, [](const std::string &name) { return name.find('=') == std::string::npos; });
  if (plain != names.end())
    std::rotate(names.begin(), plain, plain + 1);

  std::string text;
  for (const std::string &target : targets)
    text += (text.empty() ? "" : " ") + escape(target);
  text += ':';
  for (const std::string &name : names)
    text += " \\\n  " + name;
  text += '\n';
  for (const std::string &name : names)
    text += name + ":\n";
  return text;
}

} // namespace inlay::support
