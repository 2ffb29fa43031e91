// Bytes that are to be verified are first copied to memory that nobody else can reach, so those
// that are used are those that were verified.
#include "Trust.h"

#include "Linked.h"

#include <cinttypes>

namespace inlay::runtime {

InlayStatus Trust::create(const InlayAllocator &allocator, const InlayTrustOptions *given,
                          Source &binary) {
  if (!given)
    return INLAY_SUCCESS;
  INLAY_TRY(readOptions(given, options));
  if (!options.verify || !options.keys)
    return invalid("`trust` needs both `verify` and `keys`");
  INLAY_TRY(keys.reset(allocator, std::strlen(options.keys) + 1));
  std::memcpy(keys.data(), options.keys, keys.size());
  binary.signature = {static_cast<const uint8_t *>(options.signature), options.signatureBytes};
  return INLAY_SUCCESS;
}

static InlayStatus refuse(InlayStatus status, const char *path) {
  return path ? fail(status, "'%s' ", path) : fail(status, "the buffer ");
}

static InlayStatus readSignature(const char *path, Storage &signature) {
  constexpr std::string_view suffix = ".minisig";
  constexpr uint64_t mostBytes = 1 << 16;
  size_t length = std::strlen(path);
  Array<char> name;
  INLAY_TRY(name.reset(signature.allocator, length + suffix.size() + 1));
  *std::ranges::copy(suffix, std::copy_n(path, length, name.data())).out = 0;
  InlayStatus status = signature.read(name.data(), mostBytes);
  if (status != INLAY_ERROR_SYSTEM)
    return status;
  appendToError(". Only a file with a signature is taken; make one with `minisign -S`");
  return INLAY_ERROR_UNTRUSTED;
}

InlayStatus Trust::load(const Source &source, format::Expected expected, Storage &storage,
                        platform::File *file) const {
  bool isSection = expected == format::Expected::Section;
  if (!options.verify && source.minimumVersion != 0)
    return invalid("a version counts only if it is signed; give the context trusted keys");
  // A binary that is linked into the program is as trusted as the program.
  if (!options.verify ||
      (!isSection && !source.path && !findLinkedText(source.buffer.bytes).empty()))
    return storage.load(source.path, source.buffer, isSection ? "a section" : "a context binary",
                        file);

  INLAY_TRY(source.path ? storage.read(source.path) : storage.copy(source.buffer.bytes));
  Storage signature;
  signature.allocator = storage.allocator;
  if (source.path) {
    INLAY_TRY(readSignature(source.path, signature));
  } else if (source.signature.data()) {
    INLAY_TRY(signature.copy(source.signature));
  } else {
    return fail(INLAY_ERROR_UNTRUSTED,
                "the buffer comes with no signature, and the context takes only signed files");
  }
  InlayVerification check = {sizeof(check),
                             keys.data(),
                             storage.bytes.data(),
                             storage.bytes.size(),
                             signature.bytes.data(),
                             signature.bytes.size(),
                             0,
                             "has no valid signature"};
  if (InlayStatus status = options.verify(&check)) {
    refuse(status, source.path);
    appendToError("%.*s", int(sizeof(check.problem)), check.problem);
    return status;
  }
  uint64_t least = std::max(source.minimumVersion, isSection ? options.minimumSectionVersion
                                                             : options.minimumBinaryVersion);
  storage.version = check.version;
  if (check.version >= least)
    return INLAY_SUCCESS;
  refuse(INLAY_ERROR_OUTDATED, source.path);
  appendToError("is signed as version %" PRIu64 ", and none older than %" PRIu64 " is taken",
                check.version, least);
  return INLAY_ERROR_OUTDATED;
}

} // namespace inlay::runtime
