// Replaces each @FILE among a tool's arguments with the words in that file.
#include "inlay/Runtime/Platform/Tools.h"
#include "inlay/Support/BuildFiles.h"
#include "inlay/Support/File.h"

namespace inlay::support {
namespace {

struct Word {
  std::string text;
  bool namesFile;
};

} // namespace

/// Where it separates the folders of a path, it is a character like any other.
constexpr bool backslashEscapes = std::filesystem::path::preferred_separator != '\\';

static bool startsFileName(std::string_view text) { return text.size() > 1 && text[0] == '@'; }

static bool isBlank(char c) { return c == ' ' || (c >= '\t' && c <= '\r'); }

/// The file's text, with no byte order mark, and every line ending in one line feed.
static Result<std::string> readText(const std::string &path) {
  Result<MappedFile> file = MappedFile::open(path);
  if (!file)
    return Error{"@" + path + ": " + file.error().message};
  Bytes bytes = file->bytes();
  std::string_view raw(reinterpret_cast<const char *>(bytes.data()), bytes.size());
  bool hasZero = raw.find('\0') != std::string_view::npos;
  if (raw.starts_with("\xff\xfe") || raw.starts_with("\xfe\xff") ||
      (hasZero && raw.size() > 3 && (raw[0] == 0) != (raw[1] == 0) &&
       (raw[0] == 0) == (raw[2] == 0) && (raw[1] == 0) == (raw[3] == 0)))
    return Error{"the response file '" + path + "' is in UTF-16 or UTF-32; save it as UTF-8"};
  if (hasZero)
    return Error{"the response file '" + path + "' is not text; it should hold arguments"};
  if (constexpr std::string_view mark = "\xef\xbb\xbf"; raw.starts_with(mark))
    raw.remove_prefix(mark.size());

  std::string text;
  for (size_t i = 0; i < raw.size(); ++i)
    if (!raw.substr(i).starts_with("\r\n"))
      text += raw[i] == '\r' ? '\n' : raw[i];
  return text;
}

/// Takes one word from the start of `rest`. Returns where a quote was left open, or null.
static const char *takeWord(std::string_view &rest, std::string &word) {
  const char *quote = nullptr;
  for (; !rest.empty() && (quote || !isBlank(rest[0])); rest.remove_prefix(1)) {
    char c = rest[0];
    if (backslashEscapes && c == '\\' && rest.size() > 1) {
      rest.remove_prefix(1);
      if (rest[0] != '\n')
        word += rest[0];
    } else if (quote ? c == *quote : c == '"' || c == '\'') {
      quote = quote ? nullptr : rest.data();
    } else {
      word += c;
    }
  }
  return quote;
}

static Result<std::vector<Word>> readWords(const std::string &path) {
  Result<std::string> text = readText(path);
  if (!text)
    return text.error();
  std::vector<Word> words;
  bool startsLine = true;
  for (std::string_view rest = *text; !rest.empty();) {
    if (isBlank(rest[0]) || (backslashEscapes && rest.starts_with("\\\n"))) {
      startsLine |= rest[0] == '\n' || rest[0] == '\\';
      rest.remove_prefix(1);
    } else if (startsLine && rest[0] == '#') {
      rest.remove_prefix(std::min(rest.find('\n'), rest.size()));
    } else {
      startsLine = false;
      Word &word = words.emplace_back(Word{"", startsFileName(rest) && !isBlank(rest[1])});
      if (const char *quote = takeWord(rest, word.text))
        return Error{path + ":" + std::to_string(1 + std::count(text->c_str(), quote, '\n')) +
                     ": the quote " + *quote + " is never closed; write \\" + *quote +
                     " for the character itself"};
    }
  }
  return words;
}

/// `open` holds the files that led here. `budget` counts down the files that may yet be read, since
/// a few that each name the next twice would otherwise take for ever.
static Status expand(const Word &word, std::vector<std::string> &open, unsigned &budget,
                     std::vector<std::string> &arguments) {
  if (!word.namesFile) {
    arguments.push_back(word.text);
    return ok();
  }
  std::string path = word.text.substr(1);
  for (const std::string &outer : open)
    if (std::error_code missing;
        std::filesystem::equivalent(platform::toPath(outer), platform::toPath(path), missing))
      return Error{"the response file '" + path + "' includes itself, by @" + path + " in '" +
                   open.back() + "'"};
  if (budget-- == 0)
    return Error{"there are too many response files, at @" + path};
  Result<std::vector<Word>> words = readWords(path);
  if (!words)
    return words.error();
  open.push_back(path);
  for (const Word &inner : *words)
    if (Status expanded = expand(inner, open, budget, arguments); !expanded)
      return expanded;
  open.pop_back();
  return ok();
}

Result<std::vector<std::string>> expandResponseFiles(int argc, char **argv) {
  std::vector<std::string> arguments, open;
  unsigned budget = 1000;
  for (int i = 1; i < argc; ++i)
    if (Status expanded = expand({argv[i], startsFileName(argv[i])}, open, budget, arguments);
        !expanded)
      return expanded.error();
  return arguments;
}

} // namespace inlay::support
