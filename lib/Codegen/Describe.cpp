// Reads from the IR what the context binary's metadata says of each function and step.
#include "inlay/Codegen/Passes.h"
#include "inlay/Dialect/Builders.h"

namespace inlay {

static StepInfo describe(kernel::DispatchOp step, Operation *callee) {
  StepInfo info;
  SetVector<StringRef> operators;
  for (NodeName node : getNodes(step.getLoc())) {
    info.nodes.emplace_back(node.name);
    operators.insert(node.operatorName);
  }
  info.operators = llvm::join(operators, "+");
  info.kernel = callee->getAttrOfType<StringAttr>(kernel::kindAttr).str();
  info.flops = callee->getAttrOfType<DimAttr>(kernel::flopsAttr).getValue();
  info.bytes = callee->getAttrOfType<DimAttr>(kernel::bytesAttr).getValue();
  if (auto check = callee->getAttrOfType<StringAttr>(kernel::checkAttr))
    info.check = check.str();
  return info;
}

std::vector<FunctionInfo> describeFunctions(ModuleOp module) {
  SymbolTable symbols(module);
  DenseMap<Operation *, int64_t> scratchBytes;
  module.walk([&](kernel::ScratchOp op) {
    int64_t &bytes = scratchBytes[op->getParentOfType<func::FuncOp>()];
    bytes = std::max(bytes, op.getBytesAttr().getInt());
  });

  std::vector<FunctionInfo> functions;
  for (auto function : module.getOps<func::FuncOp>()) {
    if (function->hasAttr(kernel::kindAttr))
      continue;
    FunctionInfo &info = functions.emplace_back();
    info.name = function.getName();
    info.arenaBytes = function->getAttrOfType<DimAttr>(kernel::arenaBytesAttr).getValue();
    llvm::append_range(info.symbols, kernel::getSymbols(function));
    for (auto step : function.getOps<kernel::DispatchOp>()) {
      Operation *callee = symbols.lookup(step.getCallee());
      info.scratchBytes = std::max(info.scratchBytes, scratchBytes.lookup(callee));
      info.steps.push_back(describe(step, callee));
    }
  }
  return functions;
}

} // namespace inlay
