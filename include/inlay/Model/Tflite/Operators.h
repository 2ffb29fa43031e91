// The table of TFLite's operators and their operands, and the rules for which tensors are weights.
#pragma once

#include "inlay/Model/Operands.h"
#include "inlay/Model/Tflite/File.h"

#include <span>

namespace inlay::tflite {

using reader::OperandSpec;
using reader::OperatorSpec;

/// The name of a custom operator's row starts with "custom.".
std::span<const OperatorSpec> getOperators();
/// Null if the table has no such row.
const OperatorSpec *findOperator(std::string_view name);
const OperatorSpec *findOperator(const Operator &node);

/// Of an element as `ModelFile::read` gives it. Undefined for a type that no weight can have.
onnx::DataType getDataType(TensorType type);
/// Whether its integers stand for real numbers. Converters write a scale of 0 for "they do not".
bool isQuantized(const Tensor &tensor);
/// Whether it is int32 with one scale. Only a QUANTIZE reads or writes those as real numbers.
bool isQuantizedInt32(const Tensor &tensor);
/// Whether a constant is a weight at any operand: it is quantized, or holds several floats. Any
/// other constant is a weight only as a bias.
bool isWeightByDefault(const Tensor &tensor);

/// A tensor's scales and zero points are weights too, whose names are the tensor's and a suffix.
constexpr const char *scaleSuffix = ".scale", *zeroPointSuffix = ".zero_point";
/// False for a signed constant whose zero points are all 0: no update can change those.
bool hasZeroPointWeight(const Tensor &tensor);

} // namespace inlay::tflite
