// The checksum of chunks. xxHash is compiled in, so that the runtime needs only the C library.
#include "inlay/Format/Container.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

namespace inlay::format {

uint64_t checksum(std::span<const Bytes> pieces) {
  XXH3_state_t state{};
  XXH3_64bits_reset(&state);
  for (Bytes piece : pieces)
    if (!piece.empty())
      XXH3_64bits_update(&state, piece.data(), piece.size());
  return XXH3_64bits_digest(&state);
}

uint64_t checksum(Bytes bytes) { return checksum(std::span(&bytes, 1)); }

Hash digest(Bytes bytes) {
  XXH128_hash_t hash = XXH3_128bits(bytes.data(), bytes.size());
  return {hash.low64, hash.high64};
}

} // namespace inlay::format
