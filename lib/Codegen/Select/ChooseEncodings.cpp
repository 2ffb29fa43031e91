// Decides, for the module's target, how each product is computed, and writes that on its op.
#include "Encodings.h"
#include "inlay/Codegen/Passes.h"
#include "inlay/Target/DotInstructions.h"
#include "inlay/Transforms/QuantizedProducts.h"

namespace inlay {

#define GEN_PASS_DEF_CHOOSEENCODINGS
#include "inlay/Codegen/Passes.h.inc"

namespace {

using enum OperandFormat;

/// The best instruction for 8-bit operands that is exact for weights in this range, or null.
const DotInstruction *findI8Instruction(const Target &target, std::pair<int64_t, int64_t> range) {
  auto [least, most] = range;
  for (const DotInstruction *instruction : getDotInstructions(target))
    if (!instruction->isEmulation && ((instruction->rhs == I8 && least >= -128 && most <= 127) ||
                                      (instruction->rhs == I7 && least >= -64 && most <= 64)))
      return instruction;
  return nullptr;
}

/// Winograd's method takes i16, whose activations are twice as large. It makes up for that only in
/// a large 3x3 layer, and only beside an 8-bit instruction that is no faster than the i16 one.
bool isWorthLeavingI8(ConvOp op, const DotInstruction &instruction) {
  constexpr int64_t fewestChannels = 48, fewestPixels = 36;
  Shape filter = getShape(op.getFilter());
  return instruction.multiplies > 1 && op.getWindow().getSizes() == ArrayRef<int64_t>{3, 3} &&
         std::min(filter[2].lowerBound(), filter[3].lowerBound()) >= fewestChannels &&
         product(ArrayRef<Dim>(getShape(op.getType())).drop_back()).upperBound() >= fewestPixels;
}

struct ChooseEncodings : impl::ChooseEncodingsBase<ChooseEncodings> {
  using Base::Base;

  void runOnOperation() override {
    FailureOr<const Target *> target = getTarget(getOperation());
    if (failed(target))
      return signalPassFailure();
    if (products == Products::Float)
      return chooseForFloats(**target);
    auto all = Target::findAll(levels.empty() ? (*target)->name.str() : llvm::join(levels, ","));
    if (!all) {
      getOperation().emitError(llvm::toString(all.takeError()));
      return signalPassFailure();
    }
    SmallVector<const Target *> faster = findFasterLevels(**target, *all);
    auto found = findQuantizedProducts();
    bool differs = !faster.empty() && llvm::any_of(found, [&](const auto &product) {
      return !findI8Instruction(**target, product.second) &&
             findI8Instruction(*faster.front(), product.second);
    });
    Region *branch = differs ? branchOnLevel(getOperation(), faster) : nullptr;
    for (auto [op, range] : branch ? findQuantizedProducts() : found)
      chooseForIntegers(
          op, branch && branch->isAncestor(op->getParentRegion()) ? *faster.front() : **target,
          range);
    getOperation().walk([](MatmulOp op) {
      if (!op.getEncoding())
        keepFourBits(op);
    });
  }

  /// Each with the range of its weights.
  SmallVector<std::pair<Operation *, std::pair<int64_t, int64_t>>> findQuantizedProducts() {
    SmallVector<Operation *> candidates;
    getOperation().walk([&](Operation *op) {
      if (isa<MatmulOp, ConvOp>(op))
        candidates.push_back(op);
    });
    SmallVector<std::pair<Operation *, std::pair<int64_t, int64_t>>> found;
    for (Operation *op : candidates)
      if (auto range = matchQuantizedProduct(op))
        found.emplace_back(op, *range);
    return found;
  }

  /// The levels that multiply all of i8 in one way, if the lead cannot.
  static SmallVector<const Target *> findFasterLevels(const Target &lead,
                                                      ArrayRef<const Target *> all) {
    constexpr std::pair<int64_t, int64_t> bytes = {-128, 127};
    SmallVector<const Target *> faster;
    if (findI8Instruction(lead, bytes))
      return faster;
    for (const Target *level : all) {
      const DotInstruction *instruction = findI8Instruction(*level, bytes);
      if (instruction &&
          (faster.empty() || instruction->lhs == findI8Instruction(*faster.front(), bytes)->lhs))
        faster.push_back(level);
    }
    return faster;
  }

  void chooseForIntegers(Operation *op, const Target &target, std::pair<int64_t, int64_t> range) {
    const DotInstruction *instruction = findI8Instruction(target, range);
    auto differences = EncodingAttr::get(&getContext(), I9, I9, 2), encoding = differences;
    // Another level of the binary may need the promise of 7 bits, also where this one does not.
    if (instruction)
      encoding =
          EncodingAttr::get(&getContext(), instruction->lhs,
                            range.first >= -64 && range.second <= 64 ? I7 : I8, instruction->group);
    auto conv = dyn_cast<ConvOp>(op);
    if (!conv)
      return cast<MatmulOp>(op).setEncodingAttr(encoding);

    // With one channel in each of its groups, a convolution has no neighbours along K.
    if (conv.getGroups() > 1 && getShape(conv.getFilter()).rbegin()[1] == 1)
      return conv.setEncodingAttr(conv.isDepthwise() ? EncodingAttr::get(&getContext(), I9, I9, 1)
                                                     : differences);
    bool mayTransform = winograd && (!instruction || isWorthLeavingI8(conv, *instruction));
    WinogradAttr method = mayTransform ? chooseWinograd(target, conv, differences) : nullptr;
    conv.setEncodingAttr(method ? differences : encoding);
    conv.setWinogradAttr(method);
  }

  void chooseForFloats(const Target &target) {
    chooseBlockProducts(getOperation(), target, weights, activations);
    DenseSet<Operation *> sensitive = findSensitiveProducts(getOperation(), Noise::OfNeighbours);
    auto mayUseWinograd = [&](ConvOp conv) { return winograd && !sensitive.contains(conv); };
    if ((activations == Activations::Int16 || activations == Activations::Int8) &&
        gainsFromScaling(target))
      chooseScaledProducts(getOperation(), target, weights, activations, mayUseWinograd);
    narrowWeights(getOperation(), target, weights);
    getOperation().walk([&](ConvOp conv) {
      if (conv.getEncoding() || !conv.getType().getElementType().isF32())
        return;
      conv.setEncodingAttr(EncodingAttr::getF32(&getContext()));
      if (mayUseWinograd(conv))
        conv.setWinogradAttr(chooseWinograd(target, conv, conv.getEncodingAttr()));
    });
  }
};

} // namespace
} // namespace inlay
