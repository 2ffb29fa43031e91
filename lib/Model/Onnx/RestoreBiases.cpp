// Finds the size and the name that a layer's dropped bias had.
#include "RestoreBiases.h"

#include "ExportRecord.h"

#include <algorithm>
#include <set>

namespace inlay::onnx {
namespace {

/// The nodes that can see the model's initializers, which those of a function cannot, and all the
/// names that are taken among them.
struct Reach {
  void add(const Graph &graph) {
    for (const Tensor &tensor : graph.initializers)
      names.insert(tensor.name);
    for (const ValueInfo &input : graph.inputs)
      names.insert(input.name);
    for (const Node &node : graph.nodes) {
      nodes.insert(&node);
      names.insert(node.outputs.begin(), node.outputs.end());
      if (node.operatorName == "BatchNormalization" && !node.inputs.empty())
        normalized.insert(node.inputs.front());
      for (const Attribute &attribute : node.attributes)
        if (attribute.graph)
          add(*attribute.graph);
    }
  }

  std::set<const Node *> nodes;
  std::set<std::string_view> names;
  /// What a batch norm reads. The layer before one is built with no bias.
  std::set<std::string_view> normalized;
};

/// PyTorch's tracing exporter keeps every bias, and the default one notes each call's arguments.
bool mayHaveHadBias(const Model &model, const Node &node) {
  if (std::string_view call = getTracedCall(node); !call.empty())
    return call.find("bias") != std::string_view::npos;
  return model.producer != "pytorch" || !node.name.starts_with('/');
}

/// Zero if the layer is malformed, or would not add its bias as it is.
int64_t getBiasSize(const Site &site, const Use &use) {
  const Node &node = *use.operation->node;
  auto find = [&](std::string_view name) {
    auto found = std::ranges::find(node.attributes, name, &Attribute::name);
    return found == node.attributes.end() ? nullptr : &*found;
  };
  if (use.getRole() == Role::Matrix) {
    const Attribute *beta = find("beta");
    return site.linear && (!beta || beta->floats == std::vector{1.0F}) ? site.linear->outFeatures
                                                                       : 0;
  }
  const std::vector<int64_t> &dims = use.operand.tensor->dims;
  if (dims.size() < 3)
    return 0;
  if (!use.operation->is("ConvTranspose"))
    return dims[0];
  const Attribute *group = find("group");
  int64_t groups = group && !group->ints.empty() ? group->ints[0] : 1;
  return groups > 0 && groups <= dims[0] ? dims[1] * groups : 0;
}

/// "fc.bias" beside "fc.weight". Empty where the layer's parameter is not known.
std::string getBiasName(const Site &site) {
  constexpr std::string_view role = "weight";
  for (const CheckpointName &entry : site.checkpointNames)
    if (entry.name.ends_with(role))
      return entry.name.substr(0, entry.name.size() - role.size()) + "bias";
  return {};
}

struct Bias {
  DataType type;
  int64_t size;
  /// A module that is called twice has one bias.
  std::vector<const Node *> layers = {};
};

} // namespace

bool lacksBias(const Operation &operation) {
  if (!operation.has(Trait::FoldsBatchNorm))
    return false;
  const std::vector<std::string_view> &inputs = operation.node->inputs;
  return inputs.size() == operation.operands.size() &&
         (inputs.size() == 2 || (inputs.size() == 3 && inputs[2].empty()));
}

void addZeroBiases(ModelFile &file, const Manifest &manifest, const std::vector<Use> &uses) {
  Reach reach;
  reach.add(file.getModel().graph);
  std::map<std::string, Bias> biases;
  for (size_t index = 0; index < uses.size(); ++index) {
    const Use &use = uses[index];
    const Site &site = manifest.sites[index];
    // A subgraph that is handed to a function can be reached more than once.
    if (!use.operation || use.input != 1 || !lacksBias(*use.operation) ||
        !isFloatType(use.operand.tensor->type) || reach.nodes.erase(use.operation->node) == 0 ||
        !mayHaveHadBias(file.getModel(), *use.operation->node))
      continue;
    if (std::ranges::any_of(use.operation->node->outputs,
                            [&](std::string_view name) { return reach.normalized.contains(name); }))
      continue;
    Bias bias = {use.operand.tensor->type, getBiasSize(site, use)};
    if (bias.size == 0)
      continue;
    std::string name = getBiasName(site);
    auto isTaken = [&] {
      auto other = biases.find(name);
      return reach.names.contains(name) ||
             (other != biases.end() &&
              (other->second.type != bias.type || other->second.size != bias.size));
    };
    for (size_t number = index; name.empty() || isTaken(); ++number)
      name = std::string(use.operand.tensor->name) + "/bias_" + std::to_string(number);
    biases.try_emplace(name, bias).first->second.layers.push_back(use.operation->node);
  }
  for (auto &[name, bias] : biases)
    file.addZeroBias(bias.layers, name, bias.type, bias.size);
}

} // namespace inlay::onnx
