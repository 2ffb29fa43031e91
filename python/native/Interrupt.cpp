// inlaySignalTrigger takes a lock, so a signal handler may not call it. It wakes a thread that
// does.
#include "Interrupt.h"

#include <pthread.h>
#include <semaphore.h>

#include <atomic>
#include <cerrno>

namespace inlay::python {
namespace {

std::atomic<unsigned long> mainThread;
std::atomic<InlaySignal> running;
sem_t interrupts;
// Only the main thread writes these.
bool hasWatcher = false;
struct sigaction previous;

bool isFunction(const struct sigaction &action) {
  return action.sa_handler != SIG_DFL && action.sa_handler != SIG_IGN;
}

void onInterrupt(int number, siginfo_t *info, void *context) {
  if (!isFunction(previous))
    return;
  if (previous.sa_flags & SA_SIGINFO)
    previous.sa_sigaction(number, info, context);
  else
    previous.sa_handler(number);
  int saved = errno;
  sem_post(&interrupts);
  errno = saved;
}

void watch() {
  while (true)
    if (sem_wait(&interrupts) == 0)
      inlaySignalTrigger(running);
}

void startWatcher() {
  sem_init(&interrupts, 0, 0);
  // It inherits this mask, so no signal goes to it that the program's own threads wait for.
  sigset_t all, mask;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &mask);
  pthread_t thread;
  hasWatcher =
      pthread_create(
          &thread, nullptr, [](void *) -> void * { return watch(), nullptr; }, nullptr) == 0;
  pthread_sigmask(SIG_SETMASK, &mask, nullptr);
}

} // namespace

void InterruptScope::setMainThread(unsigned long identifier) {
  // Another thread may have forked during a run of the main thread.
  if (running.exchange(nullptr))
    sigaction(SIGINT, &previous, nullptr);
  mainThread = identifier;
  hasWatcher = false;
}

InterruptScope::InterruptScope(InlaySignal signal) {
  if (pthread_self() != mainThread)
    return;
  if (!hasWatcher)
    startWatcher();
  struct sigaction ours = {};
  ours.sa_sigaction = onInterrupt;
  ours.sa_flags = SA_SIGINFO | SA_ONSTACK;
  sigaction(SIGINT, &ours, &previous);
  running = signal;
  isActive = true;
  if (!isFunction(previous))
    sigaction(SIGINT, &previous, nullptr);
}

InterruptScope::~InterruptScope() {
  if (!isActive)
    return;
  sigaction(SIGINT, &previous, nullptr);
  running = nullptr;
}

} // namespace inlay::python
