// The table of ONNX operators, which each family of importers adds to.
#pragma once

#include "Node.h"

#include "llvm/ADT/StringMap.h"

namespace inlay::onnx_import {

/// The opsets of the default domain whose operators the importers were written against.
constexpr int64_t firstOpset = 7, lastOpset = 29;

struct Operator {
  int64_t since;
  /// A letter for each input: `t` any type, `n` a number, `f` a float, `z` an integer, `b` bool,
  /// `i` int32 or int64, `q` int8 or uint8, `o` the same or left out. Capitals must all have one
  /// type. Those after `?` may be left out, and `*` repeats the last.
  StringRef signature;
  std::function<LogicalResult(Node &)> import;

  LogicalResult checkInputs(Node &node) const;
};

class OperatorTable {
public:
  static const OperatorTable &get();

  /// An operator's versions are added in ascending order.
  void add(StringRef name, int64_t since, StringRef signature,
           std::function<LogicalResult(Node &)> import);
  /// Outside the default domain, a name starts with its domain and a dot.
  const Operator *find(StringRef name, int64_t opset) const;
  const Operator *find(const onnx::Node &node, int64_t opset) const;

private:
  llvm::StringMap<SmallVector<Operator, 1>> operators;
};

void addActivationOperators(OperatorTable &table);
void addArithmeticOperators(OperatorTable &table);
void addAttentionOperators(OperatorTable &table);
void addBitOperators(OperatorTable &table);
void addConvolutionOperators(OperatorTable &table);
void addEinsumOperator(OperatorTable &table);
void addGeneratorOperators(OperatorTable &table);
void addIndexingOperators(OperatorTable &table);
void addLossOperators(OperatorTable &table);
void addMatrixOperators(OperatorTable &table);
void addMovementOperators(OperatorTable &table);
void addNormalizationOperators(OperatorTable &table);
void addPoolingOperators(OperatorTable &table);
void addQuantizationOperators(OperatorTable &table);
void addQuantizedLayerOperators(OperatorTable &table);
void addReductionOperators(OperatorTable &table);
void addRegionOperators(OperatorTable &table);
void addResizeOperators(OperatorTable &table);
void addSamplingOperators(OperatorTable &table);
void addScatterOperators(OperatorTable &table);
void addSequenceLayerOperators(OperatorTable &table);
void addShapeOperators(OperatorTable &table);
void addSignalOperators(OperatorTable &table);

} // namespace inlay::onnx_import
