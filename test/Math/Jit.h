// Compiles single ops through inlay-expand-math, and runs them with no library in reach.
#pragma once

#include "inlay/Target/Target.h"

#include "llvm/ExecutionEngine/Orc/LLJIT.h"

#include <string>
#include <vector>

namespace inlay::test {

/// Adds the support functions to a module, and compiles it.
std::unique_ptr<llvm::orc::LLJIT> compile(llvm::orc::ThreadSafeModule module, const Target &target);

/// A function of arrays that applies some ops to each element.
class Elementwise {
public:
  /// `body` computes %r from %x and %y. In it, $T stands for a vector of `input`, $U for one of
  /// `other`, the type of %y, and $R for one of `output`. The op "test.exp_of_non_positive" stands
  /// for buildExpOfNonPositive.
  Elementwise(const Target &target, const std::string &body, llvm::StringRef input,
              llvm::StringRef other, llvm::StringRef output);

  template <typename R, typename T, typename U>
  std::vector<R> run(std::vector<T> x, std::vector<U> y) const {
    size_t count = x.size(), padded = llvm::alignTo(count, lanes);
    x.resize(padded);
    y.resize(padded);
    std::vector<R> result(padded);
    for (size_t i = 0; i < padded; i += lanes)
      function(&x[i], &y[i], &result[i]);
    result.resize(count);
    return result;
  }

private:
  size_t lanes;
  std::unique_ptr<llvm::orc::LLJIT> jit;
  void (*function)(const void *, const void *, void *) = nullptr;
};

/// The levels that this machine runs.
std::vector<const Target *> runnableTargets();

} // namespace inlay::test
