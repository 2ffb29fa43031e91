// Moves the work that depends only on weights out of the graphs, into prepare functions.
#include "inlay/Dialect/Inlay/ControlFlow.h"
#include "inlay/Dialect/Inlay/Equivalence.h"
#include "inlay/Dialect/Inlay/Rewriting.h"
#include "inlay/Transforms/Groups.h"
#include "inlay/Transforms/WeightOnly.h"
#include "inlay/Updates/Passes.h"

#include "mlir/IR/IRMapping.h"
#include "llvm/ADT/SetVector.h"

#include <set>

namespace inlay {

#define GEN_PASS_DEF_SPLITPREPAREPASS
#include "inlay/Updates/Passes.h.inc"

namespace {

/// A result is stored if it is this small, or at most this many times the data it comes from.
constexpr double smallBytes = 64 * 1024, maxGrowth = 4;

bool isLeaf(Operation *op) { return isa<WeightOp, ConstantOp>(op); }

/// The nested module, which is made when its first function comes.
class PrepareModule {
public:
  explicit PrepareModule(ModuleOp parent) : parent(parent) {}

  /// Adds a function that has no parent, unless an equal one is there already. Returns the name of
  /// the one in the module.
  SymbolRefAttr insert(OwningOpRef<func::FuncOp> function) {
    func::FuncOp equal = functions.insert(*function);
    if (equal == *function) {
      if (!module) {
        module = ModuleOp::create(parent.getLoc(), StringRef(prepareModuleName));
        parent.push_back(module);
      }
      function->setName("prepare_" + std::to_string(count++));
      module.push_back(function.release());
    }
    return SymbolRefAttr::get(module.getSymNameAttr(), {FlatSymbolRefAttr::get(equal)});
  }

private:
  ModuleOp parent, module;
  DistinctFunctions functions;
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
    // Move weights and constants to the start of their block, so that they dominate every call.
    for (Operation *op : llvm::reverse(ahead))
      if (isLeaf(op))
        op->moveBefore(op->getBlock(), op->getBlock()->begin());
    measureSources();
    assignOps();
    // Outline each set of updatable parts before its subsets. Then no op that is still to be moved
    // has had an operand replaced by a call.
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
      // Kernels need packed weights, so those are always worth storing, however much they are
      // padded.
      sourceBytes[op] = isa<PackOp, RoundColumnsOp>(op) ? getBytes(op) : bytes;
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

  /// Sorts the ops that the graph uses into `stored` and `kept`, from the last to the first.
  void assignOps() {
    for (Operation *op : llvm::reverse(ahead))
      if (llvm::any_of(op->getUsers(), [&](Operation *user) { return runsInGraph(user); }))
        (isWorthStoring(op) ? stored : kept).insert(op);
  }

  unsigned getParts(Operation *op) const { return values.at(op->getResult(0)).parts; }

  bool isResult(Operation *op, unsigned parts) const {
    return stored.contains(op) && getParts(op) == parts;
  }

  /// The connected groups of ops that compute the stored results with exactly these parts. An op
  /// may also stay in the graph, or belong to a group for other parts.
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
