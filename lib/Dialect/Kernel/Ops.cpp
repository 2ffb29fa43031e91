// The iteration domains and the rules of the kernel dialect's ops.
#include "inlay/Dialect/Kernel/Ops.h"

#include "inlay/Dialect/Inlay/ControlFlow.h"
#include "inlay/Dialect/Inlay/Winograd.h"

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

SmallVector<DimToken> getOutputSymbols(Operation *function) {
  auto symbols = function->getAttrOfType<DimsAttr>(outputSizesAttr);
  return llvm::map_to_vector(symbols ? symbols.getDims() : Shape(), [](const Dim &symbol) {
    return getSoleSymbol(symbol).value_or(DimToken());
  });
}

KernelOp createKernelOp(OpBuilder &builder, Location loc, StringRef name, ArrayRef<Value> sources,
                        ValueRange inputs, ValueRange tables, Value output) {
  OperationState state(loc, name);
  SmallVector<int32_t> segments;
  auto add = [&](ValueRange operands) {
    state.addOperands(operands);
    segments.push_back(static_cast<int32_t>(operands.size()));
  };
  for (const Value &source : sources)
    add(source ? ValueRange(source) : ValueRange());
  for (ValueRange operands : {inputs, tables, ValueRange(output), ValueRange(), ValueRange()})
    add(operands);
  state.addAttribute(MapOp::getOperandSegmentSizeAttr(), builder.getDenseI32ArrayAttr(segments));
  state.addRegion();
  return cast<KernelOp>(builder.create(state));
}

std::optional<Dim> getFlatStride(ArrayRef<Dim> sizes, ArrayRef<Dim> strides) {
  std::optional<Dim> stride;
  Dim covered = 1;
  for (auto [size, step] : llvm::zip(llvm::reverse(sizes), llvm::reverse(strides))) {
    if (size == 1)
      continue;
    if (stride && step != *stride * covered)
      return std::nullopt;
    stride = stride.value_or(step);
    covered *= size;
  }
  return stride.value_or(0);
}

LogicalResult GroupOp::verifyRegions() {
  auto end = dyn_cast_if_present<ResultOp>(getBody()->empty() ? nullptr : &getBody()->back());
  if (!end || !end->getPrevNode() || end.getValue().getDefiningOp() != end->getPrevNode() ||
      end.getValue().getType() != getType())
    return emitOpError() << "must end with a kernel.result of the op before it, of type "
                         << getType();
  return success();
}

static ArrayRef<Dim> getOutputSizes(KernelOp op) { return getViewType(op.getOutput()).getSizes(); }

/// `sourceRanks` is how much each source's rank exceeds the output's. `elements` is how many of
/// its own the kernel gives its region.
static LogicalResult verifyKernel(KernelOp op, ArrayRef<int64_t> sourceRanks, int64_t leastRank,
                                  size_t elements = 1) {
  ViewType output = getViewType(op.getOutput());
  if (output.getRank() < leastRank)
    return op.emitOpError() << "output must have rank " << leastRank << " or more, but has "
                            << output.getRank();
  if (!isa<MapOp>(*op) && !op.getTables().empty())
    return op.emitOpError() << "cannot have tables";
  if (!llvm::all_of_zip(op.getSources(), sourceRanks, [&](Value source, int64_t excess) {
        return getViewType(source).getRank() == output.getRank() + excess;
      }))
    return op.emitOpError() << "its sources must have ranks that fit the output";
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
  size_t arguments = op.getInputs().size() + op.getTables().size() + elements;
  Block &body = op.getRegion().front();
  if (body.getNumArguments() != arguments || !isa<YieldOp>(body.back()) ||
      body.back().getOperand(0).getType() != output.getElementType())
    return op.emitOpError() << "region must take " << arguments << " arguments and yield "
                            << output.getElementType();
  return success();
}

/// The first two sources are the operands of the product.
static LogicalResult verifyEncoding(KernelOp op, EncodingAttr encoding) {
  // Winograd's kernel rounds its own input.
  Type input = isa<WinogradOp>(*op) && encoding.isScaled() ? encoding.getResultType()
                                                           : encoding.getLhsType();
  if (getViewType(op.getSources()[0]).getElementType() != input ||
      getViewType(op.getSources()[1]).getElementType() != encoding.getRhsType())
    return op.emitOpError() << "its encoding takes " << input << " and " << encoding.getRhsType();
  return success();
}

Shape MapOp::getDomain() { return Shape(getOutputSizes(*this)); }
LogicalResult MapOp::verifyRegions() { return verifyKernel(*this, {}, 2, 0); }

int64_t getBatchRank(ContractOp op) {
  return op.getOutput().getType().getRank() - static_cast<int64_t>(op.getWindow().getRank()) - 1;
}

Shape getRowStrides(ContractOp op) {
  ArrayRef<Dim> strides = op.getInput().getType().getStrides();
  Shape rows(strides.drop_front(getBatchRank(op)).drop_back());
  for (auto [stride, step] : llvm::zip_equal(rows, op.getWindow().getStrides()))
    stride *= step;
  return rows;
}

