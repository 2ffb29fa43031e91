// The operands that convolutions and fully connected layers share.
#pragma once

#include "Operators.h"

namespace inlay::tflite_import {

/// A layer's operands as real numbers. The bias is a list, or null.
struct Layer {
  Value input, filter, bias;
};

/// The filter is the second input, and `outputAxis` is its axis of output channels.
FailureOr<Layer> readLayer(Node &node, size_t inputAt, size_t biasAt, int64_t filterRank,
                           int64_t outputAxis);
/// Adds the bias first.
LogicalResult yieldLayer(Node &node, const Layer &layer, Value sums, Activation activation);

} // namespace inlay::tflite_import
