// Reads a signature's key and version, and verifies it if there are keys.
#include "Signature.h"

#include "Keys.h"
#include "inlay/Runtime/Platform/Tools.h"
#include "inlay/trust.h"

#include <cinttypes>

namespace inlay::tool {

Json describeSignature(const std::string &path, support::Bytes content,
                       const std::vector<std::string> &keyFiles) {
  std::string keys = readKeys(keyFiles), name = path + ".minisig";
  if (std::error_code ignored; !std::filesystem::is_regular_file(platform::toPath(name), ignored)) {
    if (!keys.empty())
      refuse("'" + path + "' has no signature, '" + name + "'; make one with `minisign -S`");
    return {};
  }
  support::MappedFile file = valueOf(support::MappedFile::open(name));
  support::Bytes signature = file.bytes();
  InlayVerification check = {sizeof(check),
                             keys.c_str(),
                             content.data(),
                             content.size(),
                             signature.data(),
                             signature.size(),
                             0,
                             ""};
  if (!keys.empty() && inlayVerifyMinisign(&check) != INLAY_SUCCESS)
    refuse("'" + path + "' " + check.problem);
  InlaySignatureInfo info = {sizeof(info), 0, 0};
  if (inlayDescribeMinisign(signature.data(), signature.size(), &info) != INLAY_SUCCESS)
    return {{"key", nullptr}, {"version", nullptr}, {"verified", false}};
  char key[17];
  std::snprintf(key, sizeof(key), "%016" PRIX64, info.keyId);
  return {{"key", key}, {"version", info.version}, {"verified", !keys.empty()}};
}

} // namespace inlay::tool
