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
  bool isOtherName = !terms.empty() && (llvm::isAlpha(terms[0][0]) || terms[0][0] == '_');
  bool isSum = (terms.size() > 1 || isOtherName) && !llvm::is_contained(terms, "");
  if (name.empty() || !text.contains('=') || (!range && !isSum))
    return llvm::createStringError(
        "--dim " + text +
        ": expected NAME=SIZE or NAME=LEAST:MOST, as in seq=128 or "
        "seq=1:512, with sizes from 0 to 2147483647; or other dimensions, "
        "as in rows=batch or total=past+seq");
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

void ImportedNames::noteNode(const ImportOptions &options, const std::string &name, bool isUnused) {
  if (!options.dims.contains(name))
    return;
  // Whether a node needs a bound depends on what the importer can work out, so that is no error.
  idleDims.emplace(name, isUnused ? "no output needs that node"
                                  : "that node has no size that needs a bound");
}

static std::string listChoices(std::set<std::string> known) {
  known.erase(ImportOptions::allDims);
  return known.empty() ? "remove the flag" : "choose from '" + llvm::join(known, "', '") + "'";
}

static std::string describeUnknownDim(const std::string &name, const ImportedNames &names) {
  if (names.inputs.contains(name))
    return "that is an input and no dimension; give it a --shape";
  return "no model has such a dimension; " + listChoices(names.dims);
}

llvm::Error checkOptionsAreUsed(const ImportOptions &options, const ImportedNames &names) {
  SmallVector<std::string> problems;
  auto checkDim = [&](const std::string &name) {
    if (!names.dims.contains(name) && !names.idleDims.contains(name))
      problems.push_back("--dim names '" + name + "', but " + describeUnknownDim(name, names));
  };
  for (const std::string &name : llvm::make_first_range(options.dims))
    if (name != ImportOptions::allDims)
      checkDim(name);
  llvm::for_each(llvm::make_first_range(options.sums), checkDim);
  for (const std::string &name : llvm::make_first_range(options.shapes))
    if (!names.inputs.contains(name))
      problems.push_back("--shape names '" + name + "', but no model has such an input; " +
                         listChoices(names.inputs));
  return problems.empty() ? llvm::Error::success()
                          : llvm::createStringError(llvm::join(problems, "\n"));
}

std::vector<std::string> listIdleOptions(const ImportOptions &options, const ImportedNames &names) {
  std::map<std::string, std::string> reasons = names.idleDims;
  reasons.emplace(ImportOptions::allDims, "no open dimension is left for it");
  std::vector<std::string> warnings;
  for (const auto &[name, reason] : reasons)
    if ((options.dims.contains(name) || options.sums.contains(name)) && !names.dims.contains(name))
      warnings.push_back(llvm::formatv("--dim '{0}' has no effect: {1}", name, reason));
  return warnings;
}

} // namespace inlay
