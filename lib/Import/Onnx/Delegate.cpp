// Runs an importer on a node that no file holds.
#include "Delegate.h"

#include "Operators.h"

namespace inlay::onnx_import {

void Delegate::add(size_t input, FailureOr<Tensor> tensor) {
  source.inputs.push_back(node.source.inputs[input]);
  operands.push_back(tensor.value_or(Tensor()));
}

FailureOr<Value> Delegate::run(StringRef name, int64_t opset,
                               SmallVector<NamedAttribute> &attributes) {
  if (node.isRefused())
    return failure();
  Node plain(node, node.state, source, opset);
  plain.inputs = operands;
  plain.attributes = attributes;
  LogicalResult result = (*OperatorTable::get().find(onnx::findOperator(name, opset)))(plain);
  attributes = plain.attributes;
  node.refusal = plain.refusal;
  if (failed(result) || node.isRefused())
    return failure();
  return plain.outputs.front().value;
}

} // namespace inlay::onnx_import
