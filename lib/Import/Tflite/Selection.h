// The operators that select by their data, of which one is a custom operator.
#pragma once

#include "Operators.h"

namespace inlay::tflite_import {

/// Null if the node's operator is not supported.
const Operator *findOperator(const tflite::Operator &node);

LogicalResult importDetection(Node &node);
void addSelectionOperators(OperatorTable &table);

} // namespace inlay::tflite_import
