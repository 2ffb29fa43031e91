// Copies an image into pages of its own, and then trades their write permission for execution.
#include "inlay/Target/MappedImage.h"

using llvm::sys::Memory;

namespace inlay {

llvm::Expected<MappedImage> MappedImage::create(const Image &image) {
  MappedImage mapped;
  mapped.entryOffsets = image.entryOffsets;
  std::error_code problem;
  mapped.pages = llvm::sys::OwningMemoryBlock(Memory::allocateMappedMemory(
      image.bytes.size(), nullptr, Memory::MF_READ | Memory::MF_WRITE, problem));
  if (!problem) {
    llvm::copy(image.bytes, static_cast<uint8_t *>(mapped.pages.base()));
    problem = Memory::protectMappedMemory(mapped.pages.getMemoryBlock(),
                                          Memory::MF_READ | Memory::MF_EXEC);
  }
  if (problem)
    return llvm::createStringError("cannot get executable memory: " + problem.message());
  return mapped;
}

InlayAbiEntry MappedImage::getEntry(size_t index) const {
  return reinterpret_cast<InlayAbiEntry>(static_cast<uint8_t *>(pages.base()) +
                                         entryOffsets[index]);
}

} // namespace inlay
