// A model as one graph without names: functions are inlined, and Identity nodes are skipped.
#pragma once

#include "../StructureText.h"
#include "inlay/Model/Digest.h"
#include "inlay/Model/Onnx/File.h"
#include "inlay/Model/Onnx/Operators.h"
#include "inlay/Model/Onnx/Sites.h"

namespace inlay::onnx {

struct Operand {
  static constexpr size_t none = SIZE_MAX;

  /// An operation's result, a stored tensor, or neither if it was left out.
  size_t operation = none, result = 0;
  const Tensor *tensor = nullptr;
  bool isInitializer = false;
  /// Of an initializer that is a matrix: it is used through a Transpose.
  bool isTransposed = false;
  /// Of an initializer: its own name, or that of the Identity that stands for an equal parameter.
  std::string_view name;
};

struct Operation {
  /// Null for an input.
  const Node *node = nullptr;
  /// As the importer names the node; or the name of an input of the model.
  std::string name;
  /// The operator, its version and its attributes.
  std::string description;
  /// The node's inputs, then the outputs of its subgraphs.
  std::vector<Operand> operands;
  /// The operator's row; null for an input, and for an operator that the table lacks.
  const OperatorSpec *spec = nullptr;
  NodePath path = {};

  const OperandSpec *findOperand(size_t input) const {
    return spec ? spec->findOperand(input) : nullptr;
  }
  Role getRole(size_t input) const {
    const OperandSpec *operand = findOperand(input);
    return operand ? operand->role : Role::Activation;
  }
  bool has(Role role) const {
    return spec && std::ranges::count(spec->operands, role, &OperandSpec::role) != 0;
  }
  bool has(Trait trait) const { return spec && spec->trait == trait; }
  bool is(std::string_view operatorName) const {
    return node && node->domain.empty() && node->operatorName == operatorName;
  }
  /// The same for ONNX Runtime's own operators.
  bool isContrib(std::string_view operatorName) const {
    return node && node->domain == "com.microsoft" && node->operatorName == operatorName;
  }
  /// The integers of the node's attribute; empty if it has none.
  std::span<const int64_t> getInts(std::string_view attribute) const {
    auto found = std::ranges::find(node->attributes, attribute, &Attribute::name);
    return found == node->attributes.end() ? std::span<const int64_t>() : found->ints;
  }
  int64_t getInt(std::string_view attribute) const {
    return getInts(attribute).empty() ? 0 : getInts(attribute).front();
  }
};

struct Dataflow {
  /// Each comes after those whose results it uses.
  std::vector<Operation> operations;
  std::vector<Operand> outputs;
  /// The types and dimensions of the inputs and outputs.
  std::string signature;
};

support::Result<Dataflow> getDataflow(ModelFile &file);

using reader::append;
void appendType(std::string &text, const Tensor &tensor);
/// The type, the shape and a hash of the elements.
support::Result<std::string> describeValue(ModelFile &file, const Tensor &tensor);

} // namespace inlay::onnx
