// Builds the description of a binary or a section as JSON.
#include "Inspect.h"

#include "Print.h"
#include "Signature.h"
#include "Tool.h"
#include "inlay/Format/Quantization.h"
#include "inlay/Format/Reader.h"
#include "inlay/Runtime/Platform/Cpu.h"
#include "inlay/Support/File.h"
#include "inlay/abi.h"

namespace inlay::tool {

using namespace format;

static std::string join(fb::Operation operation, const std::string &lhs, const std::string &rhs) {
  if (operation == fb::Operation::Min || operation == fb::Operation::Max)
    return (operation == fb::Operation::Min ? "min(" : "max(") + lhs + ", " + rhs + ")";
  const char *sign = operation == fb::Operation::Add   ? " + "
                     : operation == fb::Operation::Mul ? " * "
                                                       : " // ";
  return "(" + lhs + sign + rhs + ")";
}

/// A number, or text such as "(past + seq)".
static Json describe(const fb::Expression &dim, const fb::Graph &graph) {
  if (std::optional<Range> constant = evaluate(dim, {}))
    return constant->upper;
  std::vector<std::string> stack;
  for (const fb::Token *token : *dim.postfix()) {
    if (token->operation() == fb::Operation::Constant) {
      stack.push_back(std::to_string(token->value()));
    } else if (token->operation() == fb::Operation::Symbol) {
      stack.push_back(graph.symbols()->Get(token->value())->name()->str());
    } else {
      std::string rhs = std::move(stack.back());
      stack.pop_back();
      stack.back() = join(token->operation(), stack.back(), rhs);
    }
  }
  return stack.back();
}

static Json describe(const fb::Tensor &tensor, const fb::Graph &graph) {
  Json json = {{"name", tensor.name()->str()},
               {"type", getElementName(tensor.type())},
               {"shape", Json::array()}};
  for (const fb::Expression *dim : *tensor.dims())
    json["shape"].push_back(describe(*dim, graph));
  if (tensor.alias() && tensor.alias()->size() > 0)
    json["alias"] = tensor.alias()->str();
  return json;
}

static Json describe(const fb::Quantization &quantization, const Reader &reader, uint32_t graph) {
  std::vector<float> scales(quantization.scales()->size());
  std::vector<int64_t> zeroPoints(scales.size());
  if (!readQuantization(quantization, reader, graph, scales.data(), zeroPoints.data()))
    throw std::runtime_error("the quantization of an input or output is damaged");
  return {{"scales", scales}, {"zero_points", zeroPoints}, {"axis", quantization.axis()}};
}

static Json describeGraph(const Reader &reader, uint32_t index) {
  const fb::Graph &graph = *reader.getMetadata().graphs()->Get(index);
  Json json = {{"name", graph.name()->str()}, {"symbols", Json::array()},
               {"inputs", Json::array()},     {"outputs", Json::array()},
               {"states", Json::array()},     {"guards", Json::array()}};
  for (const fb::Symbol *symbol : *graph.symbols())
    json["symbols"].push_back(
        {{"name", symbol->name()->str()}, {"lower", symbol->lower()}, {"upper", symbol->upper()}});
  for (auto [key, tensors] : {std::pair("inputs", graph.inputs()), {"outputs", graph.outputs()}})
    for (const fb::Tensor *tensor : *tensors) {
      if (!describesTensor(reader, index, *tensor))
        continue;
      json[key].push_back(describe(*tensor, graph));
      if (tensor->quantization())
        json[key].back()["quantization"] = describe(*tensor->quantization(), reader, index);
    }
  for (const fb::State *state : *graph.states()) {
    Json &added = json["states"].emplace_back(describe(*state->tensor(), graph));
    added["bytes"] = state->bytes();
    if (state->length() >= 0) {
      added["length"] = graph.symbols()->Get(state->length())->name()->str();
      added["next_length"] = describe(*state->nextLength(), graph);
    }
    if (state->filledAtZero() >= 0)
      added["filled_at_zero"] = graph.symbols()->Get(state->filledAtZero())->name()->str();
  }
  if (graph.guards())
    for (const fb::Guard *guard : *graph.guards())
      json["guards"].push_back({{"node", guard->node()->str()},
                                {"condition", guard->condition()->str()},
                                {"on_inputs", guard->lhs() != nullptr}});
  return json;
}

/// Sizes are those at the symbols' upper bounds.
static Json describe(const fb::Entry &entry, const fb::Graph &graph) {
  std::array<Range, maxSymbols> storage;
  std::span<Range> bounds = getBounds(graph, storage);
  auto getLargest = [&](const fb::Expression *size) {
    return evaluate(*size, bounds).value_or(Range{}).upper;
  };
  double flops = 0;
  for (const fb::Step *step : *entry.steps())
    flops += double(getLargest(step->flops()));
  return {{"graph", graph.name()->str()},
          {"steps", entry.steps()->size()},
          {"flops", flops},
          {"arena_bytes", getLargest(entry.arenaBytes())},
          {"scratch_bytes", entry.scratchBytes()}};
}

static Json describe(const fb::Code &code, const fb::Metadata &metadata) {
  Json json = {{"target", code.level()->str()},    {"architecture", code.architecture()->str()},
               {"abi_version", code.abiVersion()}, {"guarantees", Json::array()},
               {"features", Json::array()},        {"entries", Json::array()}};
  for (auto [flag, name] : {std::pair(INLAY_ABI_PROBES_STACK, "probes-stack"),
                            {INLAY_ABI_NO_RED_ZONE, "no-red-zone"},
                            {INLAY_ABI_RESERVES_X18, "reserves-x18"}})
    if (code.guarantees() & flag)
      json["guarantees"].push_back(name);
  for (const flatbuffers::String *feature : *code.features())
    json["features"].push_back(feature->str());
  for (uint32_t i = 0; i < code.entries()->size(); ++i)
    json["entries"].push_back(describe(*code.entries()->Get(i), *metadata.graphs()->Get(i)));
  return json;
}

static Json describe(const Id &id) {
  std::string text;
  for (uint8_t byte : id)
    text += {"0123456789abcdef"[byte >> 4], "0123456789abcdef"[byte & 15]};
  return id == Id{} ? Json() : Json(text);
}

/// The raw tensors that the file has for one graph.
static Json describeUpdatables(const Reader &reader, uint32_t graph) {
  static constexpr const char *roles[] = {"weight", "quant", "lora_a", "lora_b"};
  Json list = Json::array();
  for (const ValueRecord &record : reader.getRecords()) {
    if (record.graph != graph || !record.isRaw)
      continue;
    const fb::RawTensor &tensor = *reader.getMetadata().updates()->raw()->Get(record.index);
    list.push_back({{"name", tensor.name()->str()},
                    {"role", roles[size_t(tensor.role())]},
                    {"path", tensor.path()->str()},
                    {"type", getElementName(tensor.type())},
                    {"shape", std::vector<int64_t>(tensor.dims()->begin(), tensor.dims()->end())},
                    {"digest", describe(std::bit_cast<Id>(record.digest))},
                    {"left_to_base", reader.isPortable() && !reader.getValue(record)}});
  }
  return list;
}

static Json describe(const Reader &reader) {
  const Header &header = reader.getHeader();
  const fb::Metadata &metadata = reader.getMetadata();
  Problem problem;
  const fb::Code *chosen = reader.chooseCode(problem, platform::getRequiredGuarantees());
  Json section = {{"type", getSectionTypeName(reader.getSectionType())},
                  {"portable", reader.isPortable()},
                  {"changed_only", reader.hasChangesOnly()}};
  Json json = {
      {"section", reader.isSection() ? section : Json()},
      {"format_version", std::to_string(header.major) + "." + std::to_string(header.minor)},
      {"producer", metadata.producer()->str()},
      {"bytes", header.fileBytes},
      {"model_id", describe(header.modelId)},
      {"layout_id", describe(header.layoutId)},
      {"target_here", chosen ? Json(chosen->level()->str()) : Json()},
      {"refusal_here", chosen || reader.isSection() ? Json() : Json(problem.text)},
      {"graphs", Json::array()},
      {"code", Json::array()},
      {"chunks", Json::array()},
      {"properties", Json::object()}};
  for (uint32_t i = 0; i < metadata.graphs()->size(); ++i) {
    if (reader.isSection() && !reader.hasValuesOf(i))
      continue;
    json["graphs"].push_back(describeGraph(reader, i));
    json["graphs"].back()["updatable"] = describeUpdatables(reader, i);
    const flatbuffers::String *obstacle = metadata.graphs()->Get(i)->rowObstacle();
    if (obstacle && obstacle->size() != 0)
      json["graphs"].back()["row_obstacle"] = obstacle->str();
  }
  for (const fb::Code *code : *metadata.codes())
    json["code"].push_back(describe(*code, metadata));
  for (uint32_t i = 0; i < header.chunkCount; ++i) {
    const ChunkEntry &chunk = reader.getChunk(i);
    const char *kind = getChunkKindName(chunk.kind);
    std::string name = chunk.name.data();
    if (chunk.graph < metadata.graphs()->size())
      name += "of " + metadata.graphs()->Get(chunk.graph)->name()->str() + ", part " +
              std::to_string(chunk.part);
    json["chunks"].push_back(
        {{"kind", kind ? kind : "kind " + std::to_string(uint32_t(chunk.kind))},
         {"name", name},
         {"offset", chunk.offset},
         {"bytes", chunk.size}});
  }
  for (const fb::Property *property : *metadata.properties())
    json["properties"][property->name()->str()] = property->value()->str();
  return json;
}

void inspect(const std::string &path, bool asJson, const std::vector<std::string> &keyFiles) {
  support::MappedFile file = valueOf(support::MappedFile::open(path));
  Json signature = describeSignature(path, file.bytes(), keyFiles);
  std::vector<Json> files;
  Reader reader;
  for (Bytes rest = file.bytes(); files.empty() || !rest.empty(); rest = reader.getRest()) {
    if (Problem problem;
        !reader.open(rest, problem, Expected::Either) || !reader.verifyAllChunks(problem))
      refuse("'" + path + "' " + problem.text);
    files.push_back(describe(reader));
    files.back()["signature"] = signature;
  }
  if (asJson) {
    for (size_t i = 1; i < files.size(); ++i)
      files[0]["further_files"].push_back(files[i]);
    printJson(files[0], 2);
    return;
  }
  for (size_t i = 0; i < files.size(); ++i)
    printForPeople(i == 0 ? path : "\n" + path + ", further", files[i]);
}

} // namespace inlay::tool
