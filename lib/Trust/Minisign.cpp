// Reads minisign's keys and signatures, and has libsodium check them. A signature's four lines are
// an untrusted comment, the signature of the file, the trusted comment, and a signature of those
// two.
#include "inlay/trust.h"

#include <sodium.h>

#include <algorithm>
#include <array>
#include <bit>
#include <charconv>
#include <cinttypes>
#include <cstdarg>
#include <cstdio>
#include <cstring>
#include <optional>
#include <string_view>
#include <utility>

namespace {

using Text = std::string_view;
constexpr Text untrustedLead = "untrusted comment:", trustedLead = "trusted comment: ";
/// minisign writes no longer one.
constexpr size_t longestComment = 8192;

/// How a key, and the signature of a file, are encoded.
template <size_t Bytes>
struct Record {
  std::array<char, 2> algorithm;
  std::array<uint8_t, 8> keyId;
  std::array<uint8_t, Bytes> value;

  bool isOf(Text name) const { return Text(algorithm.data(), algorithm.size()) == name; }
  uint64_t getKeyId() const { return std::bit_cast<uint64_t>(keyId); }
};
using Key = Record<crypto_sign_PUBLICKEYBYTES>;

struct Signature {
  Record<crypto_sign_BYTES> ofFile = {};
  Text comment;
  std::array<uint8_t, crypto_sign_BYTES> ofComment = {};
  uint64_t version = 0;
};

/// Takes the text up to one of the separators, and that separator.
Text take(Text &rest, Text separators) {
  size_t length = std::min(rest.find_first_of(separators), rest.size());
  Text taken = rest;
  taken.remove_suffix(rest.size() - length);
  rest.remove_prefix(std::min(length + 1, rest.size()));
  return taken;
}

Text takeLine(Text &rest) {
  constexpr Text byteOrderMark = "\xef\xbb\xbf";
  Text line = take(rest, "\n");
  line.remove_prefix(line.starts_with(byteOrderMark) ? byteOrderMark.size() : 0);
  line.remove_suffix(line.ends_with('\r') ? 1 : 0);
  return line;
}

template <typename T>
bool decode(Text line, T &value) {
  size_t bytes = 0;
  return sodium_base642bin(reinterpret_cast<uint8_t *>(&value), sizeof(value), line.data(),
                           line.size(), " \t", &bytes, nullptr,
                           sodium_base64_VARIANT_ORIGINAL) == 0 &&
         bytes == sizeof(value);
}

/// Returns what is wrong with it, or null.
const char *parse(Text text, Signature &signature) {
  bool hasHead =
      takeLine(text).starts_with(untrustedLead) && decode(takeLine(text), signature.ofFile);
  signature.comment = takeLine(text);
  if (!hasHead || !signature.comment.starts_with(trustedLead) ||
      signature.comment.size() > longestComment || !decode(takeLine(text), signature.ofComment))
    return "is cut short, or is none of minisign's";
  if (!signature.ofFile.isOf("ED") && !signature.ofFile.isOf("Ed"))
    return "is of an unknown algorithm";
  signature.comment.remove_prefix(trustedLead.size());
  bool hasVersion = false;
  for (Text words = signature.comment; !words.empty();) {
    constexpr Text lead = "version:";
    Text word = take(words, " \t");
    if (!word.starts_with(lead))
      continue;
    const char *end = word.data() + word.size();
    auto [stop, error] = std::from_chars(word.data() + lead.size(), end, signature.version);
    if (error != std::errc() || stop != end || std::exchange(hasVersion, true))
      return "does not give one whole number as its version, as in version:7";
  }
  return nullptr;
}

[[gnu::format(printf, 3, 4)]] InlayStatus refuse(InlayVerification &check, InlayStatus status,
                                                 const char *pattern, ...) {
  va_list arguments;
  va_start(arguments, pattern);
  std::vsnprintf(check.problem, sizeof(check.problem), pattern, arguments);
  va_end(arguments);
  return status;
}

/// Reads all keys, so that a bad one is reported whichever has signed.
InlayStatus findKey(InlayVerification &check, uint64_t id, std::optional<Key> &found) {
  int count = 0;
  for (Text rest = check.keys; !rest.empty();) {
    Text line = takeLine(rest);
    if (line.starts_with(untrustedLead) || line.find_first_not_of(" \t") == Text::npos)
      continue;
    Key key = {};
    if (++count; !decode(line, key) || !key.isOf("Ed"))
      return refuse(
          check, INLAY_ERROR_INVALID_ARGUMENT,
          "cannot be verified: trusted key %d is no public key of minisign; give the .pub "
          "file that `minisign -G` wrote, as UTF-8",
          count);
    if (key.getKeyId() == id)
      found = key;
  }
  return count != 0 ? INLAY_SUCCESS
                    : refuse(check, INLAY_ERROR_INVALID_ARGUMENT,
                             "cannot be verified: the trusted keys hold no public key of minisign");
}

bool signsComment(const Key &key, const Signature &signature) {
  std::array<uint8_t, crypto_sign_BYTES + longestComment> message = {};
  auto *end = std::ranges::copy(signature.comment,
                                std::ranges::copy(signature.ofFile.value, message.data()).out)
                  .out;
  return crypto_sign_verify_detached(signature.ofComment.data(), message.data(),
                                     end - message.data(), key.value.data()) == 0;
}

/// "ED" signs a hash of the file, and the older "Ed" the file itself.
bool signsFile(const Key &key, const Signature &signature, const uint8_t *data, uint64_t bytes) {
  std::array<uint8_t, crypto_generichash_BYTES_MAX> hash = {};
  if (signature.ofFile.isOf("ED")) {
    if (crypto_generichash(hash.data(), hash.size(), data, bytes, nullptr, 0) != 0)
      return false;
    data = hash.data();
    bytes = hash.size();
  }
  return crypto_sign_verify_detached(signature.ofFile.value.data(), data, bytes,
                                     key.value.data()) == 0;
}

} // namespace

