// Reads frozen weights, and records what it finds as attributes.
#include "WeightFacts.h"

#include "TensorBytes.h"
#include "inlay/Transforms/Passes.h"

namespace inlay {

static DenseI64ArrayAttr getRange(MLIRContext *context, ArrayRef<uint8_t> bytes) {
  std::array<bool, 256> occurs = {};
  for (uint8_t byte : bytes)
    occurs[byte] = true;
  SmallVector<int64_t> asSigned, asUnsigned;
  for (int64_t value : llvm::seq<int64_t>(256))
    if (occurs[value]) {
      asSigned.push_back(value < 128 ? value : value - 256);
      asUnsigned.push_back(value);
    }
  auto [least, most] = std::ranges::minmax(asSigned);
  return DenseI64ArrayAttr::get(context, {least, most, asUnsigned.front(), asUnsigned.back()});
}

LogicalResult addWeightFacts(ModuleOp module) {
  WalkResult walk = module.walk([](WeightOp weight) -> WalkResult {
    weight->removeAttr(rangeAttr);
    RankedTensorType type = weight.getType();
    if (weight.getUpdatable() || !type.getElementType().isInteger(8) || type.getNumElements() == 0)
      return success();
    FailureOr<Pages> pages = readTensor(weight);
    if (succeeded(pages))
      weight->setAttr(rangeAttr, getRange(weight.getContext(), pages->getBytes()));
    return LogicalResult(pages);
  });
  return failure(walk.wasInterrupted());
}

} // namespace inlay
