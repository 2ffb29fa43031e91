// A TFLite tensor as the importer holds it: its constants, and the parameters of its quantization.
#pragma once

#include "../NodeBase.h"
#include "inlay/ModelReader/TfliteFile.h"

namespace inlay::tflite_import {

namespace schema = tflite::schema;
using tflite::TensorType;

bool isFloat(TensorType type);
bool isUnsigned(TensorType type);
/// The element type in memory; null for a type that is not supported.
Type getStoredType(MLIRContext *context, TensorType type);
/// What a type is computed as: the 16-bit floats as float32, and integers of under 8 bits as bytes.
TensorType getComputedType(TensorType type);
/// Whether its integers stand for real numbers. Converters write a scale of 0 for "they do not".
bool isQuantized(const tflite::Tensor &tensor);

/// The weights that say what a tensor's integers stand for: lists, or tables for blocks.
struct Parameters {
  /// The tensor that they are named after; null if there are none.
  const tflite::Tensor *owner = nullptr;
  Value scale, zero;

  explicit operator bool() const { return owner; }
  bool isPerTensor() const { return owner && owner->quantization.scales.size() == 1; }
};

struct Tensor {
  /// Of the computed type. Null for a variable or a resource that has no value yet.
  Value value;
  TensorType type = TensorType::FLOAT32;
  /// As the file declares it; null for an input that is left out.
  const tflite::Tensor *source = nullptr;
  Parameters parameters = {};
  /// Of complex numbers, whose real parts are `value`.
  Value imaginary = {};

  operator Value() const { return value; } // NOLINT(google-explicit-constructor)
  Shape shape() const { return getShape(value); }
  Dim size(int64_t axis) const { return shape()[axis]; }
  int64_t rank() const { return getRank(value); }
  Type element() const { return getElementTypeOrSelf(value); }
};

/// The tensors of one subgraph, for one time that it is imported.
class Scope {
public:
  Scope(const tflite::ModelFile &file, size_t index)
      : file(file), subgraph(file.getModel().subgraphs[index]), tensors(subgraph.tensors.size()) {}

  /// A constant gets its value where it is first used.
  FailureOr<Tensor> lookUp(NodeBase &node, int32_t index);
  /// A weight, which keeps its name; or else structure, whose value passes may read if it is small.
  FailureOr<Value> buildConstant(NodeBase &node, const tflite::Tensor &tensor, bool asWeight);
  /// `value` as the tensor `declared`, with that tensor's own parameters.
  FailureOr<Tensor> wrap(NodeBase &node, const tflite::Tensor &declared, Value value);
  /// Makes the weights anew.
  FailureOr<Parameters> buildParameters(NodeBase &node, const tflite::Tensor &tensor);

  const tflite::ModelFile &file;
  const tflite::Subgraph &subgraph;
  std::vector<Tensor> tensors;
};

/// The real numbers that a tensor stands for; the tensor itself if it has no parameters.
Tensor dequantize(Emitter &emitter, const Tensor &tensor);
/// `low` and `high` clamp the real numbers, where they are finite.
Value quantize(Emitter &emitter, Value real, const Parameters &parameters, float low = -INFINITY,
               float high = INFINITY);

} // namespace inlay::tflite_import
