// Puts a model's nodes in an order in which they can run, and finds those that need not.
#pragma once

#include "inlay/Model/Onnx/Model.h"

namespace inlay::onnx {

/// Sorts the nodes of each graph and function, and sets their `isUnused` and `cyclicInput`. Nodes
/// that are in order stay where they are, and none is removed: the model's id may depend on either.
void orderNodes(Model &model);

} // namespace inlay::onnx
