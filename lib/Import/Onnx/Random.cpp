// Operators that draw random numbers.
#include "Operators.h"

namespace inlay::onnx_import {

void addRandomOperators(OperatorTable &) {}

} // namespace inlay::onnx_import
