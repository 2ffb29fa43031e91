// Applies the globs to each graph's manifest, marks what they take, and computes the model id.
#include "Fingerprint.h"
#include "Manifests.h"
#include "SlotLayers.h"
#include "inlay/Updates/Plan.h"

#include "llvm/Support/FormatVariadic.h"

namespace inlay {

#define GEN_PASS_DEF_PLANUPDATESPASS
#include "inlay/Updates/Passes.h.inc"

namespace {

using format::Role;

/// One graph, with what is known of its weights.
struct PlannedGraph {
  uint32_t index;
  /// What comes before a name in a report.
  std::string prefix;
  func::FuncOp function;
  std::set<std::string> builtIn;
  reader::Manifest manifest;
  llvm::StringMap<int> countOfName = {};
  // One entry for each of the manifest's weights.
  std::vector<SmallVector<WeightOp, 1>> opsOfWeight = {};
  std::vector<bool> isUpdatable = {};

  /// Why the weight must stay frozen, if it must.
  StringRef findObstacle(const reader::Weight &weight) const {
    if (builtIn.contains(weight.name))
      return "its value is part of the graph's structure, so it stays frozen";
    if (countOfName.lookup(weight.name) > 1)
      return "several weights have this name, so it stays frozen";
    return "";
  }
};

StringRef getPath(const reader::Manifest &manifest, const reader::Weight &weight) {
  return manifest.sites[weight.sites.front()].modulePath;
}

/// The weight's name in reports. It starts with its name in a checkpoint, if it has one, since
/// exporters' generated names mean nothing to a user.
std::string getLabel(const reader::Manifest &manifest, const reader::Weight &weight) {
  const reader::Site &site = manifest.sites[weight.sites.front()];
  for (const reader::CheckpointName &entry : site.checkpointNames)
    if (entry.part == 0 && entry.name.starts_with(site.modulePath + "."))
      return entry.name == weight.name ? weight.name : entry.name + " (" + weight.name + ")";
  return weight.name;
}

format::fb::Domain getDomain(const reader::Weight &weight) {
  using format::fb::Domain;
  return weight.kind == reader::WeightKind::PositiveScale ? Domain::Positive
         : weight.kind == reader::WeightKind::Scale       ? Domain::Finite
                                                          : Domain::Any;
}

std::map<std::string, format::Quantization> getQuantizations(const reader::Manifest &manifest,
                                                             const format::Origin &origin) {
  auto getRaw = [&](std::optional<uint32_t> weight) {
    return weight ? origin.weights[*weight].raw : std::nullopt;
  };
  std::map<std::string, format::Quantization> result;
  for (const auto &[name, given] : manifest.quantizations)
    result[name] = {given.scales, given.zeroPoints, static_cast<int32_t>(given.axis),
                    getRaw(given.scaleWeight), getRaw(given.zeroWeight)};
  return result;
}

class UpdatePlanner {
public:
  UpdatePlanner(MLIRContext &context, const PlanUpdatesPassOptions &options, UpdatePlan &plan,
                bool needsDigests)
      : context(context), options(options), plan(plan), needsDigests(needsDigests) {
    for (const std::string &glob : options.updatable)
      plan.globs.push_back({"--updatable '" + glob + "'", false});
    for (const std::string &glob : options.lora)
      plan.globs.push_back({"--lora '" + glob + "'", true});
  }

