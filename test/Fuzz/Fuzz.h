// What a fuzzer defines, and what all of them share. See docs/testing.md.
#pragma once

#include "Mutators.h"
#include "inlay/Support/File.h"

namespace inlay::fuzz {

using support::Bytes;
using support::Status;

// Each fuzzer defines these two.

/// A refusal is a good outcome. A finding ends the process.
Status tryInput(Bytes input);
void mutate(std::string &input, Dice &dice);

/// What does not hold is a finding.
void require(bool holds, const std::string &what);

template <typename T>
T valueOf(support::Result<T> result) {
  if (!result)
    require(false, result.error().message);
  return std::move(*result);
}

/// Reads every byte, so that the sanitizer sees a view that is too long or stale.
void touch(const void *data, size_t bytes);
inline void touch(std::string_view text) { touch(text.data(), text.size()); }

/// The path of a context binary that seeds.py made, in the folder that INLAY_FUZZ_FILES names.
std::string getBasePath(const std::string &name);
/// Writes the input to a file, among those that seeds refer to, and returns its path.
std::string saveInput(const std::string &name, Bytes input);

} // namespace inlay::fuzz
