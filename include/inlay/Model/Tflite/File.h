// A TFLite model, mapped and read in place. Once it is open, every index in it is in range, and
// every buffer lies inside the file.
#pragma once

#include "inlay/Model/SparseAllowance.h"
#include "inlay/Model/Tensor.h"
#include "inlay/Model/Tflite/Schema_generated.h"
#include "inlay/Support/File.h"

#include <map>

namespace inlay::tflite {

using onnx::TensorData;
using schema::Builtin;
using schema::TensorType;

/// As messages spell it: "float32".
std::string toString(TensorType type);
/// Of an element as `ModelFile::read` gives it; zero for a type that is not a number.
size_t getElementBytes(TensorType type);

/// An element stands for (element - zero) * scale.
struct Quantization {
  /// Both are empty, or have one entry, or have one for each position along `axis`.
  std::vector<float> scales;
  std::vector<int64_t> zeros;
  int64_t axis = 0;
  /// If not 0, each run of this many along the last axis has its own scale and zero point, which
  /// are then tensors of the subgraph. That of the zero points is -1 if they are all 0.
  int64_t blockSize = 0;
  int32_t blockScales = -1, blockZeros = -1;

  bool operator==(const Quantization &) const = default;
};

struct Tensor {
  /// The file's, which may be empty or repeated.
  std::string_view name;
  /// `name`, with "#SUBGRAPH.INDEX" after it if it is empty or another tensor has it. Only a
  /// constant that several subgraphs share has one unique name in all of them.
  std::string uniqueName;
  TensorType type = TensorType::FLOAT32;
  /// No size is negative. That of a free dimension is its default.
  std::vector<int64_t> shape;
  std::vector<bool> isFree;
  bool isVariable = false;
  Quantization quantization;
  /// As the file has them, so perhaps sparse or packed. Empty unless the tensor is a constant.
  std::string_view stored;
  const schema::Sparsity *sparsity = nullptr;
  /// Why the tensor cannot be used, if it is in a form that the reader does not know.
  std::string unsupported;

  bool isConstant() const { return !stored.empty() || sparsity; }
};

struct Operator {
  /// A file may hold codes that the enum lacks.
  Builtin code = Builtin::ADD;
  /// "CONV_2D", or a custom operator's own name.
  std::string name;
  /// Tensors of the subgraph. An input or intermediate that is left out is -1.
  std::vector<int32_t> inputs, outputs, intermediates;
  /// Has the options. The subgraphs that they name exist.
  const schema::Operator *table = nullptr;
  /// Neither an output of its subgraph nor any state depends on it.
  bool isUnused = false;
};

/// A signature's name for a tensor of its subgraph.
struct Alias {
  std::string_view name;
  int32_t tensor = 0;
};

struct Signature {
  std::string_view key;
  size_t subgraph = 0;
  std::vector<Alias> inputs, outputs;
};

struct Subgraph {
  std::string_view name;
  std::vector<Tensor> tensors;
  std::vector<int32_t> inputs, outputs;
  std::vector<Operator> operators;
};

/// The names of a subgraph's inputs and outputs, by tensor. Each is the file's own, which other
/// subgraphs may have too, unless that is empty or another of these tensors has it.
std::map<int32_t, std::string_view> nameInputsAndOutputs(const Subgraph &subgraph);

struct Model {
  /// Never empty. With no signatures, the first is the model.
  std::vector<Subgraph> subgraphs;
  std::vector<Signature> signatures;
};

/// Every error names the file.
class ModelFile {
public:
  static support::Result<ModelFile> open(const std::string &path);

  const Model &getModel() const { return model; }
  /// A constant's dense elements. Those of under 8 bits get a byte each.
  support::Result<TensorData> read(const Tensor &tensor) const;

private:
  std::string path;
  support::MappedFile file;
  Model model;
  mutable reader::SparseAllowance allowance;
};

} // namespace inlay::tflite
