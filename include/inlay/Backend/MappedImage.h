// Makes an image for the host's architecture executable inside the compiler.
#pragma once

#include "inlay/Backend/Image.h"
#include "inlay/Runtime/Platform/Memory.h"
#include "inlay/abi.h"

#include <memory>

namespace inlay {

class MappedImage {
public:
  static llvm::Expected<MappedImage> create(const Image &image);

  /// It can be called for as long as this object lives.
  InlayAbiEntry getEntry(size_t index) const;

private:
  std::unique_ptr<platform::Mapping> pages = std::make_unique<platform::Mapping>();
  std::vector<uint64_t> entryOffsets;
};

} // namespace inlay
