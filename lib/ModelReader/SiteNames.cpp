// Module paths and checkpoint names, from initializers' names, nodes' names and nodes' metadata.
#include "SiteNames.h"

#include <algorithm>
#include <set>

namespace inlay::onnx {
namespace {

constexpr size_t npos = std::string_view::npos;

std::string getParent(std::string_view name) {
  size_t dot = name.rfind('.');
  return std::string(name.substr(0, dot == npos ? 0 : dot));
}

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

/// "/layer1/layer1.0/conv1/Conv" is in "layer1.0.conv1": an item of a list repeats the list's name.
std::string getPathFromNodeName(std::string_view name) {
  if (!name.starts_with('/'))
    return {};
  std::string path, previous;
  name.remove_prefix(1);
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

std::string getScopePath(const Use &use) {
  if (!use.operation)
    return {};
  std::vector<std::string_view> scopes = getScopes(*use.operation->node);
  return scopes.size() >= 2 ? std::string(scopes[scopes.size() - 2])
                            : getPathFromNodeName(use.operation->name);
}

/// The second call of the module "fc" is traced as "fc_1".
bool isLaterCall(std::string_view path, std::string_view first) {
  auto [at, rest] = std::ranges::mismatch(path, first);
  std::string_view extra(at, path.end()), tail(rest, first.end());
  if (!extra.ends_with(tail) || !extra.starts_with('_') || extra.size() < tail.size() + 2)
    return false;
  return extra.substr(1, extra.size() - tail.size() - 1).find_first_not_of("0123456789") == npos;
}

/// What PyTorch calls the parameter at this input.
std::string_view getRole(const Use &use) {
  if (use.operation->is("BatchNormalization") && use.input >= 3)
    return use.input == 3 ? "running_mean" : "running_var";
  return use.operation->is("Add") || use.input == 2 ? "bias" : "weight";
}

bool hasFoldedBatchNorm(const Operation &operation) {
  if (!operation.is("Conv") && !operation.is("ConvTranspose") && !operation.is("Gemm"))
    return false;
  std::vector<std::string_view> scopes = getScopes(*operation.node);
  return (!scopes.empty() && scopes.back().find("batch_norm") != npos) ||
         (operation.operands.size() > 2 && operation.operands[2].name.ends_with(".weight_bias"));
}

/// The modules of the biases that are added to products, by the product.
std::map<const Operation *, std::string> findBiasModules(const std::vector<Use> &uses,
                                                         const Dataflow &flow) {
  std::map<const Operation *, std::string> modules;
  for (const Use &use : uses) {
    if (!use.operation || !use.operand.name.ends_with(".bias"))
      continue;
    if (use.operation->is("Gemm"))
      modules[use.operation] = getParent(use.operand.name);
    else if (use.operation->is("Add") && use.operation->operands.size() == 2)
      if (size_t other = use.operation->operands[1 - use.input].operation; other != Operand::none)
        modules[&flow.operations[other]] = getParent(use.operand.name);
  }
  return modules;
}

void addName(Site &site, CheckpointName name) {
  if (std::ranges::find(site.checkpointNames, name) == site.checkpointNames.end())
    site.checkpointNames.push_back(std::move(name));
}

/// The exporter computed the tensor. Only for a linear layer do we know how: by a transposition.
void nameGenerated(Site &site, const Use &use, const std::string &biasModule) {
  // A scope leaves out the containers that are not called, which the bias's name has.
  if (site.linear && !biasModule.empty() &&
      (site.modulePath.empty() || getLeaf(site.modulePath) == getLeaf(biasModule)))
    site.modulePath = biasModule;
  addName(site, {std::string(use.operand.name), false});
  if (site.modulePath.empty())
    return;
  site.isFolded |= !site.linear;
  addName(site, {site.modulePath + "." + std::string(getRole(use)),
                 site.linear && !site.linear->isOutByIn});
}

/// The site uses a parameter of another module: either the two are tied, or they were merged
/// because they happened to be equal, as untrained biases are.
void nameBorrowed(Site &site, const Use &use) {
  addName(site, {site.modulePath + "." + std::string(getRole(use)), false});
  if (use.operand.tensor->dims.size() > 1)
    addName(site, {std::string(use.operand.name), false});
}

/// A quantizer computed the tensor, so no parameter of a checkpoint stands for it. What
/// dequantizes a weight belongs to the layer that reads the result.
void nameQuantized(Site &site, const Use &use, const Operation *reader) {
  std::string_view name = use.operand.name;
  if (isParameterName(name))
    site.modulePath = getParent(name);
  else if (site.modulePath.empty() && !use.owner.empty())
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

/// A tied embedding may bear the name of the output layer, even where that has its own copy.
bool isForeignTable(const Site &site, const Use &use) {
  return use.operation && use.operation->is("Gather") && use.input == 0 &&
         use.operand.name.find(site.modulePath + ".") == npos;
}

bool isTransposeOf(const Weight &matrix, const Weight &table) {
  if (matrix.type != table.type || table.shape.size() != 2 ||
      matrix.shape != std::vector{table.shape[1], table.shape[0]})
    return false;
  size_t width = getElementBytes(table.type), rows = table.shape[0], columns = table.shape[1];
  // In bands, so that the matrix's cache lines are used whole.
  constexpr size_t band = 32;
  for (size_t first = 0; first < rows; first += band)
    for (size_t column = 0; column < columns; ++column)
      for (size_t row = first; row < std::min(rows, first + band); ++row)
        if (table.data.bytes.substr((row * columns + column) * width, width) !=
            matrix.data.bytes.substr((column * rows + row) * width, width))
          return false;
  return true;
}

/// What a matrix has in common with its transpose: the size, and the first and last elements.
std::tuple<size_t, std::string_view, std::string_view> getCorners(const Weight &weight) {
  std::string_view bytes = weight.data.bytes;
  size_t width = std::min(getElementBytes(weight.type), bytes.size());
  return {bytes.size(), bytes.substr(0, width), bytes.substr(bytes.size() - width)};
}

/// A checkpoint holds one of two tied weights, under the name of either.
void shareTiedNames(Outline &outline, const std::vector<Use> &uses) {
  std::map<decltype(getCorners({})), std::vector<std::reference_wrapper<Site>>> layers;
  for (Site &site : outline.sites)
    if (site.linear)
      layers[getCorners(outline.weights[site.weight])].emplace_back(site);
  for (size_t i = 0; i < uses.size(); ++i) {
    if (!uses[i].operation || !uses[i].operation->is("Gather") || uses[i].input != 0)
      continue;
    Site &table = outline.sites[i];
    for (Site &layer : layers[getCorners(outline.weights[table.weight])]) {
      bool isCopy = layer.weight != table.weight;
      if (isCopy && !isTransposeOf(outline.weights[layer.weight], outline.weights[table.weight]))
        continue;
      auto share = [isCopy](const Site &from, Site &to) {
        for (const CheckpointName &name : std::vector(from.checkpointNames))
          if (isParameterName(name.name))
            addName(to, {name.name, name.isTransposed != isCopy});
      };
      share(layer, table);
      share(table, layer);
    }
  }
}

void listAliases(Outline &outline, const std::vector<Use> &uses) {
  for (Weight &weight : outline.weights) {
    std::set<std::string> aliases;
    for (uint32_t number : weight.sites) {
      aliases.insert(outline.sites[number].modulePath);
      aliases.emplace(uses[number].owner);
      for (const CheckpointName &name : outline.sites[number].checkpointNames)
        aliases.insert(name.name);
    }
    aliases.erase("");
    aliases.erase(weight.name);
    weight.aliases.assign(aliases.begin(), aliases.end());
  }
}

} // namespace

bool isParameterName(std::string_view name) {
  return name.find('.') != npos && name.find_first_of("/:") == npos;
}

void nameSites(Outline &outline, const std::vector<Use> &uses, const Dataflow &flow) {
  std::map<const Operation *, std::string> biasModules = findBiasModules(uses, flow);
  std::map<const Operation *, const Operation *> readers = findFirstReaders(flow);
  std::set<std::string_view> ownedNames;
  for (const Use &use : uses)
    if (getScopePath(use) == getParent(use.operand.name))
      ownedNames.insert(use.operand.name);

  for (size_t i = 0; i < uses.size(); ++i) {
    const Use &use = uses[i];
    Site &site = outline.sites[i];
    std::string_view name = use.operand.name;
    site.modulePath = getScopePath(use);
    site.isFolded = use.operation && hasFoldedBatchNorm(*use.operation);
    if (uint32_t first = outline.weights[site.weight].sites.front();
        isLaterCall(site.modulePath, getScopePath(uses[first])) &&
        (name == uses[first].operand.name))
      site.modulePath = outline.sites[first].modulePath;

    if (use.isQuantized) {
      nameQuantized(site, use, readers[use.operation]);
    } else if (!isParameterName(name)) {
      nameGenerated(site, use, biasModules[use.operation]);
    } else if ((ownedNames.contains(name) || isForeignTable(site, use)) &&
               !site.modulePath.empty() && site.modulePath != getParent(name) &&
               (getLeaf(name) == getRole(use) || site.linear)) {
      nameBorrowed(site, use);
    } else {
      site.modulePath = getParent(name);
      addName(site, {std::string(name), false});
    }
  }
  shareTiedNames(outline, uses);
  listAliases(outline, uses);
}

} // namespace inlay::onnx
