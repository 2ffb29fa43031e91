// Parses and checks the options that bind a model's open dimensions.
#include "inlay/Import/Import.h"
#include "inlay/Import/Limits.h"

#include "llvm/ADT/StringExtras.h"

namespace inlay {

static std::optional<SizeRange> parseRange(StringRef text) {
  auto [lower, upper] = text.contains(':') ? text.split(':') : std::pair(text, text);
  SizeRange range;
  if (lower.getAsInteger(10, range.lower) || upper.getAsInteger(10, range.upper) ||
      range.lower < 0 || range.lower > range.upper || range.upper > maxSize)
    return std::nullopt;
  return range;
}

llvm::Error ImportOptions::addDim(StringRef text) {
  auto [name, size] = text.rsplit('=');
  std::optional<SizeRange> range = parseRange(size);
  std::vector<std::string> terms;
  for (StringRef term : llvm::split(size, '+'))
    terms.push_back(term.trim().str());
  if (name.empty() || (!range && (terms.size() < 2 || llvm::is_contained(terms, ""))))
    return llvm::createStringError("--dim " + text +
                                   ": expected NAME=SIZE or NAME=LEAST:MOST, as in seq=128 or "
                                   "seq=1:512, with sizes from 0 to 2147483647; or a sum, as in "
                                   "total=past+seq");
  if (dims.contains(name.str()) || sums.contains(name.str()))
    return llvm::createStringError("--dim names '" + name + "' twice");
  if (range)
    dims.emplace(name, *range);
  else
    sums.emplace(name, std::move(terms));
  return llvm::Error::success();
}

llvm::Error ImportOptions::addShape(StringRef text) {
  auto [name, sizes] = text.rsplit('=');
  bool valid = !name.empty() && text.contains('=');
  std::vector<SizeRange> shape;
  if (!sizes.empty()) {
    for (StringRef size : llvm::split(sizes, 'x')) {
      std::optional<SizeRange> range = parseRange(size);
      valid &= range.has_value();
      shape.push_back(range.value_or(SizeRange()));
    }
  }
  if (!valid)
    return llvm::createStringError("--shape " + text +
                                   ": expected NAME=SIZExSIZE..., as in input=1x3x224x224 or "
                                   "ids=1x1:512, with sizes from 0 to 2147483647");
  if (!shapes.emplace(name, shape).second)
    return llvm::createStringError("--shape names '" + name + "' twice");
  return llvm::Error::success();
}

llvm::Error checkOptionsAreUsed(const ImportOptions &options, const ImportedNames &names) {
  SmallVector<std::string> problems;
  auto check = [&](const auto &given, const std::set<std::string> &known, StringRef flag,
                   StringRef kind) {
    for (const std::string &name : llvm::make_first_range(given))
      if (!known.contains(name))
        problems.push_back(llvm::formatv(
            "{0} names '{1}', but no model has such {2}; {3}", flag, name, kind,
            known.empty() ? "remove the flag" : "choose from '" + llvm::join(known, "', '") + "'"));
  };
  check(options.dims, names.dims, "--dim", "a dimension");
  check(options.sums, names.dims, "--dim", "a dimension");
  check(options.shapes, names.inputs, "--shape", "an input");
  return problems.empty() ? llvm::Error::success()
                          : llvm::createStringError(llvm::join(problems, "\n"));
}

} // namespace inlay
