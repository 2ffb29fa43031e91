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

/// For a product whose panels are an adapter's: how far from them each row of the batch has its
/// own.
static std::optional<View> declareRowOffsets(Operation *product, const View &panels,
                                             size_t batchRank) {
  auto samples = product->getAttrOfType<DimsAttr>(kernel::samplesAttr);
  if (!samples)
    return std::nullopt;
  auto adapter = panels.buffer.getDefiningOp<kernel::BufferOp>();
  OpBuilder builder(adapter);
  Shape sizes(batchRank, 1);
  sizes.append({samples.getDims()[0], 1});
  Type type = getTensorType(sizes, builder.getI64Type());
  Value buffer =
      kernel::BufferOp::create(builder, adapter.getLoc(), adapter.getType(),
                               kernel::Space::RowOffsets, adapter.getPositionAttr(), IntegerAttr(),
                               DimAttr::get(builder.getContext(), getTensorBytes(type)));
  sizes.back() = samples.getDims()[1];
  return View::dense(buffer, type).broadcast(sizes);
}

kernel::KernelOp ContractKernel::form(Operation *anchor, OperandViews &views, Call &call) const {
  std::optional<View> lowRankInput, lowRankPanels, lowRankOffsets;
  if (auto lowRank = dyn_cast<LowRankOp>(anchor)) {
    lowRankInput = views.getWithAdjacentColumns(lowRank.getInput());
    lowRankPanels = views.getPanels(lowRank.getPanels());
    lowRankOffsets = declareRowOffsets(anchor, *lowRankPanels, lowRankPanels->sizes.size() - 3);
    anchor = getAbsorbed(anchor);
  }
  auto contract = cast<ContractOp>(anchor);
  Value input = contract.getInput();
  bool takesAnyStrides = !contract.getWindow().isPadded() && !contract.getEncoding().isInteger() &&
                         getShape(input).back().upperBound() <= mostScatteredChannels;
  View left = takesAnyStrides ? views.get(input) : views.getWithAdjacentColumns(input);
  View panels = views.getPanels(contract.getPanels());
  size_t batchRank = panels.sizes.size() - 3;
  auto op = call.create<kernel::ContractOp>({left, panels, lowRankInput, lowRankPanels,
                                             declareRowOffsets(contract, panels, batchRank),
                                             lowRankOffsets},
                                            batchRank);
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
