// The command line of inlay-compile.
#pragma once

#include "inlay/Compiler/Compiler.h"

namespace inlay::tool {

struct Flags {
  CompileOptions compile;
  bool listMatches = false, timings = false, quiet = false;
};

/// Nothing if the call asked for the help or the version, which has then been printed.
llvm::Expected<std::optional<Flags>> parseFlags(int argc, char **argv);

} // namespace inlay::tool
