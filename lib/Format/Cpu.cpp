// Asks the CPU, and through it the operating system, which instructions may be used.
#include "inlay/Format/Cpu.h"

#include <algorithm>
#include <atomic>
#include <cstdint>

#if defined(__x86_64__)
#include <cpuid.h>
#elif defined(__aarch64__)
#include "inlay/Runtime/Platform/Cpu.h"
#else
#error "Inlay runs on x86-64 and aarch64"
#endif

namespace inlay::format {

// Each level's features are a contiguous range of this list, so those that some levels lack are at
// its ends.
static constexpr const char *x86Features[] = {
    "avxvnni", "cx16",    "sahf",     "popcnt",   "sse3",     "ssse3",    "sse4.1",    "sse4.2",
    "avx",     "avx2",    "bmi",      "bmi2",     "f16c",     "fma",      "lzcnt",     "movbe",
    "xsave",   "avx512f", "avx512bw", "avx512cd", "avx512dq", "avx512vl", "avx512vnni"};

static constexpr const char *armFeatures[] = {"dotprod", "i8mm"};

static constexpr CpuLevel levels[] = {{"x86-64", "x86-64", {}},
                                      {"x86-64-v2", "x86-64", {x86Features + 1, 7}},
                                      {"x86-64-v3", "x86-64", {x86Features + 1, 16}},
                                      {"x86-64-v3-vnni", "x86-64", {x86Features, 17}},
                                      {"x86-64-v4", "x86-64", {x86Features + 1, 21}},
                                      {"x86-64-v4-vnni", "x86-64", {x86Features + 1, 22}},
                                      {"aarch64", "aarch64", {}},
                                      {"aarch64-dotprod", "aarch64", {armFeatures, 1}},
                                      {"aarch64-i8mm", "aarch64", armFeatures}};

std::span<const CpuLevel> getCpuLevels() { return levels; }

const CpuLevel *findCpuLevel(std::string_view name) {
  for (const CpuLevel &level : levels)
    if (name == level.name)
      return &level;
  return nullptr;
}

#if defined(__x86_64__)

namespace {
enum Word : uint8_t { Leaf1Ecx, Leaf7Ebx, Leaf7Ecx, Leaf7Part1Eax, ExtendedEcx, WordCount };
/// The registers that the operating system must save, as bits of XCR0.
enum State : uint8_t { None = 0, Ymm = 0x06, Zmm = 0xe6 };

struct Feature {
  const char *name;
  Word word;
  uint8_t bit;
  State state;
};
} // namespace

static constexpr Feature features[] = {
    {"sse3", Leaf1Ecx, 0, None},        {"ssse3", Leaf1Ecx, 9, None},
    {"fma", Leaf1Ecx, 12, Ymm},         {"cx16", Leaf1Ecx, 13, None},
    {"sse4.1", Leaf1Ecx, 19, None},     {"sse4.2", Leaf1Ecx, 20, None},
    {"movbe", Leaf1Ecx, 22, None},      {"popcnt", Leaf1Ecx, 23, None},
    {"xsave", Leaf1Ecx, 26, None},      {"avx", Leaf1Ecx, 28, Ymm},
    {"f16c", Leaf1Ecx, 29, Ymm},        {"bmi", Leaf7Ebx, 3, None},
    {"avx2", Leaf7Ebx, 5, Ymm},         {"bmi2", Leaf7Ebx, 8, None},
    {"avx512f", Leaf7Ebx, 16, Zmm},     {"avx512dq", Leaf7Ebx, 17, Zmm},
    {"avx512cd", Leaf7Ebx, 28, Zmm},    {"avx512bw", Leaf7Ebx, 30, Zmm},
    {"avx512vl", Leaf7Ebx, 31, Zmm},    {"avx512vnni", Leaf7Ecx, 11, Zmm},
    {"avxvnni", Leaf7Part1Eax, 4, Ymm}, {"sahf", ExtendedEcx, 0, None},
    {"lzcnt", ExtendedEcx, 5, None}};

/// Bit i is features[i]. The top bit is set, so that the result is never 0.
static uint64_t detectFeatures() {
  unsigned words[WordCount] = {}, eax = 0, ebx = 0, edx = 0, saved = 0;
  __get_cpuid(1, &eax, &ebx, &words[Leaf1Ecx], &edx);
  __get_cpuid_count(7, 0, &eax, &words[Leaf7Ebx], &words[Leaf7Ecx], &edx);
  if (eax >= 1)
    __get_cpuid_count(7, 1, &words[Leaf7Part1Eax], &ebx, &eax, &edx);
  __get_cpuid(0x80000001, &eax, &ebx, &words[ExtendedEcx], &edx);
  if (words[Leaf1Ecx] & bit_OSXSAVE)
    __asm__ volatile("xgetbv" : "=a"(saved), "=d"(edx) : "c"(0));

  uint64_t found = uint64_t(1) << 63;
  for (const Feature &feature : features)
    if ((words[feature.word] >> feature.bit & 1) && (saved & feature.state) == feature.state)
      found |= uint64_t(1) << (&feature - features);
  return found;
}

const char *getHostArchitecture() { return "x86-64"; }

bool hostHasFeature(std::string_view name) {
  // Under a hypervisor, each cpuid costs tens of microseconds.
  static std::atomic<uint64_t> detected;
  if (detected == 0)
    detected = detectFeatures();
  for (const Feature &feature : features)
    if (name == feature.name)
      return detected >> (&feature - features) & 1;
  return false;
}

#else

const char *getHostArchitecture() { return "aarch64"; }
bool hostHasFeature(std::string_view name) { return platform::hasArmFeature(name); }

#endif

const CpuLevel &getHostLevel() {
  const CpuLevel *best = levels;
  for (const CpuLevel &level : levels)
    if (std::string_view(level.architecture) == getHostArchitecture() &&
        std::ranges::all_of(level.features, hostHasFeature))
      best = &level;
  return *best;
}

} // namespace inlay::format
