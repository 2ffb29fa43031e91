// The importers of ONNX Runtime's own operators. Its CPU kernels decide what each means.
#pragma once

#include "../Operators.h"

namespace inlay::onnx_import {

void addBlockQuantizedOperators(OperatorTable &table);
void addDynamicQuantizedOperators(OperatorTable &table);
void addFusedLayerOperators(OperatorTable &table);
void addFusedNormOperators(OperatorTable &table);
void addGroupQueryAttention(OperatorTable &table);
void addMultiHeadAttentionOperators(OperatorTable &table);
void addRotaryOperator(OperatorTable &table);

/// For a feature that files for the CPU seldom or never have. `what` is an input or an attribute.
inline LogicalResult refuseForeign(Node &node, StringRef what) {
  return node.refuse("'{0}' is not supported; export the model for the CPU, without that option",
                     what);
}

} // namespace inlay::onnx_import
