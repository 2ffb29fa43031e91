// Describes a context binary.
#pragma once

#include <string>

namespace inlay::tool {

/// Verifies the whole file first, and prints nothing for one that fails.
void inspect(const std::string &path, bool asJson);

} // namespace inlay::tool
