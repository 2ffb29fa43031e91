// Loops of the integer dot instructions, for measuring their peak rates.
#include "IntegerLoops.h"

#include <algorithm>

namespace inlay::tool {
namespace {

#if defined(__x86_64__)
#define VECTOR "v"
#else
#define VECTOR "w"
#endif

// In `text`, %0 is an accumulator, %1 a spare register and %2 an operand. One round of it takes
// `terms` products for each lane.
// NOLINTBEGIN(bugprone-macro-parentheses): asm takes a bare string.
#define DEFINE_LOOP(name, features, bytes, terms, text)                                            \
  [[gnu::target(features)]] double name(std::span<float>, bool) {                                  \
    constexpr int rounds = 200'000, chains = 12;                                                   \
    using Words [[gnu::vector_size(bytes)]] = int;                                                 \
    Words sums[chains] = {}, operand = {}, spare;                                                  \
    for (int round = 0; round < rounds; ++round)                                                   \
      _Pragma("GCC unroll 12") for (Words &sum : sums) asm volatile(                               \
          text : "+" VECTOR(sum), "=&" VECTOR(spare) : VECTOR(operand));                           \
    return 2.0 * rounds * chains * (terms) * (bytes) / 4;                                          \
  }
// NOLINTEND(bugprone-macro-parentheses)

struct Row {
  std::string_view feature;
  /// The last is for codes of 4 bits, whose products can be added as i16.
  Work ofI16, ofI8, ofI4 = ofI8;
};

#if defined(__x86_64__)
// In the kernels' order, with two multiplies before their adds.
#define PAIRS "vpmaddwd %2, %2, %1; vpmaddwd %2, %2, %1; vpaddd %1, %0, %0; vpaddd %1, %0, %0"
#define BYTES "vpmaddubsw %2, %2, %1; vpmaddwd %2, %1, %1; vpaddd %1, %0, %0"
#define NIBBLES "vpmaddubsw %2, %2, %1; vpmaddubsw %2, %2, %1; vpaddw %1, %0, %0; vpaddw %1, %0, %0"
DEFINE_LOOP(dpwssd512, "avx512vnni", 64, 2, "vpdpwssd %2, %2, %0")
DEFINE_LOOP(dpbusd512, "avx512vnni", 64, 4, "vpdpbusd %2, %2, %0")
DEFINE_LOOP(dpwssd256, "avxvnni", 32, 2, "%{vex%} vpdpwssd %2, %2, %0")
DEFINE_LOOP(dpbusd256, "avxvnni", 32, 4, "%{vex%} vpdpbusd %2, %2, %0")
DEFINE_LOOP(maddwd512, "avx512bw", 64, 4, PAIRS)
DEFINE_LOOP(maddubsw512, "avx512bw", 64, 4, BYTES)
DEFINE_LOOP(maddwd256, "avx2", 32, 4, PAIRS)
DEFINE_LOOP(maddubsw256, "avx2", 32, 4, BYTES)
DEFINE_LOOP(nibbles512, "avx512bw", 64, 8, NIBBLES)
DEFINE_LOOP(nibbles256, "avx2", 32, 8, NIBBLES)
DEFINE_LOOP(nibbles128, "ssse3", 16, 4, "movdqa %2, %1; pmaddubsw %2, %1; paddw %1, %0")
DEFINE_LOOP(maddwd128, "sse2", 16, 2, "movdqa %2, %1; pmaddwd %2, %1; paddd %1, %0")
DEFINE_LOOP(maddubsw128, "ssse3", 16, 4,
            "movdqa %2, %1; pmaddubsw %2, %1; pmaddwd %2, %1; paddd %1, %0")

constexpr Row table[] = {{"avx512vnni", dpwssd512, dpbusd512},
                         {"avx512f", maddwd512, maddubsw512, nibbles512},
                         {"avxvnni", dpwssd256, dpbusd256},
                         {"avx2", maddwd256, maddubsw256, nibbles256},
                         {"ssse3", maddwd128, maddubsw128, nibbles128},
                         {"", maddwd128, maddwd128}};
#else
DEFINE_LOOP(smlal, "+simd", 16, 1, "smlal %0.4s, %2.4h, %2.4h")
DEFINE_LOOP(sdot, "arch=armv8.2-a+dotprod", 16, 4, "sdot %0.4s, %2.16b, %2.16b")

constexpr Row table[] = {{"dotprod", smlal, sdot}, {"", smlal, smlal}};
#endif

} // namespace

bool hasFeature(const format::CpuLevel &level, std::string_view feature) {
  return std::ranges::find(level.features, feature) != level.features.end();
}

Work getIntegerLoop(const format::CpuLevel &level, int bits) {
  const Row &row = *std::ranges::find_if(table, [&](const Row &each) {
    return each.feature.empty() || hasFeature(level, each.feature);
  });
  return bits == 16 ? row.ofI16 : bits == 8 ? row.ofI8 : row.ofI4;
}

} // namespace inlay::tool
