// An ONNX TensorProto in a file of its own, as the ONNX test data has them.
#include "inlay/TensorIO/Tensor.h"

#include <protozero/pbf_reader.hpp>

namespace inlay::tensorio {

using protozero::pbf_reader;
using protozero::pbf_wire_type;
using support::Error;

namespace {

enum Field : uint8_t {
  Dims = 1,
  DataType = 2,
  FloatData = 4,
  Int32Data = 5,
  Int64Data = 7,
  RawData = 9,
  DoubleData = 10,
  Uint64Data = 11,
  ExternalData = 13
};

struct Fields {
  Shape dims;
  uint64_t dataType = 0;
  /// Raw data, or floats, which the wire holds as memory does.
  std::string bytes;
  /// Every other type; 16-bit floats as their bits.
  std::vector<int64_t> integers;
  bool isExternal = false;
};

} // namespace

/// A repeated field may be packed or not.
static void appendIntegers(pbf_reader &reader, std::vector<int64_t> &values) {
  if (reader.wire_type() == pbf_wire_type::varint)
    values.push_back(reader.get_int64());
  else if (reader.wire_type() == pbf_wire_type::length_delimited)
    for (int64_t value : reader.get_packed_int64())
      values.push_back(value);
  else
    throw protozero::unknown_pbf_wire_type_exception();
}

static void appendBytes(pbf_reader &reader, std::string &bytes) {
  auto append = [&](auto word) {
    bytes.append(reinterpret_cast<const char *>(&word), sizeof(word));
  };
  if (reader.wire_type() == pbf_wire_type::fixed32)
    append(reader.get_fixed32());
  else if (reader.wire_type() == pbf_wire_type::fixed64)
    append(reader.get_fixed64());
  else if (reader.wire_type() == pbf_wire_type::length_delimited)
    bytes += reader.get_string();
  else
    throw protozero::unknown_pbf_wire_type_exception();
}

static Fields readFields(Bytes file) {
  Fields fields;
  pbf_reader reader(reinterpret_cast<const char *>(file.data()), file.size());
  while (reader.next()) {
    uint32_t tag = reader.tag();
    fields.isExternal |= tag == ExternalData;
    if (tag == Dims)
      appendIntegers(reader, fields.dims);
    else if (tag == DataType && reader.wire_type() == pbf_wire_type::varint)
      fields.dataType = reader.get_uint64();
    else if (tag == FloatData || tag == DoubleData || tag == RawData)
      appendBytes(reader, fields.bytes);
    else if (tag == Int32Data || tag == Int64Data || tag == Uint64Data)
      appendIntegers(reader, fields.integers);
    else
      reader.skip();
  }
  return fields;
}

static ElementType fromOnnx(uint64_t dataType) {
  using enum ElementType;
  static constexpr ElementType types[] = {Invalid, F32, U8,      I8,      U16, I16,
                                          I32,     I64, Invalid, Bool,    F16, F64,
                                          U32,     U64, Invalid, Invalid, BF16};
  return dataType < std::size(types) ? types[dataType] : Invalid;
}

Result<Tensor> parseTensorProto(Bytes file) {
  Fields fields;
  try {
    fields = readFields(file);
  } catch (const protozero::exception &) {
    fields.dataType = 0;
  }
  if (fields.dataType == 0) {
    support::FileKind kind = support::identify(file);
    return Error{std::string("is not an ONNX TensorProto: it is ") +
                 (kind == support::FileKind::Unknown ? "cut short, damaged or of another kind"
                                                     : describe(kind))};
  }
  ElementType type = fromOnnx(fields.dataType);
  if (type == ElementType::Invalid)
    return Error{"has ONNX data type " + std::to_string(fields.dataType) +
                 "; save a tensor of floats, integers or booleans"};
  if (fields.isExternal)
    return Error{"keeps its data in another file; give that file as PATH@OFFSET"};
  for (int64_t value : fields.integers)
    fields.bytes.append(reinterpret_cast<const char *>(&value), format::getElementBytes(type));
  return Tensor::copyOf(type, fields.dims, support::asBytes(fields.bytes));
}

} // namespace inlay::tensorio
