// The checkpoint names of weights that ONNX Runtime's tools have joined, packed or renamed.
#pragma once

#include "SiteNames.h"

namespace inlay::onnx {

bool isNorm(const Operation &operation);
/// The module of the node that wrote the operation's output before it was fused.
std::string getOutputPath(const Operation &operation);

/// Corrects the sites' paths, and adds to their names. There is a use for each site.
void nameFusedSites(Manifest &manifest, const std::vector<Use> &uses, const Dataflow &flow);

} // namespace inlay::onnx
