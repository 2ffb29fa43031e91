// Describes a context binary.
#pragma once

#include <string>
#include <vector>

namespace inlay::tool {

/// Verifies the whole file first, and prints nothing for one that fails.
void inspect(const std::string &path, bool asJson, const std::vector<std::string> &keyFiles = {});

} // namespace inlay::tool