  LogicalResult addGraph(func::FuncOp function, GraphSource source, std::string prefix) {
    // A slot that a .mlir file asks for would have no raw tensors.
    function.walk([](MatmulOp op) { op->removeAttr(InlayDialect::SlotAttrHelper::getNameStr()); });
    FailureOr<reader::Manifest> manifest =
        source.manifest ? FailureOr<reader::Manifest>(std::move(*source.manifest))
                        : buildManifest(function);
    if (failed(manifest))
      return failure();
    auto index = static_cast<uint32_t>(plan.origins.size());
    PlannedGraph graph = {index, std::move(prefix), function, std::move(source.builtIn),
                          std::move(*manifest)};
    findWeightOps(graph);
    for (const reader::Weight &weight : graph.manifest.weights)
      ++graph.countOfName[weight.name];
    if (failed(takeMarkedWeights(graph)) || failed(matchWeights(graph)))
      return failure();

    if (needsDigests)
      reader::findRelatives(graph.manifest);
    size_t firstRaw = plan.raw.size();
    addOrigin(graph);
    plan.quantizations.push_back(getQuantizations(graph.manifest, plan.origins.back()));
    if (failed(matchLayers(graph)))
      return failure();
    function.walk([](MatmulOp op) { op->removeAttr(InlayDialect::SiteAttrHelper::getNameStr()); });
    if (plan.raw.size() > firstRaw)
      plan.owners.push_back(std::move(source.file));
    return success();
  }

  LogicalResult finish(ModuleOp module) {
    bool isRefused = false;
    for (const GlobReport &report : plan.globs)
      isRefused |= failed(checkHasTaken(flagLoc, report, report.isLora ? allLayers : allWeights));
    setId(module, modelIdAttr, model.getId());
    return failure(isRefused);
  }

private:
  /// Removes the site numbers too, since they would keep equal ops from being merged.
  static void findWeightOps(PlannedGraph &graph) {
    graph.opsOfWeight.resize(graph.manifest.weights.size());
    graph.function.walk([&](WeightOp op) {
      if (std::optional<uint64_t> site = op.getSite())
        graph.opsOfWeight[graph.manifest.sites[*site].weight].push_back(op);
      op.removeSiteAttr();
    });
  }

  /// A .mlir file may mark its weights itself.
  static LogicalResult takeMarkedWeights(PlannedGraph &graph) {
    for (auto [weight, ops] : llvm::zip_equal(graph.manifest.weights, graph.opsOfWeight)) {
      bool isMarked = llvm::any_of(ops, [](WeightOp op) { return op.getUpdatable(); });
      if (isMarked && !graph.findObstacle(weight).empty())
        return emitError(graph.function.getLoc())
               << "the updatable weight '" << weight.name << "' shares its name with another";
      graph.isUpdatable.push_back(isMarked);
    }
    return success();
  }

  LogicalResult matchWeights(PlannedGraph &graph) {
    std::vector<NameList> names;
    for (const reader::Weight &weight : graph.manifest.weights) {
      names.emplace_back(weight.aliases).push_back(weight.name);
      allWeights.push_back(getLabel(graph.manifest, weight));
    }
    for (auto [glob, report] : llvm::zip_first(options.updatable, plan.globs)) {
      FailureOr<std::vector<size_t>> found = matchGlob(flagLoc, glob, names);
      if (failed(found))
        return failure();
      for (size_t index : *found) {
        const reader::Weight &weight = graph.manifest.weights[index];
        std::string label = graph.prefix + getLabel(graph.manifest, weight);
        if (StringRef obstacle = graph.findObstacle(weight); !obstacle.empty()) {
          report.leftOut.push_back({label, obstacle.str()});
          continue;
        }
        graph.isUpdatable[index] = true;
        report.taken.push_back(
            {label, onnx::toString(weight.type) + toString(Shape(ArrayRef(weight.shape)))});
      }
    }
    // A restored bias follows its layer's matrix, since no user would name a bias that the file
    // lacks.
    for (const reader::Site &site : graph.manifest.sites)
      if (site.restoredFor && graph.isUpdatable[graph.manifest.sites[*site.restoredFor].weight])
        graph.isUpdatable[site.weight] = true;
    return success();
  }

