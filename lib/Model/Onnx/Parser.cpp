// Parses the messages of an ONNX file. The case labels are the field numbers of its schema.
#include "Parser.h"

#include "NodeOrder.h"
#include "Protobuf.h"
#include "inlay/Model/Onnx/TensorProto.h"
#include "inlay/Support/Limits.h"

#include <algorithm>

namespace inlay::onnx {
namespace {

std::string_view readDomain(Message &message) {
  std::string_view domain = message.bytes();
  return domain == "ai.onnx" ? "" : domain;
}

DataType readDataType(Message &message) {
  int64_t number = message.integer();
  if (number < 0 || number > INT32_MAX)
    failDamaged("an element type has the number " + std::to_string(number));
  return static_cast<DataType>(number);
}

Attribute::Kind getAttributeKind(int64_t number) {
  constexpr int64_t sparseTensor = 11;
  if (number == sparseTensor)
    return Attribute::Kind::Tensor;
  bool known = number > 0 && number <= static_cast<int64_t>(Attribute::Kind::Strings);
  return known ? static_cast<Attribute::Kind>(number) : Attribute::Kind::Other;
}

/// The last occurrence of a field that holds a message or a string.
std::optional<std::string_view> findField(std::string_view bytes, uint32_t field) {
  std::optional<std::string_view> found;
  for (Message message(bytes); message.next();) {
    if (message.field() == field)
      found = message.bytes();
    else
      message.skip();
  }
  return found;
}

KeyValue parseKeyValue(std::string_view bytes) {
  return {findField(bytes, 1).value_or(""), findField(bytes, 2).value_or("")};
}

/// A domain that is imported twice binds to its highest version, which a search then finds first.
void sortByVersion(std::vector<Opset> &opsets) {
  std::ranges::sort(opsets, std::greater(), &Opset::version);
}

// clang-format off
Opset parseOpset(std::string_view bytes) {
  Opset opset;
  for (Message m(bytes); m.next();) {
    switch (m.field()) {
    case 1: opset.domain = readDomain(m); break;
    case 2: opset.version = m.integer(); break;
    default: m.skip();
    }
  }
  return opset;
}

Dimension parseDimension(std::string_view bytes) {
  Dimension dimension;
  for (Message m(bytes); m.next();) {
    switch (m.field()) {
    case 1: dimension.size = m.integer(); break;
    case 2: dimension.name = m.bytes(); break;
    default: m.skip();
    }
  }
  return dimension;
}

class Parser {
public:
  Model parseModel(std::string_view bytes) {
    Model model;
    bool hasGraph = false;
    for (Message m(bytes); m.next();) {
      switch (m.field()) {
      case 1: model.irVersion = m.integer(); break;
      case 2: model.producer = m.bytes(); break;
      case 4: model.domain = m.bytes(); break;
      case 5: model.version = m.integer(); break;
      case 6: model.description = m.bytes(); break;
      case 7: model.graph = parseGraph(m.bytes()); hasGraph = true; break;
      case 8: add(model.opsets, parseOpset(m.bytes())); break;
      case 14: add(model.metadata, parseKeyValue(m.bytes())); break;
      case 25: add(model.functions, parseFunction(m.bytes())); break;
      default: m.skip();
      }
    }
    if (!hasGraph || model.opsets.empty())
      failDamaged(hasGraph ? "it names no operator set" : "it holds no graph");
    sortByVersion(model.opsets);
    orderNodes(model);
    return model;
  }

  Tensor parseTensor(std::string_view bytes) {
    Tensor tensor;
    tensor.message = bytes;
    for (Message m(bytes); m.next();) {
      switch (m.field()) {
      case 1: addIntegers(tensor.dims, m); break;
      case 2: tensor.type = readDataType(m); break;
      case 8: tensor.name = m.bytes(); break;
      case 9: tensor.raw = m.bytes(); break;
      case 13: add(tensor.external, parseKeyValue(m.bytes())); break;
      case 14: tensor.isExternal = m.integer() != 0; break;
      default: m.skip();
      }
    }
    return tensor;
  }

private:
  /// A two-byte field can become a struct of hundreds, so a file's size is no bound on memory.
  void charge(size_t bytes) {
    structureBytes += static_cast<double>(bytes);
    if (auto problem = findExcess("its structure takes at least", structureBytes, "bytes",
                                  maxStructureBytes))
      support::fail(support::ErrorKind::TooLarge, *problem);
  }

