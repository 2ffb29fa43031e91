// Reads from the IR what the context binary's metadata says of each function and step.
#include "inlay/Codegen/Passes.h"
#include "inlay/Dialect/Inlay/Builders.h"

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

/// The runtime knows the symbols of the inputs and outputs, and not a loop's iteration.
static bool isKnownBeforehand(const Dim &cost, ArrayRef<DimToken> symbols) {
  return llvm::all_of(cost.postfix(), [&](const DimToken &token) {
    return token.kind != DimToken::Kind::Symbol ||
           llvm::any_of(symbols, [&](const DimToken &known) { return known.name == token.name; });
  });
}

static GuardInfo describe(GuardOp guard, ArrayRef<DimToken> given) {
  SmallVector<NodeName> nodes = getNodes(guard.getLoc());
  Dim lhs = guard.getLhs().getValue(), rhs = guard.getRhs().getValue();
  bool isOnPair = llvm::is_contained({Relation::Equal, Relation::EqualOrOne, Relation::Broadcast},
                                     guard.getRelation());
  return {nodes.empty() ? "" : nodes.front().name.str(),
          guard.getRelation(),
          lhs,
          rhs,
          isa<func::FuncOp>(guard->getParentOp()) && isKnownBeforehand(lhs, given) &&
              isKnownBeforehand(rhs, given),
          guard.getSubject().value_or(isOnPair ? "equal sizes" : "a size").str(),
          guard.getRemedy()
              .value_or("give inputs that the model can take; inlay-inspect lists its guards")
              .str()};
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
    if (auto obstacle = function->getAttrOfType<StringAttr>(kernel::rowObstacleAttr))
      info.rowObstacle = obstacle.str();
    llvm::append_range(info.symbols, kernel::getSymbols(function));
    function.walk([&](GuardOp guard) { info.guards.push_back(describe(guard, info.symbols)); });
    llvm::append_range(info.symbols, kernel::getOutputSymbols(function));
    function.walk([&](kernel::DispatchOp step) {
      Operation *callee = symbols.lookup(step.getCallee());
      info.scratchBytes = std::max(info.scratchBytes, scratchBytes.lookup(callee));
      StepInfo &described = info.steps.emplace_back(describe(step, callee));
      for (Dim *cost : {&described.flops, &described.bytes})
        if (!isKnownBeforehand(*cost, info.symbols))
          *cost = cost->upperBound();
    });
  }
  return functions;
}

} // namespace inlay
