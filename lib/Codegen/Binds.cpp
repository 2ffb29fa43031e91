// Puts each bind before the ops that need its symbol, and makes its step.
#include "Binds.h"

#include "inlay/Dialect/ControlFlow.h"
#include "inlay/Dialect/Scalar.h"

namespace inlay {

static DimToken getToken(const Dim &symbol) { return getSoleSymbol(symbol).value_or(DimToken()); }

static bool mentions(ArrayRef<Dim> dims, StringRef name) {
  return llvm::any_of(dims, [&](const Dim &dim) { return mentionsSymbol(dim, name); });
}

static bool mentions(Operation &root, StringRef name) {
  auto check = [&](ArrayRef<Dim> dims) {
    return mentions(dims, name) ? WalkResult::interrupt() : WalkResult::advance();
  };
  AttrTypeWalker walker;
  walker.addWalk([&](DimAttr dim) { return check(dim.getValue()); });
  walker.addWalk([&](DimsAttr dims) { return check(dims.getDims()); });
  return root
      .walk([&](Operation *op) {
        for (Type type : op->getResultTypes())
          if (isa<RankedTensorType>(type) && mentions(getShape(type), name))
            return WalkResult::interrupt();
        return walker.walk(op->getAttrDictionary());
      })
      .wasInterrupted();
}

static void moveUsersAfter(BindOp bind) {
  std::string name = getToken(bind.getSymbol().getValue()).name;
  SetVector<Operation *> early;
  for (Operation &op : llvm::make_range(bind->getBlock()->begin(), bind->getIterator()))
    if (mentions(op, name) || llvm::any_of(op.getOperands(), [&](Value operand) {
          return early.contains(operand.getDefiningOp());
        }))
      early.insert(&op);
  for (Operation *op : llvm::reverse(early))
    op->moveAfter(bind);
}

void orderAroundBinds(func::FuncOp graph) {
  SmallVector<BindOp> binds;
  graph.walk([&](BindOp bind) { binds.push_back(bind); });
  Shape reported;
  for (BindOp bind : binds) {
    moveUsersAfter(bind);
    Dim symbol = bind.getSymbol().getValue();
    if (!llvm::is_contained(reported, symbol) &&
        llvm::any_of(graph.getResultTypes(),
                     [&](Type type) { return mentions(getShape(type), getToken(symbol).name); }))
      reported.push_back(symbol);
  }
  if (!reported.empty())
    graph->setAttr(outputSizesAttr, DimsAttr::get(graph.getContext(), reported));
}

void addBindStep(Outliner &outliner, Block &entry, BindOp bind, const View &value,
                 const View &copy) {
  KernelPlan plan;
  plan.inputs = {value};
  plan.output = copy;
  plan.setIdentityRegion(bind.getLoc());
  OpBuilder builder(bind.getContext());
  builder.setInsertionPointToStart(&plan.region->front());
  Scalar size = {&builder, bind.getLoc(), plan.region->getArgument(0)};
  DimToken symbol = getToken(bind.getSymbol().getValue());
  Scalar isEnough = size >= size.constant(static_cast<double>(symbol.lower));
  Scalar fits = size <= size.constant(static_cast<double>(symbol.upper));
  RequireOp::create(builder, bind.getLoc(), (isEnough & fits).value,
                    "a size or trip count is outside its bounds, " + std::to_string(symbol.lower) +
                        " to " + std::to_string(symbol.upper));
  outliner.addStep(entry, bind.getLoc(), std::move(plan));
  entry.back().setAttr(bindsAttr, bind.getSymbol());
}

SmallVector<DimToken> getOutputSymbols(Operation *function) {
  auto symbols = function->getAttrOfType<DimsAttr>(outputSizesAttr);
  return llvm::map_to_vector(symbols ? symbols.getDims() : Shape(), getToken);
}

} // namespace inlay
