// What two exports of one model share: the graph's structure, and the places of its weights.
#pragma once

#include "inlay/ModelReader/Digest.h"
#include "inlay/ModelReader/OnnxFile.h"

namespace inlay::onnx {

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
  /// The MatMul or Gemm, and its name as the importer's locations have it.
  const Node *node = nullptr;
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

/// A float initializer of more than one element, or one that is a layer's filter, scale or bias.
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
};

/// A float initializer that has a parameter's name, but is structure: a learned scalar.
struct NamedConstant {
  std::string name;
  DataType type = DataType::Undefined;
  std::vector<int64_t> shape;
  TensorData data;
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
};

/// Reads no weight's elements, except to see whether an output layer is tied to an embedding.
/// It does not validate the graph: the importer does, with better messages.
support::Result<Outline> getOutline(ModelFile &file);

} // namespace inlay::onnx
