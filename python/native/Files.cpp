// Binds what works on files: describing a model, and making sections.
#include "Binding.h"
#include "inlay/Format/Container.h"
#include "inlay/Model/Onnx/File.h"
#include "inlay/Model/Tflite/File.h"
#include "inlay/Sources/Section.h"

#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include <set>

namespace inlay::python {
namespace {

using namespace nb::literals;

/// Collects the names of the files that hold a model's weights.
struct Locations {
  void add(const onnx::Tensor &tensor) {
    for (const onnx::KeyValue &entry : tensor.external)
      if (tensor.isExternal && entry.key == "location")
        names.insert(entry.value);
    for (const auto &part : {tensor.sparseValues, tensor.sparseIndices})
      if (part)
        add(*part);
  }
  void add(const onnx::Attribute &attribute) {
    if (attribute.tensor)
      add(*attribute.tensor);
    if (attribute.graph)
      add(*attribute.graph);
  }
  void add(const onnx::Node &node) { add(node.attributes); }
  void add(const onnx::Graph &graph) { add(graph.initializers), add(graph.nodes); }
  void add(const onnx::Function &function) { add(function.defaults), add(function.nodes); }
  template <typename T>
  void add(const std::vector<T> &items) {
    for (const T &item : items)
      add(item);
  }

  std::set<std::string_view> names;
};

nb::tuple describe(const onnx::ValueInfo &value) {
  nb::list shape;
  for (const onnx::Dimension &dim : value.shape.value_or(std::vector<onnx::Dimension>())) {
    if (dim.size.value_or(-1) >= 0)
      shape.append(*dim.size);
    else
      shape.append(dim.name.empty() ? nb::none() : toName(dim.name));
  }
  return nb::make_tuple(toName(value.name), onnx::toString(value.type),
                        value.shape ? nb::object(shape) : nb::none(), nb::none());
}

nb::tuple describeOnnx(const std::string &path) {
  std::optional<onnx::ModelFile> file;
  withoutGil([&] { file = valueOf(onnx::ModelFile::open(path), INLAY_ERROR_NOT_A_BINARY); });
  const onnx::Model &model = file->getModel();
  // Old exporters list the initializers among the inputs.
  std::set<std::string_view> weights;
  for (const onnx::Tensor &tensor : model.graph.initializers)
    weights.insert(tensor.name);
  nb::list inputs, outputs, graphs, weightFiles, initializers;
  for (std::string_view name : weights)
    initializers.append(toName(name));
  for (const onnx::ValueInfo &input : model.graph.inputs)
    if (!weights.contains(input.name))
      inputs.append(describe(input));
  for (const onnx::ValueInfo &output : model.graph.outputs)
    outputs.append(describe(output));
  graphs.append(nb::make_tuple(toName(model.graph.name), inputs, outputs, nb::list()));

  nb::dict custom;
  for (const onnx::KeyValue &entry : model.metadata)
    custom[toName(entry.key)] = toName(entry.value);
  nb::tuple metadata = nb::make_tuple(toName(model.producer), toName(model.graph.name),
                                      toName(model.domain), toName(model.description),
                                      toName(model.graph.description), model.version, custom);

  Locations locations;
  locations.add(model.graph);
  locations.add(model.functions);
  // The compiler reports a file that may not be read, if it needs that one.
  for (std::string_view name : locations.names)
    if (support::findBeside(path, name))
      weightFiles.append(toName(name));
  return nb::make_tuple(graphs, metadata, weightFiles, initializers);
}

nb::tuple describe(const tflite::Model &model, const tflite::Signature &signature) {
  const tflite::Subgraph &subgraph = model.subgraphs[signature.subgraph];
  std::map<int32_t, std::string_view> names = tflite::nameInputsAndOutputs(subgraph);
  auto list = [&](const std::vector<int32_t> &indices, const std::vector<tflite::Alias> &aliases) {
    nb::list values;
    for (int32_t index : indices) {
      const tflite::Tensor &tensor = subgraph.tensors[index];
      nb::list shape;
      for (size_t axis = 0; axis < tensor.shape.size(); ++axis)
        shape.append(tensor.isFree[axis] ? nb::none() : nb::cast(tensor.shape[axis]));
      auto alias = std::ranges::find(aliases, index, &tflite::Alias::tensor);
      values.append(nb::make_tuple(toName(names[index]), tflite::toString(tensor.type), shape,
                                   alias == aliases.end() ? nb::none() : toName(alias->name)));
    }
    return values;
  };
  return nb::make_tuple(toName(signature.key), list(subgraph.inputs, signature.inputs),
                        list(subgraph.outputs, signature.outputs), nb::list());
}

nb::tuple describeTflite(const std::string &path) {
  tflite::ModelFile file = valueOf(tflite::ModelFile::open(path), INLAY_ERROR_NOT_A_BINARY);
  nb::list graphs;
  for (const tflite::Signature &signature : file.getModel().signatures)
    graphs.append(describe(file.getModel(), signature));
  if (graphs.empty())
    graphs.append(describe(file.getModel(), tflite::Signature()));
  return nb::make_tuple(graphs, nb::tuple(), nb::list(), nb::list());
}

nb::bytes digest(nb::handle object) {
  Buffer buffer(object, PyBUF_SIMPLE);
  format::Hash hash;
  withoutGil([&] {
    hash = format::digest({static_cast<const uint8_t *>(buffer.view.buf), size_t(buffer.view.len)});
  });
  return nb::bytes(&hash, sizeof(hash));
}

nb::object writeSection(const nb::bytes &binary, const std::optional<nb::bytes> &source,
                        const nb::bytes &output, InlaySectionType type, bool isPortable,
                        bool hasChangesOnly, const std::optional<nb::bytes> &graph,
                        const std::vector<nb::bytes> &ignore) {
  sources::SectionRequest request;
  request.binary = toString(binary);
  request.output = toString(output);
  request.type = type;
  request.isPortable = isPortable;
  request.hasChangesOnly = hasChangesOnly;
  if (graph)
    request.graph = toString(*graph);
  std::ranges::transform(ignore, std::back_inserter(request.ignore), toString);
  std::string from = source ? toString(*source) : "", report;
  withoutGil([&] {
    report = valueOf(source ? sources::makeSection(request, from, false)
                            : sources::getSection(request, type),
                     INLAY_ERROR_GET_BINARY_FAILED);
  });
  return toName(report);
}

} // namespace

void bindFiles(nb::module_ &module) {
  module.def("describe_onnx", [](const nb::bytes &path) { return describeOnnx(toString(path)); });
  module.def("describe_tflite",
             [](const nb::bytes &path) { return describeTflite(toString(path)); });
  module.def("digest", digest);
  module.def("write_section", writeSection, "binary"_a, "source"_a.none(), "output"_a, "type"_a,
             "portable"_a, "changed_only"_a, "graph"_a.none(), "ignore"_a);
}

} // namespace inlay::python