  template <typename T> void add(std::vector<T> &list, T item) {
    charge(sizeof(T));
    list.push_back(std::move(item));
  }

  template <typename T> std::shared_ptr<const T> share(T item) {
    charge(sizeof(T));
    return std::make_shared<T>(std::move(item));
  }

  void addIntegers(std::vector<int64_t> &list, Message &message) {
    message.integers([&](int64_t value) { add(list, value); });
  }

  void addFloats(std::vector<float> &list, Message &message) {
    std::string_view bytes = message.fixed(sizeof(float));
    for (size_t at = 0; at < bytes.size(); at += sizeof(float)) {
      float value = 0;
      std::memcpy(&value, &bytes[at], sizeof(float));
      add(list, value);
    }
  }

  Tensor parseSparseTensor(std::string_view bytes) {
    Tensor tensor;
    for (Message m(bytes); m.next();) {
      switch (m.field()) {
      case 1: tensor.sparseValues = share(parseTensor(m.bytes())); break;
      case 2: tensor.sparseIndices = share(parseTensor(m.bytes())); break;
      case 3: addIntegers(tensor.dims, m); break;
      default: m.skip();
      }
    }
    if (!tensor.sparseValues || !tensor.sparseIndices)
      failDamaged("a sparse tensor lacks its values or its indices");
    tensor.name = tensor.sparseValues->name;
    tensor.type = tensor.sparseValues->type;
    return tensor;
  }

  std::vector<Dimension> parseShape(std::string_view bytes) {
    std::vector<Dimension> shape;
    for (Message m(bytes); m.next();) {
      if (m.field() == 1)
        add(shape, parseDimension(m.bytes()));
      else
        m.skip();
    }
    return shape;
  }

  ValueInfo parseValueInfo(std::string_view bytes) {
    ValueInfo info;
    info.name = findField(bytes, 1).value_or("");
    std::string_view type = findField(bytes, 2).value_or("");
    for (Message m(findField(type, 1).value_or("")); m.next();) {
      switch (m.field()) {
      case 1: info.type = readDataType(m); break;
      case 2: info.shape = parseShape(m.bytes()); break;
      default: m.skip();
      }
    }
    return info;
  }

  void addValueNotes(std::vector<ValueNote> &notes, std::string_view valueInfo) {
    std::string_view name = findField(valueInfo, 1).value_or("");
    for (Message m(valueInfo); m.next();) {
      if (m.field() == 4) add(notes, ValueNote{name, parseKeyValue(m.bytes())});
      else m.skip();
    }
  }

  Attribute parseAttribute(std::string_view bytes) {
    Attribute attribute;
    for (Message m(bytes); m.next();) {
      switch (m.field()) {
      case 1: attribute.name = m.bytes(); break;
      case 2: case 7: addFloats(attribute.floats, m); break;
      case 3: case 8: addIntegers(attribute.ints, m); break;
      case 4: case 9: add(attribute.strings, m.bytes()); break;
      case 5: attribute.tensor = share(parseTensor(m.bytes())); break;
      case 6: attribute.graph = share(parseGraph(m.bytes())); break;
      case 20: attribute.kind = getAttributeKind(m.integer()); break;
      case 21: attribute.reference = m.bytes(); break;
      case 22: attribute.tensor = share(parseSparseTensor(m.bytes())); break;
      default: m.skip();
      }
    }
    // Writers of proto3 leave out a value that is zero or empty.
    using Kind = Attribute::Kind;
    if (attribute.kind == Kind::Float) attribute.floats.resize(1);
    if (attribute.kind == Kind::Int) attribute.ints.resize(1);
    if (attribute.kind == Kind::String) attribute.strings.resize(1);
    if (attribute.reference.empty() && ((attribute.kind == Kind::Tensor && !attribute.tensor) ||
                                        (attribute.kind == Kind::Graph && !attribute.graph)))
      failDamaged("the attribute '" + std::string(attribute.name) + "' has no value");
    return attribute;
  }

