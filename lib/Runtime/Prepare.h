// Turns raw values into prepared ones, by the binary's recipes.
#pragma once

#include "Call.h"

namespace inlay::runtime {

/// Gives `values` the graph's prepared tensors of these parts, from its raw ones. A recipe does not
/// run if the base, or one of `known`, has its outputs for the same inputs.
InlayStatus prepare(const Graph &graph, Parts parts, Values &values, std::span<const View> known,
                    const Call &call);

/// Brings the view's mixed part up to date with the parts that have changed.
InlayStatus mix(const Graph &graph, Parts changed, View &view, std::span<const View> known,
                const Call &call);

} // namespace inlay::runtime
