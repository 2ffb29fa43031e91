// The table of CPU levels.
#include "inlay/Target/Target.h"

#include "inlay/Format/Cpu.h"

#include <array>
#include <set>

using namespace llvm;

namespace inlay {
namespace {

constexpr int64_t kib = 1024;
constexpr StringLiteral x86 = "x86_64-unknown-linux-gnu";
constexpr StringLiteral arm = "aarch64-unknown-linux-gnu";

using enum ByteDots;

constexpr std::array<Target, 8> levels = {{
    {"x86-64", x86, "x86-64", "", 16, 16, false, false, None, 32 * kib, 256 * kib, true},
    {"x86-64-v2", x86, "x86-64-v2", "", 16, 16, false, false, Saturating, 32 * kib, 256 * kib,
     true},
    {"x86-64-v3", x86, "x86-64-v3", "", 32, 16, true, true, Saturating, 32 * kib, 512 * kib},
    {"x86-64-v3-vnni", x86, "x86-64-v3", "+avxvnni", 32, 16, true, true, Exact, 32 * kib,
     1024 * kib},
    {"x86-64-v4", x86, "x86-64-v4", "", 64, 32, true, true, Saturating, 32 * kib, 1024 * kib},
    {"x86-64-v4-vnni", x86, "x86-64-v4", "+avx512vnni", 64, 32, true, true, Exact, 32 * kib,
     1024 * kib},
    {"aarch64", arm, "generic", "", 16, 32, true, false, None, 32 * kib, 512 * kib, true},
    {"aarch64-dotprod", arm, "generic", "+dotprod", 16, 32, true, false, Signed, 32 * kib,
     512 * kib},
}};

} // namespace

Expected<const Target &> Target::find(StringRef name) {
  // The runtime's own test, so that it never refuses what was compiled for the same machine.
  if (name == "native")
    name = format::getHostLevel().name;
  std::string names = "native";
  for (const Target &level : levels) {
    if (level.name == name)
      return level;
    names += ", " + level.name.str();
  }
  return createStringError("unknown target '" + name + "'; the targets are " + names);
}

Expected<std::vector<const Target *>> Target::findAll(StringRef list) {
  std::set<const Target *> found;
  SmallVector<StringRef> names;
  list.split(names, ',');
  for (StringRef name : names) {
    Expected<const Target &> level = find(name.trim());
    if (!level)
      return level.takeError();
    found.insert(&*level);
  }
  return std::vector(found.begin(), found.end());
}

const Target &Target::chooseLead(ArrayRef<const Target *> levels) {
  const auto *lead = llvm::find_if(levels, [](const Target *level) { return !level->isFallback; });
  return lead == levels.end() ? *levels.back() : **lead;
}

const Target &Target::hostBaseline() {
  // Each architecture's lowest level bears its name.
  return cantFail(find(format::getHostArchitecture()));
}

} // namespace inlay
