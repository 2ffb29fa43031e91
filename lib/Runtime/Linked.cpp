// Reads a linked binary's trailer, and checks it against the program's own segments.
#include "Linked.h"

#include "inlay/Format/Linked.h"
#include "inlay/Runtime/Platform/Memory.h"

namespace inlay::runtime {

format::Bytes findLinkedText(format::Bytes binary) {
  using format::LinkedTrailer;
  LinkedTrailer trailer;
  auto start = reinterpret_cast<uintptr_t>(binary.data());
  if (binary.size() < sizeof(trailer) || start % format::chunkAlignment != 0)
    return {};
  std::memcpy(&trailer, binary.last(sizeof(trailer)).data(), sizeof(trailer));
  if (trailer.magic == LinkedTrailer::shortMagic)
    trailer.textDistance = int32_t(trailer.textDistance);
  else if (trailer.magic != LinkedTrailer::expectedMagic)
    return {};
  uintptr_t text = start + binary.size() - sizeof(trailer.textDistance) + trailer.textDistance;
  if (text % format::codeAlignment != 0)
    return {};
  return platform::findProgramText(binary, reinterpret_cast<const uint8_t *>(text));
}

} // namespace inlay::runtime
