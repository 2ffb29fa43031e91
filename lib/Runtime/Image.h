// A context binary in memory: verified, with this machine's code ready to run.
#pragma once

#include "View.h"

namespace inlay::runtime {

/// Sets the error text to the problem, after the file's name or "the buffer" for a null path.
InlayStatus refuseBinary(const format::Problem &problem, const char *path);
InlayStatus refuseSection(const format::Problem &problem, const char *path);

class Image : public Object {
public:
  static constexpr Kind objectKind = Kind::Internal;

  struct Options {
    /// Null for a buffer.
    const char *path;
    /// The file at that path, if the bytes are its mapping.
    const platform::File *file;
    bool verifyAll, mustRunHere;
    /// What code must keep to, as INLAY_ABI_ flags.
    uint32_t guarantees;
  };

  /// `bytes` lie in `from`.
  InlayStatus load(const Ref<Storage> &from, format::Bytes bytes, const Options &options);

  const format::Reader &getReader() const { return reader; }
  const fb::Metadata &getMetadata() const { return reader.getMetadata(); }
  /// Null if nothing is updatable.
  const fb::Updates *getUpdates() const { return getMetadata().updates(); }
  uint64_t getVersion() const { return storage->version; }
  const View &getBase(uint32_t graph) const { return base[graph]; }

  /// Null if none runs on this machine.
  const fb::Code *getCode() const { return code; }
  InlayStatus requireCode() const;
  const uint8_t *getText() const { return text.bytes.data(); }
  const uint8_t *getFrozenWeights() const;

  /// Verifies, once, all that recipes read, and makes the prepare code ready to run.
  InlayStatus openRecipes();
  // These need openRecipes() to have succeeded.
  const fb::Authoring &getAuthoring() const { return *authoring; }
  /// Null if none runs on this machine.
  const fb::PrepareCode *getPrepareCode() const { return prepareCode; }
  InlayStatus requirePrepareCode() const;
  const uint8_t *getPrepareText() const { return prepareText.bytes.data(); }

private:
  /// A verified chunk of code, in executable memory.
  struct Text {
    /// `file` is the file that `from` maps, or null.
    InlayStatus load(const Storage &from, const platform::File *file, const format::Reader &source,
                     const format::ChunkEntry &chunk);

    format::Bytes bytes;
    platform::Mapping pages;
  };

  InlayStatus loadCode(const Options &options);
  InlayStatus loadBase(uint32_t graph, const char *path);

  Ref<Storage> storage;
  format::Reader reader;
  uint32_t guarantees = 0;
  const fb::Code *code = nullptr;
  Text text;
  Array<View> base;

  Mutex opening;
  const fb::Authoring *authoring = nullptr;
  const fb::PrepareCode *prepareCode = nullptr;
  Text prepareText;
};

} // namespace inlay::runtime
