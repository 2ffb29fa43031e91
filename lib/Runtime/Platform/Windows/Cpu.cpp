// What Windows says of the CPUs, and asks of code.
#include "inlay/Runtime/Platform/Cpu.h"

#include "Win32.h"
#include "inlay/Runtime/Platform/Threads.h"
#include "inlay/abi.h"

#include <bit>

namespace inlay::platform {

// A stack grows only through its guard page, and all below the stack pointer is the system's: it
// dispatches exceptions there, and a debugger calls functions there.
uint32_t getRequiredGuarantees() { return INLAY_ABI_PROBES_STACK | INLAY_ABI_NO_RED_ZONE; }

size_t getUsableCpus() {
  // The masks are empty for a process that spans several groups of 64 CPUs.
  DWORD_PTR process = 0, system = 0;
  GetProcessAffinityMask(GetCurrentProcess(), &process, &system);
  return process != 0 ? std::popcount(process) : GetActiveProcessorCount(ALL_PROCESSOR_GROUPS);
}

} // namespace inlay::platform
