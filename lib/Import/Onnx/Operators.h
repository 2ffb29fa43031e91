// The importers of ONNX's operators, which each family of them registers.
#pragma once

#include "Node.h"

namespace inlay::onnx_import {

/// The opsets of the default domain whose operators the importers were written against.
constexpr int64_t firstOpset = 7, lastOpset = 29;

using Importer = std::function<LogicalResult(Node &)>;

/// Checks the number and the types of the node's inputs against its row of the operator table.
LogicalResult checkInputs(Node &node);

/// The importer of each row of the table in inlay/Model/Onnx/Operators.h.
class OperatorTable {
public:
  static const OperatorTable &get();

  /// Sets the importer of the operator's rows from opset `since` on.
  void add(StringRef name, const Importer &import, int64_t since = 0);
  /// Null if there is no row, or it has no importer.
  const Importer *find(const onnx::OperatorSpec *row) const;

private:
  std::map<const onnx::OperatorSpec *, Importer> importers;
};

void addActivationOperators(OperatorTable &table);
void addArithmeticOperators(OperatorTable &table);
void addAttentionOperators(OperatorTable &table);
void addBitOperators(OperatorTable &table);
void addConvolutionOperators(OperatorTable &table);
void addEinsumOperator(OperatorTable &table);
void addGeneratorOperators(OperatorTable &table);
void addGgufOperator(OperatorTable &table);
void addIndexingOperators(OperatorTable &table);
void addLossOperators(OperatorTable &table);
void addMatrixOperators(OperatorTable &table);
void addMovementOperators(OperatorTable &table);
void addNormalizationOperators(OperatorTable &table);
void addPoolingOperators(OperatorTable &table);
void addQuantizationOperators(OperatorTable &table);
void addQuantizedLayerOperators(OperatorTable &table);
void addRandomOperators(OperatorTable &table);
void addReductionOperators(OperatorTable &table);
void addRegionOperators(OperatorTable &table);
void addResizeOperators(OperatorTable &table);
void addSamplingOperators(OperatorTable &table);
void addScatterOperators(OperatorTable &table);
void addSequenceLayerOperators(OperatorTable &table);
void addShapeOperators(OperatorTable &table);
void addSignalOperators(OperatorTable &table);

} // namespace inlay::onnx_import
