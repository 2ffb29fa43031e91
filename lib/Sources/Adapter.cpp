// Puts a PEFT adapter's factors into the LoRA slots, and its other tensors into weights.
#include "AdapterConfig.h"
#include "Matcher.h"
#include "Names.h"

#include <set>

namespace inlay::sources {
namespace {

using format::Role;

/// A is rank x in, and B is out x rank.
struct Factors {
  Offer a, b;
};

struct Contents {
  std::map<std::string, Factors> layers;
  /// Saved modules and trained biases, by the names that they have without the adapter.
  Checkpoint others;
};

std::string without(std::string name, std::string_view part) {
  if (size_t at = name.find(part); at != std::string::npos)
    name.erase(at, part.size() - 1);
  return name;
}

Contents sortTensors(const Checkpoint &tensors) {
  constexpr std::string_view wrapper = "base_model.model.";
  Contents contents;
  for (const auto &[name, array] : tensors) {
    std::string path = name.substr(name.starts_with(wrapper) ? wrapper.size() : 0);
    size_t at = path.rfind(".lora_");
    bool isNew = true;
    if (at == std::string::npos) {
      path = without(without(path, ".base_layer."), ".modules_to_save.default.");
      isNew = contents.others.emplace(without(path, ".modules_to_save."), array).second;
    } else if (std::string part = without(path.substr(at), ".default.");
               part == ".lora_A.weight" || part == ".lora_B.weight") {
      Factors &factors = contents.layers[path.substr(0, at)];
      Offer &factor = part == ".lora_A.weight" ? factors.a : factors.b;
      isNew = !std::exchange(factor, {name, &array}).array;
    } else {
      refuse(
          quote(name) + " belongs to a variant of LoRA that is not computed, such as DoRA, a " +
          "bias of B or an embedding's adapter; merge the adapter into the model, and give that");
    }
    if (!isNew)
      refuse("the name " + quote(name) + " is ambiguous: the adapter holds that tensor twice");
  }
  return contents;
}

void checkFactors(const std::string &layer, const Factors &factors, const AdapterConfig &config) {
  if (!factors.a.array || !factors.b.array)
    refuse(quote(factors.a.name + factors.b.name) + " lacks its other factor");
  for (const Offer *factor : {&factors.a, &factors.b})
    if (factor->array->shape.size() != 2)
      refuse(quote(factor->name) + " is no matrix: only linear layers have adapters, and " +
             "convolutions do not");
  int64_t rank = factors.a.array->shape[0];
  if (rank < 1 || static_cast<double>(rank) != config.getRank(layer))
    refuse(quote(factors.a.name) + " has rank " + std::to_string(rank) +
           ", which is not what 'r' and 'rank_pattern' give it");
}

/// The factor, transposed, scaled and filled up with zeros to the slot's rank.
Array fitFactor(const format::RawTensor &slot, const Factors &factors, double scaling) {
  bool isA = slot.role == Role::LoraA;
  const Offer &factor = isA ? factors.a : factors.b;
  int64_t rank = factors.a.array->shape[0], room = slot.dims.at(isA ? 1 : 0);
  if (rank > room)
    refuse(quote(factor.name) + " has rank " + std::to_string(rank) + ", and its slot has rank " +
           std::to_string(room) + "; compile the base with --lora-rank " + std::to_string(rank));
  Shape shape = isA ? Shape{rank, slot.dims.at(0)} : Shape{slot.dims.at(1), rank};
  requireFloats(factor.name, *factor.array, shape, "the layer " + quote(slot.path));

  std::vector<float> given = getFloats(*factor.array), values(slot.dims[0] * slot.dims[1]);
  for (int64_t row = 0; row < shape[0]; ++row)
    for (int64_t column = 0; column < shape[1]; ++column)
      values[column * slot.dims[1] + row] =
          static_cast<float>(given[row * shape[1] + column] * (isA ? 1 : scaling));
  Array value = convert(makeArray(slot.dims, values), slot.type);
  requireFinite(factor.name, value);
  return value;
}

struct Layer {
  const format::OriginWeight *matrix = nullptr;
  std::vector<uint32_t> slots;
};

/// The layers with no slot are there too, so that none is mistaken for one of a similar name.
std::map<std::string, Layer> listLayers(const format::Provenance &base, uint32_t graph) {
  std::map<std::string, Layer> layers;
  std::map<uint32_t, const format::OriginWeight *> matrices;
  for (const format::OriginWeight &weight : base.origins[graph].weights)
    for (const format::Site &site : weight.sites)
      if (site.linear)
        layers[site.modulePath].matrix = matrices[site.number] = &weight;
  for (uint32_t index = 0; index < base.raw.size(); ++index) {
    const format::RawTensor &raw = base.raw[index];
    auto use = std::ranges::find(raw.uses, graph, &format::RawUse::graph);
    if ((raw.role == Role::LoraA || raw.role == Role::LoraB) && use != raw.uses.end()) {
      layers[raw.path].matrix = matrices[use->site];
      layers[raw.path].slots.push_back(index);
    }
  }
  return layers;
}

[[noreturn]] void refuseForNoSlot(const std::string &layer, const Factors &factors) {
  refuse(quote(factors.a.name) + " adapts the layer " + quote(layer) + ", which has no slot; " +
         "compile the base with a --lora pattern that matches it");
}

void fillSlots(Matcher &matcher, const Contents &contents, const AdapterConfig &config) {
  std::vector<std::string> names;
  for (const auto &[name, factors] : contents.layers) {
    checkFactors(name, factors, config);
    names.push_back(name);
  }
  std::set<std::string> placed;
  for (uint32_t graph : matcher.graphs) {
    std::map<std::string, Layer> layers = listLayers(matcher.base, graph);
    std::vector<std::vector<std::string>> paths;
    paths.reserve(layers.size());
    for (const auto &entry : layers)
      paths.push_back({entry.first});
    std::vector<std::optional<NameMatch>> matches = matchNames(names, paths);
    for (size_t i = 0; i < paths.size(); ++i) {
      if (!matches[i])
        continue;
      const std::string &name = *placed.insert(names[matches[i]->source]).first;
      const Factors &factors = contents.layers.at(name);
      const Layer &layer = layers[paths[i].front()];
      if (layer.slots.empty())
        refuseForNoSlot(name, factors);
      if (layer.matrix)
        matcher.claim(factors.a.name, graph, *layer.matrix);
      for (uint32_t index : layer.slots) {
        const format::RawTensor &slot = matcher.base.raw[index];
        Array value = fitFactor(slot, factors, config.getScaling(name));
        // An adapter that was never trained has a random A, and zeros in B.
        bool addsNothing = isFloat(factors.b.array->type) && isZero(*factors.b.array);
        matcher.update.graphs[graph].values[index] = {
            std::move(value), (slot.role == Role::LoraA ? factors.a : factors.b).name, addsNothing};
      }
    }
  }
  for (const auto &[name, factors] : contents.layers)
    if (!placed.contains(name))
      refuseForNoSlot(name, factors);
}

} // namespace

void matchAdapter(Matcher &matcher, const SourceFile &configuration, const Checkpoint &tensors) {
  AdapterConfig config(configuration);
  Contents contents = sortTensors(tensors);
  matchCheckpoint(matcher, contents.others);
  // Training all biases saves those of the layers that the export dropped too.
  for (const std::string &name : matcher.update.ignored)
    if (isFloat(contents.others.at(name).type) &&
        !(config.hasTrainedBiases() && name.ends_with(".bias")))
      refuse("the adapter holds " + quote(name) + ", which matches no weight of the graph");
  matcher.update.isAdapter = std::ranges::all_of(
      matcher.update.graphs, [](const auto &entry) { return entry.second.values.empty(); });
  fillSlots(matcher, contents, config);
}

} // namespace inlay::sources
