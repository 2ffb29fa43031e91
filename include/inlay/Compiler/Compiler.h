// The whole compiler: model files in, a context binary out, by way of a list of named phases.
#pragma once

#include "inlay/Codegen/Pipeline.h"
#include "inlay/Import/Import.h"

#include <array>
#include <functional>
#include <optional>
#include <string>
#include <vector>

namespace inlay {

/// In the order in which they run.
enum class Phase : uint8_t {
  Import,
  Optimize,
  Prepare,
  Bake,
  Kernels,
  Tile,
  Vectorize,
  LLVMDialect,
  LLVM,
  Asm,
  Write
};

constexpr std::array<llvm::StringLiteral, 11> phaseNames = {
    "import",    "optimize",     "prepare", "bake", "kernels", "tile",
    "vectorize", "llvm-dialect", "llvm",    "asm",  "write"};

inline llvm::StringRef getName(Phase phase) { return phaseNames[static_cast<size_t>(phase)]; }

struct CompileOptions {
  std::vector<std::string> models;
  /// Where the context binary or the IR goes. The IR goes to standard output if this is empty.
  std::string output;
  ImportOptions import;
  std::string target = "native";
  Strategy strategy = Strategy::Tuned;
  /// With any phase but the last, the output is the IR as that phase leaves it.
  Phase lastPhase = Phase::Write;
  /// Verifies the IR after each pass, and not only after import.
  bool verifyEach = false;
  /// If set, it is called as each phase starts.
  std::function<void(Phase)> onPhase;
};

/// What a context binary holds. All is zero if the compiler stopped early.
struct CompileSummary {
  llvm::StringRef target;
  size_t graphs = 0, steps = 0;
  uint64_t codeBytes = 0, weightBytes = 0;
};

/// The output file appears whole, or stays as it was. An error is a whole message for the user.
llvm::Expected<CompileSummary> compile(const CompileOptions &options);

} // namespace inlay
