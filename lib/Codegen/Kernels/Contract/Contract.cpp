// The form and the cost of matrix products and direct convolutions.
#include "Contract.h"

namespace inlay {

/// The kernel reads its input one element at a time, so this many channels may lie far apart.
constexpr int64_t mostScatteredChannels = 8;

bool ContractKernel::computes(Operation *anchor) const {
  auto op = dyn_cast<ContractOp>(anchor);
  return op ? !op.getWinograd() : isa<LowRankOp>(anchor);
}

Operation *ContractKernel::getAbsorbed(Operation *anchor) const {
  auto lowRank = dyn_cast<LowRankOp>(anchor);
  return lowRank ? lowRank.getBase().getDefiningOp() : nullptr;
}

kernel::KernelOp ContractKernel::form(Operation *anchor, OperandViews &views, Call &call) const {
  std::optional<View> lowRankInput, lowRankPanels;
  if (auto lowRank = dyn_cast<LowRankOp>(anchor)) {
    lowRankInput = views.getWithAdjacentColumns(lowRank.getInput());
    lowRankPanels = views.getPanels(lowRank.getPanels());
    anchor = getAbsorbed(anchor);
  }
  auto contract = cast<ContractOp>(anchor);
  Value input = contract.getInput();
  bool takesAnyStrides = !contract.getWindow().isPadded() && !contract.getEncoding().isInteger() &&
                         getShape(input).back().upperBound() <= mostScatteredChannels;
  auto op = call.create<kernel::ContractOp>(
      {takesAnyStrides ? views.get(input) : views.getWithAdjacentColumns(input),
       views.getPanels(contract.getPanels()), lowRankInput, lowRankPanels},
      getRank(contract.getPanels()) - 3);
  op.setWindowAttr(contract.getWindow());
  op.setEncodingAttr(contract.getEncoding());
  return op;
}

Cost ContractKernel::getCost(kernel::KernelOp kernelOp) const {
  auto op = cast<kernel::ContractOp>(*kernelOp);
  Dim terms = op.getInput().getType().getSizes().back() * op.getWindow().getTapCount();
  if (EncodingAttr encoding = op.getEncoding(); encoding.isScaled())
    terms = terms.floorDiv(encoding.countSteps(encoding.getBlock())) * encoding.getBlock();
  if (op.getLowRankInput())
    terms += op.getLowRankInput().getType().getSizes().back();
  return {product(op.getOutput().getType().getSizes()) * terms * 2, countBytes(kernelOp),
          getSuffix(op.getEncoding())};
}

} // namespace inlay
