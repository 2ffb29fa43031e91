// Reads an .npz archive, and matches it.
#include "Checks.h"

namespace inlay::fuzz {

Status tryInput(Bytes input) { return checkCheckpoint(saveInput("input", input), {"encoder"}); }

/// An archive is made of offsets, so no byte may move.
void mutate(std::string &input, Dice &dice) { dice.changeInPlace(input); }

} // namespace inlay::fuzz
