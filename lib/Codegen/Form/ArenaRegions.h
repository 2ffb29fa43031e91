// How an arena follows the symbols. It is cut into regions, each planned at the upper bounds and
// shrunk evenly by the most that all its buffers allow.
#pragma once

#include "llvm/ADT/StringRef.h"

namespace inlay {

/// On an entry function: for each region, its start in bytes and its scale. An arena buffer's
/// `part` is its region; one with none lies before them all, and never moves.
constexpr llvm::StringLiteral arenaRegionsAttr = "kernel.arena_regions";

/// A position of p alignments in a region becomes `p * scale >> arenaScaleBits` alignments.
constexpr int arenaScaleBits = 16;

} // namespace inlay
