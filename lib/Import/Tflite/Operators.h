// The table of TFLite's builtin operators, which each family of importers adds to.
#pragma once

#include "Node.h"

namespace inlay::tflite_import {

using tflite::Builtin;

struct Operator {
  /// A letter for each input. These are dequantized for the importer: `n` a number, `f` a float.
  /// These stay as they are: `t` any type, `z` an integer, `i` int32 or int64, `b` bool, `c`
  /// complex, `v` anything, even a variable with no value. `m` is only moved, so it stays as it is
  /// where the outputs can take its integers. Capitals must all have one type. Those after `?` may
  /// be left out, and `*` repeats the last.
  StringRef signature;
  std::function<LogicalResult(Node &)> import;

  /// Checks and converts the inputs, and calls `import`.
  LogicalResult run(Node &node) const;
};

class OperatorTable {
public:
  static const OperatorTable &get();

  void add(Builtin code, StringRef signature, std::function<LogicalResult(Node &)> import) {
    operators[code] = {signature, std::move(import)};
  }
  const Operator *find(Builtin code) const;

private:
  std::map<Builtin, Operator> operators;
};

void addCallOperators(OperatorTable &table);
void addControlOperators(OperatorTable &table);
void addElementwiseOperators(OperatorTable &table);
void addIndexingOperators(OperatorTable &table);
void addLayerOperators(OperatorTable &table);
void addMovementOperators(OperatorTable &table);
void addRecurrentOperators(OperatorTable &table);
void addReductionOperators(OperatorTable &table);
void addShapeOperators(OperatorTable &table);
void addSignalOperators(OperatorTable &table);
void addSlicingOperators(OperatorTable &table);
void addVariableOperators(OperatorTable &table);

/// The real numbers of a layer's weights. With a float input, old converters declare signed bytes
/// as uint8.
Tensor dequantizeWeights(Emitter &emitter, Tensor weights, bool isHybrid);

} // namespace inlay::tflite_import
