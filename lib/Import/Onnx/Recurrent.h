// The LSTM, for an operator that holds its matrices in another form.
#pragma once

#include "Node.h"

namespace inlay::onnx_import {

/// How a recurrent layer gets the operands of its products.
struct RecurrentProducts {
  /// One gate's matrix, as [units, features], from input 1 or 2. By default it is a slice of that.
  std::function<Value(size_t input, int64_t direction, int64_t gate)> getMatrix = nullptr;
  /// Applied to the input sequence, and to the hidden state before each step.
  std::function<Value(Value)> prepare = [](Value tensor) { return tensor; };
};

LogicalResult importLstm(Node &node, const RecurrentProducts &products);

} // namespace inlay::onnx_import
