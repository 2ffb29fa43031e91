// Encodes the metadata chunk.
#include "Encoder.h"
#include "inlay/Format/Cpu.h"

#include <set>

namespace inlay::format {
namespace {

struct Encoder : EncoderBase<Encoder> {
  using EncoderBase::encode;
  uint32_t nextCodeChunk = 0;
  /// The raw tensors that quantize the inputs and outputs encoded so far.
  std::set<std::optional<uint32_t>> visible;

  Offset<fb::Expression> encode(const Expression &expression) {
    std::vector<fb::Token> tokens;
    for (const Token &token : expression)
      tokens.emplace_back(token.operation, token.value);
    return fb::CreateExpressionDirect(builder, &tokens);
  }

  Offset<fb::Symbol> encode(const Symbol &symbol) {
    return fb::CreateSymbol(builder, encode(symbol.name), symbol.lower, symbol.upper);
  }

  Offset<fb::Tensor> encode(const Tensor &tensor) {
    auto name = encode(tensor.name);
    auto dims = encodeAll(tensor.dims);
    Offset<fb::Quantization> quantization;
    if (const auto &given = tensor.quantization) {
      visible.insert({given->rawScale, given->rawZeroPoint});
      quantization =
          fb::CreateQuantizationDirect(builder, &given->scales, &given->zeroPoints, given->axis,
                                       toIndex(given->rawScale), toIndex(given->rawZeroPoint));
    }
    auto alias = tensor.alias.empty() ? decltype(name)() : encode(tensor.alias);
    return fb::CreateTensor(builder, name, tensor.type, dims, quantization, alias);
  }

  Offset<fb::State> encode(const State &state) {
    auto tensor = encode(state.tensor);
    auto nextLength = state.nextLength.empty() ? 0 : encode(state.nextLength);
    return fb::CreateState(builder, tensor, state.bytes, state.length, nextLength,
                           state.filledAtZero);
  }

  Offset<fb::Guard> encode(const Guard &guard) {
    auto node = encode(guard.node);
    auto lhs = guard.lhs.empty() ? 0 : encode(guard.lhs);
    auto rhs = guard.rhs.empty() ? 0 : encode(guard.rhs);
    auto condition = encode(guard.condition);
    auto subject = encode(guard.subject);
    auto remedy = encode(guard.remedy);
    return fb::CreateGuard(builder, node, guard.relation, lhs, rhs, condition, subject, remedy);
  }

  Offset<fb::Graph> encode(const Graph &graph) {
    auto name = encode(graph.name);
    auto symbols = encodeAll(graph.symbols);
    auto inputs = encodeAll(graph.inputs);
    auto outputs = encodeAll(graph.outputs);
    auto states = encodeAll(graph.states);
    auto guards = graph.guards.empty() ? 0 : encodeAll(graph.guards);
    auto rowObstacle = graph.rowObstacle ? encode(*graph.rowObstacle) : 0;
    return fb::CreateGraph(builder, name, symbols, inputs, outputs, states, guards, rowObstacle);
  }

  Offset<fb::Step> encode(const Step &step) {
    auto nodes = encodeAll(step.nodes);
    auto operators = encode(step.operators);
    auto kernel = encode(step.kernel);
    auto flops = encode(step.flops);
    auto bytes = encode(step.bytes);
    auto check = encode(step.check);
    return fb::CreateStep(builder, nodes, operators, kernel, flops, bytes, check);
  }

  Offset<fb::Entry> encode(const Entry &entry) {
    auto arenaBytes = encode(entry.arenaBytes);
    auto steps = encodeAll(entry.steps);
    return fb::CreateEntry(builder, entry.offset, arenaBytes, entry.scratchBytes, steps);
  }

