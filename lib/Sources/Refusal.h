// Inside this library a refusal is an exception. Its public functions return it as an error.
#pragma once

#include "inlay/Support/Result.h"

#include <stdexcept>

namespace inlay::sources {

[[noreturn]] inline void refuse(const std::string &message) { throw std::runtime_error(message); }

inline std::string quote(std::string_view name) { return "'" + std::string(name) + "'"; }

template <typename T>
T valueOf(support::Result<T> result, const std::string &prefix = "") {
  if (!result)
    refuse(prefix + result.error().message);
  return std::move(*result);
}

template <typename Body>
auto catchRefusal(Body body) -> support::Result<decltype(body())> {
  try {
    return body();
  } catch (const std::bad_alloc &) {
    return support::Error{"there is not enough memory"};
  } catch (const std::exception &error) {
    return support::Error{error.what()};
  }
}

} // namespace inlay::sources
