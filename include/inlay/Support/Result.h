// A value or an error message, for the libraries that are built without LLVM.
#pragma once

#include <string>
#include <utility>
#include <variant>

namespace inlay::support {

/// Says what went wrong, and what to do about it.
struct Error {
  std::string message;
};

template <typename T>
class [[nodiscard]] Result {
public:
  Result(T value) : state(std::move(value)) {}     // NOLINT(google-explicit-constructor)
  Result(Error error) : state(std::move(error)) {} // NOLINT(google-explicit-constructor)

  /// True on success.
  explicit operator bool() const { return state.index() == 0; }
  T &operator*() { return *std::get_if<T>(&state); }
  T *operator->() { return std::get_if<T>(&state); }
  const Error &error() const { return *std::get_if<Error>(&state); }

private:
  std::variant<T, Error> state;
};

using Status = Result<std::monostate>;
inline Status ok() { return std::monostate(); }

} // namespace inlay::support
