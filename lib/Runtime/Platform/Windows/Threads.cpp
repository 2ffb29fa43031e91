// Threads on Windows.
#include "inlay/Runtime/Platform/Threads.h"

#include "Win32.h"

namespace inlay::platform {

int64_t getNanoseconds() {
  constexpr int64_t second = 1'000'000'000;
  LARGE_INTEGER ticks, rate;
  QueryPerformanceCounter(&ticks);
  QueryPerformanceFrequency(&rate);
  return ticks.QuadPart / rate.QuadPart * second +
         ticks.QuadPart % rate.QuadPart * second / rate.QuadPart;
}

int getCurrentCpu() { return int(GetCurrentProcessorNumber()); }

void yieldCpu() { SwitchToThread(); }

static void *getAddress(const std::atomic<uint32_t> &word) {
  return const_cast<std::atomic<uint32_t> *>(&word);
}

void sleepIfEqual(const std::atomic<uint32_t> &word, uint32_t value) {
  WaitOnAddress(getAddress(word), &value, sizeof(value), INFINITE);
}

void wakeAll(const std::atomic<uint32_t> &word) { WakeByAddressAll(getAddress(word)); }

// SRWLOCK_INIT is zero.
void Mutex::lock() { AcquireSRWLockExclusive(reinterpret_cast<SRWLOCK *>(native)); }
void Mutex::unlock() { ReleaseSRWLockExclusive(reinterpret_cast<SRWLOCK *>(native)); }

bool Thread::start(Body newBody, void *newArgument) {
  body = newBody;
  argument = newArgument;
  auto enter = [](void *self) -> DWORD {
    static_cast<Thread *>(self)->body(static_cast<Thread *>(self)->argument);
    return 0;
  };
  HANDLE thread = CreateThread(nullptr, leastStackBytes, enter, this,
                               STACK_SIZE_PARAM_IS_A_RESERVATION, nullptr);
  native = fromNative(thread);
  return checkCall(thread != nullptr);
}

void Thread::join() const {
  HANDLE thread = toNative(Handle(native));
  WaitForSingleObject(thread, INFINITE);
  CloseHandle(thread);
}

// With `thread_local`, mingw-w64 would make every program need its DLL for pthreads.
char *getThreadText() {
  static INIT_ONCE once = INIT_ONCE_STATIC_INIT;
  static DWORD slot;
  auto makeSlot = [](INIT_ONCE *, void *, void **) -> BOOL {
    // A function of the system's frees the text, since a thread may end after this DLL is unloaded.
    slot = FlsAlloc(castFunction<PFLS_CALLBACK_FUNCTION>(&LocalFree));
    return TRUE;
  };
  InitOnceExecuteOnce(&once, makeSlot, nullptr, nullptr);
  void *text = FlsGetValue(slot);
  if (!text && !FlsSetValue(slot, text = LocalAlloc(LPTR, threadTextBytes)))
    text = LocalFree(text);
  // Threads that get no memory share one, whose last byte stays zero.
  static char spare[threadTextBytes];
  return text ? static_cast<char *>(text) : spare;
}

int64_t getProcessId() { return GetCurrentProcessId(); }

// Windows has no fork.
void holdDuringFork(Mutex &) {}

} // namespace inlay::platform
