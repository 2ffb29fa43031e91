// Keeps each thread's last error, and copies structs that begin with their size.
#include "Error.h"

#include "inlay/Runtime/Platform/Threads.h"

#include <cinttypes>
#include <cstdarg>
#include <cstdio>

namespace inlay::runtime {

[[gnu::format(printf, 2, 0)]] static void print(size_t at, const char *pattern, va_list arguments) {
  std::vsnprintf(platform::getThreadText() + at, platform::threadTextBytes - at, pattern,
                 arguments);
}

InlayStatus fail(InlayStatus status, const char *pattern, ...) {
  va_list arguments;
  va_start(arguments, pattern);
  print(0, pattern, arguments);
  va_end(arguments);
  return status;
}

InlayStatus invalid(const char *pattern, ...) {
  va_list arguments;
  va_start(arguments, pattern);
  print(0, pattern, arguments);
  va_end(arguments);
  return INLAY_ERROR_INVALID_ARGUMENT;
}

void appendToError(const char *pattern, ...) {
  va_list arguments;
  va_start(arguments, pattern);
  print(std::strlen(platform::getThreadText()), pattern, arguments);
  va_end(arguments);
}

void appendShapeToError(const InlayShape &shape) {
  appendToError("[");
  for (size_t i = 0; i < std::min<size_t>(shape.rank, INLAY_MAX_RANK); ++i)
    appendToError("%s%" PRId64, i == 0 ? "" : ", ", shape.dims[i]);
  appendToError("]");
}

static InlayStatus readSize(const void *given, size_t &size) {
  constexpr size_t plausible = 4096;
  std::memcpy(&size, given, sizeof(size));
  if (size < sizeof(size) || size > plausible || size % sizeof(size) != 0)
    return invalid("a struct's `size` is %zu; set it to the struct's sizeof", size);
  return INLAY_SUCCESS;
}

InlayStatus readSized(const void *given, void *known, size_t knownBytes) {
  if (!given)
    return INLAY_SUCCESS;
  size_t size = 0;
  INLAY_TRY(readSize(given, size));
  for (size_t i = knownBytes; i < size; ++i)
    if (static_cast<const char *>(given)[i] != 0)
      return fail(INLAY_ERROR_UNSUPPORTED_FEATURE,
                  "the option at byte %zu is newer than this library; update the library", i);
  std::memcpy(known, given, std::min(size, knownBytes));
  return INLAY_SUCCESS;
}

InlayStatus writeSized(const void *known, size_t knownBytes, void *given) {
  size_t size = 0;
  INLAY_TRY(require(given, "info"));
  INLAY_TRY(readSize(given, size));
  std::memset(given, 0, size);
  std::memcpy(given, known, std::min(size, knownBytes));
  std::memcpy(given, &size, sizeof(size));
  return INLAY_SUCCESS;
}

} // namespace inlay::runtime

const char *inlayGetLastError() { return inlay::platform::getThreadText(); }
