// Decides which recipes must run, and runs them.
#include "Prepare.h"

#include "Runner.h"
#include "inlay/Format/Cpu.h"

namespace inlay::runtime {
namespace {

struct Preparation {
  const Graph &graph;
  Image &image;
  const fb::Updates &updates;
  Values &values;
  const Call &call;

  const char *getName(const fb::RecipeInput &input) const {
    return updates.raw()->Get(input.raw())->name()->c_str();
  }
  /// Whether the graph reads this prepared tensor.
  bool needs(uint32_t output) const { return graph.getBase().get(false, output).isSet(); }

  bool takeFrom(const View &view, const fb::Recipe &recipe);
  InlayStatus requireInputs(const fb::Recipe &recipe) const;
  InlayStatus refuseRange(const fb::Recipe &recipe) const;
  InlayStatus run(const fb::Recipe &recipe);
  InlayStatus follow(const fb::Recipe &recipe, std::span<const View> known);
};

} // namespace

bool Preparation::takeFrom(const View &view, const fb::Recipe &recipe) {
  if (view.image != &image)
    return false;
  for (const fb::RecipeInput *input : *recipe.inputs())
    if (input->raw() >= 0 && view.get(true, input->raw()).digest != values.raw[input->raw()].digest)
      return false;
  for (uint32_t output : *recipe.outputs())
    if (needs(output) && !view.get(false, output).isSet())
      return false;
  for (uint32_t output : *recipe.outputs())
    values.prepared[output] = view.get(false, output);
  return true;
}

InlayStatus Preparation::requireInputs(const fb::Recipe &recipe) const {
  for (const fb::RecipeInput *input : *recipe.inputs()) {
    if (input->raw() < 0 || values.raw[input->raw()].data)
      continue;
    InlayStatus status = invalid("the raw value of '%s' is not known, since a prepared section "
                                 "replaced it; update it too, as it is prepared together with",
                                 getName(*input));
    for (const fb::RecipeInput *other : *recipe.inputs())
      if (other->raw() >= 0 && other->raw() != input->raw())
        appendToError(" '%s'", getName(*other));
    return status;
  }
  return INLAY_SUCCESS;
}

/// The base passes a prepare function's checks, so the fault lies with an input that differs.
InlayStatus Preparation::refuseRange(const fb::Recipe &recipe) const {
  InlayStatus status = fail(INLAY_ERROR_CHECK_FAILED, "a new value of");
  const char *separator = "";
  for (const fb::RecipeInput *input : *recipe.inputs())
    if (input->raw() >= 0 &&
        values.raw[input->raw()].digest != graph.getBase().get(true, input->raw()).digest)
      appendToError("%s '%s'", std::exchange(separator, " or"), getName(*input));
  appendToError(" is out of range: it would overflow the type that --weights chose, or the weights "
                "that it is folded into; compile a base that has such a value");
  return status;
}

InlayStatus Preparation::run(const fb::Recipe &recipe) {
  INLAY_TRY(image.requirePrepareCode());
  const format::Reader &reader = image.getReader();
  const InlayAllocator &allocator = graph.allocator;
  Array<const void *> inputs;
  Array<void *> outputs;
  INLAY_TRY(inputs.reset(allocator, recipe.inputs()->size()));
  INLAY_TRY(outputs.reset(allocator, recipe.outputs()->size()));
  for (uint32_t i = 0; i < inputs.size(); ++i) {
    const fb::RecipeInput &input = *recipe.inputs()->Get(i);
    inputs[i] = input.raw() >= 0
                    ? values.raw[input.raw()].data
                    : reader.getBytes(*reader.findChunk(format::ChunkKind::Constants)).data() +
                          input.offset();
  }
  uint64_t bytes = 0;
  for (uint32_t i = 0; i < outputs.size(); ++i) {
    uint32_t index = recipe.outputs()->Get(i);
    Ref<Storage> storage;
    INLAY_TRY(storage.create(&allocator));
    INLAY_TRY(storage->allocateBlock(format::getValueBytes(updates, false, index)));
    // A function need not write its padding, and equal inputs must give equal sections.
    std::ranges::fill(storage->block, 0);
    outputs[i] = storage->block.data();
    values.prepared[index] = {storage->block.data(), storage};
    bytes += storage->bytes.size();
  }

  const fb::PrepareEntry &entry = *image.getPrepareCode()->entries()->Get(recipe.function());
  Runner runner;
  INLAY_TRY(runner.create(allocator, *graph.pool, entry.arenaBytes(), entry.scratchBytes()));
  InlayAbiEnvironment environment = {};
  environment.inputs = inputs.data();
  environment.outputs = outputs.data();
  InlayStatus status =
      runner.run(image.getPrepareText() + entry.offset(), environment, call, /*steps=*/nullptr);
  if (status == INLAY_ERROR_CHECK_FAILED)
    return refuseRange(recipe);
  // Otherwise a portable section's raw and prepared tensors would all be in memory at once.
  for (const fb::RecipeInput *input : *recipe.inputs())
    if (int32_t raw = input->raw(); raw >= 0 && values.raw[raw].owner.get())
      values.raw[raw].owner->evict(
          {values.raw[raw].data, format::getValueBytes(updates, true, raw)});
  if (status == INLAY_SUCCESS)
    call.endWork(INLAY_EVENT_PREPARE, bytes);
  return status;
}

InlayStatus Preparation::follow(const fb::Recipe &recipe, std::span<const View> known) {
  if (takeFrom(graph.getBase(), recipe))
    return INLAY_SUCCESS;
  for (const View &view : known)
    if (takeFrom(view, recipe))
      return INLAY_SUCCESS;
  INLAY_TRY(requireInputs(recipe));
  if (recipe.function() >= 0)
    return run(recipe);
  const Value &raw = values.raw[recipe.inputs()->Get(0)->raw()];
  values.prepared[recipe.outputs()->Get(0)] = {raw.data, raw.owner};
  return INLAY_SUCCESS;
}

InlayStatus prepare(const Graph &graph, Parts parts, Values &values, std::span<const View> known,
                    const Call &call) {
  Image &image = *graph.image;
  INLAY_TRY(image.openRecipes());
  Preparation preparation = {graph, image, *image.getUpdates(), values, call};
  for (const fb::Recipe *recipe : *image.getAuthoring().recipes()) {
    bool isNeeded = false;
    for (uint32_t output : *recipe->outputs())
      isNeeded |=
          format::hasPart(parts, format::getValuePart(preparation.updates, false, output)) &&
          preparation.needs(output);
    if (isNeeded)
      INLAY_TRY(preparation.follow(*recipe, known));
  }
  for (uint32_t part = 0; part < format::partCount; ++part)
    for (uint32_t index : format::getTable(preparation.updates, graph.index, part))
      if (format::hasPart(parts, part) && !values.prepared[index].data)
        return fail(INLAY_ERROR_DAMAGED_BINARY, "the binary has no recipe for a prepared tensor");
  return INLAY_SUCCESS;
}

InlayStatus mix(const Graph &graph, Parts changed, View &view, std::span<const View> known,
                const Call &call) {
  constexpr Parts mixed = 1U << format::mixedPart;
  auto mixesIn = [&](uint32_t index) {
    const fb::RawTensor &tensor = graph.getRaw(index);
    return tensor.isMixed() && format::hasPart(changed, format::getPart(tensor.role()));
  };
  if (!view.parts[format::mixedPart].get() || (changed & mixed) ||
      std::ranges::none_of(graph.updatables, mixesIn))
    return INLAY_SUCCESS;
  Values values;
  INLAY_TRY(values.create(graph.allocator, *graph.image->getUpdates()));
  view.read(format::allParts & ~mixed, values);
  // The old mixed part no longer matches the view's raw digests. Drop it, so that prepare() cannot
  // reuse its tensors if `known` includes this view.
  view.parts[format::mixedPart] = {};
  INLAY_TRY(prepare(graph, mixed, values, known, call));
  return view.write(mixed, values);
}

} // namespace inlay::runtime