  void addOrigin(PlannedGraph &graph) {
    const reader::Manifest &manifest = graph.manifest;
    format::Origin &origin = plan.origins.emplace_back();
    origin.structure = manifest.structure;
    origin.structureWithBiases = manifest.structureWithBiases;
    for (auto [index, weight] : llvm::enumerate(manifest.weights)) {
      format::OriginWeight &entry = origin.weights.emplace_back(describeWeight(manifest, weight));
      if (needsDigests && !graph.isUpdatable[index])
        addDigests(entry, weight.type, weight.data);
      else
        entry.stored = onnx::hashBytes(weight.data.bytes);
      if (!graph.isUpdatable[index])
        continue;
      entry.raw = addRaw({weight.name,
                          entry.type,
                          weight.shape,
                          weight.isCalibration ? Role::Quantization : Role::Weight,
                          getPath(manifest, weight).str(),
                          {},
                          support::asBytes(weight.data.bytes),
                          getDomain(weight)},
                         {graph.index, getSiteId(manifest, weight.sites.front())}, entry.stored);
      for (WeightOp op : graph.opsOfWeight[index])
        markUpdatable(op, *entry.raw, weight.isCalibration);
      plan.owners.push_back(weight.data.storage);
    }
    for (const reader::NamedConstant &constant : manifest.constants)
      origin.constants.push_back(describeConstant(constant));

    // The id hashes the weight at each site, so it does not depend on which equal weights an
    // exporter has merged.
    model.add(manifest.structure);
    for (const reader::Site &site : manifest.sites)
      if (!site.restoredFor)
        model.add(graph.isUpdatable[site.weight] ? onnx::Hash()
                                                 : origin.weights[site.weight].stored);
  }

  LogicalResult matchLayers(PlannedGraph &graph) {
    if (options.lora.empty())
      return success();
    std::vector<SlotLayer> layers = findSlotLayers(graph.manifest, graph.function);
    std::vector<NameList> names;
    for (SlotLayer &layer : layers) {
      names.push_back(layer.names);
      if (graph.countOfName.contains(layer.path + ".lora_A") ||
          graph.countOfName.contains(layer.path + ".lora_B"))
        layer.obstacle = "a weight has the name that its slot needs";
      if (layer.obstacle.empty())
        allLayers.push_back(layer.path);
    }
    std::set<size_t> chosen;
    for (auto [glob, report] : llvm::zip_equal(
             options.lora, MutableArrayRef(plan.globs).take_back(options.lora.size()))) {
      FailureOr<std::vector<size_t>> found = matchGlob(flagLoc, glob, names);
      if (failed(found))
        return failure();
      for (size_t index : *found) {
        const SlotLayer &layer = layers[index];
        if (!layer.obstacle.empty()) {
          report.leftOut.push_back({graph.prefix + layer.path, layer.obstacle});
          continue;
        }
        chosen.insert(index);
        const reader::LinearLayer &linear = *graph.manifest.sites[layer.site].linear;
        report.taken.push_back({graph.prefix + layer.path,
                                llvm::formatv("{0} to {1} features, rank {2}", linear.inFeatures,
                                              linear.outFeatures, options.loraRank)});
      }
    }
    for (size_t index : chosen)
      planSlot(graph, layers[index]);
    return success();
  }

  /// Adds the slot's two raw tensors, and marks the layer's products for -inlay-add-slots.
  void planSlot(const PlannedGraph &graph, const SlotLayer &layer) {
    // Every slot starts as zeros, so two graphs share one if their layers have the same matrix.
    onnx::Hash base = plan.origins.back().weights[graph.manifest.sites[layer.site].weight].stored;
    MatmulOp first = layer.products.front();
    ArrayRef<int64_t> features = first.getRhs().getType().getShape().take_back(2);
    auto element = first.getType().getElementType().isF64() ? format::ElementType::F64
                                                            : format::ElementType::F32;
    auto addFactor = [&](const char *suffix, std::vector<int64_t> shape, Role role) {
      return addRaw({layer.path + suffix, element, std::move(shape), role, layer.path},
                    {graph.index, layer.site}, base);
    };
    // Each of the layers that a matrix joins has its own share of the slot.
    int64_t rank = options.loraRank *
                   std::max<int64_t>(std::ssize(graph.manifest.sites[layer.site].partSizes), 1);
    uint32_t a = addFactor(".lora_A", {features[0], rank}, Role::LoraA);
    uint32_t b = addFactor(".lora_B", {rank, features[1]}, Role::LoraB);
    auto slot = SlotAttr::get(&context, StringAttr::get(&context, layer.path), rank, a, b);
    for (MatmulOp product : layer.products)
      InlayDialect::SlotAttrHelper(&context).setAttr(product, slot);
  }

