// Loads a context binary from a file or a buffer.
#include "Image.h"

namespace inlay::runtime {

using format::Problem;

static InlayStatus getStatus(Problem::Kind kind) {
  switch (kind) {
  case Problem::Kind::Foreign:
    return INLAY_ERROR_NOT_A_BINARY;
  case Problem::Kind::Incompatible:
    return INLAY_ERROR_INCOMPATIBLE_BINARY;
  case Problem::Kind::UnsupportedCpu:
    return INLAY_ERROR_UNSUPPORTED_CPU;
  case Problem::Kind::Unsupported:
    return INLAY_ERROR_UNSUPPORTED_FEATURE;
  case Problem::Kind::Damaged:
    break;
  }
  return INLAY_ERROR_DAMAGED_BINARY;
}

InlayStatus Image::verify(format::Bytes bytes, const char *path, bool verifyAll) {
  Problem problem;
  code = reader.open(bytes, problem) ? reader.chooseCode(problem) : nullptr;
  if (code) {
    const format::ChunkEntry &chunk = reader.getChunk(code->chunk());
    text = reader.getBytes(chunk);
    if (verifyAll ? reader.verifyAllChunks(problem) : reader.verifyChunk(chunk, problem))
      return INLAY_SUCCESS;
  }
  return path ? fail(getStatus(problem.kind), "'%s' %s", path, problem.text)
              : fail(getStatus(problem.kind), "the buffer %s", problem.text);
}

InlayStatus Image::copyText() {
  INLAY_TRY(copiedText.copyCode(text));
  text = copiedText.getBytes();
  return INLAY_SUCCESS;
}

InlayStatus Image::loadPath(const char *path, bool verifyAll) {
  INLAY_TRY(file.mapFile(path));
  INLAY_TRY(verify(file.getBytes(), path, verifyAll));
  return file.allowExecution(text) ? INLAY_SUCCESS : copyText();
}

InlayStatus Image::loadBuffer(format::Bytes buffer, bool verifyAll) {
  if (buffer.size() > format::maxBytes)
    return invalid("a buffer cannot have %zu bytes", buffer.size());
  INLAY_TRY(copiedBuffer.reset(allocator, buffer.size(), format::chunkAlignment));
  std::ranges::copy(buffer, copiedBuffer.data());
  INLAY_TRY(verify({copiedBuffer.data(), copiedBuffer.size()}, nullptr, verifyAll));
  return copyText();
}

const uint8_t *Image::getFrozenWeights() const {
  const format::ChunkEntry *chunk = reader.findChunk(format::ChunkKind::FrozenWeights);
  return chunk ? reader.getBytes(*chunk).data() : nullptr;
}

} // namespace inlay::runtime
