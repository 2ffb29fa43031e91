// Module paths and checkpoint names, from initializers' names, nodes' names and nodes' metadata.
#include "SiteNames.h"

#include "FusedNames.h"
#include "inlay/Model/Copies.h"

#include <algorithm>
#include <set>

namespace inlay::onnx {

constexpr size_t npos = std::string_view::npos;

std::string getParent(std::string_view name) {
  size_t dot = name.rfind('.');
  return std::string(name.substr(0, dot == npos ? 0 : dot));
}

/// "/layer1/layer1.0/conv1/Conv" is in "layer1.0.conv1": an item of a list repeats the list's name.
std::string getPathFromNodeName(std::string_view name) {
  // ONNX Runtime's optimizer marks the names of the nodes that it has fused.
  if (constexpr std::string_view mark = "fused "; name.starts_with(mark))
    name.remove_prefix(mark.size());
  if (!name.starts_with('/'))
    return {};
  while (name.ends_with("Fusion") || name.ends_with("Fusion/"))
    name = name.substr(0, name.rfind('/', name.size() - 2));
  std::string path, previous;
  name.remove_prefix(name.empty() ? 0 : 1);
  for (size_t end = name.find('/'); end != npos; end = name.find('/')) {
    std::string_view segment = name.substr(0, end);
    if (!previous.empty() && segment.starts_with(previous + "."))
      path += segment.substr(previous.size());
    else
      path += (path.empty() ? "" : ".") + std::string(segment);
    previous = segment;
    name.remove_prefix(end + 1);
  }
  return path;
}

void addName(Site &site, CheckpointName name) {
  if (std::ranges::find(site.checkpointNames, name) == site.checkpointNames.end())
    site.checkpointNames.push_back(std::move(name));
}

namespace {

std::string_view getLeaf(std::string_view name) { return name.substr(name.rfind('.') + 1); }

/// The metadata `['', 'model', 'model.fc', 'linear']` lists the modules, then the traced operator.
std::vector<std::string_view> getScopes(const Node &node) {
  std::vector<std::string_view> scopes;
  auto entry = std::ranges::find(node.metadata, "pkg.torch.onnx.name_scopes", &KeyValue::key);
  std::string_view list = entry == node.metadata.end() ? "" : entry->value;
  for (size_t open = list.find('\''); open != npos; open = list.find('\'')) {
    size_t close = list.find('\'', open + 1);
    if (close == npos)
      break;
    scopes.push_back(list.substr(open + 1, close - open - 1));
    list.remove_prefix(close + 1);
  }
  return scopes;
}

std::string getScopePath(const Use &use) {
  if (!use.operation)
    return {};
  std::vector<std::string_view> scopes = getScopes(*use.operation->node);
  return scopes.size() >= 2 ? std::string(scopes[scopes.size() - 2])
                            : getPathFromNodeName(use.operation->name);
}

/// The operation whose layer has this bias, if a fused operator adds it.
const Operation *findBiasedLayer(const Use &use, const Dataflow &flow) {
  const Operation *fused = use.operation;
  bool isLayersBias = fused && fused->has(Trait::AddsLayersBias) &&
                      use.input + 1 == fused->spec->operands.size() &&
                      fused->operands[0].operation != Operand::none;
  return isLayersBias ? &flow.operations[fused->operands[0].operation] : nullptr;
}

/// The module of a weight. A fused norm has lost its name, but its output has not.
std::string getOwnerPath(const Use &use, const Dataflow &flow) {
  if (const Operation *layer = findBiasedLayer(use, flow))
    return layer->node ? getScopePath({layer, 0, {}}) : "";
  std::string path = getScopePath(use);
  if (path.empty() && use.operation && isNorm(*use.operation) &&
      (use.getRole() == Role::Weight || use.getRole() == Role::Bias))
    return getOutputPath(*use.operation);
  return path;
}

/// Tells the root module from a node that says nothing of its module: both have an empty path.
bool hasScope(const Use &use) {
  return use.operation &&
         (getScopes(*use.operation->node).size() >= 2 || use.operation->name.starts_with('/'));
}

/// What PyTorch calls the parameter at this input.
std::string_view getParameterName(const Use &use) {
  const OperandSpec *operand = use.operation->findOperand(use.input);
  if (operand && !operand->parameterName.empty())
    return operand->parameterName;
  switch (use.getRole()) {
  case Role::Bias:
  case Role::Addend:
    return "bias";
  case Role::Weight:
  case Role::Matrix:
    return "weight";
  default:
    // Guess from the usual order of a layer's operands.
    return use.input == 2 ? "bias" : "weight";
  }
}

bool hasFoldedBatchNorm(const Operation &operation) {
  if (!operation.has(Trait::FoldsBatchNorm))
    return false;
  std::vector<std::string_view> scopes = getScopes(*operation.node);
  return (!scopes.empty() && scopes.back().find("batch_norm") != npos) ||
         (operation.operands.size() > 2 && operation.operands[2].name.ends_with(".weight_bias"));
}

/// The MatMulInteger whose sums the operation scales, or else the operation.
const Operation *skipScaling(const Operation &operation, const Dataflow &flow) {
  auto getSource = [&](const Operation *reader, std::string_view name) -> const Operation * {
    for (const Operand &operand : reader ? reader->operands : std::span<const Operand>())
      if (operand.operation != Operand::none && flow.operations[operand.operation].is(name))
        return &flow.operations[operand.operation];
    return nullptr;
  };
  const Operation *product =
      operation.is("Mul") ? getSource(getSource(&operation, "Cast"), "MatMulInteger") : nullptr;
  return product ? product : &operation;
}

/// For each matrix product that has a bias, the path of the module that owns the bias.
std::map<const Operation *, std::string> findBiasModules(const std::vector<Use> &uses,
                                                         const Dataflow &flow) {
  std::map<const Operation *, std::string> modules;
  for (const Use &use : uses) {
    if (!use.operation || !use.operand.name.ends_with(".bias"))
      continue;
    if (const Operation *layer = findBiasedLayer(use, flow))
      modules[layer] = getParent(use.operand.name);
    else if (use.operation->has(Role::Matrix) && use.operation->has(Role::Bias))
      modules[use.operation] = getParent(use.operand.name);
    else if (use.getRole() == Role::Addend && use.operation->operands.size() == 2)
      if (size_t other = use.operation->operands[1 - use.input].operation; other != Operand::none)
        modules[skipScaling(flow.operations[other], flow)] = getParent(use.operand.name);
  }
  return modules;
}

/// The length of the "_1" in "fc_1", or 0.
size_t measureNumber(std::string_view name) {
  size_t mark = name.find_last_not_of("0123456789");
  return mark != npos && mark + 1 < name.size() && name[mark] == '_' ? name.size() - mark : 0;
}

/// For each use, the path of the module whose call it is in. Node names spell the second call of
/// "fc" as "fc_1". That counts as a call of "fc" if it uses the same weights, unless a parameter's
/// name shows that there really is a module "fc_1".
std::vector<std::string> findCallers(const Manifest &manifest, const std::vector<Use> &uses,
                                     const Dataflow &flow,
                                     std::map<const Operation *, std::string> &biasModules) {
  std::vector<std::string> paths;
  std::multimap<std::string, size_t> usesOfPath;
  for (const Use &use : uses)
    usesOfPath.emplace(paths.emplace_back(getOwnerPath(use, flow)), &use - uses.data());

  auto isRepeatOf = [&](size_t later, const std::string &path) {
    auto [begin, end] = usesOfPath.equal_range(path);
    return std::any_of(begin, end, [&](const auto &entry) {
      return uses[entry.second].operand.name == uses[later].operand.name ||
             haveSameMatrix(manifest, manifest.sites[entry.second], manifest.sites[later]);
    });
  };
  for (size_t i = 0; i < uses.size(); ++i) {
    if (paths[i].empty() || getScopes(*uses[i].operation->node).size() >= 2)
      continue;
    const std::string path = paths[i];
    std::string parameters =
        "." + getParent(uses[i].operand.name) + "." + biasModules[uses[i].operation] + ".";
    for (size_t start = 0, end = 0; start < path.size(); start = end + 1) {
      end = std::min(path.find('.', start), path.size());
      std::string segment = path.substr(start, end - start);
      size_t length = measureNumber(segment);
      if (length == 0 || parameters.find("." + segment + ".") != npos)
        continue;
      if (std::string first = path.substr(0, end - length) + path.substr(end); isRepeatOf(i, first))
        paths[i] = first;
    }
  }
  return paths;
}

/// The exporter computed the tensor. Only for a linear layer do we know how: by a transposition.
void nameGenerated(Site &site, const Use &use, const std::string &biasModule) {
  // Prefer the bias's path: a scope omits containers that are never called, such as a ModuleList.
  if (site.linear && !biasModule.empty() &&
      (site.modulePath.empty() || getLeaf(site.modulePath) == getLeaf(biasModule)))
    site.modulePath = biasModule;
  addName(site, {std::string(use.operand.name), false});
  if (site.modulePath.empty())
    return;
  site.isFolded |= !site.linear;
  addName(site, {site.modulePath + "." + std::string(getParameterName(use)),
                 site.linear && !site.linear->isOutByIn});
}

/// The site uses a parameter of another module: either the two are tied, or they were merged
/// because they happened to be equal, as untrained biases are.
void nameBorrowed(Site &site, const Use &use) {
  if (!site.modulePath.empty())
    addName(site, {site.modulePath + "." + std::string(getParameterName(use)), false});
  if (use.operand.tensor->dims.size() > 1)
    addName(site, {std::string(use.operand.name), false});
}

/// Whether a fused node that does not tell its module shares a list of zeros or ones. Those of
/// untrained layers are merged under the name of any one, so the name may be another's.
bool mayBeMisnamed(const Site &site, const Use &use, const Weight &weight) {
  if (!site.modulePath.empty() || use.isQuantized || weight.sites.size() < 2 || !use.operation ||
      !(isNorm(*use.operation) || use.operation->has(Trait::AddsLayersBias)))
    return false;
  std::string_view bytes = weight.data.bytes;
  return bytes.starts_with(bytes.substr(std::min(getElementBytes(weight.type), bytes.size())));
}

/// A quantizer computed the tensor, so no parameter of a checkpoint stands for it. What
/// dequantizes a weight belongs to the layer that reads the result.
void nameQuantized(Site &site, const Use &use, const Operation *reader,
                   const std::string &biasModule) {
  std::string_view name = use.operand.name;
  if (isParameterName(name))
    site.modulePath = getParent(name);
  else if (site.modulePath.empty() && use.operation && use.operation->has(Trait::QuantizedLinear))
    site.modulePath = biasModule;
  if (site.modulePath.empty() && !use.owner.empty())
    site.modulePath = getScopePath({reader, 0, {}});
  addName(site, {std::string(name), false});
}

std::map<const Operation *, const Operation *> findFirstReaders(const Dataflow &flow) {
  std::map<const Operation *, const Operation *> readers;
  for (const Operation &operation : flow.operations)
    for (const Operand &operand : operation.operands)
      if (operand.operation != Operand::none)
        readers.emplace(&flow.operations[operand.operation], &operation);
  return readers;
}

/// Whether an embedding's table is named after another module. A tied table may have the output
/// layer's name, even if that layer has its own copy.
bool isForeignTable(const Site &site, const Use &use) {
  return use.getRole() == Role::Table && use.operand.name.find(site.modulePath + ".") == npos;
}

/// What a matrix has in common with its transpose: the size, and the first and last elements.
std::tuple<size_t, std::string_view, std::string_view> getCorners(const Weight &weight) {
  std::string_view bytes = weight.data.bytes;
  size_t width = std::min(getElementBytes(weight.type), bytes.size());
  return {bytes.size(), bytes.substr(0, width), bytes.substr(bytes.size() - width)};
}

/// A checkpoint holds one of two tied weights, under the name of either.
void shareTiedNames(Manifest &manifest, const std::vector<Use> &uses) {
  std::map<decltype(getCorners({})), std::vector<std::reference_wrapper<Site>>> layers;
  for (Site &site : manifest.sites)
    if (site.linear)
      layers[getCorners(manifest.weights[site.weight])].emplace_back(site);
  for (size_t i = 0; i < uses.size(); ++i) {
    if (uses[i].getRole() != Role::Table)
      continue;
    Site &table = manifest.sites[i];
    for (Site &layer : layers[getCorners(manifest.weights[table.weight])]) {
      bool isCopy = layer.weight != table.weight;
      if (isCopy && !isTransposeOf(manifest.weights[layer.weight], manifest.weights[table.weight]))
        continue;
      auto share = [isCopy](const Site &from, Site &to) {
        for (const CheckpointName &name : std::vector(from.checkpointNames))
          if (isParameterName(name.name))
            addName(to, {name.name, name.isTransposed != isCopy, name.part});
      };
      share(layer, table);
      share(table, layer);
    }
  }
}

void listAliases(Manifest &manifest, const std::vector<Use> &uses) {
  for (Weight &weight : manifest.weights) {
    std::set<std::string> aliases;
    for (uint32_t number : weight.sites) {
      aliases.insert(manifest.sites[number].modulePath);
      aliases.emplace(uses[number].owner);
      for (const CheckpointName &name : manifest.sites[number].checkpointNames) {
        aliases.insert(name.name);
        if (name.part != 0)
          aliases.insert(getParent(name.name));
      }
    }
    aliases.erase("");
    aliases.erase(weight.name);
    weight.aliases.assign(aliases.begin(), aliases.end());
  }
}

} // namespace

void nameSites(Manifest &manifest, const std::vector<Use> &uses, const Dataflow &flow) {
  std::map<const Operation *, std::string> biasModules = findBiasModules(uses, flow);
  std::map<const Operation *, const Operation *> readers = findFirstReaders(flow);
  std::vector<std::string> callers = findCallers(manifest, uses, flow, biasModules);
  std::set<std::string_view> ownedNames, calledLayers;
  for (size_t i = 0; i < uses.size(); ++i) {
    Site &site = manifest.sites[i];
    site.modulePath = callers[i];
    if (callers[i] == getParent(uses[i].operand.name) ||
        mayBeMisnamed(site, uses[i], manifest.weights[site.weight]))
      ownedNames.insert(uses[i].operand.name);
    if (site.linear)
      calledLayers.insert(callers[i]);
  }

  for (size_t i = 0; i < uses.size(); ++i) {
    const Use &use = uses[i];
    Site &site = manifest.sites[i];
    std::string_view name = use.operand.name;
    site.isFolded = use.operation && hasFoldedBatchNorm(*use.operation);
    // Another module multiplies by this layer's matrix. An adapter of the layer must not change
    // that.
    bool isOutsideLayer = site.linear && hasScope(use) && getLeaf(name) == "weight" &&
                          site.modulePath != getParent(name) &&
                          calledLayers.contains(getParent(name));

    if (use.isQuantized) {
      nameQuantized(site, use, readers[use.operation], biasModules[use.operation]);
    } else if (!isParameterName(name)) {
      nameGenerated(site, use, biasModules[use.operation]);
    } else if (isOutsideLayer || mayBeMisnamed(site, use, manifest.weights[site.weight]) ||
               ((ownedNames.contains(name) || isForeignTable(site, use)) &&
                !site.modulePath.empty() && site.modulePath != getParent(name) &&
                (getLeaf(name) == getParameterName(use) || site.linear))) {
      nameBorrowed(site, use);
    } else {
      site.modulePath = getParent(name);
      addName(site, {std::string(name), false});
    }
  }
  nameFusedSites(manifest, uses, flow);
  shareTiedNames(manifest, uses);
  listAliases(manifest, uses);
}

} // namespace inlay::onnx
