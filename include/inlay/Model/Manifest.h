// A model's manifest is what two exports of it share: a hash of the graph's structure, and the list
// of sites. A site is one use of a weight by a node, and its number is its index in that list.
#pragma once

#include "inlay/Model/Digest.h"
#include "inlay/Support/Result.h"

#include <map>
#include <optional>
#include <vector>

namespace inlay::reader {

/// Every format's types go by ONNX's numbers.
using onnx::DataType;
using onnx::Hash;
using onnx::TensorData;

/// A name under which a checkpoint may hold a weight.
struct CheckpointName {
  std::string name;
  /// The checkpoint's matrix is the transpose of the graph's.
  bool isTransposed = false;
  /// 0 if the tensor is the whole weight. Otherwise which of `Site::partSizes` it is, from 1.
  uint32_t part = 0;

  bool operator==(const CheckpointName &) const = default;
};

/// The layer y = x.W, where W is an operand with `Role::Matrix`, perhaps behind a Transpose, or
/// the matrix of an operator with `Trait::QuantizedLinear`.
struct LinearLayer {
  int64_t inFeatures = 0, outFeatures = 0;
  /// The weight is stored as out x in.
  bool isOutByIn = false;
};

/// One use of a weight by a node.
struct Site {
  /// Its index in `Manifest::weights`.
  uint32_t weight = 0;
  /// Such as "encoder.layer.0.attention.self.query". Empty where the file does not tell.
  std::string modulePath;
  /// The first of these that a checkpoint has is the one that counts.
  std::vector<CheckpointName> checkpointNames;
  /// The exporter computed this weight from several, as by folding batch norm into a convolution.
  bool isFolded = false;
  std::optional<LinearLayer> linear;
  /// Of a restored bias: the site of its layer's matrix or filter.
  std::optional<uint32_t> restoredFor;
  /// Of a matrix or bias that joins those of several layers, as of a query, a key and a value: how
  /// many output features each has.
  std::vector<int64_t> partSizes = {};
  /// Of a norm's gain that the exporter may have added 1 to: the mean of its elements.
  std::optional<float> gainMean = std::nullopt;
};

/// Which of the model's parameters an exporter made a stored tensor of, as far as that is known.
struct Derivation {
  /// Their names, as the model spells them.
  std::vector<std::string> parameters;
  /// The exporter recorded these, so there are no others.
  bool isComplete = false;
  /// It is more than a copy or transpose, so no parameter's value can stand in for it.
  bool isComputed = false;
};

enum class WeightKind : uint8_t { Values, Scale, PositiveScale, ZeroPoint };

/// A stored tensor of several floats or bytes; a layer's filter, scale or bias; or the scale or
/// zero point of a quantized tensor. Integers of 2 or 4 bits count as the list of their bytes.
struct Weight {
  /// The initializer's name, never that of an Identity node which passes it on.
  std::string name;
  DataType type = DataType::Undefined;
  std::vector<int64_t> shape;
  /// Valid as long as the model file is.
  TensorData data;
  /// Ascending, and never empty. The first identifies the weight in every export of the model.
  std::vector<uint32_t> sites;
  /// All that a glob may match besides `name`: module paths and checkpoint names.
  std::vector<std::string> aliases;
  WeightKind kind = WeightKind::Values;
  /// It quantizes an activation, and not another weight.
  bool isCalibration = false;
  Derivation derivation = {};
};

/// An initializer that is structure, though it is a parameter or was computed from one: a learned
/// scalar, or a table of indices.
struct NamedConstant {
  std::string name;
  DataType type = DataType::Undefined;
  std::vector<int64_t> shape;
  TensorData data;
  Derivation derivation = {};
};

/// How an input or output of the graph stands for real numbers.
struct Quantization {
  std::vector<float> scales;
  /// One for each scale.
  std::vector<int64_t> zeroPoints;
  /// Negative if it counts from the end.
  int64_t axis = 0;
  /// The indices in `Manifest::weights` of the weights that hold these numbers.
  std::optional<uint32_t> scaleWeight = std::nullopt, zeroWeight = std::nullopt;
};

struct Manifest {
  /// Covers operators, attributes, wiring, the inputs' and outputs' types, the values of constants,
  /// and the type and shape at each site. It depends on no name, on no weight's value, and not on
  /// the order of the nodes, on Identity nodes, or on which sites share an initializer.
  Hash structure{};
  /// The same, with restored biases counted as if the file held them. `structure` leaves them out.
  std::optional<Hash> structureWithBiases;
  /// In an order that depends on the structure alone, with those of restored biases last. What no
  /// output needs is left out.
  std::vector<Site> sites;
  /// In the order of their first sites.
  std::vector<Weight> weights;
  std::vector<NamedConstant> constants;
  /// By the tensor's name: at least those of the inputs and outputs.
  std::map<std::string, Quantization> quantizations;
};

/// Whether a name looks like that of a module's parameter, as "fc.weight" does.
bool isParameterName(std::string_view name);
/// Whether an exporter surely made the name up, as it does "onnx::MatMul_7" and "val_7".
bool isGeneratedName(std::string_view name);

/// Compares the weights' values, to find what the nameless ones were made from where the file does
/// not say, and which guessed checkpoint names are wrong. It reads every weight.
void findRelatives(Manifest &manifest);

} // namespace inlay::reader

namespace inlay::onnx {

class ModelFile;
struct SiteNumbers;

/// Reads no weight's elements, except to see whether an output layer is tied to an embedding.
/// It does not validate the graph: the importer does, with better messages. `numbers`, if
/// given, receives what the importer needs to write site numbers into the IR.
support::Result<reader::Manifest> getManifest(ModelFile &file, SiteNumbers *numbers = nullptr);

/// PyTorch's default exporter drops a bias that is all zeros, as that of a new head is. This gives
/// one back to each Conv, ConvTranspose and Gemm that may have had one, so that a fine-tune has
/// somewhere to go. A model that has no manifest is left as it is.
void restoreBiases(ModelFile &file);

} // namespace inlay::onnx

namespace inlay::tflite {

class ModelFile;

/// Of the graph of signature number `signature`, or of the first if there is none. Its structure
/// also depends on the order of the operators.
support::Result<reader::Manifest> getManifest(const ModelFile &file, size_t signature);

} // namespace inlay::tflite
