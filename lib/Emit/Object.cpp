// Lays out the object of a linked binary. Its one relocation is relative, so the object suits
// executables and shared libraries alike, and loading them touches none of its pages.
#include "Object.h"

#include "inlay/Emit/Embed.h"

namespace inlay {

using format::LinkedTrailer;
using support::Bytes;

uint64_t Layout::append(Bytes bytes, uint64_t alignment) {
  uint64_t offset = format::alignUp(size, alignment);
  runs.emplace_back(offset, bytes);
  size = offset + bytes.size();
  return offset;
}

uint64_t Layout::append(const Layout &other, uint64_t alignment) {
  uint64_t start = append(Bytes(), alignment);
  for (auto [offset, bytes] : other.runs)
    runs.emplace_back(start + offset, bytes);
  size += other.size;
  return start;
}

support::Status Layout::write(support::OutputFile &file) const {
  uint64_t end = 0;
  for (auto [offset, bytes] : runs) {
    std::vector<uint8_t> padding(offset - end);
    for (Bytes run : {Bytes(padding), bytes})
      if (support::Status written = file.write(run); !written)
        return written;
    end = offset + bytes.size();
  }
  return support::ok();
}

ObjectContent::ObjectContent(Bytes bytes, const format::Reader &binary,
                             const LinkedTrailer &newTrailer)
    : trailer(newTrailer),
      isArm(binary.getMetadata().codes()->Get(0)->architecture()->string_view() == "aarch64") {
  for (uint32_t i = 0; i < binary.getHeader().chunkCount; ++i)
    if (const format::ChunkEntry &chunk = binary.getChunk(i); format::holdsCode(chunk))
      text.append(binary.getBytes(chunk), format::codeAlignment);
  data.append(bytes);
  distanceOffset =
      data.append(bytesOf(trailer), alignof(LinkedTrailer)) + offsetof(LinkedTrailer, textDistance);
  binaryBytes = data.size;
  sizeOffset = data.append(bytesOf(binaryBytes), sizeof(binaryBytes));
}

support::Status writeObject(Bytes bytes, const format::Reader &binary, const std::string &name,
                            ObjectFormat objectFormat, support::OutputFile &file) {
  // A program's code reaches its data by 32-bit distances.
  constexpr uint64_t mostBytes = 2'000'000'000;
  if (bytes.size() > mostBytes)
    return support::Error{"a program cannot link a binary of over 2 GB; load it from its own file"};
  if (objectFormat == ObjectFormat::Elf)
    return writeElf({bytes, binary, {LinkedTrailer::expectedMagic, 0}}, name, file);
  // COFF counts from the end of the 32 bits that it relocates, and adds what they held.
  return writeCoff({bytes, binary, {LinkedTrailer::shortMagic, sizeof(int32_t)}}, name, file);
}

} // namespace inlay
