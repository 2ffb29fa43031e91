// A context binary in memory: verified, with this machine's code ready to run. It never changes.
#pragma once

#include "Object.h"
#include "inlay/Format/Reader.h"

namespace inlay::runtime {

namespace fb = format::fb;

class Image : public Object {
public:
  static constexpr Kind objectKind = Kind::Image;

  InlayStatus loadPath(const char *path, bool verifyAll);
  InlayStatus loadBuffer(format::Bytes buffer, bool verifyAll);

  const fb::Metadata &getMetadata() const { return reader.getMetadata(); }
  const fb::Code &getCode() const { return *code; }
  const uint8_t *getText() const { return text.data(); }
  const uint8_t *getFrozenWeights() const;

private:
  /// `path` is null for a buffer.
  InlayStatus verify(format::Bytes bytes, const char *path, bool verifyAll);
  InlayStatus copyText();

  Mapping file, copiedText;
  Array<uint8_t> copiedBuffer;
  format::Reader reader;
  const fb::Code *code = nullptr;
  format::Bytes text;
};

} // namespace inlay::runtime
