// Builds the FlatBuffer. Each part is built in a statement of its own, because the order in which
// arguments are evaluated, and so the bytes, would depend on the C++ compiler.
#include "EncodeMetadata.h"

#include "inlay/Format/Cpu.h"

namespace inlay::format {
namespace {

using flatbuffers::Offset;

struct Encoder {
  flatbuffers::FlatBufferBuilder builder;
  uint32_t nextCodeChunk = 0;

  Offset<flatbuffers::String> encode(const std::string &text) {
    return builder.CreateSharedString(text);
  }

  Offset<fb::Expression> encode(const Expression &expression) {
    std::vector<fb::Token> tokens;
    for (const Token &token : expression)
      tokens.emplace_back(token.operation, token.value);
    return fb::CreateExpressionDirect(builder, &tokens);
  }

  template <typename T>
  auto encodeAll(const std::vector<T> &items) {
    std::vector<decltype(encode(items[0]))> offsets;
    offsets.reserve(items.size());
    for (const T &item : items)
      offsets.push_back(encode(item));
    return builder.CreateVector(offsets);
  }

  Offset<fb::Symbol> encode(const Symbol &symbol) {
    return fb::CreateSymbol(builder, encode(symbol.name), symbol.lower, symbol.upper);
  }

  Offset<fb::Tensor> encode(const Tensor &tensor) {
    auto name = encode(tensor.name);
    auto dims = encodeAll(tensor.dims);
    Offset<fb::Quantization> quantization;
    if (const auto &given = tensor.quantization)
      quantization =
          fb::CreateQuantizationDirect(builder, &given->scales, &given->zeroPoints, given->axis);
    return fb::CreateTensor(builder, name, tensor.type, dims, quantization);
  }

  Offset<fb::Graph> encode(const Graph &graph) {
    auto name = encode(graph.name);
    auto symbols = encodeAll(graph.symbols);
    auto inputs = encodeAll(graph.inputs);
    auto outputs = encodeAll(graph.outputs);
    return fb::CreateGraph(builder, name, symbols, inputs, outputs);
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
                          entries);
  }

  Offset<fb::Property> encode(const std::pair<std::string, std::string> &property) {
    auto name = encode(property.first);
    auto value = encode(property.second);
    return fb::CreateProperty(builder, name, value);
  }
};

} // namespace

flatbuffers::DetachedBuffer encodeMetadata(const Binary &binary, uint32_t firstCodeChunk) {
  Encoder encoder;
  encoder.nextCodeChunk = firstCodeChunk;
  auto producer = encoder.encode(binary.producer);
  auto graphs = encoder.encodeAll(binary.graphs);
  auto codes = encoder.encodeAll(binary.codes);
  auto properties = encoder.encodeAll(binary.properties);
  fb::FinishMetadataBuffer(
      encoder.builder, fb::CreateMetadata(encoder.builder, producer, graphs, codes, properties));
  return encoder.builder.Release();
}

} // namespace inlay::format
