// Puts a PEFT adapter's factors into the LoRA slots, and its other tensors into weights.
#include "AdapterConfig.h"
#include "AdapterTensors.h"
#include "Names.h"

#include <numeric>
#include <set>

namespace inlay::sources {
namespace {

using format::Role;

/// The rank and scaling of a layer. PEFT matched its patterns against a path that includes a
/// wrapper module only if the wrapper was added before the adapter, and no file records the order.
LayerSettings getSettings(const std::string &layer, const AdapterConfig &config) {
  // The adapter of nn.MultiheadAttention gives its own settings to the output projection.
  constexpr std::string_view projection = ".base_layer.out_proj";
  std::string path =
      layer.substr(0, layer.size() - (layer.ends_with(projection) ? projection.size() : 0));
  LayerSettings settings = config.getSettings(path);
  if (std::string bare = withoutWrappers(path);
      bare != path && config.getSettings(bare) != settings)
    refuse("'rank_pattern' and 'alpha_pattern' give different values to " + quote(path) + " and " +
           quote(bare) +
           ", and PEFT may have known the layer as either; write a pattern that fits both");
  return settings;
}

void checkFactors(const Factors &factors, const LayerSettings &settings) {
  if (!factors.a.array || !factors.b.array)
    refuse(quote(factors.a.name + factors.b.name) + " lacks its other factor");
  for (const Offer *factor : {&factors.a, &factors.b})
    if (factor->array->shape.size() != 2)
      refuse(quote(factor->name) + " is no matrix: only linear layers have adapters, and " +
             "convolutions do not");
  int64_t rank = factors.a.array->shape[0];
  if (rank < 1 || static_cast<double>(rank) != settings.rank)
    refuse(quote(factors.a.name) + " has rank " + std::to_string(rank) +
           ", which is not what 'r' and 'rank_pattern' give it");
}

/// A layer that an adapter may name.
struct Layer {
  /// What the adapter may call it.
  std::vector<std::string> paths;
  const format::OriginWeight *matrix = nullptr;
  const format::Site *site = nullptr;
  std::vector<uint32_t> slots = {};
  /// As `CheckpointName::part`. The layers that a matrix joins share its slot: each has an equal
  /// part of the rank, and its own columns of B.
  uint32_t part = 0;
};

/// Puts the factor, transposed and scaled, into the slot's `values`, which start as zeros.
void fitFactor(const format::RawTensor &slot, const Layer &layer, const Factors &factors,
               double scaling, std::vector<float> &values) {
  bool isA = slot.role == Role::LoraA;
  const Offer &factor = isA ? factors.a : factors.b;
  int64_t rank = factors.a.array->shape[0], room = slot.dims.at(isA ? 1 : 0);
  int64_t features = slot.dims.at(isA ? 0 : 1), firstRank = 0, firstFeature = 0;
  if (layer.part != 0) {
    const std::vector<int64_t> &sizes = layer.site->partSizes;
    room /= std::ssize(sizes);
    firstRank = room * (layer.part - 1);
    if (!isA) {
      if (!layer.site->hasPartsOf(features))
        refuse("the base is damaged: the parts of a layer do not add up; compile it again");
      firstFeature = std::accumulate(sizes.begin(), sizes.begin() + layer.part - 1, int64_t{0});
      features = sizes[layer.part - 1];
    }
  }
  if (rank > room)
    refuse(quote(factor.name) + " has rank " + std::to_string(rank) + ", and its slot has rank " +
           std::to_string(room) + "; compile the base with --lora-rank " + std::to_string(rank));
  Shape shape = isA ? Shape{rank, features} : Shape{features, rank};
  requireFloats(factor.name, *factor.array, shape, "the layer " + quote(slot.path));

  std::vector<float> given = getFloats(*factor.array);
  values.resize(slot.dims[0] * slot.dims[1]);
  int64_t first = isA ? firstRank : firstRank * slot.dims[1] + firstFeature;
  for (int64_t row = 0; row < shape[0]; ++row)
    for (int64_t column = 0; column < shape[1]; ++column)
      values[first + column * slot.dims[1] + row] =
          static_cast<float>(given[row * shape[1] + column] * (isA ? 1 : scaling));
}

/// The layers with no slot are there too, so that none is mistaken for one of a similar name.
std::vector<Layer> listLayers(const format::Provenance &base, uint32_t graph) {
  std::map<std::string, Layer> wholes;
  std::map<uint32_t, Layer> matrices;
  for (const format::OriginWeight &weight : base.origins[graph].weights)
    for (const format::Site &site : weight.sites)
      if (site.linear)
        wholes[site.modulePath] = matrices[site.number] = {{}, &weight, &site};
  for (uint32_t index = 0; index < base.raw.size(); ++index) {
    const format::RawTensor &raw = base.raw[index];
    auto use = std::ranges::find(raw.uses, graph, &format::RawUse::graph);
    if ((raw.role == Role::LoraA || raw.role == Role::LoraB) && use != raw.uses.end()) {
      matrices[use->site].slots.push_back(index);
      wholes[raw.path] = matrices[use->site];
    }
  }
  std::vector<Layer> layers;
  for (const auto &[path, whole] : wholes) {
    layers.emplace_back(whole).paths = {path};
    for (uint32_t part = 1; whole.site && part <= whole.site->partSizes.size(); ++part) {
      Layer &layer = layers.emplace_back(whole);
      layer.part = part;
      for (const format::CheckpointName &entry : whole.site->checkpointNames)
        if (entry.part == part)
          layer.paths.push_back(getModule(entry.name));
    }
  }
  return layers;
}

[[noreturn]] void refuseForNoSlot(const std::string &layer, const Factors &factors) {
  refuse(quote(factors.a.name) + " adapts the layer " + quote(layer) + ", which has no slot; " +
         "compile the base with a --lora pattern that matches it");
}

/// An exporter folds a layer's call on a constant into a weight, which no slot can change.
void requireNoFoldedCall(Matcher &matcher, uint32_t graph, const std::string &layer,
                         const Factors &factors) {
  for (const format::OriginWeight &weight : matcher.base.origins[graph].weights)
    if (weight.derivation.isComputed &&
        std::ranges::count(weight.derivation.parameters, layer + ".weight") != 0 &&
        !matcher.isIgnored(weight.name))
      refuse(quote(factors.a.name) + " adapts the layer " + quote(layer) +
             ", and the exporter computed " + quote(weight.name) + " from that layer's matrix; " +
             "merge the adapter into the model and give a new export, or pass --ignore " +
             quote(weight.name) + " if it does not come from a call of the layer");
}

/// Collects the values of one graph's slots.
struct SlotFiller {
  const format::Provenance &base;
  std::map<uint32_t, GraphUpdate> &graphs;
  uint32_t graph;
  std::map<uint32_t, std::vector<float>> values = {};
  std::set<uint32_t> filledWhole = {};

