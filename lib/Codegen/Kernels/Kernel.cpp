// The list of kernels, and what their forms and costs share.
#include "Kernel.h"

#include "Attention/Attention.h"
#include "Blocks/Blocks.h"
#include "Contract/Contract.h"
#include "Depthwise/Depthwise.h"
#include "Map/Map.h"
#include "Round/Round.h"
#include "Rows/Rows.h"
#include "Winograd/Winograd.h"

namespace inlay {

template <typename... Kernels>
static ArrayRef<const Kernel *> list() {
  static const std::tuple<Kernels...> instances;
  static const std::array<const Kernel *, sizeof...(Kernels)> all = {
      &std::get<Kernels>(instances)...};
  return all;
}

static ArrayRef<const Kernel *> getKernels() {
  return list<MapKernel, ContractKernel, WinogradKernel, DepthwiseKernel, AttentionKernel,
              AttentionPartsKernel, BlockContractKernel, QuantizeRowsKernel, SoftmaxKernel,
              NormKernel, ReduceKernel, RoundRowsKernel, RoundColumnsKernel>();
}

const Kernel *findKernelFor(Operation *anchor) {
  for (const Kernel *kernel : getKernels())
    if (kernel->computes(anchor))
      return kernel;
  return nullptr;
}

const Kernel *findKernel(StringRef name) {
  for (const Kernel *kernel : getKernels())
    if (kernel->getName() == name)
      return kernel;
  return nullptr;
}

const Kernel &getKernel(kernel::KernelOp op) {
  const Kernel *kernel = findKernel(op->getName().stripDialect());
  if (!kernel)
    llvm::reportFatalInternalError(op->getName().getStringRef() + " is not in the list of kernels");
  return *kernel;
}

View OperandViews::getWithAdjacentColumns(Value tensor) {
  View view = get(tensor);
  return view.hasAdjacentColumns() ? view : makeDense(tensor);
}

View OperandViews::getPanels(Value tensor) {
  View view = get(tensor);
  size_t rows = view.sizes.size() - 2;
  bool isWhole = view.hasAdjacentColumns() &&
                 (view.sizes[rows] == 1 || view.strides[rows] == view.sizes.back());
  return isWhole ? view : makeDense(tensor);
}

kernel::KernelOp Call::create(StringRef name, ArrayRef<std::optional<View>> sources,
                              size_t batchRank) {
  OpBuilder builder(loc.getContext());
  builder.setInsertionPointToEnd(&block);
  auto build = [&](const View &view) { return view.build(builder, loc); };
  SmallVector<Value> named;
  for (std::optional<View> source : sources) {
    if (source)
      std::copy_n(output.sizes.begin(), batchRank, source->sizes.begin());
    named.push_back(source ? build(*source) : Value());
  }
  SmallVector<Value> read = llvm::map_to_vector(inputs, build),
                     indexed = llvm::map_to_vector(tables, build);
  return kernel::createKernelOp(builder, loc, name, named, read, indexed, build(output));
}

Dim countBytes(Value view) {
  kernel::ViewType type = kernel::getViewType(view);
  Dim bytes = getElementBytes(type.getElementType());
  for (auto [size, stride] : llvm::zip_equal(type.getSizes(), type.getStrides()))
    bytes *= stride != 0 ? size : Dim::min(size, 1);
  return bytes;
}

Dim countBytes(kernel::KernelOp op) {
  Dim bytes = countBytes(op.getOutput());
  for (ValueRange views : {op.getSources(), op.getInputs()})
    for (Value view : views)
      bytes += countBytes(view);
  return bytes;
}

std::string getSuffix(EncodingAttr encoding) {
  if (encoding.isScaled())
    return ".i16";
  if (encoding.isBlockQuantized() && encoding.isInteger())
    return encoding.getCodeBits() == 4 ? ".i4" : ".i8";
  return encoding.isInteger() ? ".i" + std::to_string(encoding.getLhsType().getIntOrFloatBitWidth())
                              : "";
}

} // namespace inlay
