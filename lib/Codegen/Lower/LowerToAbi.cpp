// Lowers all kernels, and then the entry functions that call them.
#include "Abi.h"
#include "inlay/Codegen/Passes.h"

namespace inlay {

#define GEN_PASS_DEF_LOWERTOABI
#include "inlay/Codegen/Passes.h.inc"

std::string getEntryName(size_t function) { return "inlay_entry_" + std::to_string(function); }

namespace {

struct LowerToAbi : impl::LowerToAbiBase<LowerToAbi> {
  void runOnOperation() override {
    SmallVector<func::FuncOp> entries;
    llvm::StringMap<KernelCall> kernels;
    for (auto function : llvm::to_vector(getOperation().getOps<func::FuncOp>())) {
      if (kernel::KernelOp op = kernel::findKernelOp(function)) {
        op.emitOpError() << "must be vectorized before it is lowered";
        return signalPassFailure();
      }
      StringRef name = function.getName();
      if (function->hasAttr(kernel::kindAttr))
        kernels[name] = lowerKernel(function);
      else
        entries.push_back(function);
    }
    for (auto [number, function] : llvm::enumerate(entries))
      if (failed(lowerEntry(function, getEntryName(number), kernels)))
        return signalPassFailure();
  }
};

} // namespace
} // namespace inlay
