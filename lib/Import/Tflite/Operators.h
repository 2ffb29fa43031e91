// The importers of TFLite's operators, which each family of them registers.
#pragma once

#include "Node.h"

namespace inlay::tflite_import {

using tflite::Builtin;

struct Operator {
  const tflite::OperatorSpec *spec;
  std::function<LogicalResult(Node &)> import;

  /// Checks the inputs against `spec`, dequantizes those that take real numbers, and calls
  /// `import`.
  LogicalResult run(Node &node) const;
};

/// The importer of each row of the table in inlay/Model/Tflite/Operators.h.
class OperatorTable {
public:
  static const OperatorTable &get();

  void add(StringRef name, std::function<LogicalResult(Node &)> import);
  void add(Builtin code, std::function<LogicalResult(Node &)> import) {
    add(schema::EnumNameBuiltin(code), std::move(import));
  }
  /// Null if the node's operator is not supported.
  const Operator *find(const tflite::Operator &node) const;

private:
  std::map<const tflite::OperatorSpec *, Operator> operators;
};

void addCallOperators(OperatorTable &table);
void addControlOperators(OperatorTable &table);
void addConversionOperators(OperatorTable &table);
void addElementwiseOperators(OperatorTable &table);
void addIndexingOperators(OperatorTable &table);
void addLayerOperators(OperatorTable &table);
void addMovementOperators(OperatorTable &table);
void addRandomOperators(OperatorTable &table);
void addRecurrentOperators(OperatorTable &table);
void addReductionOperators(OperatorTable &table);
void addShapeOperators(OperatorTable &table);
void addSignalOperators(OperatorTable &table);
void addSlicingOperators(OperatorTable &table);
void addTransposedOperators(OperatorTable &table);
void addVariableOperators(OperatorTable &table);

/// The real numbers of a layer's weights. With a float input, old converters declare signed bytes
/// as uint8.
Tensor dequantizeWeights(Emitter &emitter, Tensor weights, bool isHybrid);

} // namespace inlay::tflite_import
