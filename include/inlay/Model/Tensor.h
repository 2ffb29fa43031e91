// The element types and the stored elements of tensors. Every format uses ONNX's types for these.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

namespace inlay::onnx {

/// ONNX's own numbers. A file may hold others.
enum class DataType : int32_t { // NOLINT(performance-enum-size)
  Undefined,
  Float,
  UInt8,
  Int8,
  UInt16,
  Int16,
  Int32,
  Int64,
  String,
  Bool,
  Float16,
  Double,
  UInt32,
  UInt64,
  Complex64,
  Complex128,
  BFloat16,
  UInt4 = 21,
  Int4,
  UInt2 = 25,
  Int2
};

/// As ONNX's text syntax spells it.
std::string toString(DataType type);
/// Zero for a type that is not a plain number of whole bytes.
size_t getElementBytes(DataType type);
/// The width of integers that share a byte, from its low bits up. Zero for any other type.
int getPackedBits(DataType type);

/// A tensor's dense little-endian elements. They stay valid as long as the model file does.
struct TensorData {
  std::string_view bytes;
  /// Where the bytes lie. `file` is empty if they had to be decoded, and then `storage` owns them.
  std::string file;
  uint64_t offset = 0;
  std::shared_ptr<const std::string> storage;

  /// Of elements that lie in no file.
  static TensorData own(std::string bytes) {
    auto storage = std::make_shared<const std::string>(std::move(bytes));
    return {*storage, "", 0, storage};
  }
};

} // namespace inlay::onnx
