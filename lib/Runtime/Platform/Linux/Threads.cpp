// Threads on Linux: pthreads, and futexes to wait on.
#include "inlay/Runtime/Platform/Threads.h"

#include <pthread.h>
#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <bit>
#include <cerrno>
#include <climits>
#include <csignal>
#include <ctime>
#include <initializer_list>

namespace inlay::platform {

int64_t getNanoseconds() {
  timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return now.tv_sec * 1'000'000'000 + now.tv_nsec;
}

int getCurrentCpu() { return sched_getcpu(); }

void yieldCpu() { sched_yield(); }

// FUTEX_WAIT_PRIVATE and FUTEX_WAKE_PRIVATE, of the kernel's headers, which a toolchain for musl
// may lack.
static constexpr int futexWait = 128, futexWake = 129;

void sleepIfEqual(const std::atomic<uint32_t> &word, uint32_t value) {
  syscall(SYS_futex, &word, futexWait, value, nullptr);
}

void wakeAll(const std::atomic<uint32_t> &word) { syscall(SYS_futex, &word, futexWake, INT_MAX); }

// PTHREAD_MUTEX_INITIALIZER is all zeros in every C library for Linux.
static_assert(sizeof(pthread_mutex_t) <= sizeof(Mutex));

void Mutex::lock() { pthread_mutex_lock(reinterpret_cast<pthread_mutex_t *>(native)); }
void Mutex::unlock() { pthread_mutex_unlock(reinterpret_cast<pthread_mutex_t *>(native)); }

bool Thread::start(Body newBody, void *newArgument) {
  body = newBody;
  argument = newArgument;
  // musl gives a thread 128 KiB.
  pthread_attr_t attributes;
  size_t stackBytes = 0;
  pthread_attr_init(&attributes);
  pthread_attr_getstacksize(&attributes, &stackBytes);
  if (stackBytes < leastStackBytes)
    pthread_attr_setstacksize(&attributes, leastStackBytes);

  // The thread inherits this mask. Faults must still reach the application's handlers.
  sigset_t blocked, before;
  sigfillset(&blocked);
  for (int fault : {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGTRAP, SIGPROF})
    sigdelset(&blocked, fault);
  pthread_sigmask(SIG_BLOCK, &blocked, &before);
  auto enter = [](void *self) -> void * {
    static_cast<Thread *>(self)->body(static_cast<Thread *>(self)->argument);
    return nullptr;
  };
  pthread_t thread = {};
  int error = pthread_create(&thread, &attributes, enter, this);
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
  pthread_attr_destroy(&attributes);
  native = std::bit_cast<uintptr_t>(thread);
  errno = error;
  return error == 0;
}

void Thread::join() const { pthread_join(std::bit_cast<pthread_t>(native), nullptr); }

char *getThreadText() {
  static thread_local char text[threadTextBytes];
  return text;
}

int64_t getProcessId() { return getpid(); }

void holdDuringFork(Mutex &mutex) {
  static std::atomic<Mutex *> held;
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  held = &mutex;
  pthread_once(&once, [] {
    auto unlock = [] { held.load()->unlock(); };
    pthread_atfork([] { held.load()->lock(); }, unlock, unlock);
  });
}

} // namespace inlay::platform
