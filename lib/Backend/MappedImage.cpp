// Copies an image into executable pages of its own.
#include "inlay/Backend/MappedImage.h"

#include <cerrno>

namespace inlay {

llvm::Expected<MappedImage> MappedImage::create(const Image &image) {
  MappedImage mapped;
  mapped.entryOffsets = image.entryOffsets;
  if (!image.bytes.empty() && !mapped.pages->copyCode(image.bytes))
    return llvm::createStringError(llvm::Twine("cannot get executable memory: ") +
                                   platform::describeError(errno));
  return mapped;
}

InlayAbiEntry MappedImage::getEntry(size_t index) const {
  return reinterpret_cast<InlayAbiEntry>(pages->getBytes().data() + entryOffsets[index]);
}

} // namespace inlay
