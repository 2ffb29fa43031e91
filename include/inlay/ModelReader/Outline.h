// What two exports of one model share: the graph's structure, and the places of its weights.
#pragma once

#include "inlay/ModelReader/Digest.h"
#include "inlay/ModelReader/OnnxFile.h"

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

  bool operator==(const CheckpointName &) const = default;
};

/// The layer y = x.W, where W is the right side of a MatMul or Gemm, perhaps behind a Transpose.
struct LinearLayer {
  int64_t inFeatures = 0, outFeatures = 0;
  /// The weight is stored as out x in.
  bool isOutByIn = false;
  /// The MatMul or Gemm, as the importer's locations have it.
  std::string nodeName;
};

/// One use of a weight by a node. Its number is its place in `Outline::sites`.
struct Site {
  /// Its place in `Outline::weights`.
  uint32_t weight = 0;
  /// Such as "encoder.layer.0.attention.self.query". Empty where the file does not tell.
  std::string modulePath;
  /// The first of these that a checkpoint has is the one that counts.
  std::vector<CheckpointName> checkpointNames;
  /// The exporter computed this weight from several, as by folding batch norm into a convolution.
  bool isFolded = false;
  std::optional<LinearLayer> linear;
};

enum class WeightKind : uint8_t { Values, Scale, PositiveScale, ZeroPoint };

/// A stored tensor of several floats or bytes; a layer's filter, scale or bias; or the scale or
/// zero point of a quantized tensor.
struct Weight {
  /// The initializer's, which the `inlay.weight` has too. It is never that of an Identity.
  std::string name;
  DataType type = DataType::Undefined;
  std::vector<int64_t> shape;
  /// Valid as long as the model file is.
  TensorData data;
  /// Ascending, and never empty. The first identifies the weight in every export of the model.
  std::vector<uint32_t> sites;
  /// All that a pattern may match besides `name`: module paths and checkpoint names.
  std::vector<std::string> aliases;
  WeightKind kind = WeightKind::Values;
  /// It quantizes an activation, and not another weight.
  bool isCalibration = false;
};

/// A float initializer that has a parameter's name, but is structure: a learned scalar.
struct NamedConstant {
  std::string name;
  DataType type = DataType::Undefined;
  std::vector<int64_t> shape;
  TensorData data;
};

/// How an input or output of the graph stands for real numbers.
struct Quantization {
  std::vector<float> scales;
  /// One for each scale.
  std::vector<int64_t> zeroPoints;
  /// Negative if it counts from the end.
  int64_t axis = 0;
  /// The places in `Outline::weights` of those that hold these numbers.
  std::optional<uint32_t> scaleWeight = std::nullopt, zeroWeight = std::nullopt;
};

struct Outline {
  /// Covers operators, attributes, wiring, the inputs' and outputs' types, the values of constants,
  /// and the type and shape at each site. It depends on no name, on no weight's value, and not on
  /// the order of the nodes, on Identity nodes, or on which sites share an initializer.
  Hash structure{};
  /// In an order that depends on the structure alone. What no output needs is left out.
  std::vector<Site> sites;
  /// In the order of their first sites.
  std::vector<Weight> weights;
  std::vector<NamedConstant> constants;
  /// By the tensor's name: at least those of the inputs and outputs.
  std::map<std::string, Quantization> quantizations;
};

} // namespace inlay::reader

namespace inlay::onnx {

/// Reads no weight's elements, except to see whether an output layer is tied to an embedding.
/// It does not validate the graph: the importer does, with better messages.
support::Result<reader::Outline> getOutline(ModelFile &file);

} // namespace inlay::onnx

namespace inlay::tflite {

class ModelFile;

/// Of the graph of signature number `signature`, or of the first if there is none. Its structure
/// also depends on the order of the operators.
support::Result<reader::Outline> getOutline(const ModelFile &file, size_t signature);

} // namespace inlay::tflite
