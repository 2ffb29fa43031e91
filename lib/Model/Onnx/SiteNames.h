// Finds out, from the names that exporters leave, what a checkpoint calls each weight.
#pragma once

#include "Dataflow.h"
#include "inlay/Model/Manifest.h"

namespace inlay::onnx {

using reader::CheckpointName;
using reader::isParameterName;
using reader::Manifest;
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

  Role getRole() const { return operation ? operation->getRole(input) : Role::Activation; }
};

/// "a.b" for "a.b.c", and "" for "c".
std::string getParent(std::string_view name);
/// The module that the name of a node, or of its output, lies in. Empty if it does not tell.
std::string getPathFromNodeName(std::string_view name);
/// Unless the site has that name already.
void addName(Site &site, CheckpointName name);

/// Fills in the sites' paths and names, and the weights' aliases. There is a use for each site.
void nameSites(Manifest &manifest, const std::vector<Use> &uses, const Dataflow &flow);

} // namespace inlay::onnx
