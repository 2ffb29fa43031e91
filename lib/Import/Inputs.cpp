// Binds open dimensions to `--dim` and `--shape`, and says which flag is missing or wrong.
#include "Inputs.h"

#include "inlay/Import/Limits.h"

#include "llvm/ADT/StringExtras.h"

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
std::string spellPattern(const onnx::ValueInfo &input) {
  if (!input.shape)
    return "NxN...";
  auto spellSize = [](const onnx::Dimension &d) {
    return isFixed(d) ? std::to_string(d.size.value_or(0)) : "N";
  };
  return llvm::join(llvm::map_to_vector(*input.shape, spellSize), "x");
}

class Binder {
public:
  explicit Binder(const ImportOptions &options) : options(options), dims(options.dims) {}

  /// A `--shape` also binds the names in that input, for all other inputs.
  void bindNames(const onnx::ValueInfo &input) {
    for (const onnx::Dimension &dimension : input.shape.value_or(std::vector<onnx::Dimension>()))
      if (isNamed(dimension))
        declaredNames.emplace(dimension.name);
    const std::vector<SizeRange> *given = findShape(input);
    if (!given || !input.shape)
      return;
    bool fits = given->size() == input.shape->size();
    for (auto [dimension, range] : llvm::zip(*input.shape, *given)) {
      if (isFixed(dimension))
        fits &= dimension.size == range.lower && dimension.size == range.upper;
      if (!fits || !isNamed(dimension))
        continue;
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
                        input.shape->empty() ? "of a scalar" : spellPattern(input)));
  }

  Shape bind(const onnx::ValueInfo &input) {
    const std::vector<SizeRange> *given = findShape(input);
    std::vector<onnx::Dimension> declared =
        input.shape.value_or(std::vector<onnx::Dimension>(given ? given->size() : 1));
    Shape shape;
    bool needsShape = false;
    for (auto [axis, dimension] : llvm::enumerate(declared)) {
      std::string name(dimension.name);
      if (isFixed(dimension)) {
        shape.push_back(dimension.size.value_or(0));
      } else if (isNamed(dimension) && options.sums.contains(name)) {
        shape.push_back(addUp(name));
      } else if (isNamed(dimension) && dims.contains(name)) {
        shape.push_back(Dim::symbol(name, dims[name].lower, dims[name].upper));
      } else if (isNamed(dimension)) {
        if (reported.insert(name).second)
          problems.push_back(llvm::formatv(
              "input '{0}' has the open dimension '{1}'; add {2}, with its size for N", input.name,
              name, spellFlag("--dim", name, "N")));
      } else if (given) {
        shape.push_back(Dim::symbol(llvm::formatv("{0}.{1}", input.name, axis).str(),
                                    (*given)[axis].lower, (*given)[axis].upper));
      } else {
        needsShape = true;
      }
    }
    if (needsShape)
      problems.push_back(llvm::formatv(
          "input '{0}' has an open dimension with no name; add {1}, with a size for each N",
          input.name, spellFlag("--shape", input.name, spellPattern(input))));
    else if (std::optional<std::string> problem = findShapeProblem(shape))
      problems.push_back(llvm::formatv("input '{0}': {1}", input.name, *problem));
    return shape;
  }

  SmallVector<std::string> problems;

private:
  Dim addUp(const std::string &name) {
    if (dims.contains(name) && reported.insert(name).second)
      problems.push_back(
          llvm::formatv("--dim makes '{0}' a sum, so --shape cannot give it a size", name));
    Dim sum;
    for (const std::string &term : options.sums.at(name)) {
      if (int64_t number = 0;
          llvm::to_integer(term, number, 10) && number >= 0 && number <= maxSize)
        sum += number;
      else if (dims.contains(term) && declaredNames.contains(term))
        sum += Dim::symbol(term, dims[term].lower, dims[term].upper);
      else if (reported.insert(name).second)
        problems.push_back(
            llvm::formatv("--dim makes '{0}' a sum with '{1}', which must be a size, "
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
  std::map<std::string, SizeRange> dims;
  std::set<std::string> declaredNames, reported;
};

} // namespace

std::string spellFlag(StringRef flag, StringRef name, StringRef value) {
  std::string argument = (name + "=" + value).str();
  // Apart from its flag, a value that starts with a dash would be read as another flag.
  std::string text = flag.str() + (name.starts_with('-') ? "=" : " ");
  auto isPlain = [](char c) { return llvm::isAlnum(c) || c == '_' || c == '.'; };
  if (llvm::all_of(name, isPlain) &&
      llvm::all_of(value, [&](char c) { return isPlain(c) || c == ':' || c == '+'; }))
    return text + argument;
  return text + "'" + llvm::join(llvm::split(argument, '\''), R"('\'')") + "'";
}

llvm::Expected<SmallVector<Shape>> bindInputShapes(ArrayRef<const onnx::ValueInfo *> inputs,
                                                   const ImportOptions &options,
                                                   ImportedNames &names) {
  Binder binder(options);
  for (const onnx::ValueInfo *input : inputs) {
    names.inputs.emplace(input->name);
    for (const onnx::Dimension &dimension : input->shape.value_or(std::vector<onnx::Dimension>()))
      if (isNamed(dimension))
        names.dims.emplace(dimension.name);
    binder.bindNames(*input);
  }
  SmallVector<Shape> shapes;
  if (binder.problems.empty())
    for (const onnx::ValueInfo *input : inputs)
      shapes.push_back(binder.bind(*input));
  if (!binder.problems.empty())
    return llvm::createStringError(llvm::join(binder.problems, "\n  "));
  return shapes;
}

} // namespace inlay
