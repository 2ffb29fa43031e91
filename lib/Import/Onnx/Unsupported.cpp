// Lists every operator of a model that has no importer, so that its user learns of all at once.
#include "../Function.h"
#include "Graph.h"

namespace inlay::onnx_import {

SmallVector<std::string> listUnsupportedOperators(const onnx::Model &model) {
  FunctionTable functions(model);
  int64_t modelOpset = getDefaultOpset(model.opsets);
  std::map<std::string, SmallVector<StringRef>> nodesByOperator;
  DenseSet<const onnx::Function *> visited;
  SmallVector<std::pair<ArrayRef<onnx::Node>, int64_t>> bodies = {{model.graph.nodes, modelOpset}};
  for (size_t next = 0; next < bodies.size(); ++next) {
    auto [nodes, opset] = bodies[next];
    for (const onnx::Node &node : nodes) {
      if (node.isUnused)
        continue;
      for (const onnx::Attribute &attribute : node.attributes)
        if (attribute.graph)
          bodies.emplace_back(attribute.graph->nodes, opset);
      std::string name(node.operatorName);
      if (const onnx::Function *function = functions.find(node)) {
        int64_t own = getDefaultOpset(function->opsets);
        if (visited.insert(function).second)
          bodies.emplace_back(function->nodes, own != 0 ? own : opset);
      } else if (!node.domain.empty()) {
        if (!OperatorTable::get().find(onnx::findOperator(node, opset)))
          nodesByOperator[llvm::formatv("{0}.{1}", node.domain, name)].push_back(getNodeName(node));
      } else if (!isControl(node) && !OperatorTable::get().find(onnx::findOperator(name, opset))) {
        if (OperatorTable::get().find(onnx::findOperator(name, lastOpset)))
          name += " in opset " + std::to_string(opset);
        nodesByOperator[name].push_back(getNodeName(node));
      }
    }
  }

  SmallVector<std::string> lines = listByOperator(nodesByOperator);
  if (llvm::any_of(lines, [](StringRef line) { return line.starts_with("com.microsoft.nchwc."); }))
    lines.emplace_back("ONNX Runtime saved this file for one kind of CPU; compile the original, or "
                       "save it at the level ORT_ENABLE_EXTENDED");
  return lines;
}

} // namespace inlay::onnx_import
