// Loops that keep a core as busy as it can be with one instruction.
#pragma once

#include "inlay/Format/Cpu.h"

#include <span>

namespace inlay::tool {

/// Reads the data, or computes. It returns the number of bytes or of operations.
using Work = double (*)(std::span<float> data, bool reads);

bool hasFeature(const format::CpuLevel &level, std::string_view feature);
/// Computes with the level's fastest instruction for products of i8 or of i16.
Work getIntegerLoop(const format::CpuLevel &level, bool isOfI8);

} // namespace inlay::tool
