// An ONNX tensor as the importer holds it, and the tensors that the file stores.
#pragma once

#include "../Evaluator.h"
#include "../NodeBase.h"
#include "inlay/Model/Onnx/File.h"
#include "inlay/Model/Onnx/Operators.h"
#include "inlay/Model/Onnx/Sites.h"

#include <set>

namespace inlay::onnx_import {

using onnx::DataType;

bool isFloat(DataType type);
bool isUnsigned(DataType type);
inline bool isByte(DataType type) { return type == DataType::Int8 || type == DataType::UInt8; }
/// The element type in memory; null for a type that is not supported.
Type getStoredType(MLIRContext *context, DataType type);
/// The element type in computation, which is f32 for the 16-bit floats.
Type getComputedType(MLIRContext *context, DataType type);

/// Field number `index` of a byte that holds numbers of `bits` bits, from its low bits up.
Scalar takeField(Scalar byte, Scalar index, int64_t bits, bool isSigned = false);
/// Gives each such number a byte of its own, along the last axis.
Value unpack(Emitter &e, Value bytes, int64_t bits, bool isSigned = false);

/// A value of the computed type, with the ONNX type that it stands for. Integers of 2 or 4 bits are
/// computed as bytes.
struct Tensor {
  Value value;
  DataType type = DataType::Undefined;
  /// Set while the tensor is still just an initializer.
  const onnx::Tensor *initializer = nullptr;
  /// The scale that DynamicQuantizeLinear chose. What multiplies it is a weight's scale.
  bool isScale = false;

  operator Value() const { return value; } // NOLINT(google-explicit-constructor)
  Shape shape() const { return getShape(value); }
  Dim size(int64_t axis) const { return shape()[axis]; }
  int64_t rank() const { return getRank(value); }
  Type element() const { return getElementTypeOrSelf(value); }
};

/// Makes weights and constants of stored tensors, each once.
class StoredTensors {
public:
  StoredTensors(onnx::ModelFile &file, const onnx::SiteNumbers &sites) : file(file), sites(sites) {}

  /// With `asWeight`, an `inlay.weight` with the tensor's name and site. Otherwise a constant that
  /// passes may read, or a nameless weight if the tensor is large.
  FailureOr<Value> get(NodeBase &node, const onnx::Tensor &tensor, bool asWeight);
  /// The elements of a weight that `get` made.
  DenseElementsAttr read(WeightOp weight);

  /// The names of the initializers whose values have gone into the graph.
  std::set<std::string> builtIn;

private:
  onnx::ModelFile &file;
  const onnx::SiteNumbers &sites;
  std::map<std::pair<const onnx::Tensor *, bool>, Value> values;
  DenseMap<Operation *, onnx::TensorData> weights;
};

} // namespace inlay::onnx_import