  void add(uint32_t index, const Layer &layer, const Factors &factors, double scaling) {
    const format::RawTensor &slot = base.raw[index];
    const std::string &name = (slot.role == Role::LoraA ? factors.a : factors.b).name;
    if (filledWhole.contains(index))
      refuse(quote(name) + " adapts a part of " + quote(slot.path) +
             ", which the adapter also has whole; remove one or the other");
    if (layer.part == 0)
      filledWhole.insert(index);
    bool isFirst = !values.contains(index);
    fitFactor(slot, layer, factors, scaling, values[index]);
    NewValue &entry = graphs[graph].values[index];
    entry.value = convert(makeArray(slot.dims, values[index]), slot.type);
    requireFinite(name, entry.value);
    entry.sourceName += (isFirst ? "" : " + ") + name;
    // An adapter that was never trained has a random A, and zeros in B.
    entry.equalsBase =
        (isFirst || entry.equalsBase) && isFloat(factors.b.array->type) && isZero(*factors.b.array);
  }
};

void fillSlots(Matcher &matcher, const AdapterTensors &contents, const AdapterConfig &config) {
  std::vector<std::string> names;
  std::vector<LayerSettings> settings;
  for (const auto &[name, factors] : contents.layers) {
    checkFactors(factors, settings.emplace_back(getSettings(name, config)));
    names.push_back(name);
  }
  std::set<std::string> placed;
  for (uint32_t graph : matcher.graphs) {
    std::vector<Layer> layers = listLayers(matcher.base, graph);
    std::vector<std::vector<std::string>> paths;
    std::ranges::transform(layers, std::back_inserter(paths), &Layer::paths);
    std::vector<std::optional<NameMatch>> matches = matchNames(names, paths);
    SlotFiller filler = {matcher.base, matcher.update.graphs, graph};
    for (size_t i = 0; i < layers.size(); ++i) {
      const std::optional<NameMatch> &found = matches[i];
      if (!found)
        continue;
      const std::string &name = *placed.insert(names[found->source]).first;
      const Factors &factors = contents.layers.at(name);
      const Layer &layer = layers[i];
      if (layer.slots.empty())
        refuseForNoSlot(name, factors);
      requireNoFoldedCall(matcher, graph, layer.paths[found->choice], factors);
      if (layer.matrix)
        matcher.claim(factors.a.name, graph, *layer.matrix);
      for (uint32_t index : layer.slots)
        filler.add(index, layer, factors, settings[found->source].scaling);
    }
  }
  for (const auto &[name, factors] : contents.layers)
    if (!placed.contains(name))
      refuseForNoSlot(name, factors);
}

/// PEFT loads a saved module into a copy, which breaks its ties. It loads any other tensor into the
/// base's parameter, and so into all that is tied to that.
void matchWeights(Matcher &matcher, const AdapterTensors &contents, const AdapterConfig &config) {
  bool hasUntied = false;
  Checkpoint tiedMatrices;
  for (const auto &[name, array] : contents.others)
    if (config.isUntied(name, contents.copies.contains(name)))
      hasUntied = true;
    else if (array.shape.size() == 2)
      tiedMatrices.emplace(name, array);
  if (!hasUntied)
    return matchCheckpoint(matcher, contents.others, Ties::Shared);

  Matcher partners = matcher;
  matchCheckpoint(matcher, contents.others, Ties::Separate);
  matchCheckpoint(partners, tiedMatrices, Ties::Shared);
  // This adds only the weights for which the adapter has no tensor of their own.
  for (auto &[graph, part] : partners.update.graphs)
    matcher.update.graphs[graph].values.merge(part.values);
}

} // namespace

void matchAdapter(Matcher &matcher, const SourceFile &configuration, const Checkpoint &tensors) {
  AdapterConfig config(configuration);
  AdapterTensors contents(tensors);
  matchWeights(matcher, contents, config);
  // Training all biases saves those of the layers that the export dropped too.
  for (const std::string &name : matcher.update.ignored)
    if (isFloat(contents.others.at(name).type) &&
        !(config.hasTrainedBiases() && name.ends_with(".bias")))
      refuse("the adapter holds " + quote(name) +
             ", which matches no weight of the graph; export the model with that module, or pass "
             "--ignore for it if no output needs it");
  std::ranges::copy(contents.originals, std::back_inserter(matcher.update.ignored));
  matcher.update.isAdapter = std::ranges::all_of(
      matcher.update.graphs, [](const auto &entry) { return entry.second.values.empty(); });
  fillSlots(matcher, contents, config);
}

} // namespace inlay::sources
