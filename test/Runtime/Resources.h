// Counts what the program takes from the C library and the system, and refuses it on demand.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <ostream>

namespace inlay::test {

struct Resources {
  size_t blocks = 0, blockBytes = 0, mappedBytes = 0, threads = 0, descriptors = 0;

  bool operator==(const Resources &) const = default;
};

/// What is held now.
Resources countResources();
void PrintTo(const Resources &resources, std::ostream *out);

enum class Need : uint8_t { Block, Mapping, Protection, Thread };

/// Grants so many requests, and refuses the next; if it `lasts`, all later ones too.
void beginShortage(size_t granted, bool lasts);
/// What was refused first, if anything was.
std::optional<Need> endShortage();

} // namespace inlay::test
