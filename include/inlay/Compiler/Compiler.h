// The whole compiler: model files in, a context binary out, by way of a list of named phases.
#pragma once

#include "inlay/Codegen/Pipeline.h"
#include "inlay/Emit/ObjectFormat.h"
#include "inlay/Import/Import.h"
#include "inlay/Updates/Plan.h"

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

/// The files to write. Those with an empty path are not wanted.
struct OutputOptions {
  /// The context binary, or the IR, which goes to standard output if this is empty.
  std::string binary;
  /// The binary as an object file to link, and a C header for that.
  std::string object, header;
  ObjectFormat objectFormat = ObjectFormat::Elf;
  /// The C identifier with which the names in those two begin.
  std::string name;
  /// A rule for Make, by which the others depend on all files that were read.
  std::string depfile;
};

struct CompileOptions {
  std::vector<std::string> models;
  OutputOptions outputs;
  ImportOptions import;
  /// The values of the `--state` flags.
  std::vector<std::string> states;
  /// Stores growing state as f16.
  bool narrowsCache = false;
  /// The outputs of which only the last position is wanted.
  std::vector<std::string> lastTokens;
  PlanUpdatesPassOptions updates;
  /// From the lowest to the highest, as Target::findAll gives them.
  std::vector<const Target *> levels;
  CodegenOptions codegen;
  /// Leaves out the authoring part.
  bool strip = false;
  /// With any phase but the last, the output is the IR as that phase leaves it.
  Phase lastPhase = Phase::Write;
  /// Verifies the IR after each pass, and not only after import.
  bool verifyEach = false;
  /// If set, it is called as each phase starts. Those from `tile` to `asm` run for each level.
  std::function<void(Phase)> onPhase;
};

/// What a context binary holds. The numbers are zero if the compiler stopped early.
struct CompileSummary {
  size_t graphs = 0, steps = 0;
  uint64_t codeBytes = 0, frozenBytes = 0, updatableBytes = 0;
  std::vector<GlobReport> globs;
  /// About flags that have no effect.
  std::vector<std::string> warnings;
  /// Those that `--weights` would narrow without rounding them.
  std::optional<WideMatrices> wideMatrices;
};

/// Each output appears whole, or stays as it was. An error is a whole message for the user.
llvm::Expected<CompileSummary> compile(const CompileOptions &options);

} // namespace inlay