  Node parseNode(std::string_view bytes) {
    Node node;
    for (Message m(bytes); m.next();) {
      switch (m.field()) {
      case 1: add(node.inputs, m.bytes()); break;
      case 2: add(node.outputs, m.bytes()); break;
      case 3: node.name = m.bytes(); break;
      case 4: node.operatorName = m.bytes(); break;
      case 5: add(node.attributes, parseAttribute(m.bytes())); break;
      case 7: node.domain = readDomain(m); break;
      case 8: node.overload = m.bytes(); break;
      case 9: add(node.metadata, parseKeyValue(m.bytes())); break;
      default: m.skip();
      }
    }
    return node;
  }

  Graph parseGraph(std::string_view bytes) {
    if (depth++ > maxNesting)
      support::fail(support::ErrorKind::TooLarge, describeExcessNesting());
    Graph graph;
    for (Message m(bytes); m.next();) {
      switch (m.field()) {
      case 1: add(graph.nodes, parseNode(m.bytes())); break;
      case 2: graph.name = m.bytes(); break;
      case 5: add(graph.initializers, parseTensor(m.bytes())); break;
      case 10: graph.description = m.bytes(); break;
      case 11: add(graph.inputs, parseValueInfo(m.bytes())); break;
      case 12: add(graph.outputs, parseValueInfo(m.bytes())); break;
      case 13: addValueNotes(graph.valueNotes, m.bytes()); break;
      case 15: add(graph.initializers, parseSparseTensor(m.bytes())); break;
      case 16: add(graph.metadata, parseKeyValue(m.bytes())); break;
      default: m.skip();
      }
    }
    --depth;
    return graph;
  }

  Function parseFunction(std::string_view bytes) {
    Function function;
    for (Message m(bytes); m.next();) {
      switch (m.field()) {
      case 1: function.name = m.bytes(); break;
      case 4: add(function.inputs, m.bytes()); break;
      case 5: add(function.outputs, m.bytes()); break;
      case 7: add(function.nodes, parseNode(m.bytes())); break;
      case 9: add(function.opsets, parseOpset(m.bytes())); break;
      case 10: function.domain = readDomain(m); break;
      case 11: add(function.defaults, parseAttribute(m.bytes())); break;
      case 13: function.overload = m.bytes(); break;
      default: m.skip();
      }
    }
    sortByVersion(function.opsets);
    return function;
  }
  // clang-format on

  double structureBytes = 0;
  int depth = 0;
};

/// Like `catchFailure`, for code that calls protozero.
template <typename Parse>
auto catchDamage(Parse parse) {
  return support::catchFailure([&] {
    try {
      return parse();
    } catch (const protozero::end_of_buffer_exception &) {
      failDamaged("it ends in the middle of a field");
    } catch (const protozero::exception &) {
      failDamaged("it holds bytes that are no field");
    }
  });
}

} // namespace

support::Result<Model> parseModel(std::string_view bytes) {
  return catchDamage([&] { return Parser().parseModel(bytes); });
}

support::Result<TensorProto> parseTensorProto(std::string_view bytes) {
  return catchDamage([&] {
    Tensor tensor = Parser().parseTensor(bytes);
    std::string decoded;
    std::string_view elements = tensor.raw ? *tensor.raw : "";
    if (!tensor.raw && getElementBytes(tensor.type) != 0)
      elements = decodeTypedData(tensor, UINT64_MAX, decoded);
    return TensorProto{tensor.type, std::move(tensor.dims), !tensor.external.empty(),
                       std::string(elements)};
  });
}

} // namespace inlay::onnx
