// Moves the work that depends only on weights out of the graphs, into prepare functions.
#include "Groups.h"
#include "WeightOnly.h"
#include "inlay/Dialect/ControlFlow.h"
#include "inlay/Dialect/Rewriting.h"
#include "inlay/Transforms/Passes.h"

#include "mlir/IR/IRMapping.h"
#include "llvm/ADT/SetVector.h"

#include <set>
#include <unordered_map>

namespace inlay {

#define GEN_PASS_DEF_SPLITPREPAREPASS
#include "inlay/Transforms/Passes.h.inc"

namespace {

/// A result is stored if it is this small, or at most this many times the data it comes from.
constexpr double smallBytes = 64 * 1024, maxGrowth = 4;

bool isLeaf(Operation *op) { return isa<WeightOp, ConstantOp>(op); }

/// The nested module, which is made when its first function comes.
class PrepareModule {
public:
  explicit PrepareModule(ModuleOp parent) : parent(parent) {}

  /// Takes a function that has no parent, and names it or an earlier one that equals it.
  SymbolRefAttr insert(OwningOpRef<func::FuncOp> function) {
    SmallVector<func::FuncOp, 1> &similar = functions[hashStructure(*function)];
    auto *equal = llvm::find_if(similar, [&](func::FuncOp other) {
      return OperationEquivalence::isRegionEquivalentTo(&other.getBody(), &function->getBody(),
                                                        OperationEquivalence::IgnoreLocations);
    });
    if (equal == similar.end()) {
      if (!module) {
        module = ModuleOp::create(parent.getLoc(), StringRef(prepareModuleName));
        parent.push_back(module);
      }
      function->setName("prepare_" + std::to_string(count++));
      module.push_back(*function);
      equal = &similar.emplace_back(function.release());
    }
    return SymbolRefAttr::get(module.getSymNameAttr(), {FlatSymbolRefAttr::get(*equal)});
  }

private:
  static size_t hashStructure(func::FuncOp function) {
    llvm::hash_code hash = hash_value(function.getFunctionType());
    function.getBody().walk([&](Operation *op) {
      hash = llvm::hash_combine(
          hash, OperationEquivalence::computeHash(op, OperationEquivalence::ignoreHashValue,
                                                  OperationEquivalence::ignoreHashValue,
                                                  OperationEquivalence::IgnoreLocations));
    });
    return hash;
  }

  ModuleOp parent, module;
  std::unordered_map<size_t, SmallVector<func::FuncOp, 1>> functions;
  int64_t count = 0;
};

class GraphSplitter {
public:
  GraphSplitter(func::FuncOp graph, PrepareModule &prepare)
      : graph(graph), prepare(prepare), values(findWeightOnlyValues(graph)) {
    for (Operation &op : getGraphOps(graph))
      if (op.getNumResults() == 1 && values.contains(op.getResult(0)))
        ahead.insert(&op);
  }

  void run() {
    // At the start, they come before every call that takes them.
    for (Operation *op : llvm::reverse(ahead))
      if (isLeaf(op))
        op->moveBefore(op->getBlock(), op->getBlock()->begin());
    measureSources();
    assignOps();
    // With each set of parts before its subsets, no op that is still to be moved has had an operand
    // replaced.
    std::set<unsigned, std::greater<>> kinds;
    for (Operation *op : stored)
      kinds.insert(getParts(op));
    for (unsigned parts : kinds)
      for (ArrayRef<Operation *> piece : findPieces(parts))
        outline(piece, parts);
    for (Operation *op : ahead)
      if (isLeaf(op) && stored.contains(op))
        storeLeaf(op);
    for (Operation *op : llvm::reverse(ahead))
      if (op->use_empty())
        op->erase();
  }

private:
  static double getBytes(Operation *op) {
    return static_cast<double>(getTensorBytes(op->getResult(0).getType()).upperBound());
  }

  void measureSources() {
    for (Operation *op : ahead) {
      double bytes = isLeaf(op) && !getSplatValue(op->getResult(0)) ? getBytes(op) : 0;
      for (Value operand : op->getOperands())
        bytes += sourceBytes.at(operand.getDefiningOp());
      // Panels are what kernels read, however many zeros fill them.
      sourceBytes[op] = isa<PackOp>(op) ? getBytes(op) : bytes;
    }
  }

  bool isWorthStoring(Operation *op) const {
    if (isa<ReshapeOp, BroadcastOp>(op) || getSplatValue(op->getResult(0)))
      return false;
    return getBytes(op) <= std::max(smallBytes, maxGrowth * sourceBytes.at(op));
  }

