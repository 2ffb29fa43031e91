// The vocabulary of the operator tables, which say what each operand of an operator is. Importers
// check a node against its row, and manifests find its weights by it.
#pragma once

#include <algorithm>
#include <cstdint>
#include <initializer_list>
#include <string_view>

namespace inlay::reader {

enum class TypeClass : uint8_t {
  Any,
  /// Anything but bool. TFLite's importer dequantizes such an operand, as it does `Floats`.
  Numbers,
  Floats,
  Integers,
  Bool,
  /// int32 or int64.
  Indices,
  /// int8 or uint8.
  Bytes,
  // The rest are TFLite's.
  Complex,
  /// Any type. The operator only copies or compares the elements, so they stay quantized if the
  /// outputs can take the same integers.
  Moved,
  /// Any type, and also a resource or a variable that has no value yet.
  Opaque,
};

/// The element types that an operand takes.
struct Types {
  TypeClass typeClass;
  /// All operands of a node that have this set must have one type.
  bool isShared = false;
};

/// Decides what becomes of a stored tensor at an operand. By default it is a weight if it holds
/// several floats or bytes, and otherwise part of the graph's structure.
enum class Role : uint8_t {
  /// Usually computed by the graph. The default applies.
  Activation,
  /// Read when compiling, as a shape or a list of axes is. Floats here are never a weight.
  Structure,
  /// A layer's filter or gain. It is a weight even if it has a single element.
  Weight,
  /// The same, and checkpoints call it "bias".
  Bias,
  /// Either side of a sum: a `Bias` if it is a vector and the other side is a matrix product.
  Addend,
  /// The W of a linear layer y = x.W, which can take an adapter. The default applies.
  Matrix,
  /// What an embedding picks its rows from, and may share with a `Matrix`. The default applies.
  Table,
  /// Any other trained operand. The default applies.
  Learned,
  /// Integers that stand for real numbers. Like the next two, always a weight if it is stored.
  Quantized,
  Scale,
  ZeroPoint,
};

struct OperandSpec {
  /// As the format's specification has it.
  std::string_view name;
  Types types;
  Role role;
  /// Of a scale or zero point: the name of the operand that it quantizes, or `operands::result`.
  std::string_view owner = {};
  /// PyTorch's name for the parameter within its module, where the role does not imply it.
  std::string_view parameterName = {};
  /// Of a matrix: the attribute which says that it is stored as out x in.
  std::string_view transposeAttribute = {};
  bool isOptional = false;
  /// The last operands of a row may repeat, as a group.
  bool isRepeated = false;

  /// A copy with one member changed.
  template <typename T>
  constexpr OperandSpec with(T OperandSpec::*member, T value) const {
    OperandSpec changed = *this;
    changed.*member = value;
    return changed;
  }
  constexpr OperandSpec optional() const { return with(&OperandSpec::isOptional, true); }
  constexpr OperandSpec repeated() const { return with(&OperandSpec::isRepeated, true); }
  constexpr OperandSpec savedAs(std::string_view parameter) const {
    return with(&OperandSpec::parameterName, parameter);
  }
  constexpr OperandSpec transposedBy(std::string_view attribute) const {
    return with(&OperandSpec::transposeAttribute, attribute);
  }
};

/// What a manifest must know of an operator besides its operands.
enum class Trait : uint8_t {
  None,
  /// The result holds the first operand's elements, in another shape or order.
  View,
  /// Exporters fold batch norm into this layer, and drop its bias if that is all zeros.
  FoldsBatchNorm,
  /// Its scale may be a list along the axis that the attribute `axis` names.
  QuantizesPerAxis,
  /// Its last operand is the bias of the layer that computes its first.
  AddsLayersBias,
  /// It is a linear layer, whose quantized matrix is its second operand.
  QuantizedLinear,
  /// TFLite: it never passes on its inputs' integers, even where the scales are equal.
  Requantizes,
};

/// One row of a table: an operator, from one version until that of its next row.
struct OperatorSpec {
  std::string_view name;
  int64_t since;
  std::initializer_list<OperandSpec> operands;
  Trait trait = Trait::None;

  /// The size of the group that repeats; 0 if the number of operands is bounded.
  size_t countRepeated() const { return std::ranges::count_if(operands, &OperandSpec::isRepeated); }

  /// Null if the operator takes no such input.
  const OperandSpec *findOperand(size_t input) const {
    if (input < operands.size())
      return operands.begin() + input;
    size_t group = countRepeated();
    return group == 0 ? nullptr : operands.end() - group + (input - operands.size()) % group;
  }
};

/// The words that rows are written in.
namespace operands {

constexpr Types any = {TypeClass::Any}, numbers = {TypeClass::Numbers},
                floats = {TypeClass::Floats}, integers = {TypeClass::Integers},
                bools = {TypeClass::Bool}, indices = {TypeClass::Indices},
                bytes = {TypeClass::Bytes}, complex = {TypeClass::Complex},
                moved = {TypeClass::Moved}, opaque = {TypeClass::Opaque};
constexpr Types same(Types types) { return {types.typeClass, true}; }

/// The owner of the scale and zero point that quantize an operator's output.
constexpr std::string_view result = "result";

using Name = std::string_view;
// clang-format off
constexpr OperandSpec activation(Name name, Types types) { return {name, types, Role::Activation}; }
constexpr OperandSpec structure(Name name, Types types) { return {name, types, Role::Structure}; }
constexpr OperandSpec weight(Name name, Types types) { return {name, types, Role::Weight}; }
constexpr OperandSpec bias(Name name, Types types) { return {name, types, Role::Bias}; }
constexpr OperandSpec addend(Name name, Types types) { return {name, types, Role::Addend}; }
constexpr OperandSpec matrix(Name name, Types types) { return {name, types, Role::Matrix}; }
constexpr OperandSpec table(Name name, Types types) { return {name, types, Role::Table}; }
constexpr OperandSpec learned(Name name, Types types) { return {name, types, Role::Learned}; }
constexpr OperandSpec quantized(Name name, Types types) { return {name, types, Role::Quantized}; }
// clang-format on
constexpr OperandSpec scaleOf(Name owner, Name name, Types types) {
  return {name, types, Role::Scale, owner};
}
constexpr OperandSpec zeroPointOf(Name owner, Name name, Types types) {
  return {name, types, Role::ZeroPoint, owner};
}

} // namespace operands
} // namespace inlay::reader
