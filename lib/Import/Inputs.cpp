// Binds open dimensions to `--dim` and `--shape`, and says which flag is missing or wrong.
#include "Inputs.h"

#include "inlay/Import/Limits.h"

#include "llvm/ADT/MapVector.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringMap.h"
#include "llvm/Support/JSON.h"

namespace inlay {
namespace {

/// Some exporters write an open size as -1, and an unnamed one as "?".
bool isFixed(const onnx::Dimension &dimension) { return dimension.size.value_or(-1) >= 0; }
bool isNamed(const onnx::Dimension &dimension) {
  return !isFixed(dimension) && !dimension.name.empty() && dimension.name != "?";
}

std::string spell(SizeRange range) {
  return std::to_string(range.lower) +
         (range.lower == range.upper ? "" : ":" + std::to_string(range.upper));
}

/// The declared shape, as `--shape` takes it, with N for each open size.
std::string spellPattern(ArrayRef<onnx::Dimension> shape) {
  auto spellSize = [](const onnx::Dimension &d) {
    return isFixed(d) ? std::to_string(d.size.value_or(0)) : "N";
  };
  return llvm::join(llvm::map_to_vector(shape, spellSize), "x");
}

/// A range to start from, by what such a dimension usually is. `axis` is one of `rank`.
SizeRange suggestRange(StringRef name, size_t axis, size_t rank) {
  auto mentions = [&](StringRef word) { return name.contains_insensitive(word); };
  if (mentions("batch"))
    return {1, 8};
  if (mentions("total") || mentions("+") || mentions("height") || mentions("width"))
    return {1, 1024};
  if (mentions("past"))
    return {0, 512};
  if (mentions("samples") && axis + 1 == rank)
    return {1, 160'000};
  if (mentions("seq") || mentions("len"))
    return {1, 512};
  if (axis == 0 && rank > 1)
    return {1, 8};
  return {1, rank == 4 ? 1024 : 512};
}

/// Whether the name survives being printed on one line, and copied from there.
bool canBePasted(StringRef name) {
  return llvm::json::isUTF8(name) &&
         llvm::none_of(name, [](char c) { return llvm::isASCII(c) && !llvm::isPrint(c); });
}

class Binder {
public:
  Binder(const ImportOptions &options, ImportedNames &names)
      : options(options), names(names), dims(options.dims) {}

  /// A `--shape` also binds the names in that input, for all other inputs.
  void bindNames(const onnx::ValueInfo &input) {
    if (!input.shape)
      return;
    const std::vector<SizeRange> *given = findShape(input);
    for (auto [axis, dimension] : llvm::enumerate(*input.shape))
      if (goesByName(input, axis, dimension))
        declaredNames.emplace(dimension.name);
      else if (!isFixed(dimension) && !given)
        declaredNames.insert(getAxisName(input.name, axis));
    if (!given)
      return;
    bool fits = given->size() == input.shape->size();
    for (auto [dimension, range] : llvm::zip(*input.shape, *given)) {
      if (isFixed(dimension))
        fits &= dimension.size == range.lower && dimension.size == range.upper;
      if (!fits || !isNamed(dimension))
        continue;
      shapedNames.emplace(dimension.name);
      SizeRange bound = dims.emplace(dimension.name, range).first->second;
      if (spell(bound) != spell(range))
        problems.push_back(
            llvm::formatv("--shape makes the dimension '{0}' of input '{1}' {2}, but it is {3} "
                          "elsewhere in the flags",
                          dimension.name, input.name, spell(range), spell(bound)));
    }
    if (!fits)
      problems.push_back(
          llvm::formatv("--shape contradicts the model: input '{0}' has the shape {1}", input.name,
                        input.shape->empty() ? "of a scalar" : spellPattern(*input.shape)));
  }

  Shape bind(const onnx::ValueInfo &input) {
    const std::vector<SizeRange> *given = findShape(input);
    if (!input.shape && !given) {
      problems.push_back(llvm::formatv(
          "input '{0}' has no shape in the model; add {1}, with a size or a range for each axis",
          input.name, spellFlag("--shape", input.name, "NxN")));
      return {};
    }
    std::vector<onnx::Dimension> declared =
        input.shape.value_or(std::vector<onnx::Dimension>(given ? given->size() : 0));
    Shape shape;
    SmallVector<std::string> openAxes;
    for (auto [axis, dimension] : llvm::enumerate(declared)) {
      std::string name = goesByName(input, axis, dimension) ? std::string(dimension.name)
                                                            : getAxisName(input.name, axis);
      if (isFixed(dimension)) {
        shape.push_back(dimension.size.value_or(0));
      } else if (given && !isNamed(dimension)) {
        names.idleDims.emplace(name, shapeWins);
        shape.push_back(Dim::symbol(name, (*given)[axis].lower, (*given)[axis].upper));
      } else if (options.sums.contains(name)) {
        shape.push_back(addUp(name));
      } else if (std::optional<Dim> bound = findBound(name)) {
        shape.push_back(*bound);
      } else {
        open.try_emplace(name, suggestRange(dimension.name, axis, declared.size()));
        shape.push_back(1);
        openAxes.push_back(name);
      }
    }
    if (std::optional<std::string> problem = findShapeProblem(shape))
      problems.push_back(llvm::formatv("input '{0}': {1}", input.name, *problem));
    else
      narrowSuggestions(openAxes, product(shape).upperBound());
    return shape;
  }

  /// Ends in one line of flags that bound all of them.
  void refuseOpenDims() {
    if (open.empty())
      return;
    SmallVector<std::string> flags;
    for (const auto &[name, range] : open)
      if (canBePasted(name))
        flags.push_back(spellFlag("--dim", name, spell(range)));
    if (flags.size() < open.size())
      flags.push_back(spellFlag("--dim", ImportOptions::allDims, "1:512"));
    problems.push_back("its inputs have open dimensions; add these flags, and fit each range to "
                       "your use, or give it one size:\n    " +
                       llvm::join(flags, " "));
  }

  SmallVector<std::string> problems;

private:
  static constexpr const char *shapeWins = "a --shape gives that dimension its size";

  /// A `--dim` for one axis parts it from the others of its name.
  bool goesByName(const onnx::ValueInfo &input, size_t axis,
                  const onnx::Dimension &dimension) const {
    return isNamed(dimension) &&
           (findShape(input) || !options.dims.contains(getAxisName(input.name, axis)));
  }

  std::optional<Dim> findBound(const std::string &name) {
    if (shapedNames.contains(name))
      names.idleDims.emplace(name, shapeWins);
    else
      names.dims.insert(name);
    auto given = dims.find(name);
    if (given == dims.end()) {
      given = dims.find(ImportOptions::allDims);
      if (given == dims.end())
        return std::nullopt;
      names.dims.insert(given->first);
    }
    return Dim::symbol(name, given->second.lower, given->second.upper);
  }

  /// Halves the widest ranges of an input until it is of a size that a machine can hold.
  /// `known` is the product of its other sizes.
  void narrowSuggestions(ArrayRef<std::string> openAxes, int64_t known) {
    constexpr double mostElements = 1 << 28;
    while (true) {
      auto elements = static_cast<double>(known);
      SizeRange *widest = nullptr;
      for (const std::string &name : openAxes) {
        SizeRange &range = open[name];
        elements *= static_cast<double>(range.upper);
        if (!widest || range.upper > widest->upper)
          widest = &range;
      }
      if (!widest || widest->upper == 1 || elements <= mostElements)
        return;
      widest->upper /= 2;
    }
  }

  Dim addUp(const std::string &name) {
    names.dims.insert(name);
    if (dims.contains(name) && reported.insert(name).second)
      problems.push_back(llvm::formatv(
          "--dim gives '{0}' in terms of others, so --shape cannot give it a size", name));
    Dim sum;
    for (const std::string &term : options.sums.at(name)) {
      if (int64_t number = 0;
          llvm::to_integer(term, number, 10) && number >= 0 && number <= maxSize)
        sum += number;
      // A term without a range is refused where an input has it.
      else if (declaredNames.contains(term) && !options.sums.contains(term))
        sum += findBound(term).value_or(1);
      else if (reported.insert(name).second)
        problems.push_back(
            llvm::formatv("--dim gives '{0}' in terms of '{1}', which must be a size, "
                          "or an input's dimension that has a size or a range",
                          name, term));
    }
    return sum;
  }

  const std::vector<SizeRange> *findShape(const onnx::ValueInfo &input) const {
    auto given = options.shapes.find(std::string(input.name));
    return given == options.shapes.end() ? nullptr : &given->second;
  }

  const ImportOptions &options;
  ImportedNames &names;
  std::map<std::string, SizeRange> dims;
  std::set<std::string> declaredNames, shapedNames, reported;
  /// The dimensions that no flag bounds, each with a range to suggest.
  llvm::MapVector<std::string, SizeRange, llvm::StringMap<unsigned>> open;
};

} // namespace

std::string getAxisName(StringRef input, size_t axis) {
  return llvm::formatv("{0}.{1}", input, axis);
}

std::string spellFlag(StringRef flag, StringRef name, StringRef value) {
  std::string argument = (name + "=" + value).str();
  // Apart from its flag, such a value would be read as another flag, or as a response file.
  std::string text = flag.str() + (name.starts_with('-') || name.starts_with('@') ? "=" : " ");
  auto isPlain = [](char c) { return llvm::isAlnum(c) || c == '_' || c == '.'; };
  if (llvm::all_of(name, isPlain) &&
      llvm::all_of(value, [&](char c) { return isPlain(c) || c == ':' || c == '+'; }))
    return text + argument;
  return text + "'" + llvm::join(llvm::split(argument, '\''), R"('\'')") + "'";
}

llvm::Expected<SmallVector<Shape>> bindInputShapes(ArrayRef<const onnx::ValueInfo *> inputs,
                                                   const ImportOptions &options,
                                                   ImportedNames &names) {
  Binder binder(options, names);
  for (const onnx::ValueInfo *input : inputs) {
    names.inputs.emplace(input->name);
    binder.bindNames(*input);
  }
  SmallVector<Shape> shapes;
  if (binder.problems.empty())
    for (const onnx::ValueInfo *input : inputs)
      shapes.push_back(binder.bind(*input));
  binder.refuseOpenDims();
  if (!binder.problems.empty())
    return llvm::createStringError(llvm::join(binder.problems, "\n  "));
  return shapes;
}

} // namespace inlay
