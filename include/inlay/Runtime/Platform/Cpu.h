// The CPU: its floating-point mode, its features, and what code must keep to on this system.
#pragma once

#include <cstdint>
#include <string_view>

namespace inlay::platform {

/// The INLAY_ABI_ guarantees without which generated code is unsafe on this system.
uint32_t getRequiredGuarantees();

/// Whether both the CPU and the system support a feature, as LLVM spells it. Only the system can
/// tell on aarch64, and only there is this defined.
bool hasArmFeature(std::string_view name);

/// Tells the core that this thread is polling.
inline void relax() {
#if defined(__x86_64__)
  __builtin_ia32_pause();
#else
  __asm__ volatile("isb");
#endif
}

/// While it lives, its thread rounds to nearest, keeps subnormal numbers and has no traps.
class StandardFloatMode {
public:
  StandardFloatMode();
  StandardFloatMode(const StandardFloatMode &) = delete;
  StandardFloatMode &operator=(const StandardFloatMode &) = delete;
  ~StandardFloatMode();

private:
  uint64_t control = 0;
  [[maybe_unused]] uint64_t flags = 0;
};

} // namespace inlay::platform
