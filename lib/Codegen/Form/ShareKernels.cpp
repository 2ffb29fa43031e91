// Finds equal kernels by their text, and points all their steps at the first.
#include "inlay/Codegen/Passes.h"

#include "llvm/ADT/StringMap.h"

namespace inlay {

#define GEN_PASS_DEF_SHAREKERNELS
#include "inlay/Codegen/Passes.h.inc"

namespace {

/// All that a kernel does and takes, without its name and locations.
std::string spell(func::FuncOp function) {
  std::string text;
  llvm::raw_string_ostream stream(text);
  StringAttr name = function.getSymNameAttr();
  function.setSymName("kernel");
  function.print(stream, OpPrintingFlags().useLocalScope().assumeVerified().enableDebugInfo(false));
  function.setSymNameAttr(name);
  return text;
}

struct ShareKernels : impl::ShareKernelsBase<ShareKernels> {
  void runOnOperation() override {
    llvm::StringMap<StringAttr> firstWithText;
    DenseMap<StringAttr, StringAttr> replacements;
    for (auto function : llvm::make_early_inc_range(getOperation().getOps<func::FuncOp>())) {
      if (!function->hasAttr(kernel::kindAttr))
        continue;
      auto [first, isNew] = firstWithText.try_emplace(spell(function), function.getSymNameAttr());
      replacements[function.getSymNameAttr()] = first->second;
      if (!isNew)
        function.erase();
    }
    getOperation().walk([&](kernel::DispatchOp step) {
      if (StringAttr name = replacements.lookup(step.getCalleeAttr().getAttr()))
        step.setCallee(name);
    });
  }
};

} // namespace
} // namespace inlay
