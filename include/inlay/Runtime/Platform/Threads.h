// Threads, locks, waiting and time.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>

namespace inlay::platform {

/// Of a clock that never goes back.
int64_t getNanoseconds();

/// How many threads can run at once, given the process's affinity and any quota.
size_t getUsableCpus();
/// The number of the CPU that runs this thread.
int getCurrentCpu();
void yieldCpu();

/// May wake spuriously.
void sleepIfEqual(const std::atomic<uint32_t> &word, uint32_t value);
void wakeAll(const std::atomic<uint32_t> &word);

/// It needs no constructor to run, and no destructor.
class Mutex {
public:
  void lock();
  void unlock();

private:
  alignas(uint64_t) unsigned char native[48] = {};
};

class Thread {
public:
  using Body = void (*)(void *argument);
  /// Enough for generated code and for the runtime around it.
  static constexpr size_t leastStackBytes = size_t(1) << 20;

  /// The thread takes none of the application's signals. This object must not move until join().
  bool start(Body newBody, void *newArgument);
  void join() const;

private:
  Body body = nullptr;
  void *argument = nullptr;
  uintptr_t native = 0;
};

/// Room for a message that is the calling thread's own, and zeros at first.
inline constexpr size_t threadTextBytes = 2048;
char *getThreadText();

/// A child that `fork` has made has another one, and none of its parent's other threads.
int64_t getProcessId();
/// Makes a child of `fork` start with the mutex unlocked. Every call must name the same one.
void holdDuringFork(Mutex &mutex);

} // namespace inlay::platform
