// Changes to an input that keep its lengths and offsets true, so that it gets past the first check.
#pragma once

#include <cstdint>
#include <random>
#include <span>
#include <string>

namespace inlay::fuzz {

class Dice {
public:
  /// libFuzzer's own mutation, which knows the values that the program compared.
  using Mutation = size_t (*)(uint8_t *data, size_t size, size_t room);
  Dice(unsigned seed, Mutation mutation) : engine(seed), mutation(mutation) {}

  size_t below(size_t count) { return engine() % count; }
  /// A number near `value`, or one at which arithmetic tends to fail.
  uint64_t changeNumber(uint64_t value);
  void change(std::string &bytes);
  void changeInPlace(std::span<char> bytes);

private:
  std::minstd_rand engine;
  Mutation mutation;
};

void mutateProtobuf(std::string &message, Dice &dice);
/// Changes a text whose length lies just before it, in `width` bytes at `offset`; or what follows.
void mutateHeader(std::string &file, size_t offset, size_t width, Dice &dice);

} // namespace inlay::fuzz
