// Matches the globs of --updatable and --lora with the names of weights and layers.
#pragma once

#include "inlay/Compiler/Compiler.h"

namespace inlay {

/// All the names of one weight or layer.
using NameList = std::vector<std::string>;

/// The indices of the items that `glob` matches. If it matches no whole name, it may match the end
/// of one from any dot on, since a wrapper module puts its own name before all others.
llvm::Expected<std::vector<size_t>> matchGlob(llvm::StringRef glob, llvm::ArrayRef<NameList> items);

/// Fails if the pattern has taken nothing. `examples` are names that it could have taken.
llvm::Error checkHasTaken(const PatternReport &pattern, llvm::ArrayRef<std::string> examples);

} // namespace inlay
