// Describes the signature that lies beside a file.
#pragma once

#include "Json.h"
#include "inlay/Support/FileKind.h"

namespace inlay::tool {

/// Null if there is none. With key files, the tool ends unless one of them has signed `content`.
Json describeSignature(const std::string &path, support::Bytes content,
                       const std::vector<std::string> &keyFiles);

} // namespace inlay::tool
