// Hands a fuzzer to libFuzzer.
#include "Fuzz.h"

using namespace inlay::fuzz;

// NOLINTBEGIN(readability-identifier-naming)
extern "C" size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t room);

extern "C" int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  (void)tryInput({data, size});
  return 0;
}

extern "C" size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t room, unsigned seed) {
  Dice dice(seed, LLVMFuzzerMutate);
  // The mutators keep a file's frame whole, so the frame gets its turn here.
  if (size == 0 || dice.below(8) == 0)
    return LLVMFuzzerMutate(data, size, room);
  std::string input(data, data + size);
  mutate(input, dice);
  return input.copy(reinterpret_cast<char *>(data), room);
}
// NOLINTEND(readability-identifier-naming)
