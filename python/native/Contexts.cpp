// Binds memory objects, thread pools, contexts, sections and the description of graphs.
#include "Binding.h"
#include "inlay/trust.h"

#include <nanobind/ndarray.h>
#include <nanobind/stl/optional.h>
#include <optional>

namespace inlay::python {

static nb::object viewBytes(nb::pointer_and_handle<Memory> memory) {
  InlayMemoryInfo info = memory.p->getInfo();
  if (info.protect & INLAY_PROTECT_WRITE)
    return nb::ndarray<nb::numpy, uint8_t>(info.data, {info.bytes}, memory.h).cast();
  return nb::ndarray<nb::numpy, const uint8_t>(info.data, {info.bytes}, memory.h).cast();
}

/// Makes a `T` from a memory object, a path, or any other object's bytes.
template <typename T, typename Make>
T open(nb::handle source, Make make) {
  std::optional<T> made;
  if (nb::isinstance<Memory>(source)) {
    const Memory &memory = nb::cast<const Memory &>(source);
    withoutGil([&] { made = make(memory); });
  } else if (nb::isinstance<nb::str>(source)) {
    std::filesystem::path path =
        toString(nb::bytes(nb::module_::import_("os").attr("fsencode")(source)));
    withoutGil([&] { made = make(path); });
  } else {
    Buffer buffer(source, PyBUF_SIMPLE);
    withoutGil([&] { made = make(std::span<const std::byte>(buffer.getBytes())); });
  }
  return std::move(*made);
}

static std::span<const std::byte> viewSignature(const std::optional<nb::bytes> &signature) {
  return signature ? std::span(static_cast<const std::byte *>(signature->data()), signature->size())
                   : std::span<const std::byte>();
}

static nb::object toOptionalName(const char *text) { return text ? toName(text) : nb::none(); }

static nb::tuple describe(Graph graph, const InlayTensorInfo &tensor) {
  nb::list shape;
  for (size_t axis = 0; axis < tensor.shape.rank; ++axis) {
    if (tensor.shape.dims[axis] >= 0)
      shape.append(tensor.shape.dims[axis]);
    else
      shape.append(toOptionalName(
          tensor.symbols[axis] < 0 ? nullptr : graph.getSymbol(tensor.symbols[axis]).name));
  }
  return nb::make_tuple(toName(tensor.name), inlayGetElementName(tensor.type), shape,
                        toOptionalName(tensor.alias));
}

static nb::list describeGraphs(const Context &context) {
  nb::list graphs;
  for (size_t index = 0, count = context.getInfo().graphCount; index < count; ++index) {
    Graph graph = getGraph(context, index);
    auto list = [&](size_t tensorCount, InlayTensorInfo (Graph::*get)(size_t) const) {
      nb::list tensors;
      for (size_t i = 0; i < tensorCount; ++i)
        tensors.append(describe(graph, (graph.*get)(i)));
      return tensors;
    };
    InlayGraphInfo info = graph.getInfo();
    graphs.append(nb::make_tuple(toName(info.name), list(info.inputCount, &Graph::getInput),
                                 list(info.outputCount, &Graph::getOutput),
                                 list(info.stateCount, &Graph::getState)));
  }
  return graphs;
}

void bindContexts(nb::module_ &module) {
  using namespace nb::literals;
  nb::class_<Memory>(module, "Memory")
      .def("__init__",
           [](Memory *self, int fd, uint64_t size, uint64_t offset, bool isWritable) {
             new (self) Memory(fd, size,
                               INLAY_PROTECT_READ | (isWritable ? INLAY_PROTECT_WRITE : 0), offset);
           })
      .def("view", viewBytes);

  nb::class_<ThreadPool>(module, "ThreadPool", nb::is_weak_referenceable())
      .def("__init__", [](ThreadPool *self, size_t threads, bool spins) {
        auto options = sized<InlayThreadPoolOptions>();
        options.threadCount = threads;
        options.spinMicroseconds = spins ? 0 : -1;
        new (self) ThreadPool(&options);
      });

  nb::class_<Section>(module, "Section")
      .def_prop_ro("type", [](const Section &section) { return section.getInfo().type; })
      .def_prop_ro("version", [](const Section &section) { return section.getInfo().version; });

  nb::class_<Context>(module, "Context")
      .def(
          "__init__",
          [](Context *self, nb::handle source, const ThreadPool &pool, bool verifies,
             const std::optional<nb::bytes> &keys, const std::optional<nb::bytes> &signature,
             uint64_t minimumBinaryVersion, uint64_t minimumSectionVersion) {
            std::span<const std::byte> given = viewSignature(signature);
            InlayTrustOptions trust = {
                sizeof(trust), inlayVerifyMinisign,  keys ? keys->c_str() : nullptr, given.data(),
                given.size(),  minimumBinaryVersion, minimumSectionVersion};
            auto options = sized<InlayContextOptions>();
            options.trust = keys ? &trust : nullptr;
            options.threadPool = pool;
            options.flags = verifies ? INLAY_CONTEXT_VERIFY_ALL : 0;
            new (self) Context(
                open<Context>(source, [&](const auto &from) { return Context(from, &options); }));
          },
          "source"_a, "pool"_a, "verifies"_a, "keys"_a.none(), "signature"_a.none(),
          "minimum_binary_version"_a, "minimum_section_version"_a)
      .def_prop_ro("version", [](const Context &context) { return context.getInfo().version; })
      .def("describe", describeGraphs)
      .def(
          "open_section",
          [](const Context &context, nb::handle source, const std::optional<nb::bytes> &signature,
             uint64_t minimumVersion) {
            Signed trust = {viewSignature(signature), minimumVersion};
            return open<Section>(source,
                                 [&](const auto &from) { return Section(context, from, trust); });
          },
          "source"_a, "signature"_a.none(), "minimum_version"_a)
      .def("apply", [](const Context &context, const Section &section,
                       size_t graph) { context.apply(section, getGraph(context, graph)); })
      .def("return_to_base", [](const Context &context) { context.returnToBase(); });
}

} // namespace inlay::python
