// What the compiler knows about a CPU level.
#pragma once

#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/StringRef.h"
#include "llvm/Support/Error.h"

#include <cstdint>
#include <vector>

namespace inlay {

/// How a CPU multiplies bytes: unsigned by signed ones, but for the last.
enum class ByteDots : uint8_t {
  None,
  /// Sums of two products saturate at 16 bits.
  Saturating,
  /// Sums of four products have 32 bits.
  Exact,
  /// Sums of four products of signed bytes have 32 bits.
  Signed
};

struct Target {
  llvm::StringRef name;
  llvm::StringRef triple;
  /// LLVM's name for the level, and features beyond it: they fix the instructions that code may
  /// use.
  llvm::StringRef cpu, features;
  int64_t vectorBytes;
  int64_t vectorRegisters;
  bool hasFma;
  /// Whether loads and stores of some of a vector's lanes are single instructions.
  bool hasMaskedMemory;
  ByteDots byteDots;
  /// The least that is usual for one core at this level.
  int64_t l1Bytes, l2Bytes;
  /// Whether nearly all CPUs that are in use have a higher level.
  bool isFallback = false;

  bool isArm() const { return triple.starts_with("aarch64"); }
  bool hasF16Conversion() const { return hasFma; }
  /// Whether a multiply takes one lane of a register as its factor, so that a load brings several.
  bool multipliesByLane() const { return isArm(); }

  /// A level by name; "native" is the highest that this machine runs. The error lists the names.
  static llvm::Expected<const Target &> find(llvm::StringRef name);
  /// The levels of a list with commas, each once, from the lowest to the highest.
  static llvm::Expected<std::vector<const Target *>> findAll(llvm::StringRef list);
  /// The one of such levels for which a binary's algorithms and the layout of its weights are
  /// chosen: the lowest that is no fallback, since what suits that also suits those above it.
  static const Target &chooseLead(llvm::ArrayRef<const Target *> levels);
  /// The level that every machine of the host's architecture runs: that of prepare functions.
  static const Target &hostBaseline();
};

} // namespace inlay
