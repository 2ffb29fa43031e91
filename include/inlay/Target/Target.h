// What the compiler knows about a CPU level.
#pragma once

#include "llvm/ADT/StringRef.h"
#include "llvm/Support/Error.h"

#include <cstdint>

namespace inlay {

struct Target {
  llvm::StringRef name;
  llvm::StringRef triple;
  /// LLVM's name for the level, which fixes the instructions that code may use.
  llvm::StringRef cpu;
  int64_t vectorBytes;
  int64_t vectorRegisters;
  bool hasFma;
  /// Whether loads and stores of some of a vector's lanes are single instructions.
  bool hasMaskedMemory;
  /// The least that is usual for one core at this level.
  int64_t l1Bytes, l2Bytes;

  /// A level by name; "native" is the highest that this machine runs. The error lists the names.
  static llvm::Expected<const Target &> find(llvm::StringRef name);
  /// The level that every machine of the host's architecture runs: that of prepare functions.
  static const Target &hostBaseline();
};

} // namespace inlay
