// Finds out, from the names that exporters leave, what a checkpoint calls each weight.
#pragma once

#include "Dataflow.h"
#include "inlay/ModelReader/Outline.h"

namespace inlay::onnx {

using reader::CheckpointName;
using reader::Outline;
using reader::Site;
using reader::Weight;

/// Where a site is in the dataflow.
struct Use {
  /// Null if the weight is an output of the graph.
  const Operation *operation = nullptr;
  size_t input = 0;
  Operand operand;
  /// It holds quantized numbers, a scale or a zero point; the last two may belong to `owner`.
  bool isQuantized = false;
  std::string_view owner = {};
};

/// Whether a name is that of a module's parameter, and not one that an exporter made up.
bool isParameterName(std::string_view name);

/// Fills in the sites' paths and names, and the weights' aliases. There is a use for each site.
void nameSites(Outline &outline, const std::vector<Use> &uses, const Dataflow &flow);

} // namespace inlay::onnx
