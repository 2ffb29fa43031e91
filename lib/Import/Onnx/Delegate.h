// Lets an operator that is made of plainer ones use their importers.
#pragma once

#include "Node.h"

namespace inlay::onnx_import {

/// Gathers the operands of a plain operator, and runs its importer on them.
class Delegate {
public:
  explicit Delegate(Node &node) : node(node) {}

  /// The operand goes by the name of the node's `input` in messages.
  void add(size_t input, FailureOr<Tensor> tensor);
  /// The plain operator's first output. It takes the node's attributes.
  FailureOr<Value> run(StringRef name, int64_t opset = 19) {
    return run(name, opset, node.attributes);
  }
  FailureOr<Value> run(StringRef name, int64_t opset, SmallVector<NamedAttribute> &attributes);

  SmallVector<Tensor> operands;

protected:
  Node &node;

private:
  onnx::Node source;
};

} // namespace inlay::onnx_import
