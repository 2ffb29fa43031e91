// NumPy's .npy: a magic number, a Python dictionary as text, and the elements.
#include "inlay/TensorIO/Tensor.h"

#include "inlay/Format/Container.h"

#include <charconv>

namespace inlay::tensorio {

using support::Error;

static constexpr std::pair<std::string_view, ElementType> typeCodes[] = {
    {"f4", ElementType::F32},  {"f2", ElementType::F16}, {"V2", ElementType::BF16},
    {"f8", ElementType::F64},  {"i1", ElementType::I8},  {"i2", ElementType::I16},
    {"i4", ElementType::I32},  {"i8", ElementType::I64}, {"u1", ElementType::U8},
    {"u2", ElementType::U16},  {"u4", ElementType::U32}, {"u8", ElementType::U64},
    {"b1", ElementType::Bool}, {"?", ElementType::Bool}};

/// NumPy's own limit. Transposing takes time for each axis of each element.
static constexpr size_t maxNumpyRank = 64;

namespace {

class HeaderParser {
public:
  explicit HeaderParser(std::string_view text) : rest(text) {}

  /// Whether all three keys were there, and well formed.
  bool parse() {
    if (!take("{"))
      return false;
    while (!take("}")) {
      std::optional<std::string_view> key = takeString();
      if (!key || !take(":") || !takeValue(*key))
        return false;
      take(",");
    }
    return descr && isFortranOrder && shape;
  }

  std::optional<std::string_view> descr;
  std::optional<bool> isFortranOrder;
  std::optional<Shape> shape;
  bool hasFields = false;

private:
  bool take(std::string_view word) {
    rest.remove_prefix(std::min(rest.find_first_not_of(" \t\r\n"), rest.size()));
    if (!rest.starts_with(word))
      return false;
    rest.remove_prefix(word.size());
    return true;
  }

  std::optional<std::string_view> takeString() {
    size_t end = take("'") ? rest.find('\'') : take("\"") ? rest.find('"') : std::string_view::npos;
    if (end == std::string_view::npos)
      return std::nullopt;
    std::string_view text = rest.substr(0, end);
    rest.remove_prefix(end + 1);
    return text;
  }

  bool takeShape() {
    shape.emplace();
    while (!take(")")) {
      if (shape->size() == maxNumpyRank)
        return false;
      auto [end, error] =
          std::from_chars(rest.data(), rest.data() + rest.size(), shape->emplace_back());
      if (error != std::errc())
        return false;
      rest.remove_prefix(end - rest.data());
      take("L"); // Python 2 wrote it.
      take(",");
    }
    return true;
  }

  bool takeValue(std::string_view key) {
    if (key == "descr") {
      hasFields = take("[");
      descr = takeString();
      return descr && !hasFields;
    }
    if (key == "fortran_order") {
      isFortranOrder = take("True");
      return *isFortranOrder || take("False");
    }
    return key == "shape" && take("(") && takeShape();
  }

  std::string_view rest;
};

} // namespace

/// Fills the tensor from elements whose first index varies fastest.
static void transposeFrom(Bytes source, Tensor &tensor) {
  const Shape &shape = tensor.getShape();
  size_t width = format::getElementBytes(tensor.getType());
  for (size_t i = 0; i < tensor.getElementCount(); ++i) {
    size_t target = 0, rest = i;
    for (int64_t dim : shape) {
      target = target * dim + rest % dim;
      rest /= dim;
    }
    std::memcpy(&tensor.getBytes()[target * width], &source[i * width], width);
  }
}

static Result<Tensor> readElements(const HeaderParser &header, Bytes data) {
  std::string_view code = *header.descr;
  bool isBigEndian = code.starts_with('>');
  if (code.find_first_of("<>|=") == 0)
    code.remove_prefix(1);
  const auto *known =
      std::ranges::find_if(typeCodes, [&](auto entry) { return entry.first == code; });
  if (known == std::end(typeCodes))
    return Error{"has elements of type '" + std::string(*header.descr) +
                 "'; save an array of floats, integers or booleans"};

  // NumPy too ignores what follows the array, such as a second one.
  ElementType type = known->second;
  data = data.first(std::min(data.size(), countBytes(type, *header.shape).value_or(0)));
  Result<Tensor> tensor = Tensor::copyOf(type, *header.shape, data);
  if (tensor && *header.isFortranOrder)
    transposeFrom(data, *tensor);
  size_t width = format::getElementBytes(type);
  for (size_t at = 0; tensor && isBigEndian && at < data.size(); at += width)
    std::ranges::reverse(tensor->getBytes().subspan(at, width));
  return tensor;
}

Result<Tensor> parseNpy(Bytes file) {
  if (support::FileKind kind = support::identify(file); kind != support::FileKind::Npy)
    return Error{std::string("is not a NumPy array, as numpy.save writes: it is ") +
                 describe(kind)};
  const Error cut = {"is cut short: it ends inside its header"};
  constexpr size_t versionAt = 6, lengthAt = 8;
  if (file.size() < lengthAt + 4)
    return cut;
  uint8_t version = file[versionAt];
  if (version < 1 || version > 3)
    return Error{"has .npy version " + std::to_string(version) + ", and 1 to 3 are known"};
  size_t textAt = lengthAt + (version == 1 ? 2 : 4), length = 0;
  std::memcpy(&length, &file[lengthAt], textAt - lengthAt);
  if (length > file.size() - textAt)
    return cut;

  HeaderParser header({reinterpret_cast<const char *>(file.data()) + textAt, length});
  if (!header.parse())
    return Error{header.hasFields ? "is a structured array; save one of its fields"
                                  : "is damaged: its header is malformed; save it again"};
  return readElements(header, file.subspan(textAt + length));
}

support::Status writeNpy(const Tensor &tensor, support::OutputFile &file) {
  const auto *known =
      std::ranges::find_if(typeCodes, [&](auto entry) { return entry.second == tensor.getType(); });
  std::string text = "{'descr': '";
  text += format::getElementBytes(tensor.getType()) == 1 ? '|' : '<';
  text += std::string(known->first) + "', 'fortran_order': False, 'shape': (";
  const Shape &shape = tensor.getShape();
  for (size_t i = 0; i < shape.size(); ++i)
    text += (i == 0 ? "" : ", ") + std::to_string(shape[i]);
  text += shape.size() == 1 ? ",), }" : "), }";

  constexpr size_t textAt = 10, alignment = 64;
  text.resize(format::alignUp(textAt + text.size() + 1, alignment) - textAt, ' ');
  text.back() = '\n';
  std::string header(support::npyMagic);
  header += {1, 0, char(text.size()), char(text.size() >> 8)};
  support::Status written = file.write(support::asBytes(header + text));
  return written ? file.write(tensor.getBytes()) : written;
}

} // namespace inlay::tensorio
