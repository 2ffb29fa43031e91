// Parses a tensor, as .npy if it starts as one and otherwise as an ONNX TensorProto.
#include "Checks.h"

namespace inlay::fuzz {

static bool isNpy(Bytes input) { return support::identify(input) == support::FileKind::Npy; }

Status tryInput(Bytes input) {
  return checkTensor(isNpy(input) ? tensorio::parseNpy(input) : tensorio::parseTensorProto(input));
}

void mutate(std::string &input, Dice &dice) {
  if (!isNpy(support::asBytes(input)))
    return mutateProtobuf(input, dice);
  mutateHeader(input, 8, input[support::npyMagic.size()] == 1 ? 2 : 4, dice);
}

} // namespace inlay::fuzz