  Offset<fb::Code> encode(const Code &code) {
    const CpuLevel &level = *findCpuLevel(code.level);
    std::vector<std::string> names(level.features.begin(), level.features.end());
    names.insert(names.end(), code.extraFeatures.begin(), code.extraFeatures.end());
    auto architecture = encode(std::string(level.architecture));
    auto name = encode(code.level);
    auto features = encodeAll(names);
    auto entries = encodeAll(code.entries);
    return fb::CreateCode(builder, architecture, name, features, code.abiVersion, nextCodeChunk++,
                          entries, code.guarantees);
  }

  Offset<fb::Property> encode(const std::pair<std::string, std::string> &property) {
    auto name = encode(property.first);
    auto value = encode(property.second);
    return fb::CreateProperty(builder, name, value);
  }

  Offset<fb::PreparedTensor> encode(const PreparedTensor &tensor) {
    return fb::CreatePreparedTensor(builder, tensor.part, tensor.value.size());
  }

  Offset<fb::RawTensor> encode(const RawTensor &tensor, bool isMixed, bool isKept) {
    auto name = encode(tensor.name);
    auto dims = builder.CreateVector(tensor.dims);
    auto path = encode(tensor.path);
    std::vector<fb::RawUse> structs;
    structs.reserve(tensor.uses.size());
    for (RawUse use : tensor.uses)
      structs.emplace_back(use.graph, use.site);
    auto uses = builder.CreateVectorOfStructs(structs);
    return fb::CreateRawTensor(builder, name, tensor.type, dims, tensor.role, path, uses, isMixed,
                               isKept, tensor.domain);
  }

  Offset<fb::Updates> encode(const Updates &updates) {
    std::vector<bool> isMixed(updates.raw.size()), isKept(updates.raw.size());
    for (const Recipe &recipe : updates.recipes) {
      std::set<uint32_t> inputs;
      for (const RecipeInput &input : recipe.inputs)
        if (input.raw)
          inputs.insert(*input.raw);
      bool mixes = !recipe.outputs.empty() && updates.prepared[recipe.outputs[0]].part == mixedPart;
      for (uint32_t index : inputs) {
        isMixed[index] = isMixed[index] || mixes;
        isKept[index] = isKept[index] || mixes || (inputs.size() > 1 && !updates.isStripped);
      }
    }
    std::vector<Offset<fb::RawTensor>> raw;
    raw.reserve(updates.raw.size());
    for (uint32_t i = 0; i < updates.raw.size(); ++i)
      raw.push_back(encode(updates.raw[i], isMixed[i] || visible.contains(i),
                           isKept[i] || visible.contains(i)));
    std::vector<Offset<fb::PartTable>> tables;
    for (const Tables &ofGraph : updates.tables)
      for (const std::vector<uint32_t> &table : ofGraph)
        tables.push_back(fb::CreatePartTableDirect(builder, &table));
    auto prepared = encodeAll(updates.prepared);
    auto rawVector = builder.CreateVector(raw);
    auto tableVector = builder.CreateVector(tables);
    return fb::CreateUpdates(builder, rawVector, prepared, tableVector);
  }
};

} // namespace

flatbuffers::DetachedBuffer encodeMetadata(const Binary &binary,
                                           std::optional<uint32_t> firstCodeChunk) {
  Encoder encoder;
  encoder.nextCodeChunk = firstCodeChunk.value_or(0);
  auto producer = encoder.encode(binary.producer);
  auto graphs = encoder.encodeAll(binary.graphs);
  auto codes =
      firstCodeChunk ? encoder.encodeAll(binary.codes) : encoder.encodeAll(std::vector<Code>());
  auto properties = encoder.encodeAll(binary.properties);
  Offset<fb::Updates> updates;
  if (!binary.updates.raw.empty())
    updates = encoder.encode(binary.updates);
  fb::FinishMetadataBuffer(encoder.builder, fb::CreateMetadata(encoder.builder, producer, graphs,
                                                               codes, properties, updates));
  return encoder.builder.Release();
}

} // namespace inlay::format
