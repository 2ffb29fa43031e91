// The tools' JSON output.
#pragma once

#include <nlohmann/json.hpp>

#include <cstdio>

namespace inlay::tool {

using Json = nlohmann::ordered_json;

/// A model's names need not be valid UTF-8. An indent of -1 gives one line.
inline std::string toText(const Json &value, int indent) {
  return value.dump(indent, ' ', false, Json::error_handler_t::replace);
}

inline void printJson(const Json &value, int indent) { std::puts(toText(value, indent).c_str()); }

} // namespace inlay::tool
