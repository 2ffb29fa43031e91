// Forges Inlay files: changes their chunks, and makes their checksums hold again.
#pragma once

#include "Fuzz.h"

namespace inlay::fuzz {

/// Changes the header, the table or one chunk that is not code.
void mutateChunk(std::string &file, Dice &dice);
/// Makes every checksum and digest hold, as far as the tables say where they lie.
std::vector<uint8_t> reseal(Bytes input);

} // namespace inlay::fuzz
