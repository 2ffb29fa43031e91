// Puts each bind before the ops that need its symbol, and each guard before all that may rely on
// it.
#include "Binds.h"

#include "inlay/Dialect/Inlay/ControlFlow.h"

#include "llvm/ADT/StringSet.h"

namespace inlay {

static DimToken getToken(const Dim &symbol) { return getSoleSymbol(symbol).value_or(DimToken()); }

static void addSymbols(ArrayRef<Dim> dims, llvm::StringSet<> &names) {
  for (const Dim &dim : dims)
    for (const DimToken &token : dim.postfix())
      if (token.kind == DimToken::Kind::Symbol)
        names.insert(token.name);
}

static void addSymbols(TypeRange types, llvm::StringSet<> &names) {
  for (Type type : types)
    if (isa<RankedTensorType>(type))
      addSymbols(getShape(type), names);
}

/// Those that the op mentions, also in its regions.
static llvm::StringSet<> findSymbols(Operation &root) {
  llvm::StringSet<> names;
  AttrTypeWalker walker;
  walker.addWalk([&](DimAttr dim) { addSymbols(dim.getValue(), names); });
  walker.addWalk([&](DimsAttr dims) { addSymbols(dims.getDims(), names); });
  root.walk([&](Operation *op) {
    addSymbols(op->getResultTypes(), names);
    walker.walk(op->getAttrDictionary());
  });
  return names;
}

/// Moves those of `users` that come before the bind, and all that depends on them.
static void moveAfter(BindOp bind, ArrayRef<Operation *> users) {
  SetVector<Operation *> found;
  auto add = [&](Operation *op) {
    // A user may be in a kernel.group, which moves as a whole.
    op = bind->getBlock()->findAncestorOpInBlock(*op);
    if (op->isBeforeInBlock(bind))
      found.insert(op);
  };
  llvm::for_each(users, add);
  for (size_t next = 0; next < found.size();)
    llvm::for_each(found[next++]->getUsers(), add);
  SmallVector<Operation *> early = found.takeVector();
  llvm::sort(early, [](Operation *a, Operation *b) { return a->isBeforeInBlock(b); });
  for (Operation *op : llvm::reverse(early))
    op->moveAfter(bind);
}

/// Moves each guard up to the last bind of one of its symbols, or else to the start of its block.
/// Guards that meet there keep their order, since a later one may rest on an earlier.
static void hoistGuards(Block &block) {
  llvm::StringMap<Operation *> binds;
  DenseMap<Operation *, Operation *> lastGuards;
  for (Operation &op : llvm::make_early_inc_range(block)) {
    if (auto bind = dyn_cast<BindOp>(op))
      binds[getToken(bind.getSymbol().getValue()).name] = bind;
    if (!isa<GuardOp>(op))
      continue;
    Operation *latest = nullptr;
    for (const auto &name : findSymbols(op))
      if (Operation *bind = binds.lookup(name.getKey()))
        latest = !latest || latest->isBeforeInBlock(bind) ? bind : latest;
    Operation *previous = std::exchange(lastGuards.try_emplace(latest, latest).first->second, &op);
    if (previous)
      op.moveAfter(previous);
    else if (&op != &block.front())
      op.moveBefore(&block.front());
  }
}

void orderAroundBinds(func::FuncOp graph) {
  SmallVector<BindOp> binds;
  graph.walk([&](BindOp bind) { binds.push_back(bind); });
  llvm::StringSet<> ofResults;
  addSymbols(graph.getResultTypes(), ofResults);
  DenseMap<Block *, llvm::StringMap<SmallVector<Operation *>>> usersInBlock;
  Shape reported;
  for (BindOp bind : binds) {
    auto [users, isNew] = usersInBlock.try_emplace(bind->getBlock());
    if (isNew)
      for (Operation &op : *bind->getBlock())
        for (const auto &name : findSymbols(op))
          users->second[name.getKey()].push_back(&op);
    Dim symbol = bind.getSymbol().getValue();
    std::string name = getToken(symbol).name;
    moveAfter(bind, users->second[name]);
    if (ofResults.erase(name))
      reported.push_back(symbol);
  }
  graph.walk([](Block *block) { hoistGuards(*block); });
  if (!reported.empty())
    graph->setAttr(kernel::outputSizesAttr, DimsAttr::get(graph.getContext(), reported));
}

void markAsBind(kernel::KernelOp copy, BindOp bind) {
  copy->setAttr(kernel::bindsAttr, bind.getSymbol());
  // The block is not part of a function yet, so it cannot give a builder its context.
  OpBuilder builder(bind.getContext());
  builder.setInsertionPointToEnd(copy->getBlock());
  Dim symbol = bind.getSymbol().getValue();
  for (auto [relation, bound] :
       {std::pair(Relation::AtLeast, symbol.lowerBound()), {Relation::AtMost, symbol.upperBound()}})
    GuardOp::create(builder, bind.getLoc(), relation, bind.getSymbol(),
                    builder.getAttr<DimAttr>(Dim(bound)), StringAttr(), bind.getRemedyAttr());
}

} // namespace inlay
