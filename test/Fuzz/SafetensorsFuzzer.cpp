// Reads a safetensors checkpoint or an index of shards, and matches it, also as an adapter.
#include "Checks.h"

namespace inlay::fuzz {

Status tryInput(Bytes input) {
  return checkCheckpoint(saveInput("input", input), {"encoder", "classifier"});
}

void mutate(std::string &input, Dice &dice) { mutateHeader(input, 0, 8, dice); }

} // namespace inlay::fuzz
