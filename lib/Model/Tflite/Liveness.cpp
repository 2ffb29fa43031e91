// Walks each subgraph backwards, from its outputs and from the operators on state.
#include "Liveness.h"

#include "../Extent.h"

#include <algorithm>

namespace inlay::tflite {

static bool touchesState(const Subgraph &subgraph, const Operator &node) {
  auto isState = [&](int32_t index) {
    return index >= 0 && (subgraph.tensors[index].isVariable ||
                          subgraph.tensors[index].type == TensorType::RESOURCE);
  };
  return node.code == Builtin::ASSIGN_VARIABLE || node.code == Builtin::READ_VARIABLE ||
         node.code == Builtin::CALL_ONCE || std::ranges::any_of(node.inputs, isState) ||
         std::ranges::any_of(node.outputs, isState);
}

void markUnusedOperators(Model &model) {
  bool hasState = std::ranges::any_of(model.subgraphs, [](const Subgraph &subgraph) {
    return std::ranges::any_of(subgraph.operators,
                               [&](const Operator &node) { return touchesState(subgraph, node); });
  });
  for (Subgraph &subgraph : model.subgraphs) {
    std::vector<bool> isNeeded(subgraph.tensors.size());
    for (int32_t output : subgraph.outputs)
      isNeeded[output] = true;
    for (size_t at = subgraph.operators.size(); at-- > 0;) {
      Operator &node = subgraph.operators[at];
      bool mayCallState = hasState && !reader::getCallees(*node.table).empty();
      node.isUnused = !mayCallState && !touchesState(subgraph, node) &&
                      std::ranges::none_of(node.outputs,
                                           [&](int32_t index) -> bool { return isNeeded[index]; });
      for (int32_t input : node.inputs)
        if (!node.isUnused && input >= 0)
          isNeeded[input] = true;
    }
  }
}

} // namespace inlay::tflite
