// Reads the public keys that --trust names.
#pragma once

#include "Tool.h"
#include "inlay/Support/File.h"

namespace inlay::tool {

/// As inlayVerifyMinisign takes them.
inline std::string readKeys(const std::vector<std::string> &paths) {
  std::string keys;
  for (const std::string &path : paths) {
    support::MappedFile file = valueOf(support::MappedFile::open(path));
    std::string text(file.bytes().begin(), file.bytes().end());
    if (text.empty() || text.find('\0') != std::string::npos)
      refuse("'" + path + "' is no public key of minisign: it is empty, or no text in UTF-8");
    keys += text + "\n";
  }
  return keys;
}

} // namespace inlay::tool
