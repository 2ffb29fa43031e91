// Reads a forged signature, and forged keys. No forgery may pass for another version.
#include "Fuzz.h"
#include "inlay/trust.h"

namespace inlay::fuzz {

static std::string readText(const std::string &path) {
  support::MappedFile file = valueOf(support::MappedFile::open(path));
  return {file.bytes().begin(), file.bytes().end()};
}

Status tryInput(Bytes input) {
  // seeds.py signs the key's own file, as this version.
  constexpr uint64_t version = 7;
  static const std::string key = readText(getBasePath("signer") + ".pub");
  std::string forgedKeys(input.begin(), input.end());
  InlayVerification check = {sizeof(check), forgedKeys.c_str(), key.data(), key.size(),
                             input.data(),  input.size(),       0,          ""};
  require(inlayVerifyMinisign(&check) != INLAY_SUCCESS, "a signature is not its own key");
  InlaySignatureInfo info = {sizeof(info), 0, 0};
  bool isRead = inlayDescribeMinisign(input.data(), input.size(), &info) == INLAY_SUCCESS;
  check.keys = key.c_str();
  if (inlayVerifyMinisign(&check) != INLAY_SUCCESS)
    return support::Error{check.problem};
  require(isRead && info.version == version && check.version == version, "the version is signed");
  return support::ok();
}

/// Repeats a piece, which makes long lines and further ones.
void mutate(std::string &input, Dice &dice) {
  size_t start = dice.below(input.size() + 1);
  input.insert(start, input.substr(start, dice.below(input.size() + 1)));
}

} // namespace inlay::fuzz
