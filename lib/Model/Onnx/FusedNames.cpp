// ONNX Runtime's optimizer joins the projections of an attention into one matrix, and the model
// builder of onnxruntime-genai also gives the modules names of its own.
#include "FusedNames.h"

#include <algorithm>
#include <numeric>

namespace inlay::onnx {
namespace {

/// What libraries call the layers of a query, a key and a value.
using Projections = std::array<std::string_view, 3>;
constexpr auto spellings = std::to_array<Projections>({{"q_proj", "k_proj", "v_proj"},
                                                       {"query", "key", "value"},
                                                       {"q_lin", "k_lin", "v_lin"},
                                                       {"to_q", "to_k", "to_v"},
                                                       {"q", "k", "v"}});

/// The name, in a checkpoint, of the site's matrix or bias within `module`.
CheckpointName nameInside(const std::string &module, const Site &site, uint32_t part = 0) {
  return {module + (site.linear ? ".weight" : ".bias"), site.linear && !site.linear->isOutByIn,
          part};
}

/// The number of output features of a matrix or a bias; 0 for any other weight.
int64_t getWidth(const Site &site, const Use &use) {
  const std::vector<int64_t> &dims = use.operand.tensor->dims;
  if (site.linear)
    return site.linear->outFeatures;
  bool isBias = use.getRole() == Role::Bias || use.getRole() == Role::Addend;
  return isBias && dims.size() == 1 ? dims[0] : 0;
}

/// Says that the site joins the three projections of `module`, in these proportions.
void addParts(Site &site, const Use &use, const std::string &module,
              std::span<const int64_t> shares, std::span<const Projections> names) {
  int64_t width = getWidth(site, use);
  if (shares.size() != 3 ||
      !std::ranges::all_of(shares, [&](int64_t share) { return share > 0 && share <= width; }))
    return;
  int64_t total = std::accumulate(shares.begin(), shares.end(), int64_t{0});
  if (width > INT32_MAX || width % total != 0)
    return;
  for (int64_t share : shares)
    site.partSizes.push_back(width / total * share);
  for (const Projections &layers : names)
    for (uint32_t part = 0; part < layers.size(); ++part)
      addName(site, nameInside(module + "." + std::string(layers[part]), site, part + 1));
}

/// A projection that the model itself has as one layer keeps its name, or that of its bias.
void nameAttention(Site &site, const Use &use) {
  const Operation &attention = *use.operation;
  std::string module = getOutputPath(attention);
  if (module.empty() || std::ranges::any_of(attention.operands, [](const Operand &operand) {
        return operand.isInitializer && isParameterName(operand.name);
      }))
    return;
  site.modulePath = module + ".qkv";
  site.isFolded = false;
  site.checkpointNames = {{std::string(use.operand.name)}};
  constexpr std::array<int64_t, 3> thirds = {1, 1, 1};
  std::span<const int64_t> sizes = attention.getInts("qkv_hidden_sizes");
  addParts(site, use, module, sizes.empty() ? thirds : sizes, spellings);
}

/// The builder writes "model.layers.0.attn.o_proj.MatMul.weight" for the parameter
/// "model.layers.0.self_attn.o_proj.weight".
class BuilderNames {
public:
  explicit BuilderNames(const Dataflow &flow) {
    for (const Operation &operation : flow.operations)
      if (operation.isContrib("GroupQueryAttention")) {
        int64_t keys = operation.getInt("kv_num_heads");
        heads[translate(getPathFromNodeName(operation.name))] = {operation.getInt("num_heads"),
                                                                 keys, keys};
      }
  }

  static bool isIn(const Weight &weight) {
    return weight.name.find(".MatMul.weight") != std::string_view::npos;
  }

  void rename(Site &site, const Use &use, const Weight &weight) const {
    // A table may be the output layer's matrix, and then has that name.
    bool isTable = use.getRole() == Role::Table || use.operation->isContrib("GatherBlockQuantized");
    std::string module =
        translate(isTable ? getPathFromNodeName(use.operation->name) : getParent(use.operand.name));
    if (module.empty() || !isParameterName(use.operand.name))
      return;
    site.modulePath = module;
    site.checkpointNames = {{std::string(use.operand.name)}};
    if (use.getRole() == Role::Table) {
      addName(site, {module + ".weight", use.operand.isTransposed});
    } else if (use.getRole() == Role::Weight && isNorm(*use.operation)) {
      addName(site, {module + ".weight"});
      site.gainMean = getMean(weight);
    } else if (getWidth(site, use) != 0) {
      addName(site, nameInside(module, site));
      if (auto found = heads.find(getParent(module));
          found != heads.end() && module.ends_with(".qkv_proj"))
        addParts(site, use, found->first, found->second, std::span(spellings).first(1));
    }
  }

private:
  static std::string translate(std::string path) {
    for (std::string_view added : {".MatMul", ".Add", ".layernorm"})
      if (path.ends_with(added))
        path.resize(path.size() - added.size());
    // The last norm is numbered as if it were in one more layer.
    if (size_t layers = path.find(".layers.");
        layers != std::string_view::npos && path.ends_with(".final_norm_layernorm"))
      return path.substr(0, layers) + ".norm";
    if (size_t at = (path + ".").find(".attn."); at != std::string_view::npos)
      path.insert(at + 1, "self_");
    return path;
  }

  static std::optional<float> getMean(const Weight &weight) {
    if (!isFloatType(weight.type) || weight.data.bytes.empty())
      return std::nullopt;
    std::vector<float> values(weight.data.bytes.size() / getElementBytes(weight.type));
    convertFloats(weight.type, weight.data.bytes, DataType::Float,
                  reinterpret_cast<char *>(values.data()));
    return std::accumulate(values.begin(), values.end(), 0.0) / static_cast<double>(values.size());
  }

  /// The numbers of query, key and value heads, by the path of their attention.
  std::map<std::string, std::array<int64_t, 3>> heads;
};

} // namespace

bool isNorm(const Operation &operation) {
  return operation.node && operation.node->operatorName.ends_with("LayerNormalization");
}

std::string getOutputPath(const Operation &operation) {
  return operation.node->outputs.empty() ? "" : getPathFromNodeName(operation.node->outputs[0]);
}

void nameFusedSites(Manifest &manifest, const std::vector<Use> &uses, const Dataflow &flow) {
  std::optional<BuilderNames> builder;
  if (std::ranges::any_of(manifest.weights, BuilderNames::isIn))
    builder.emplace(flow);
  for (size_t i = 0; i < uses.size(); ++i) {
    const Use &use = uses[i];
    Site &site = manifest.sites[i];
    if (!use.operation)
      continue;
    bool isProjection = getWidth(site, use) != 0 || use.getRole() == Role::Scale ||
                        use.getRole() == Role::ZeroPoint;
    if (builder)
      builder->rename(site, use, manifest.weights[site.weight]);
    else if (isProjection &&
             (use.operation->isContrib("Attention") || use.operation->isContrib("QAttention") ||
              use.operation->isContrib("MultiHeadAttention")))
      nameAttention(site, use);
    // No checkpoint can supply a quantized matrix. With this name, one that tries is refused.
    if (use.isQuantized && site.linear && site.partSizes.empty() && !site.modulePath.empty())
      addName(site, nameInside(site.modulePath, site));
  }
}

} // namespace inlay::onnx
