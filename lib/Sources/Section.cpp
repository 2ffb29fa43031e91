// Hands an update to an authoring context, and writes the section that it gives.
#include "inlay/Sources/Section.h"

#include "Refusal.h"
#include "inlay/Format/Reader.h"
#include "inlay/Runtime/Platform/Memory.h"
#include "inlay/Sources/Update.h"
#include "inlay/Support/BuildFiles.h"

#include <cstdlib>

namespace inlay::sources {
namespace {

void check(InlayStatus status) {
  if (status != INLAY_SUCCESS)
    refuse(inlayGetLastError());
}

void requireOtherFiles(const std::string &output, std::span<const std::string> inputs) {
  if (support::findReplaced(output, inputs))
    refuse("the output " + quote(output) + " would replace an input; name another file");
}

/// A quantized model's weights and encodings are meant to be shipped separately. An adapter and the
/// weights that were trained with it are not: either alone gives a model that nobody trained.
void requireTypeFits(const Update &update, const format::Provenance &base, InlaySectionType type) {
  if (type == INLAY_SECTION_UPDATABLE)
    return;
  for (const auto &[graph, part] : update.graphs)
    for (const auto &[index, entry] : part.values) {
      bool isSlot = format::getPart(base.raw[index].role) == format::adapterPart;
      if (!entry.equalsBase && isSlot != (type == INLAY_SECTION_ADAPTER))
        refuse("the source changes " + quote(entry.sourceName) + ", which a section of this " +
               "--type cannot hold; leave --type out, or leave the tensor out with --ignore");
    }
}

/// Faulting in a large section page by page would take longer than filling it.
std::shared_ptr<uint8_t> allocateInHugePages(uint64_t size) {
  void *start = platform::allocateBlock(size, format::chunkAlignment);
  if (!start)
    refuse("there is no memory for a section of " + std::to_string(size) + " bytes");
  return {static_cast<uint8_t *>(start),
          [size](void *block) { platform::releaseBlock(block, size); }};
}

class Author {
public:
  explicit Author(const SectionRequest &request) : request(request) {
    requireOtherFiles(request.output, {&request.binary, 1});
    InlayContextOptions options{};
    options.size = sizeof(options);
    InlayContext created = nullptr;
    check(inlayContextCreate(&options, &created));
    context.reset(created);
    check(inlayContextAddBinaryFromPath(created, request.binary.c_str()));

    file = valueOf(support::MappedFile::open(request.binary));
    if (format::Problem problem; !reader.open(file.bytes(), problem))
      refuse(quote(request.binary) + " " + problem.text);
    for (const format::fb::Graph *graph : *reader.getMetadata().graphs())
      graphNames.push_back(graph->name()->str());
    if (request.graph) {
      InlayGraph found = nullptr;
      check(inlayContextFindGraph(created, request.graph->c_str(), &found));
      chosenGraph = std::ranges::find(graphNames, *request.graph) - graphNames.begin();
    }
  }

  std::string make(const std::string &source, bool listAll) {
    requireOtherFiles(request.output, {&source, 1});
    format::Provenance base = valueOf(format::readProvenance(reader), quote(request.binary) + " ");
    Update update = valueOf(matchSource(source, base, chosenGraph, request.ignore),
                            "cannot make a section from " + quote(source) + ": ");
    // A section of the changes alone stands for the whole model, at no cost in size.
    InlaySectionType type = request.type != 0                             ? request.type
                            : update.isAdapter && !request.hasChangesOnly ? INLAY_SECTION_ADAPTER
                                                                          : INLAY_SECTION_UPDATABLE;
    requireTypeFits(update, base, type);
    for (const auto &[graph, part] : update.graphs)
      for (const auto &[index, entry] : part.values)
        // A portable section should depend on the base as little as possible.
        if (!entry.equalsBase || request.isPortable)
          updateTensor(getGraph(graph), base.raw[index].name, entry.value);
    check(inlayContextFinalize(context.get(), nullptr, nullptr, nullptr));
    if (update.graphs.size() == 1)
      chosenGraph = update.graphs.begin()->first;
    format::Parts parts = format::getParts(static_cast<format::SectionType>(type));
    return describe(update, base, graphNames, listAll, parts) + write(type);
  }

  std::string write(InlaySectionType type) {
    InlayGraph graph = chosenGraph ? getGraph(*chosenGraph) : nullptr;
    InlaySectionType flagged = type | (request.isPortable ? INLAY_SECTION_PORTABLE : 0) |
                               (request.hasChangesOnly ? INLAY_SECTION_CHANGED_ONLY : 0);
    uint64_t size = 0, written = 0;
    check(inlayContextGetBinarySectionSize(context.get(), graph, flagged, &size));
    auto bytes = allocateInHugePages(size);
    InlayBuffer buffer = {
        sizeof(buffer), INLAY_BUFFER_BYTES, bytes.get(), size, nullptr, 0, nullptr, 0};
    check(inlayContextGetBinarySection(context.get(), graph, flagged, &buffer, &written, nullptr,
                                       nullptr));
    writeFiles({bytes.get(), written});
    return "wrote " + quote(request.output) + ": a " +
           (request.isPortable ? "portable " : "prepared ") +
           (type == INLAY_SECTION_ADAPTER ? "adapter " : "") + "section of " +
           std::to_string(written) + " bytes" +
           (request.hasChangesOnly ? ", with only the changes\n" : "\n");
  }

private:
  struct Free {
    void operator()(InlayContext handle) const { inlayContextFree(handle); }
  };

  /// Write the section last, so that a build never finds a new section beside an old depfile.
  void writeFiles(support::Bytes section) {
    std::vector<std::string> inputs = reads.paths;
    inputs.insert(inputs.end(), request.otherInputs.begin(), request.otherInputs.end());
    requireOtherFiles(request.output, inputs);
    support::OutputFile output = valueOf(support::OutputFile::create(request.output));
    valueOf(output.write(section));
    if (request.depfile) {
      requireOtherFiles(*request.depfile, inputs);
      if (support::findReplaced(*request.depfile, {&request.output, 1}))
        refuse("the depfile " + quote(*request.depfile) + " is the section too; name another file");
      std::string rule = support::formatDepfile({&request.output, 1}, inputs);
      valueOf(support::writeFile(*request.depfile, support::asBytes(rule)));
    }
    valueOf(output.commit());
  }

  InlayGraph getGraph(uint32_t index) const {
    InlayGraph graph = nullptr;
    check(inlayContextGetGraph(context.get(), index, &graph));
    return graph;
  }

  void updateTensor(InlayGraph graph, const std::string &name, const Array &value) {
    InlayShape shape{};
    shape.rank = std::min<size_t>(value.shape.size(), INLAY_MAX_RANK);
    std::copy_n(value.shape.begin(), shape.rank, shape.dims);
    check(inlayContextUpdateTensor(context.get(), graph, name.c_str(),
                                   static_cast<InlayElementType>(value.type), &shape,
                                   value.bytes.data(), value.bytes.size()));
  }

  const SectionRequest &request;
  support::ReadLog reads;
  std::unique_ptr<InlayContextHandle, Free> context;
  support::MappedFile file;
  format::Reader reader;
  std::vector<std::string> graphNames;
  std::optional<uint32_t> chosenGraph;
};

} // namespace

support::Result<std::string> makeSection(const SectionRequest &request, const std::string &source,
                                         bool listAll) {
  return catchRefusal([&] { return Author(request).make(source, listAll); });
}

support::Result<std::string> getSection(const SectionRequest &request, InlaySectionType type) {
  return catchRefusal([&] { return Author(request).write(type); });
}

} // namespace inlay::sources
