// Compares what a source offers for a weight with the base, and takes or refuses it.
#include "Matcher.h"

#include "inlay/Support/Glob.h"

namespace inlay::sources {

static void requireShape(const std::string &name, const Array &array, const Shape &shape,
                         const std::string &target) {
  if (array.shape != shape)
    refuse(quote(name) + " has the wrong shape: it is " +
           tensorio::toString(array.type, array.shape) + ", and " + target + " needs " +
           tensorio::toString(array.type, shape));
}

void requireFloats(const std::string &name, const Array &array, const Shape &shape,
                   const std::string &target) {
  if (!isFloat(array.type))
    refuse(quote(name) + " has elements of " +
           (array.type == ElementType::Invalid ? "an unknown type"
                                               : format::getElementName(array.type)) +
           "; save it as float32, float16 or bfloat16");
  requireShape(name, array, shape, target);
}

void requireFinite(const std::string &name, const Array &array) {
  if (const char *fault = findNonFinite(array))
    refuse(quote(name) + " holds " + fault + ", as " + format::getElementName(array.type));
}

static Array orient(const Offer &offer, const format::OriginWeight &weight) {
  Shape shape = weight.dims;
  bool isTransposed = offer.isTransposed && shape.size() == 2;
  if (isTransposed)
    std::swap(shape[0], shape[1]);
  std::string target = "the weight " + quote(weight.name);
  if (!isFloat(weight.type) && offer.array->type != weight.type)
    refuse(quote(offer.name) + " must hold " + format::getElementName(weight.type) + ", as " +
           target + " does; quantize the new model as the base was, and give that export");
  (isFloat(weight.type) ? requireFloats : requireShape)(offer.name, *offer.array, shape, target);
  return isTransposed ? transpose(*offer.array) : *offer.array;
}

static void requireUnchanged(const Offer &offer, const format::OriginWeight &weight) {
  // PyTorch saves a mask or a table of indices in a type of its own choice.
  if (weight.sites.empty() && !isFloat(weight.type) && offer.array->type != weight.type)
    return;
  Array value = orient(offer, weight);
  if (isRoundingOf(value, weight))
    return;
  requireFinite(offer.name, value);
  if (weight.sites.empty())
    refuse(quote(offer.name) + " differs from the base, where it is a constant of the graph; " +
           "compile the new model");
  refuse(quote(offer.name) + " differs from the frozen weight " + quote(weight.name) +
         "; compile the base with an --updatable pattern that matches it");
}

Matcher::Matcher(const format::Provenance &base, std::optional<uint32_t> graph,
                 const std::vector<std::string> &ignore)
    : base(base) {
  for (const std::string &glob : ignore)
    patterns[glob] = false;
  for (uint32_t index = 0; index < base.origins.size(); ++index)
    if (graph.value_or(index) == index)
      graphs.push_back(index);
}

bool Matcher::isIgnored(const std::string &name) {
  bool isFound = false;
  for (auto &[glob, hasMatched] : patterns)
    // A name may itself hold brackets or a backslash.
    if (name == glob || support::matchesGlob(glob, name) || support::matchesGlob("*." + glob, name))
      isFound = hasMatched = true;
  return isFound;
}

bool Matcher::dismiss(const std::string &name) {
  if (!isIgnored(name))
    return false;
  update.dismissed.push_back(name);
  return true;
}

Checkpoint Matcher::withoutIgnored(Checkpoint checkpoint) {
  std::erase_if(checkpoint, [&](const auto &entry) { return dismiss(entry.first); });
  return checkpoint;
}

void Matcher::requirePatternsAreUsed() const {
  for (const auto &[glob, hasMatched] : patterns)
    if (!hasMatched)
      refuse("--ignore " + quote(glob) + " matches none of its tensors");
}

void Matcher::claim(const std::string &name, uint32_t graph, const format::OriginWeight &weight) {
  auto [firstGraph, digest] = claims.try_emplace(name, graph, weight.stored).first->second;
  if (firstGraph != graph && digest != weight.stored)
    refuse("the name " + quote(name) + " is ambiguous: it fits different weights of two graphs; " +
           "choose one with --graph");
}

void Matcher::offer(uint32_t graph, const format::OriginWeight &weight,
                    const std::vector<Offer> &offers) {
  // A weight that is used often is mostly offered the same bytes each time.
  std::vector<const Offer *> distinct;
  for (const Offer &offer : offers)
    if (offer.array && std::ranges::none_of(distinct, [&](const Offer *other) {
          return other->array == offer.array && other->isTransposed == offer.isTransposed;
        }))
      distinct.push_back(&offer);
  if (distinct.empty())
    return;
  const Offer &first = *distinct.front();
  if (!weight.raw) {
    for (const Offer *offer : distinct)
      requireUnchanged(*offer, weight);
    ++update.graphs[graph].frozenCount;
    return;
  }

  Array value = convert(orient(first, weight), weight.type);
  bool equalsBase = onnx::hashBytes(value.bytes) == weight.stored;
  // A mask may have held infinities all along.
  if (!equalsBase)
    requireFinite(first.name, value);
  const std::string merged =
      ", but the base's exporter merged the two into " + quote(weight.name) +
      " because they were equal or tied; compile an export in which they differ";
  for (const Offer *other : std::span(distinct).subspan(1))
    if (convert(orient(*other, weight), weight.type).bytes != value.bytes)
      refuse(quote(first.name) + " differs from " + quote(other->name) + merged);
  for (size_t i = 0; i < offers.size(); ++i)
    if (!offers[i].array && !equalsBase)
      refuse(quote(first.name) + " changes and the weight of " + quote(weight.sites[i].modulePath) +
             " does not" + merged);
  update.graphs[graph].values[*weight.raw] = {std::move(value), first.name, equalsBase};
}

} // namespace inlay::sources