  uint32_t addRaw(format::RawTensor tensor, format::RawUse use, const onnx::Hash &value) {
    auto [entry, isNew] = rawIndices.try_emplace(
        {tensor.name, tensor.role, tensor.type, tensor.dims, value}, plan.raw.size());
    if (isNew)
      plan.raw.push_back(std::move(tensor));
    plan.raw[entry->second].uses.push_back(use);
    return entry->second;
  }

  /// Also replaces whatever a .mlir file says of the weight's role and of its values.
  static void markUpdatable(WeightOp op, uint32_t raw, bool isCalibration) {
    op.setUpdatable(true);
    op.setRaw(raw);
    op.setCalibration(isCalibration);
    op.setSlot(false);
    op.removeRangeAttr();
    op.removeExactInAttr();
  }

  MLIRContext &context;
  /// An error in a flag has no place in the IR.
  Location flagLoc = UnknownLoc::get(&context);
  const PlanUpdatesPassOptions &options;
  UpdatePlan &plan;
  /// Digests of rounded values cost far more than a hash, and serve only to make sections.
  bool needsDigests;
  Fingerprint model;
  std::map<std::tuple<std::string, Role, format::ElementType, std::vector<int64_t>, onnx::Hash>,
           uint32_t>
      rawIndices;
  std::vector<std::string> allWeights, allLayers;
};

struct PlanUpdates : impl::PlanUpdatesPassBase<PlanUpdates> {
  using Base::Base;

  void runOnOperation() override {
    if (!lora.empty() && loraRank < 1) {
      emitError(UnknownLoc::get(&getContext()), "the rank of a slot must be positive");
      return signalPassFailure();
    }
    std::vector<std::pair<func::FuncOp, GraphSource>> graphs;
    for (func::FuncOp function : getOperation().getOps<func::FuncOp>())
      graphs.emplace_back(function, sources ? std::move((*sources)[function.getName()])
                                            : GraphSource{function.getName().str()});
    bool mayHaveSections =
        !updatable.empty() || !lora.empty() ||
        llvm::any_of(graphs, [](const auto &graph) { return !graph.second.manifest; });

    PlanUpdatesPassOptions options = {llvm::to_vector(updatable), llvm::to_vector(lora), loraRank};
    UpdatePlan discarded;
    UpdatePlanner planner(getContext(), options, plan ? *plan : discarded, mayHaveSections);
    for (auto &[function, source] : graphs) {
      std::string prefix = graphs.size() > 1 ? source.name + ":" : "";
      if (failed(planner.addGraph(function, std::move(source), std::move(prefix))))
        return signalPassFailure();
    }
    if (failed(planner.finish(getOperation())))
      signalPassFailure();
  }

  // Both are null under inlay-opt.
  llvm::StringMap<GraphSource> *sources = nullptr;
  UpdatePlan *plan = nullptr;
};

} // namespace

std::unique_ptr<Pass> createPlanUpdatesPass(const PlanUpdatesPassOptions &options,
                                            llvm::StringMap<GraphSource> &sources,
                                            UpdatePlan &plan) {
  auto pass = std::make_unique<PlanUpdates>(options);
  pass->sources = &sources;
  pass->plan = &plan;
  return pass;
}

} // namespace inlay
