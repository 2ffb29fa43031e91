// Writes a context binary from plain structs. Equal structs give equal bytes.
#pragma once

#include "inlay/Format/Updates.h"
#include "inlay/Support/File.h"

#include <optional>
#include <string>
#include <vector>

namespace inlay::format {

using fb::Operation;

struct Token {
  Operation operation = Operation::Constant;
  /// A constant's value, or a symbol's index in Graph::symbols.
  int64_t value = 0;
};

/// In postfix order.
using Expression = std::vector<Token>;
inline Expression constant(int64_t value) { return {{Operation::Constant, value}}; }
inline Expression symbol(int64_t index) { return {{Operation::Symbol, index}}; }

// lib/Format/Metadata.fbs describes these fields.

struct Symbol {
  std::string name;
  int64_t lower = 0, upper = 0;
};

struct Quantization {
  std::vector<float> scales;
  std::vector<int64_t> zeroPoints;
  int32_t axis = 0;
  /// The indices in Updates::raw of those that are updatable.
  std::optional<uint32_t> rawScale = std::nullopt, rawZeroPoint = std::nullopt;
};

struct Tensor {
  std::string name;
  ElementType type = ElementType::F32;
  std::vector<Expression> dims;
  std::optional<Quantization> quantization = std::nullopt;
  std::string alias = {};
};

struct State {
  Tensor tensor;
  int64_t bytes = 0;
  int32_t length = -1;
  Expression nextLength = {};
  int32_t filledAtZero = -1;
};

struct Guard {
  std::string node;
  fb::Relation relation = fb::Relation::Equal;
  Expression lhs = {}, rhs = {};
  std::string condition = {}, subject = {}, remedy = {};
};

struct Graph {
  std::string name;
  /// In the order in which the entry function reads their values.
  std::vector<Symbol> symbols;
  std::vector<Tensor> inputs, outputs;
  std::vector<State> states = {};
  std::vector<Guard> guards = {};
  std::optional<std::string> rowObstacle = std::nullopt;
};

struct Step {
  std::vector<std::string> nodes;
  std::string operators, kernel;
  Expression flops = constant(0), bytes = constant(0);
  std::string check;
};

struct Entry {
  /// From the start of the image.
  uint64_t offset = 0;
  Expression arenaBytes = constant(0);
  int64_t scratchBytes = 0;
  std::vector<Step> steps;
};

/// What the compiler's back end keeps to.
inline constexpr uint32_t allGuarantees =
    INLAY_ABI_PROBES_STACK | INLAY_ABI_NO_RED_ZONE | INLAY_ABI_RESERVES_X18;

struct Code {
  /// One of getCpuLevels(), which gives the architecture and the features.
  std::string level;
  /// Position-independent text and constants. It will lie at a multiple of codeAlignment.
  Bytes image;
  /// One for each graph, in order.
  std::vector<Entry> entries;
  /// What the code needs beyond its level.
  std::vector<std::string> extraFeatures = {};
  uint32_t abiVersion = INLAY_ABI_VERSION, guarantees = allGuarantees;
};

struct Chunk {
  ChunkKind kind;
  /// Laid end to end.
  std::vector<Bytes> pieces;
  std::string name = {};
  uint32_t flags = 0, graph = noGraph, part = 0;
};

/// It does not own its images and weights, which are written without being copied.
struct Binary {
  std::string producer;
  Id modelId = {}, layoutId = {};
  std::vector<Graph> graphs;
  std::vector<Code> codes;
  /// Laid end to end, with no padding between them.
  std::vector<Bytes> frozenWeights;
  Updates updates;
  std::vector<Chunk> otherChunks;
  /// The user's own keys and values.
  std::vector<std::pair<std::string, std::string>> properties;
};

// Each refuses a binary that the reader would refuse. The first two return the file's size.

/// The caller commits the file.
support::Result<uint64_t> writeBinary(const Binary &binary, support::OutputFile &file);
/// The file appears whole or not at all.
support::Result<uint64_t> writeBinary(const Binary &binary, const std::string &path);
support::Result<std::vector<uint8_t>> serializeBinary(const Binary &binary);

} // namespace inlay::format
