// The formats in which a context binary can be linked into a program.
#pragma once

#include <cstdint>

namespace inlay {

/// COFF is for Windows, on x86-64 alone.
enum class ObjectFormat : uint8_t { Elf, Coff };

} // namespace inlay
