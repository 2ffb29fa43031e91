// The authoring part, the directory and the values, which are the last chunks of a binary.
#include "UpdateChunks.h"

#include "Encoder.h"
#include "inlay/Format/Expression.h"

#include <map>
#include <set>

namespace inlay::format {

using support::Error;
using support::Status;

static Status checkRaw(const std::vector<RawTensor> &tensors) {
  std::set<std::pair<uint32_t, std::string>> names;
  std::set<std::tuple<uint32_t, uint32_t, Role>> sites;
  for (const RawTensor &tensor : tensors) {
    uint64_t bytes = getElementBytes(tensor.type);
    for (int64_t dim : tensor.dims)
      if (dim < 0 || __builtin_mul_overflow(bytes, uint64_t(dim), &bytes) || bytes > maxBytes)
        return Error{"'" + tensor.name + "' has a shape that is malformed or too large"};
    if (!tensor.value.empty() && tensor.value.size() != bytes)
      return Error{"the value of '" + tensor.name + "' does not fit its shape"};
    for (RawUse use : tensor.uses)
      if (!names.emplace(use.graph, tensor.name).second ||
          !sites.emplace(use.graph, use.site, tensor.role).second)
        return Error{"'" + tensor.name + "' has the name or the site of another updatable tensor"};
  }
  return support::ok();
}

/// Every tensor that a graph reads must follow from raw tensors of that graph.
static bool canPrepare(const Updates &updates, uint32_t graph, const Recipe &recipe) {
  auto isOfGraph = [&](const RecipeInput &input) {
    return !input.raw || std::ranges::count(updates.raw[*input.raw].uses, graph, &RawUse::graph);
  };
  return std::ranges::all_of(recipe.inputs, isOfGraph);
}

Status checkUpdates(const Binary &binary) {
  const Updates &updates = binary.updates;
  if (updates.raw.empty())
    return support::ok();
  if (binary.modelId == Id{} || binary.layoutId == Id{})
    return Error{"a binary with updatable tensors needs a model id and a layout id"};
  if (updates.tables.size() != binary.graphs.size())
    return Error{"the tables of updatable tensors do not match the graphs"};
  std::multimap<uint32_t, const Recipe *> recipesOfOutput;
  for (const Recipe &recipe : updates.recipes) {
    for (const RecipeInput &input : recipe.inputs)
      if (input.raw && *input.raw >= updates.raw.size())
        return Error{"a recipe's input does not exist"};
    for (uint32_t output : recipe.outputs) {
      if (output >= updates.prepared.size())
        return Error{"a recipe's output does not exist"};
      recipesOfOutput.emplace(output, &recipe);
    }
  }
  std::set<std::pair<uint32_t, const Recipe *>> checked;
  auto hasRecipe = [&](uint32_t graph, uint32_t index) {
    if (recipesOfOutput.count(index) != 1)
      return false;
    const Recipe *recipe = recipesOfOutput.find(index)->second;
    return !checked.emplace(graph, recipe).second || canPrepare(updates, graph, *recipe);
  };
  for (uint32_t graph = 0; graph < updates.tables.size(); ++graph)
    for (uint32_t part = 0; part < partCount; ++part)
      for (uint32_t index : updates.tables[graph][part])
        if (!hasRecipe(graph, index) || updates.prepared[index].part != part)
          return Error{
              "prepared tensor " + std::to_string(index) + " of the graph '" +
              binary.graphs[graph].name +
              "' is not of its table's part, or has not one recipe of that graph's tensors"};
  return checkRaw(updates.raw);
}

void UpdateChunks::appendAuthoring(const Binary &binary, std::vector<Chunk> &chunks) {
  std::vector<Bytes> constants;
  sectionMetadata = encodeMetadata(binary, std::nullopt);
  recipes = encodeAuthoring(binary.updates, constants);
  chunks.push_back({ChunkKind::SectionMetadata,
                    {Bytes(sectionMetadata.data(), sectionMetadata.size())},
                    "",
                    chunkSkippable});
  chunks.push_back({ChunkKind::Recipes, {getRecipes()}, "", chunkSkippable});
  uint32_t number = 0;
  for (const PrepareCode &code : binary.updates.prepareCodes)
    chunks.push_back(
        {ChunkKind::PrepareCode, {code.image}, code.level, chunkSkippable, noGraph, number++});
  chunks.push_back({ChunkKind::Constants, constants, "", chunkSkippable});
}

std::vector<PlannedValue> UpdateChunks::listValues(const Updates &given,
                                                   const fb::Updates &updates) {
  uint64_t mostZeros = 1;
  for (uint32_t i = 0; i < given.raw.size(); ++i)
    if (given.raw[i].value.empty())
      mostZeros = std::max(mostZeros, getValueBytes(updates, true, i));
  zeros.resize(mostZeros);

  std::vector<PlannedValue> values;
  for (uint32_t graph = 0; graph < given.tables.size(); ++graph) {
    forEachValue(updates, graph, allParts, [&](bool isRaw, uint32_t index) {
      Bytes bytes = isRaw ? given.raw[index].value : given.prepared[index].value;
      if (bytes.empty())
        bytes = Bytes(zeros).first(getValueBytes(updates, isRaw, index));
      bool isStored = !isRaw || updates.raw()->Get(index)->isKept();
      values.push_back({{graph, isRaw, index, noChunk, 0, isRaw ? digest(bytes) : Hash{}},
                        isStored ? bytes.data() : nullptr});
    });
  }
  return values;
}

void UpdateChunks::append(const Binary &binary, const fb::Updates &updates,
                          std::vector<Chunk> &chunks) {
  if (!binary.updates.isStripped)
    appendAuthoring(binary, chunks);
  std::vector<PlannedValue> values = listValues(binary.updates, updates);
  std::vector<ChunkEntry> entries(binary.graphs.size() * valueChunksPerGraph);
  entries.resize(planValues(updates, values, entries, chunks.size() + 1));
  for (const PlannedValue &value : values)
    records.push_back(value.record);

  static constexpr DirectoryHeader header = {SectionType::Updatable, 0};
  chunks.push_back(
      {ChunkKind::Directory, {viewBytes(std::span(&header, 1)), viewBytes(std::span(records))}});
  for (const ChunkEntry &entry : entries)
    chunks.push_back({entry.kind, {}, "", entry.flags, entry.graph, entry.part});
  std::vector<uint64_t> ends(chunks.size());
  for (const PlannedValue &value : values) {
    if (!value.data)
      continue;
    const ValueRecord &record = value.record;
    Bytes bytes(value.data, getValueBytes(updates, record.isRaw, record.index));
    std::vector<Bytes> &pieces = chunks[record.chunk].pieces;
    pieces.insert(pieces.end(), {getZeros(record.offset - ends[record.chunk]), bytes});
    ends[record.chunk] = record.offset + bytes.size();
  }
}

} // namespace inlay::format
