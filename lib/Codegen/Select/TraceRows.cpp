// Proves that a row's adapter reaches no other row of the batch, and tells each of its products
// which rows are whose.
#include "SampleAxes.h"
#include "inlay/Codegen/Passes.h"
#include "inlay/Dialect/Inlay/Builders.h"
#include "inlay/Dialect/Inlay/State.h"
#include "inlay/Format/Container.h"

namespace inlay {

#define GEN_PASS_DEF_TRACEROWS
#include "inlay/Codegen/Passes.h.inc"

namespace {

bool isAdapter(Value tensor) {
  auto stored = tensor.getDefiningOp<StoredOp>();
  return stored && stored.getPart() == format::adapterPart;
}

std::string describe(Operation *op) {
  SmallVector<NodeName> nodes = getNodes(op->getLoc());
  return nodes.empty() ? op->getName().getStringRef().str()
                       : ("node '" + nodes[0].name + "' (" + nodes[0].operatorName + ")").str();
}

/// Its methods return what is in the way, or nothing.
class Tracer {
public:
  explicit Tracer(func::FuncOp graph) : graph(graph), ties(getStateTies(graph)) {}

  std::string run() {
    auto inputs = graph.getArguments();
    auto *first = llvm::find_if(inputs, [&](BlockArgument input) {
      return !graph.getArgAttr(input.getArgNumber(), stateAttr);
    });
    if (first == inputs.end() || getRank(*first) == 0)
      return "its first input has no axis for a batch";
    batch = getShape(*first).front();
    if (batch.upperBound() <= 1)
      return "";
    findAdapted();
    for (Operation &op : llvm::reverse(graph.front()))
      if (std::string obstacle = visit(op); !obstacle.empty())
        return obstacle;
    for (const StateTie &tie : ties) {
      auto before = places.find(graph.getArgument(tie.argument)),
           after = places.find(graph.front().getTerminator()->getOperand(tie.result));
      if (before != places.end() && before->second != after->second)
        return "its state moves values from one row to another";
    }
    for (auto [product, samples] : products)
      product->setAttr(kernel::samplesAttr, samples);
    return "";
  }

private:
  /// Finds all that depends on an adapter, also through the state of earlier runs.
  void findAdapted() {
    for (StoredOp stored : graph.getOps<StoredOp>())
      if (isAdapter(stored))
        adapted.insert(stored);
    for (size_t next = 0; next < adapted.size(); ++next)
      for (OpOperand &use : adapted[next].getUses()) {
        adapted.insert_range(use.getOwner()->getResults());
        for (const StateTie &tie : ties)
          if (isa<func::ReturnOp>(use.getOwner()) && tie.result == use.getOperandNumber())
            adapted.insert(graph.getArgument(tie.argument));
      }
  }

  bool place(Value tensor, const std::optional<SampleAxis> &axis) {
    return axis && places.try_emplace(tensor, *axis).first->second == *axis;
  }

  /// Whether it is a statistic over the batch. An adapter need not come before it to share in that.
  bool joinsSamples(Operation &op) const {
    SmallVector<int64_t> axes;
    if (auto reduce = dyn_cast<ReduceOp>(op))
      axes.assign(reduce.getAxes().begin(), reduce.getAxes().end());
    else if (isa<SoftmaxOp, NormOp>(op))
      axes = {op.getAttrOfType<IntegerAttr>("axis").getInt()};
    return !batch.isConstant() && llvm::any_of(axes, [&](int64_t axis) {
      return getShape(op.getOperand(0))[axis] == batch &&
             isa<FloatType>(getElementTypeOrSelf(op.getOperand(0)));
    });
  }

  std::string visit(Operation &op) {
    if (op.walk([](StoredOp inner) {
            bool isInBody = !isa<func::FuncOp>(inner->getParentOp());
            return WalkResult(failure(isInBody && isAdapter(inner)));
          }).wasInterrupted())
      return "an adapter lies inside a loop or a branch";
    auto mixes = [&] { return describe(&op) + " is not known to keep the rows apart"; };
    if (joinsSamples(op))
      return mixes();
    for (OpOperand &operand : op.getOpOperands()) {
      Value tensor = operand.get();
      if (!adapted.contains(tensor))
        continue;
      if (isa<func::ReturnOp>(op)) {
        Shape shape = getShape(tensor);
        int64_t axis = llvm::find(shape, batch) - shape.begin();
        if (axis == std::ssize(shape) || !place(tensor, SampleAxis{axis, 1}))
          return "an output of shape " + toString(shape) + " has no axis for the batch, " +
                 batch.describe();
        continue;
      }
      auto found = op.getNumResults() == 1 ? places.find(op.getResult(0)) : places.end();
      if (found == places.end())
        return mixes();
      SampleAxis ofResult = found->second;
      if (!isAdapter(tensor)) {
        if (!place(tensor, findSampleAxis(operand, ofResult, batch)))
          return mixes();
      } else if (!addProduct(operand, ofResult)) {
        return "the adapter of " + describe(&op) + " is no product of the rows in a tuned kernel";
      }
    }
    return "";
  }

  bool addProduct(OpOperand &adapter, const SampleAxis &ofResult) {
    auto op = dyn_cast<ContractOp>(adapter.getOwner());
    if (!op || adapter != op.getPanelsMutable() || op.getWinograd() ||
        ofResult.axis == getRank(op) - 1)
      return false;
    Dim run = ofResult.run *
              product(ArrayRef<Dim>(getShape(op)).drop_front(ofResult.axis + 1).drop_back());
    products.emplace_back(op, DimsAttr::get(op.getContext(), Shape{batch, run}));
    return true;
  }

  func::FuncOp graph;
  SmallVector<StateTie> ties;
  Dim batch;
  SetVector<Value> adapted;
  DenseMap<Value, SampleAxis> places;
  SmallVector<std::pair<Operation *, DimsAttr>> products;
};

struct TraceRows : impl::TraceRowsBase<TraceRows> {
  void getDependentDialects(DialectRegistry &registry) const override {
    registry.insert<kernel::KernelDialect>();
  }

  void runOnOperation() override {
    func::FuncOp graph = getOperation();
    if (!graph.walk([](StoredOp op) { return WalkResult(failure(isAdapter(op))); })
             .wasInterrupted())
      return;
    if (std::string obstacle = Tracer(graph).run(); !obstacle.empty())
      graph->setAttr(kernel::rowObstacleAttr, StringAttr::get(&getContext(), obstacle));
  }
};

} // namespace
} // namespace inlay
