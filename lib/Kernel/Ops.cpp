// The iteration domains and the rules of the kernel dialect's ops.
#include "inlay/Kernel/Ops.h"

#include "inlay/Dialect/Winograd.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace inlay::kernel {

// TableGen fixes the signature.
// NOLINTBEGIN(performance-unnecessary-value-param)
LogicalResult ViewType::verify(function_ref<InFlightDiagnostic()> emitError, Type, Shape sizes,
                               Shape strides) {
  // NOLINTEND(performance-unnecessary-value-param)
  if (sizes.size() != strides.size())
    return emitError() << "a view must have a stride for each of its " << sizes.size()
                       << " sizes, but has " << strides.size();
  return success();
}

LogicalResult DispatchOp::verifySymbolUses(SymbolTableCollection &symbols) {
  auto callee = symbols.lookupNearestSymbolFrom<func::FuncOp>(*this, getCalleeAttr());
  if (!callee || !llvm::equal(callee.getArgumentTypes(), getViews().getTypes()))
    return emitOpError() << getCalleeAttr() << " must be a function that takes these views";
  return success();
}

KernelOp findKernelOp(Operation *function) {
  KernelOp found;
  function->walk([&](KernelOp op) { found = op; });
  return found;
}

SmallVector<DimToken> getSymbols(Operation *function) {
  SmallVector<DimToken> symbols;
  auto sizes = function->getAttrOfType<DimsAttr>(inputSizesAttr);
  for (const Dim &size : sizes ? sizes.getDims() : Shape())
    for (const DimToken &token : size.postfix())
      if (token.kind == DimToken::Kind::Symbol &&
          llvm::none_of(symbols, [&](const DimToken &known) { return known.name == token.name; }))
        symbols.push_back(token);
  return symbols;
}

static ArrayRef<Dim> getOutputSizes(KernelOp op) { return getViewType(op.getOutput()).getSizes(); }

/// `sourceRanks` is how much each source's rank exceeds the output's.
static LogicalResult verifyKernel(KernelOp op, ArrayRef<int64_t> sourceRanks, int64_t leastRank) {
  ViewType output = getViewType(op.getOutput());
  if (output.getRank() < leastRank)
    return op.emitOpError() << "output must have rank " << leastRank << " or more, but has "
                            << output.getRank();
  if (!llvm::all_of_zip(op.getSources(), sourceRanks, [&](Value source, int64_t excess) {
        return getViewType(source).getRank() == output.getRank() + excess;
      }))
    return op.emitOpError() << "must have " << sourceRanks.size()
                            << " sources, with ranks that fit the output";
  for (Value input : op.getInputs())
    if (getViewType(input).getSizes() != output.getSizes())
      return op.emitOpError() << "inputs must have the output's sizes, "
                              << toString(output.getSizes()) << ", but one has "
                              << toString(getViewType(input).getSizes());
  size_t rank = op.getDomain().size();
  for (size_t count :
       {op.getOffsets().size(), op.getSizes().size(), op.getBlock().size(), op.getTile().size()})
    if (count != 0 && count != rank)
      return op.emitOpError() << "offsets, sizes, block and tile must have the domain's rank, "
                              << rank << ", but one has " << count;
  size_t arguments = op.getInputs().size() + op.getTables().size() + !sourceRanks.empty();
  Block &body = op.getRegion().front();
  if (body.getNumArguments() != arguments || !isa<YieldOp>(body.back()) ||
      body.back().getOperand(0).getType() != output.getElementType())
    return op.emitOpError() << "region must take " << arguments << " arguments and yield "
                            << output.getElementType();
  return success();
}

Shape MapOp::getDomain() { return Shape(getOutputSizes(*this)); }
LogicalResult MapOp::verifyRegions() { return verifyKernel(*this, {}, 2); }

int64_t getBatchRank(ContractOp op) {
  return op.getOutput().getType().getRank() - static_cast<int64_t>(op.getWindow().getRank()) - 1;
}

int64_t getPanelGroup(Value panels) {
  return std::max<int64_t>(getViewType(panels).getSizes().back().upperBound() / panelWidth, 1);
}

Shape ContractOp::getDomain() {
  ArrayRef<Dim> sizes = getOutputSizes(*this);
  int64_t batchRank = getBatchRank(*this);
  ViewType input = getViewType(getSources()[0]);
  return {product(sizes.take_front(batchRank)), product(sizes.drop_front(batchRank).drop_back()),
          sizes.back(), input.getSizes().back().floorDiv(getPanelGroup(getSources()[1]))};
}

LogicalResult ContractOp::verifyRegions() {
  auto rows = static_cast<int64_t>(getWindow().getRank());
  const std::array<int64_t, 4> ranks = {0, 2 - rows, 0, 2 - rows};
  return verifyKernel(*this, ArrayRef(ranks).take_front(getSources().size() > 2 ? 4 : 2), rows + 1);
}

Shape WinogradOp::getDomain() {
  ArrayRef<Dim> sizes = getOutputSizes(*this);
  return {product(countWinogradTiles(getWindow(), getPointsAttr().getInt(), sizes)), sizes[3]};
}

LogicalResult WinogradOp::verifyRegions() { return verifyKernel(*this, {0, -1}, 4); }

Shape DepthwiseOp::getDomain() { return Shape(getOutputSizes(*this)); }
LogicalResult DepthwiseOp::verifyRegions() { return verifyKernel(*this, {0, 0}, 4); }

Shape AttentionOp::getDomain() {
  ArrayRef<Dim> sizes = getOutputSizes(*this).drop_back();
  return {product(sizes.drop_back()), sizes.back()};
}

LogicalResult AttentionOp::verifyRegions() {
  const std::array<int64_t, 6> ranks = {0, 0, 0, 1, 1, 0};
  return verifyKernel(*this, ArrayRef(ranks).drop_back(getSources().size() <= Bias), 2);
}

static Shape getRows(KernelOp op) { return {product(getOutputSizes(op).drop_back())}; }

Shape SoftmaxOp::getDomain() { return getRows(*this); }
LogicalResult SoftmaxOp::verifyRegions() { return verifyKernel(*this, {0}, 1); }

Shape NormOp::getDomain() { return getRows(*this); }
LogicalResult NormOp::verifyRegions() { return verifyKernel(*this, {0}, 1); }

Shape ReduceOp::getDomain() { return getRows(*this); }
LogicalResult ReduceOp::verifyRegions() { return verifyKernel(*this, {0}, 1); }

} // namespace inlay::kernel
