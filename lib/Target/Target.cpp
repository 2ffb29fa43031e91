// The table of CPU levels, and which of them this machine runs.
#include "inlay/Target/Target.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/StringMap.h"
#include "llvm/TargetParser/Host.h"
#include "llvm/TargetParser/Triple.h"
#include "llvm/TargetParser/X86TargetParser.h"

#include <array>

using namespace llvm;

namespace inlay {
namespace {

constexpr int64_t kib = 1024;
constexpr StringLiteral x86Triple = "x86_64-unknown-linux-gnu";
constexpr StringLiteral armTriple = "aarch64-unknown-linux-gnu";

// The levels of an architecture ascend.
constexpr std::array<Target, 5> levels = {{
    {"x86-64", x86Triple, "x86-64", 16, 16, false, false, 32 * kib, 256 * kib},
    {"x86-64-v2", x86Triple, "x86-64-v2", 16, 16, false, false, 32 * kib, 256 * kib},
    {"x86-64-v3", x86Triple, "x86-64-v3", 32, 16, true, true, 32 * kib, 512 * kib},
    {"x86-64-v4", x86Triple, "x86-64-v4", 64, 32, true, true, 32 * kib, 1024 * kib},
    {"aarch64", armTriple, "generic", 16, 32, true, false, 32 * kib, 512 * kib},
}};

bool hostRuns(const Target &level) {
  const Target &baseline = Target::hostBaseline();
  if (level.triple != baseline.triple || &level == &baseline)
    return &level == &baseline;
  SmallVector<StringRef> needed;
  X86::getFeaturesForCPU(level.cpu, needed);
  // The host's list has only the features that can be absent.
  StringMap<bool> host = sys::getHostCPUFeatures();
  return all_of(needed, [&](StringRef feature) {
    auto found = host.find(feature);
    return found == host.end() || found->second;
  });
}

} // namespace

Expected<const Target &> Target::find(StringRef name) {
  std::string names = "native";
  for (const Target &level : reverse(levels))
    if (name == "native" ? hostRuns(level) : name == level.name)
      return level;
  for (const Target &level : levels)
    names += ", " + level.name.str();
  return createStringError("unknown target '" + name + "'; the targets are " + names);
}

const Target &Target::hostBaseline() {
  return Triple(sys::getProcessTriple()).isAArch64() ? levels.back() : levels.front();
}

} // namespace inlay
