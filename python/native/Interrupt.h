// Lets Ctrl-C end a run. Python's handler only sets a flag, which nothing reads during a C call.
#pragma once

#include "inlay/inlay.h"

#include <csignal>

namespace inlay::python {

/// While it lives, SIGINT also triggers `signal`, if it was made on Python's main thread. The
/// trigger may come late, and then aborts the next run.
class InterruptScope {
public:
  explicit InterruptScope(InlaySignal signal);
  InterruptScope(const InterruptScope &) = delete;
  ~InterruptScope();

  /// Call it at the start, and in the child of a fork.
  static void setMainThread(unsigned long identifier);

private:
  bool isActive = false;
};

} // namespace inlay::python
