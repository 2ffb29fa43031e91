// An optimizer may join the matrices or the biases of several layers, which a checkpoint has apart.
#include "CheckpointMatch.h"

namespace inlay::sources {

/// One part, as the weight has it: with the output features along its last axis.
static Array readPart(const Target &target, const Offer &part, int64_t size) {
  const format::OriginWeight &weight = *target.weight;
  Shape shape = weight.dims;
  shape.back() = size;
  bool isTransposed = part.isTransposed && shape.size() == 2;
  if (isTransposed)
    std::swap(shape[0], shape[1]);
  requireFloats(part.name, *part.array, shape, "its part of " + target.getLabel());
  return isTransposed ? transpose(*part.array) : *part.array;
}

Array joinParts(const Target &target, const std::vector<Offer> &parts) {
  const format::OriginWeight &weight = *target.weight;
  const Offer &given = *std::ranges::find_if(parts, &Offer::array);
  if (!isFloat(weight.type))
    refuse(quote(given.name) + " is a part of the quantized weight " + target.getLabel() +
           "; quantize the new model as the base was, and give that export");
  if (!std::ranges::all_of(parts, &Offer::array))
    refuse(quote(given.name) + " is one of " + std::to_string(parts.size()) + " parts of " +
           target.getLabel() + ", and not all the others are there; save those too, or give a " +
           "retrained export");
  if (weight.dims.empty() || !target.site.hasPartsOf(weight.dims.back()))
    refuse("the base is damaged: the parts of a weight do not add up; compile it again");

  std::vector<Array> arrays;
  arrays.reserve(parts.size());
  for (size_t i = 0; i < parts.size(); ++i)
    arrays.push_back(readPart(target, parts[i], target.site.partSizes[i]));
  // Keeping the source's type lets a rounded copy of a frozen weight be recognized.
  ElementType type = arrays.front().type;
  if (std::ranges::count(arrays, type, &Array::type) != std::ssize(arrays))
    type = weight.type;
  for (Array &array : arrays)
    array = convert(array, type);

  size_t width = format::getElementBytes(type);
  size_t rows = arrays.front().bytes.size() / width / target.site.partSizes.front();
  std::string bytes;
  for (size_t row = 0; row < rows; ++row)
    for (const Array &array : arrays) {
      size_t length = array.shape.back() * width;
      bytes += array.bytes.substr(row * length, length);
    }
  return makeArray(type, weight.dims, std::move(bytes));
}

} // namespace inlay::sources
