// Loops that keep a core as busy as it can be with one instruction.
#pragma once

#include "inlay/Format/Cpu.h"

#include <span>

namespace inlay::tool {

/// Reads the data, or computes. It returns the number of bytes or of operations.
using Work = double (*)(std::span<float> data, bool reads);

bool hasFeature(const format::CpuLevel &level, std::string_view feature);
/// Computes with the level's fastest instruction for products whose weights have 4, 8 or 16 bits.
Work getIntegerLoop(const format::CpuLevel &level, int bits);

} // namespace inlay::tool
