// Tells a tensor file's format from its name and content.
#include "inlay/Runtime/Platform/Tools.h"
#include "inlay/TensorIO/Tensor.h"

#include <charconv>

namespace inlay::tensorio {

using support::Error;
using support::FileKind;

/// Decimal, or hexadecimal after 0x. One that is too large lies past the end of any file.
static std::optional<uint64_t> parseOffset(std::string_view text) {
  int base = text.starts_with("0x") ? 16 : 10;
  text.remove_prefix(base == 16 ? 2 : 0);
  uint64_t offset = UINT64_MAX;
  const char *begin = std::to_address(text.begin()), *end = begin + text.size();
  if (text.empty() || std::from_chars(begin, end, offset, base).ptr != end)
    return std::nullopt;
  return offset;
}

Result<TensorFile> TensorFile::open(const std::string &name) {
  TensorFile source;
  size_t at = name.rfind('@');
  if (std::error_code ignored;
      at != std::string::npos && !std::filesystem::exists(platform::toPath(name), ignored))
    source.offset = parseOffset(std::string_view(name).substr(at + 1));
  source.path = source.offset ? name.substr(0, at) : name;
  Result<support::MappedFile> file = support::MappedFile::open(source.path);
  if (!file)
    return file.error();
  source.file = *file;

  Bytes bytes = file->bytes();
  FileKind kind = support::identify(bytes);
  if (kind == FileKind::GitLfsPointer)
    return support::wrongKindOfFile(source.path, bytes, "a tensor");
  if (source.offset > bytes.size())
    return Error{"the offset " + name.substr(at + 1) + " is past the end of '" + source.path +
                 "', which has " + std::to_string(bytes.size()) + " bytes"};
  if (!source.offset && (kind == FileKind::Npy || name.ends_with(".npy") || name.ends_with(".npz")))
    source.format = Format::Npy;
  else if (!source.offset && name.ends_with(".pb"))
    source.format = Format::TensorProto;
  return source;
}

Result<Tensor> TensorFile::read() const {
  Result<Tensor> tensor =
      format == Format::Npy ? parseNpy(file.bytes()) : parseTensorProto(file.bytes());
  if (!tensor)
    return tensor.error().within("'" + path + "' ");
  return tensor;
}

Result<Tensor> TensorFile::readRaw(ElementType type, const Shape &shape) const {
  Bytes bytes = file.bytes().last(getRawBytes());
  if (offset)
    bytes = bytes.first(std::min(bytes.size(), countBytes(type, shape).value_or(0)));
  Result<Tensor> tensor = Tensor::copyOf(type, shape, bytes);
  if (tensor)
    return tensor;
  FileKind kind = support::identify(file.bytes());
  std::string hint =
      kind == FileKind::Unknown ? "" : std::string("; the file is ") + describe(kind);
  return Error{
      "'" + path + "', read as raw bytes, " + tensor.error().message + hint +
      "; give an .npy or .pb file, the elements alone, or a part of a file as PATH@OFFSET"};
}

} // namespace inlay::tensorio
