// Encodes the chunk of recipes, and decodes what tools need of it.
#include "Encoder.h"
#include "inlay/Format/Cpu.h"
#include "inlay/Format/Reader.h"

namespace inlay::format {
namespace {

struct AuthoringEncoder : EncoderBase<AuthoringEncoder> {
  using EncoderBase::encode;
  std::vector<Bytes> constants;
  uint64_t constantsEnd = 0;

  Offset<fb::RecipeInput> encode(const RecipeInput &input) {
    if (input.raw)
      return fb::CreateRecipeInput(builder, toIndex(input.raw));
    uint64_t offset = alignUp(constantsEnd, chunkAlignment);
    constants.insert(constants.end(), {getZeros(offset - constantsEnd), input.constant});
    constantsEnd = offset + input.constant.size();
    return fb::CreateRecipeInput(builder, -1, offset, input.constant.size());
  }

  Offset<fb::Recipe> encode(const Recipe &recipe) {
    auto inputs = encodeAll(recipe.inputs);
    auto outputs = builder.CreateVector(recipe.outputs);
    return fb::CreateRecipe(builder, toIndex(recipe.function), inputs, outputs);
  }

  Offset<fb::PrepareEntry> encode(const PrepareEntry &entry) {
    return fb::CreatePrepareEntry(builder, entry.offset, entry.arenaBytes, entry.scratchBytes);
  }

  Offset<fb::PrepareCode> encode(const PrepareCode &code) {
    const CpuLevel &level = *findCpuLevel(code.level);
    auto architecture = encode(std::string(level.architecture));
    auto name = encode(code.level);
    auto features =
        encodeAll(std::vector<std::string>(level.features.begin(), level.features.end()));
    auto entries = encodeAll(code.entries);
    return fb::CreatePrepareCode(builder, architecture, name, features, INLAY_ABI_VERSION, entries,
                                 allGuarantees);
  }

  Offset<fb::CheckpointName> encode(const CheckpointName &name) {
    return fb::CreateCheckpointName(builder, encode(name.name), name.isTransposed, name.part);
  }

  Offset<fb::Site> encode(const Site &site) {
    auto path = encode(site.modulePath);
    auto names = encodeAll(site.checkpointNames);
    Offset<fb::LinearLayer> linear;
    if (const auto &layer = site.linear)
      linear =
          fb::CreateLinearLayer(builder, layer->inFeatures, layer->outFeatures, layer->isOutByIn);
    auto parts = site.partSizes.empty() ? 0 : builder.CreateVector(site.partSizes);
    return fb::CreateSite(builder, site.number, path, names, site.isFolded, linear, parts,
                          site.gainMean);
  }

  Offset<fb::OriginWeight> encode(const OriginWeight &weight) {
    auto name = encode(weight.name);
    auto dims = builder.CreateVector(weight.dims);
    auto sites = encodeAll(weight.sites);
    const Derivation &known = weight.derivation;
    Offset<fb::Derivation> derivation;
    if (!known.parameters.empty() || known.isComplete || known.isComputed)
      derivation = fb::CreateDerivation(builder, encodeAll(known.parameters), known.isComplete,
                                        known.isComputed);
    fb::Hash stored(weight.stored[0], weight.stored[1]), asF16(weight.asF16[0], weight.asF16[1]),
        asBF16(weight.asBF16[0], weight.asBF16[1]);
    return fb::CreateOriginWeight(builder, name, weight.type, dims, &stored, &asF16, &asBF16, sites,
                                  toIndex(weight.raw), derivation);
  }

  Offset<fb::Origin> encode(const Origin &origin) {
    auto weights = encodeAll(origin.weights);
    auto named = encodeAll(origin.constants);
    fb::Hash structure(origin.structure[0], origin.structure[1]);
    Hash other = origin.structureWithBiases.value_or(origin.structure);
    fb::Hash withBiases(other[0], other[1]);
    return fb::CreateOrigin(builder, &structure, weights, named,
                            other == origin.structure ? nullptr : &withBiases);
  }
};

struct AuthoringDecoder {
  template <typename Vector>
  static auto decodeAll(const Vector *items) {
    std::vector<decltype(decode(*items->Get(0)))> result;
    result.reserve(items->size());
    for (const auto *item : *items)
      result.push_back(decode(*item));
    return result;
  }

  static Hash decode(const fb::Hash &hash) { return {hash.low(), hash.high()}; }
  static RawUse decode(const fb::RawUse &use) { return {use.graph(), use.site()}; }
  static CheckpointName decode(const fb::CheckpointName &name) {
    return {name.name()->str(), name.isTransposed(), name.part()};
  }

  static Site decode(const fb::Site &site) {
    Site result = {site.number(), site.modulePath()->str(), decodeAll(site.checkpointNames()),
                   site.isFolded()};
    if (const fb::LinearLayer *layer = site.linear())
      result.linear = {layer->inFeatures(), layer->outFeatures(), layer->isOutByIn()};
    if (const auto *parts = site.partSizes())
      result.partSizes.assign(parts->begin(), parts->end());
    result.gainMean = site.gainMean();
    return result;
  }

  static std::string decode(const flatbuffers::String &text) { return text.str(); }
  static Derivation decode(const fb::Derivation &derivation) {
    return {decodeAll(derivation.parameters()), derivation.isComplete(), derivation.isComputed()};
  }

  static OriginWeight decode(const fb::OriginWeight &weight) {
    return {weight.name()->str(),
            weight.type(),
            {weight.dims()->begin(), weight.dims()->end()},
            decode(*weight.stored()),
            decode(*weight.asF16()),
            decode(*weight.asBF16()),
            decodeAll(weight.sites()),
            weight.raw() < 0 ? std::nullopt : std::optional<uint32_t>(weight.raw()),
            weight.derivation() ? decode(*weight.derivation()) : Derivation()};
  }

  static Origin decode(const fb::Origin &origin) {
    const fb::Hash *withBiases = origin.structureWithBiases();
    return {decode(*origin.structure()), decodeAll(origin.weights()), decodeAll(origin.constants()),
            withBiases ? std::optional(decode(*withBiases)) : std::nullopt};
  }

  static RawTensor decode(const fb::RawTensor &tensor) {
    return {
        tensor.name()->str(), tensor.type(),        {tensor.dims()->begin(), tensor.dims()->end()},
        tensor.role(),        tensor.path()->str(), decodeAll(tensor.uses())};
  }
};

} // namespace

flatbuffers::DetachedBuffer encodeAuthoring(const Updates &updates, std::vector<Bytes> &constants) {
  AuthoringEncoder encoder;
  auto recipes = encoder.encodeAll(updates.recipes);
  auto codes = encoder.encodeAll(updates.prepareCodes);
  auto origins = encoder.encodeAll(updates.origins);
  encoder.builder.Finish(fb::CreateAuthoring(encoder.builder, recipes, codes, origins));
  constants.insert(constants.end(), encoder.constants.begin(), encoder.constants.end());
  return encoder.builder.Release();
}

support::Result<Provenance> readProvenance(const Reader &reader) {
  Problem problem;
  const fb::Authoring *authoring = reader.openAuthoring(problem);
  if (!authoring)
    return support::Error{problem.text};
  return Provenance{AuthoringDecoder::decodeAll(reader.getMetadata().updates()->raw()),
                    AuthoringDecoder::decodeAll(authoring->origins())};
}

} // namespace inlay::format
