// A tensor in memory, and the files that hold one. Errors follow the file's name: "is cut short".
#pragma once

#include "inlay/Format/Expression.h"
#include "inlay/Support/File.h"

#include <new>
#include <optional>
#include <vector>

namespace inlay::tensorio {

using format::fb::ElementType;
using support::Bytes;
using support::Result;
using Shape = std::vector<int64_t>;

/// Nothing if a dimension is negative, or the tensor is too large to exist.
std::optional<size_t> countBytes(ElementType type, const Shape &shape);
/// "float32 [1, 3]".
std::string toString(ElementType type, const Shape &shape);

/// Dense, row-major, little-endian, and aligned to a cache line.
class Tensor {
public:
  /// Full of zeros.
  static Result<Tensor> create(ElementType type, Shape shape);
  /// `bytes` must be exactly its elements.
  static Result<Tensor> copyOf(ElementType type, Shape shape, Bytes bytes);

  ElementType getType() const { return type; }
  const Shape &getShape() const { return shape; }
  std::span<uint8_t> getBytes() { return {data.get(), size}; }
  Bytes getBytes() const { return {data.get(), size}; }
  size_t getElementCount() const { return size / format::getElementBytes(type); }
  /// Large 64-bit integers are rounded.
  double getElement(size_t index) const;

  /// Floats lie in (-1, 1). Integers are 0 or 1, which are valid as ids and as masks.
  void fillRandom(uint64_t seed);

private:
  static constexpr std::align_val_t alignment{64};
  struct Free {
    void operator()(uint8_t *memory) const { ::operator delete(memory, alignment); }
  };

  Tensor() = default;

  ElementType type = ElementType::Invalid;
  Shape shape;
  size_t size = 0;
  std::unique_ptr<uint8_t, Free> data;
};

/// Any version, byte order and element order. NumPy saves bfloat16 as `V2`.
Result<Tensor> parseNpy(Bytes file);
support::Status writeNpy(const Tensor &tensor, support::OutputFile &file);
/// An ONNX TensorProto.
Result<Tensor> parseTensorProto(Bytes file);

/// A file as a user names it: .npy, .pb, or raw bytes as PATH[@OFFSET]. Its errors name the file.
class TensorFile {
public:
  static Result<TensorFile> open(const std::string &name);

  /// Whether the type and shape must come from elsewhere.
  bool isRaw() const { return format == Format::Raw; }
  const std::string &getPath() const { return path; }
  std::optional<uint64_t> getOffset() const { return offset; }
  /// From the offset to the end.
  size_t getRawBytes() const { return file.bytes().size() - offset.value_or(0); }

  Result<Tensor> read() const;
  /// Other bytes may follow the tensor only if an offset was given.
  Result<Tensor> readRaw(ElementType type, const Shape &shape) const;

private:
  enum class Format : uint8_t { Raw, Npy, TensorProto };

  std::string path;
  support::MappedFile file;
  std::optional<uint64_t> offset;
  Format format = Format::Raw;
};

} // namespace inlay::tensorio
