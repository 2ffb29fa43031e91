// Matches a retrained export with the base site by site, since the names of two exports differ.
#include "Matcher.h"
#include "inlay/ModelReader/TfliteFile.h"

namespace inlay::sources {

/// Tells where two structures part, as far as their weights show it.
static std::string findDifference(const reader::Outline &outline, const format::Origin &origin) {
  std::map<uint32_t, const format::OriginWeight *> sites;
  for (const format::OriginWeight &weight : origin.weights)
    for (const format::Site &site : weight.sites)
      sites[site.number] = &weight;
  if (sites.size() != outline.sites.size())
    return "it uses weights in " + std::to_string(outline.sites.size()) +
           " places, and the base in " + std::to_string(sites.size());
  for (auto [number, expected] : sites) {
    const reader::Weight &weight = outline.weights[outline.sites.at(number).weight];
    if (ElementType type = viewWeight(weight, nullptr).type;
        type != expected->type || weight.shape != expected->dims)
      return quote(weight.name) + " has another type or shape: it is " +
             tensorio::toString(type, weight.shape) + ", and the base's " + quote(expected->name) +
             " is " + tensorio::toString(expected->type, expected->dims);
  }
  for (const reader::NamedConstant &constant : outline.constants)
    for (const format::OriginWeight &expected : origin.constants)
      if (constant.name == expected.name && onnx::hashBytes(constant.data.bytes) != expected.stored)
        return "the constant " + quote(constant.name) + " has another value";
  return "an operator, an attribute, a constant, or the shape of an input or output differs";
}

static void matchOutline(Matcher &matcher, const reader::Outline &outline,
                         const std::shared_ptr<const void> &file) {
  std::vector<Array> arrays;
  arrays.reserve(outline.weights.size());
  for (const reader::Weight &weight : outline.weights)
    arrays.push_back(viewWeight(weight, file));
  std::vector<uint32_t> graphs = matcher.graphs;
  std::erase_if(graphs, [&](uint32_t graph) {
    return matcher.base.origins[graph].structure != outline.structure;
  });
  for (uint32_t graph : graphs)
    for (const format::OriginWeight &weight : matcher.base.origins[graph].weights)
      for (const format::Site &site : weight.sites)
        matcher.claim(outline.weights[outline.sites.at(site.number).weight].name, graph, weight);
  for (uint32_t graph : graphs)
    for (const format::OriginWeight &weight : matcher.base.origins[graph].weights) {
      std::vector<Offer> offers;
      for (const format::Site &site : weight.sites) {
        uint32_t index = outline.sites[site.number].weight;
        offers.push_back({outline.weights[index].name, &arrays[index]});
      }
      matcher.offer(graph, weight, offers);
    }
}

/// A file of several graphs is taken whole, unless one graph was chosen.
static void matchOutlines(Matcher &matcher, const std::vector<reader::Outline> &outlines,
                          const std::shared_ptr<const void> &file) {
  auto fits = [&](const reader::Outline &outline) {
    return std::ranges::any_of(matcher.graphs, [&](uint32_t graph) {
      return matcher.base.origins[graph].structure == outline.structure;
    });
  };
  bool isAlone = matcher.graphs.size() == 1;
  if (isAlone ? std::ranges::none_of(outlines, fits) : !std::ranges::all_of(outlines, fits))
    refuse("its graph is not the base's: " +
           (isAlone && outlines.size() == 1
                ? findDifference(outlines.front(), matcher.base.origins[matcher.graphs.front()])
                : "no graph of the binary has its structure") +
           "; export it as the base was exported, or compile it");
  for (const reader::Outline &outline : outlines)
    matchOutline(matcher, outline, file);
}

void matchExport(Matcher &matcher, const std::string &path) {
  auto file = std::make_shared<onnx::ModelFile>(valueOf(onnx::ModelFile::open(path)));
  matchOutlines(matcher, {valueOf(onnx::getOutline(*file))}, file);
}

void matchTflite(Matcher &matcher, const std::string &path) {
  auto file = std::make_shared<tflite::ModelFile>(valueOf(tflite::ModelFile::open(path)));
  std::vector<reader::Outline> outlines(std::max<size_t>(file->getModel().signatures.size(), 1));
  for (size_t at = 0; at < outlines.size(); ++at)
    outlines[at] = valueOf(tflite::getOutline(*file, at));
  matchOutlines(matcher, outlines, file);
}

} // namespace inlay::sources