InlayStatus inlayVerifyMinisign(InlayVerification *verification) {
  InlayVerification &check = *verification;
  if (sodium_init() < 0)
    return refuse(check, INLAY_ERROR_SYSTEM, "cannot be verified: libsodium does not start");
  Signature signature;
  const char *fault =
      parse({static_cast<const char *>(check.signature), check.signatureBytes}, signature);
  std::optional<Key> key;
  if (InlayStatus status = findKey(check, signature.ofFile.getKeyId(), key))
    return status;
  if (fault)
    return refuse(check, INLAY_ERROR_UNTRUSTED, "has a signature that %s; sign it again", fault);
  if (!key)
    return refuse(check, INLAY_ERROR_UNTRUSTED,
                  "is signed by the key %016" PRIX64 ", which is not trusted",
                  signature.ofFile.getKeyId());
  if (!signsComment(*key, signature))
    return refuse(check, INLAY_ERROR_UNTRUSTED,
                  "has a signature that was changed after it was made");
  if (!signsFile(*key, signature, static_cast<const uint8_t *>(check.data), check.bytes))
    return refuse(check, INLAY_ERROR_UNTRUSTED,
                  "is not the file that was signed: it has changed, or has another's signature");
  check.version = signature.version;
  return INLAY_SUCCESS;
}

InlayStatus inlayDescribeMinisign(const void *signature, size_t bytes, InlaySignatureInfo *info) {
  if (!signature || !info || info->size < sizeof(*info))
    return INLAY_ERROR_INVALID_ARGUMENT;
  Signature parsed;
  if (parse({static_cast<const char *>(signature), bytes}, parsed))
    return INLAY_ERROR_UNTRUSTED;
  size_t size = info->size;
  std::memset(info, 0, size);
  *info = {size, parsed.ofFile.getKeyId(), parsed.version};
  return INLAY_SUCCESS;
}