Shape ContractOp::getDomain() {
  ArrayRef<Dim> sizes = getOutputSizes(*this);
  int64_t batchRank = getBatchRank(*this);
  ViewType input = getViewType(getInput());
  return {product(sizes.take_front(batchRank)), product(sizes.drop_front(batchRank).drop_back()),
          sizes.back(), input.getSizes().back().floorDiv(getEncoding().getStoredGroup())};
}

LogicalResult ContractOp::verifyRegions() {
  auto rows = static_cast<int64_t>(getWindow().getRank());
  SmallVector<int64_t> ranks = {0, 2 - rows};
  if (getLowRankInput())
    ranks.append({0, 2 - rows});
  ranks.append(llvm::count_if(ValueRange{getRowOffsets(), getLowRankOffsets()},
                              [](Value view) { return view; }),
               1 - rows);
  if (!getLowRankInput() != !getLowRankPanels())
    return emitOpError() << "must have both operands of a low-rank product, or neither";
  return success(succeeded(verifyKernel(*this, ranks, rows + 1)) &&
                 succeeded(verifyEncoding(*this, getEncoding())));
}

Shape WinogradOp::getDomain() {
  ArrayRef<Dim> sizes = getOutputSizes(*this);
  return {product(countWinogradTiles(getWindow(), getWinograd().getPoints(), sizes)), sizes[3]};
}

LogicalResult WinogradOp::verifyRegions() {
  return failed(verifyKernel(*this, {0, -1}, 4)) ? failure() : verifyEncoding(*this, getEncoding());
}

Shape DepthwiseOp::getDomain() { return Shape(getOutputSizes(*this)); }
LogicalResult DepthwiseOp::verifyRegions() {
  return failed(verifyKernel(*this, {0, 0}, 4)) ? failure() : verifyEncoding(*this, getEncoding());
}

Shape BlockContractOp::getDomain() {
  ArrayRef<Dim> sizes = getOutputSizes(*this);
  return {product(sizes.drop_back()), sizes.back()};
}

LogicalResult BlockContractOp::verifyRegions() {
  int64_t panels = 3 - getOutput().getType().getRank();
  const std::array<int64_t, 4> ranks = {0, panels, panels, panels};
  if (!getEncoding().isBlockQuantized())
    return emitOpError() << "needs a block-quantized encoding";
  return failure(failed(verifyKernel(*this, ArrayRef(ranks).drop_back(getCodeOffsets() ? 0 : 1), 2,
                                     getHalves() ? 2 : 1)) ||
                 failed(verifyEncoding(*this, getEncoding())));
}

Shape AttentionOp::getDomain() {
  ArrayRef<Dim> sizes = getOutputSizes(*this).drop_back();
  int64_t heads = getHeadsAttr().getInt();
  return {product(sizes.drop_back()).floorDiv(heads), sizes.back() * heads};
}

LogicalResult AttentionOp::verifyRegions() {
  SmallVector<int64_t> ranks(cast<KernelOp>(**this).getSources().size(), 0);
  ranks.back() = getParts() ? 1 : 0;
  return verifyKernel(*this, ranks, 2);
}

Shape AttentionPartsOp::getDomain() {
  ArrayRef<Dim> sizes = getOutputSizes(*this);
  return {product(sizes.drop_back(3)).floorDiv(getHeadsAttr().getInt()), sizes.rbegin()[1],
          sizes.rbegin()[2]};
}

LogicalResult AttentionPartsOp::verifyRegions() {
  return verifyKernel(*this, SmallVector<int64_t>(cast<KernelOp>(**this).getSources().size(), -1),
                      3);
}

static Shape getRows(KernelOp op) { return {product(getOutputSizes(op).drop_back())}; }

Shape SoftmaxOp::getDomain() { return getRows(*this); }
LogicalResult SoftmaxOp::verifyRegions() { return verifyKernel(*this, {0}, 1); }

Shape NormOp::getDomain() { return getRows(*this); }
LogicalResult NormOp::verifyRegions() { return verifyKernel(*this, {0}, 1); }

Shape ReduceOp::getDomain() { return getRows(*this); }
LogicalResult ReduceOp::verifyRegions() { return verifyKernel(*this, {0}, 1); }

Shape RoundRowsOp::getDomain() { return getRows(*this); }
LogicalResult RoundRowsOp::verifyRegions() { return verifyKernel(*this, {0}, 1); }

Shape QuantizeRowsOp::getDomain() { return getRows(*this); }
LogicalResult QuantizeRowsOp::verifyRegions() { return verifyKernel(*this, {0}, 1); }

Shape RoundColumnsOp::getDomain() {
  ArrayRef<Dim> sizes = getOutputSizes(*this);
  return {product(sizes.drop_back(3)), getBlocksAttr().getInt(), sizes.rbegin()[2]};
}
LogicalResult RoundColumnsOp::verifyRegions() { return verifyKernel(*this, {-1}, 3); }

} // namespace inlay::kernel
