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

static bool isExactInF16(uint32_t bits) {
  // f16 keeps ten bits of the fraction, and fewer below its least normal exponent.
  int exponent = static_cast<int>(bits >> 23 & 0xff) - 127, lost = 13 + std::max(-14 - exponent, 0);
  return bits << 1 == 0 || (exponent <= 15 && lost <= 23 && (bits & ((1U << lost) - 1)) == 0);
}

static Type findExactType(MLIRContext *context, ArrayRef<uint32_t> floats) {
  if (llvm::all_of(floats, [](uint32_t bits) { return (bits & 0xffff) == 0; }))
    return BFloat16Type::get(context);
  return llvm::all_of(floats, isExactInF16) ? Float16Type::get(context) : Type();
}

static LogicalResult addFacts(WeightOp weight) {
  // Narrowing a smaller matrix gains nothing.
  constexpr int64_t fewestFloats = 1024;
  RankedTensorType type = weight.getType();
  bool isBytes = type.getElementType().isInteger(8) && type.getNumElements() > 0;
  bool isMatrix = type.getElementType().isF32() && type.getRank() == 2;
  if (weight.getUpdatable() || (!isBytes && !isMatrix))
    return success();
  FailureOr<Pages> pages = readTensor(weight);
  if (failed(pages))
    return failure();
  ArrayRef<uint8_t> bytes = pages->getBytes();
  if (isBytes) {
    weight->setAttr(rangeAttr, getRange(weight.getContext(), bytes));
    return success();
  }
  ArrayRef floats(reinterpret_cast<const uint32_t *>(bytes.data()), bytes.size() / 4);
  constexpr auto largestF16 = std::bit_cast<uint32_t>(65504.0F);
  if (llvm::any_of(floats, [](uint32_t bits) { return bits << 1 > largestF16 << 1; }))
    weight->setAttr(extremeAttr, UnitAttr::get(weight.getContext()));
  else if (Type exact = findExactType(weight.getContext(), floats);
           exact && std::ssize(floats) >= fewestFloats)
    weight->setAttr(exactTypeAttr, TypeAttr::get(exact));
  return success();
}

LogicalResult addWeightFacts(ModuleOp module) {
  WalkResult walk = module.walk([](WeightOp weight) -> WalkResult {
    for (StringRef fact : {rangeAttr, exactTypeAttr, extremeAttr})
      weight->removeAttr(fact);
    return addFacts(weight);
  });
  return failure(walk.wasInterrupted());
}

} // namespace inlay