  bool runsInGraph(Operation *op) const {
    return !isa<PrepareOp>(op) && (!ahead.contains(op) || kept.contains(op));
  }

  /// Works back from the graph's uses.
  void assignOps() {
    for (Operation *op : llvm::reverse(ahead))
      if (llvm::any_of(op->getUsers(), [&](Operation *user) { return runsInGraph(user); }))
        (isWorthStoring(op) ? stored : kept).insert(op);
  }

  unsigned getParts(Operation *op) const { return values.at(op->getResult(0)).parts; }

  bool isResult(Operation *op, unsigned parts) const {
    return stored.contains(op) && getParts(op) == parts;
  }

  /// The ops behind the results of one kind. One may also be kept, or be behind another kind.
  std::vector<SmallVector<Operation *>> findPieces(unsigned parts) const {
    DenseSet<Operation *> moved;
    for (Operation *op : llvm::reverse(ahead))
      if (!isLeaf(op) && (isResult(op, parts) || llvm::any_of(op->getUsers(), [&](Operation *user) {
                            return moved.contains(user);
                          })))
        moved.insert(op);
    Groups pieces;
    for (Operation *op : ahead) {
      if (!moved.contains(op))
        continue;
      pieces.add(op);
      for (Value operand : op->getOperands())
        if (pieces.contains(operand.getDefiningOp()))
          pieces.join(op, operand.getDefiningOp());
    }
    return std::move(pieces).take();
  }

  /// Calls, at the builder's place, a function that runs `ops`, and gives the graph its results.
  void call(OpBuilder builder, ArrayRef<Operation *> ops, ValueRange inputs, ValueRange results) {
    Location loc = results.front().getLoc();
    OwningOpRef<func::FuncOp> function = func::FuncOp::create(
        loc, "", builder.getFunctionType(inputs.getTypes(), results.getTypes()));
    OpBuilder inner = OpBuilder::atBlockEnd(function->addEntryBlock());
    IRMapping mapping;
    mapping.map(inputs, function->getArguments());
    for (Operation *op : ops) {
      for (Value operand : op->getOperands())
        if (!mapping.contains(operand))
          inner.clone(*operand.getDefiningOp(), mapping);
      inner.clone(*op, mapping);
    }
    func::ReturnOp::create(
        inner, loc, llvm::map_to_vector(results, [&](Value v) { return mapping.lookup(v); }));

    auto prepared = PrepareOp::create(builder, loc, results.getTypes(),
                                      prepare.insert(std::move(function)), inputs);
    for (auto [before, after] : llvm::zip(results, prepared.getResults()))
      Value(before).replaceUsesWithIf(after,
                                      [&](OpOperand &use) { return runsInGraph(use.getOwner()); });
  }

  void storeLeaf(Operation *leaf) {
    OpBuilder builder(leaf->getContext());
    builder.setInsertionPointAfter(leaf);
    call(builder, {}, leaf->getResults(), leaf->getResults());
  }

  void outline(ArrayRef<Operation *> piece, unsigned parts) {
    SetVector<Value> inputs;
    SmallVector<Value> results;
    for (Operation *op : piece) {
      for (Value operand : op->getOperands())
        if (isLeaf(operand.getDefiningOp()) && !getSplatValue(operand))
          inputs.insert(operand);
      if (isResult(op, parts))
        results.push_back(op->getResult(0));
    }
    call(OpBuilder(piece.front()), piece, inputs.getArrayRef(), results);
  }

  func::FuncOp graph;
  PrepareModule &prepare;
  WeightOnlyValues values;
  /// The ops that could run ahead of execution, in order.
  SetVector<Operation *> ahead;
  /// Those that the graph still runs, and those whose results it gets from a prepare function.
  DenseSet<Operation *> kept, stored;
  /// The bytes of the weights and constants behind each op.
  DenseMap<Operation *, double> sourceBytes;
};

struct SplitPrepare : impl::SplitPreparePassBase<SplitPrepare> {
  void runOnOperation() override {
    ModuleOp module = getOperation();
    if (Operation *taken = module.lookupSymbol(prepareModuleName)) {
      taken->emitError() << "the name '" << prepareModuleName
                         << "' is reserved for the module of prepare functions";
      return signalPassFailure();
    }
    PrepareModule prepare(module);
    for (func::FuncOp graph : module.getOps<func::FuncOp>())
      if (!graph.isExternal())
        GraphSplitter(graph, prepare).run();
  }
};

} // namespace
} // namespace inlay
