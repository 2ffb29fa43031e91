// Hands an update to an authoring context, and writes the section that it gives.
#include "inlay/Sources/Section.h"

#include "Refusal.h"
#include "inlay/Format/Reader.h"
#include "inlay/Sources/Update.h"
#include "inlay/Support/BuildFiles.h"

#include <filesystem>

namespace inlay::sources {
namespace {

void check(InlayStatus status) {
  if (status != INLAY_SUCCESS)
    refuse(inlayGetLastError());
}

void requireOtherFile(const std::string &output, const std::string &input) {
  std::error_code ignored;
  if (std::filesystem::equivalent(output, input, ignored))
    refuse("the output " + quote(output) + " would replace an input; name another file");
}

std::filesystem::path resolve(const std::string &path) {
  std::error_code ignored;
  return std::filesystem::weakly_canonical(std::filesystem::absolute(path, ignored), ignored);
}

class Author {
public:
  explicit Author(const SectionRequest &request) : request(request) {
    requireOtherFile(request.output, request.binary);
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
    requireOtherFile(request.output, source);
    format::Provenance base = valueOf(format::readProvenance(reader), quote(request.binary) + " ");
    Update update = valueOf(matchSource(source, base, chosenGraph),
                            "cannot make a section from " + quote(source) + ": ");
    for (const auto &[graph, part] : update.graphs)
      for (const auto &[index, entry] : part.values)
        // A portable section is to need as little of the base as it can.
        if (!entry.equalsBase || request.isPortable)
          updateTensor(getGraph(graph), base.raw[index].name, entry.value);
    check(inlayContextFinalize(context.get(), nullptr, nullptr, nullptr));
    if (update.graphs.size() == 1)
      chosenGraph = update.graphs.begin()->first;
    return describe(update, base, graphNames, listAll) + write(request.type != 0 ? request.type
                                                               : update.isAdapter
                                                                   ? INLAY_SECTION_ADAPTER
                                                                   : INLAY_SECTION_UPDATABLE);
  }

  std::string write(InlaySectionType type) {
    InlayGraph graph = chosenGraph ? getGraph(*chosenGraph) : nullptr;
    InlaySectionType flagged = type | (request.isPortable ? INLAY_SECTION_PORTABLE : 0);
    uint64_t size = 0, written = 0;
    check(inlayContextGetBinarySectionSize(context.get(), graph, flagged, &size));
    auto bytes = std::make_unique_for_overwrite<uint8_t[]>(size);
    InlayBuffer buffer = {sizeof(buffer), INLAY_BUFFER_BYTES, bytes.get(), size, nullptr, 0};
    check(inlayContextGetBinarySection(context.get(), graph, flagged, &buffer, &written, nullptr,
                                       nullptr));
    writeFiles({bytes.get(), written});
    return "wrote " + quote(request.output) + ": a " +
           (request.isPortable ? "portable " : "prepared ") +
           (type == INLAY_SECTION_ADAPTER ? "adapter " : "") + "section of " +
           std::to_string(written) + " bytes\n";
  }

private:
  struct Free {
    void operator()(InlayContext handle) const { inlayContextFree(handle); }
  };

  /// The section comes last, so that a build never finds a new one beside an old rule.
  void writeFiles(support::Bytes section) {
    std::vector<std::string> inputs = reads.paths;
    inputs.insert(inputs.end(), request.otherInputs.begin(), request.otherInputs.end());
    for (const std::string &input : inputs)
      requireOtherFile(request.output, input);
    support::OutputFile output = valueOf(support::OutputFile::create(request.output));
    valueOf(output.write(section));
    if (request.depfile) {
      for (const std::string &input : inputs)
        requireOtherFile(*request.depfile, input);
      if (resolve(*request.depfile) == resolve(request.output))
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
