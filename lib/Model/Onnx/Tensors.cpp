// Element types, and the forms of tensor storage that are not plain bytes.
#include "Parser.h"
#include "Protobuf.h"

#include <array>
#include <bit>

namespace inlay::onnx {
namespace {

static_assert(std::endian::native == std::endian::little, "elements are copied as they lie");

struct TypeInfo {
  const char *name;
  size_t bytes;
};

constexpr auto types =
    std::to_array<TypeInfo>({{"undefined", 0},      {"float", 4},      {"uint8", 1},
                             {"int8", 1},           {"uint16", 2},     {"int16", 2},
                             {"int32", 4},          {"int64", 8},      {"string", 0},
                             {"bool", 1},           {"float16", 2},    {"double", 8},
                             {"uint32", 4},         {"uint64", 8},     {"complex64", 0},
                             {"complex128", 0},     {"bfloat16", 2},   {"float8e4m3fn", 0},
                             {"float8e4m3fnuz", 0}, {"float8e5m2", 0}, {"float8e5m2fnuz", 0},
                             {"uint4", 0},          {"int4", 0},       {"float4e2m1", 0},
                             {"float8e8m0", 0},     {"uint2", 0},      {"int2", 0}});

uint32_t getTypedField(DataType type) {
  switch (type) {
  case DataType::Float:
    return 4;
  case DataType::Int64:
    return 7;
  case DataType::Double:
    return 10;
  case DataType::UInt32:
  case DataType::UInt64:
    return 11;
  default:
    return 5;
  }
}

} // namespace

std::string toString(DataType type) {
  auto number = static_cast<size_t>(type);
  return number < types.size() ? types[number].name : "number " + std::to_string(number);
}

size_t getElementBytes(DataType type) {
  auto number = static_cast<size_t>(type);
  return number < types.size() ? types[number].bytes : 0;
}

int getPackedBits(DataType type) {
  if (type == DataType::UInt4 || type == DataType::Int4)
    return 4;
  return type == DataType::UInt2 || type == DataType::Int2 ? 2 : 0;
}

/// Of one entry of the file's data, which may hold several elements.
static size_t getEntryBytes(DataType type) {
  return getPackedBits(type) != 0 ? 1 : getElementBytes(type);
}

uint64_t getDenseBytes(const Tensor &tensor) {
  auto bytes = static_cast<int64_t>(getEntryBytes(tensor.type));
  if (bytes == 0)
    failDamaged("its element type, " + toString(tensor.type) + ", is not supported");
  for (int64_t size : tensor.dims)
    if (size < 0 || __builtin_mul_overflow(bytes, size, &bytes))
      failDamaged("its size of " + std::to_string(size) + " is impossible");
  int bits = getPackedBits(tensor.type);
  uint64_t perEntry = bits != 0 ? 8 / bits : 1;
  return (bytes + perEntry - 1) / perEntry;
}

std::string_view decodeTypedData(const Tensor &tensor, uint64_t expected,
                                 std::string &storage) try {
  size_t width = getEntryBytes(tensor.type);
  bool isFixed = tensor.type == DataType::Float || tensor.type == DataType::Double;
  std::string_view whole;
  for (Message message(tensor.message); message.next();) {
    if (message.field() != getTypedField(tensor.type)) {
      message.skip();
    } else if (!whole.empty() || storage.size() > expected) {
      failDamaged("it holds more elements than its shape has");
    } else if (!isFixed) {
      message.integers([&](int64_t value) {
        storage.append(std::bit_cast<std::array<char, sizeof(value)>>(value).data(), width);
      });
    } else if (std::string_view run = message.fixed(width);
               storage.empty() && run.size() == expected) {
      whole = run;
    } else {
      storage += run;
    }
  }
  return whole.empty() ? storage : whole;
} catch (const protozero::exception &) {
  failDamaged("its list of elements is damaged");
}

std::string densify(const Tensor &tensor, std::string_view values, std::string_view indices,
                    reader::SparseAllowance &allowance) {
  uint64_t bytes = getDenseBytes(tensor);
  allowance.take(bytes);
  size_t width = getElementBytes(tensor.type);
  if (width == 0)
    failDamaged("it is sparse, and its elements are not numbers");
  size_t count = values.size() / width;
  // A position is one number into the flat elements, or one for each axis.
  std::vector<int64_t> sizes = {static_cast<int64_t>(bytes / width)};
  if (tensor.sparseIndices->dims.size() == 2)
    sizes = tensor.dims;
  if (tensor.sparseIndices->type != DataType::Int64 ||
      indices.size() != count * sizes.size() * sizeof(int64_t))
    failDamaged("it is sparse, and lacks an int64 position for each value");

  std::string dense(bytes, 0);
  for (size_t i = 0; i < count; ++i) {
    size_t position = 0;
    for (int64_t size : sizes) {
      int64_t index = 0;
      std::memcpy(&index, indices.data(), sizeof(index));
      indices.remove_prefix(sizeof(index));
      if (index < 0 || index >= size)
        failDamaged("it is sparse, and has a value outside its shape");
      position = position * size + index;
    }
    values.copy(&dense[position * width], width, i * width);
  }
  return dense;
}

} // namespace inlay::onnx
