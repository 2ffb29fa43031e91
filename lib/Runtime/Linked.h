// Recognizes a context binary that is linked into the program.
#pragma once

#include "inlay/Format/Container.h"

namespace inlay::runtime {

/// From the start of the binary's code in the program's text to the end of that segment. Empty for
/// any other bytes, a copy of a linked binary included.
format::Bytes findLinkedText(format::Bytes binary);

} // namespace inlay::runtime
