// A model as one graph without names: functions are inlined, and Identity nodes are seen through.
#pragma once

#include "inlay/ModelReader/Digest.h"
#include "inlay/ModelReader/OnnxFile.h"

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

  bool is(std::string_view operatorName) const {
    return node && node->domain.empty() && node->operatorName == operatorName;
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

/// These write values so that different sequences give different text.
void append(std::string &text, uint64_t number);
void append(std::string &text, std::string_view bytes);
void appendType(std::string &text, const Tensor &tensor);
/// The type, the shape and a hash of the elements.
support::Result<std::string> describeValue(ModelFile &file, const Tensor &tensor);

} // namespace inlay::onnx
