// The contents of an ONNX file. Every view points into the bytes that were parsed.
#pragma once

#include "inlay/Model/Tensor.h"

#include <optional>
#include <vector>

namespace inlay::onnx {

struct KeyValue {
  std::string_view key, value;
};

/// A stored tensor. `ModelFile::read` gives its elements.
struct Tensor {
  std::string_view name;
  DataType type = DataType::Undefined;
  std::vector<int64_t> dims;

  std::string_view message;
  std::optional<std::string_view> raw;
  bool isExternal = false;
  std::vector<KeyValue> external;
  /// Of a sparse tensor: the values that are not zero, and their positions.
  std::shared_ptr<const Tensor> sparseValues, sparseIndices;
  /// A bias of zeros that the file does not hold. See `restoreBiases`.
  bool isRestored = false;
};

/// A size, a name, or neither.
struct Dimension {
  std::optional<int64_t> size;
  std::string_view name;
};

struct ValueInfo {
  std::string_view name;
  /// Undefined for a sequence, map or optional, and where the file does not say.
  DataType type = DataType::Undefined;
  std::optional<std::vector<Dimension>> shape;
};

struct Graph;

struct Attribute {
  enum class Kind : uint8_t { Other, Float, Int, String, Tensor, Graph, Floats, Ints, Strings };
  std::string_view name;
  Kind kind = Kind::Other;
  /// Inside a function: the name of the caller's attribute that gives the value.
  std::string_view reference;
  /// A single value is a list of one.
  std::vector<float> floats;
  std::vector<int64_t> ints;
  std::vector<std::string_view> strings;
  std::shared_ptr<const Tensor> tensor;
  std::shared_ptr<const Graph> graph;
};

struct Node {
  /// The default domain is empty, however the file spells it.
  std::string_view name, operatorName, domain, overload;
  /// An empty name marks one that is left out.
  std::vector<std::string_view> inputs, outputs;
  std::vector<Attribute> attributes;
  std::vector<KeyValue> metadata;
  /// How many inputs the file lists, if a restored bias has been added to them.
  size_t inputsInFile = 0;
  /// No output of its graph or function depends on it.
  bool isUnused = false;
  /// A name that it reads and that depends on its own outputs; empty if there is none.
  std::string_view cyclicInput = {};
};

/// What an exporter has noted about one value of a graph.
struct ValueNote {
  std::string_view name;
  KeyValue note;
};

struct Graph {
  std::string_view name, description;
  /// Each comes after those whose outputs it needs, whatever their order in the file.
  std::vector<Node> nodes;
  std::vector<Tensor> initializers;
  std::vector<ValueInfo> inputs, outputs;
  std::vector<KeyValue> metadata;
  std::vector<ValueNote> valueNotes;
};

struct Opset {
  std::string_view domain;
  int64_t version = 0;
};

struct Function {
  std::string_view name, domain, overload;
  std::vector<std::string_view> inputs, outputs;
  std::vector<Attribute> defaults;
  std::vector<Node> nodes;
  std::vector<Opset> opsets;
};

struct Model {
  int64_t irVersion = 0, version = 0;
  std::string_view producer, domain, description;
  std::vector<Opset> opsets;
  Graph graph;
  std::vector<Function> functions;
  std::vector<KeyValue> metadata;
};

} // namespace inlay::onnx
