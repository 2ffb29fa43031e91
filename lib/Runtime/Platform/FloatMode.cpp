// The floating-point mode, which depends on the architecture alone.
#include "inlay/Runtime/Platform/Cpu.h"

namespace inlay::platform {

#if defined(__x86_64__)

StandardFloatMode::StandardFloatMode() : control(__builtin_ia32_stmxcsr()) {
  constexpr unsigned allExceptionsMasked = 0x1f80;
  __builtin_ia32_ldmxcsr(allExceptionsMasked);
}
StandardFloatMode::~StandardFloatMode() { __builtin_ia32_ldmxcsr(control); }

#else

StandardFloatMode::StandardFloatMode() {
  __asm__ volatile("mrs %0, fpcr\n mrs %1, fpsr\n msr fpcr, xzr" : "=r"(control), "=r"(flags));
}
StandardFloatMode::~StandardFloatMode() {
  __asm__ volatile("msr fpcr, %0\n msr fpsr, %1" : : "r"(control), "r"(flags));
}

#endif

} // namespace inlay::platform
