// Walks a graph in order, giving each tensor a view and each computing op a step.
#include "../Binds.h"
#include "Borders.h"
#include "Epilogues.h"
#include "Outliner.h"
#include "inlay/Codegen/Passes.h"
#include "inlay/Dialect/Builders.h"
#include "inlay/Dialect/Rewriting.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/IR/IRMapping.h"
#include "llvm/ADT/TypeSwitch.h"

namespace inlay {

#define GEN_PASS_DEF_FORMKERNELS
#include "inlay/Codegen/Passes.h.inc"

namespace {

/// A contraction reads its input one element at a time, so this many channels may lie far apart.
constexpr int64_t mostScatteredChannels = 8;

class KernelFormer {
public:
  /// `controls` counts the function's loops and branches.
  KernelFormer(Outliner &outliner, Block &entry, int64_t &controls)
      : outliner(outliner), entry(entry), controls(controls), buffers(entry) {}

  LogicalResult form(func::FuncOp graph) {
    return form(graph.front(), placeGraphBorders(graph, buffers));
  }

private:
  LogicalResult form(Block &graph, ArrayRef<View> arguments) {
    for (auto [argument, view] : llvm::zip_equal(graph.getArguments(), arguments))
      views[argument] = view;
    // An anchor runs where its epilogue stands, when the epilogue's other inputs are there.
    DenseSet<Operation *> deferred;
    for (MapOp map : graph.getOps<MapOp>())
      if (std::optional<Fusion> fusion = findFusion(map))
        for (const Producer &producer : fusion->getProducers()) {
          deferred.insert(producer.anchor);
          deferred.insert_range(producer.views);
        }
    for (Operation &op : graph)
      if (!deferred.contains(&op) && failed(visit(&op)))
        return failure();
    return success();
  }

  LogicalResult visit(Operation *op) {
    if (auto stored = dyn_cast<StoredOp>(op)) {
      auto space = stored.getPart() ? kernel::Space::Updatable : kernel::Space::Frozen;
      views[stored] = buffers.declare(space, stored, stored.getPosition(), stored.getPart());
    } else if (auto constant = dyn_cast<ConstantOp>(op);
               constant && constant.getValue().isSplat()) {
      fill(constant);
    } else if (isa<ReshapeOp, TransposeOp, SliceOp, BroadcastOp>(op)) {
      visitView(op);
    } else if (isa<ConcatOp, func::ReturnOp, EndOp>(op)) {
      fillSlots(op);
    } else if (isa<LoopOp, IfOp>(op)) {
      return visitControl(op);
    } else if (auto bind = dyn_cast<BindOp>(op)) {
      addBindStep(outliner, entry, bind, views[bind.getValue()],
                  buffers.allocate(bind.getLoc(), bind.getValue().getType()));
    } else if (auto map = dyn_cast<MapOp>(op)) {
      visitMap(map);
    } else if (isAnchor(op)) {
      visitAnchor(op);
    } else {
      return op->emitOpError() << "has no kernel: it must be expanded or prepared first";
    }
    return success();
  }

  LogicalResult visitControl(Operation *op) {
    ControlBorders borders = placeControlBorders(op, views, buffers, controls++);
    for (const auto &[from, to] : borders.copies)
      copy(op->getLoc(), from, to);
    for (const View &view : borders.cleared)
      fill(op->getLoc(), view, Builder(op).getZeroAttr(view.element));
    Operation *step = addControlStep(entry, op, borders);
    for (auto [body, steps] : llvm::zip_equal(op->getRegions(), step->getRegions())) {
      KernelFormer inner(outliner, steps.front(), controls);
      for (auto [number, view] : llvm::enumerate(borders.ends))
        inner.buffers.setEnd(number, view);
      if (failed(inner.form(body.front(), borders.arguments)))
        return failure();
    }
    for (auto [result, view] : llvm::zip_equal(op->getResults(), borders.results))
      views[result] = view;
    return success();
  }

  void copy(Location loc, const View &from, const View &to) {
    KernelPlan plan;
    plan.inputs = {from};
    plan.output = to;
    plan.setIdentityRegion(loc);
    outliner.addStep(entry, loc, std::move(plan));
  }

  View makeDense(Location loc, const View &from) {
    View dense = buffers.allocate(loc, getTensorType(from.sizes, from.element));
    copy(loc, from, dense);
    return dense;
  }

  void fill(Location loc, const View &view, TypedAttr value) {
    KernelPlan plan;
    plan.output = view;
    OpBuilder builder(loc.getContext());
    builder.createBlock(plan.region.get());
    YieldOp::create(builder, loc, arith::ConstantOp::create(builder, loc, value));
    outliner.addStep(entry, loc, std::move(plan));
  }

  /// A splat is one element in memory, with strides of 0.
  void fill(ConstantOp op) {
    Shape shape = getShape(op.getResult());
    Type element = op.getType().getElementType();
    View one = buffers.allocate(op.getLoc(), getTensorType(Shape(shape.size(), 1), element));
    views[op] = one.broadcast(shape);
    if (product(shape) != 0)
      fill(op.getLoc(), one, cast<TypedAttr>(op.getValue().getSplatValue<Attribute>()));
  }

  void visitView(Operation *op) {
    View input = views[op->getOperand(0)];
    std::optional<View> view = input.after(op);
    if (!view) {
      view = place(op->getResult(0), /*anyOrder=*/true);
      std::optional<View> target = view->before(op);
      if (!target) {
        view = buffers.allocate(op->getLoc(), op->getResult(0).getType());
        target = View::dense(view->buffer, op->getOperand(0).getType());
      }
      copy(op->getLoc(), input, *target);
    }
    views[op->getResult(0)] = *view;
  }

  void fillSlots(Operation *op) {
    for (OpOperand &operand : op->getOpOperands())
      if (View slot = buffers.getSlot(operand); slot != views[operand.get()])
        copy(isa<func::ReturnOp>(op) ? operand.get().getLoc() : op->getLoc(), views[operand.get()],
             slot);
    if (auto concat = dyn_cast<ConcatOp>(op))
      views[concat] = buffers.getWhole(concat);
  }

  /// Where to write `tensor`. Only a plain map writes across the grain at full speed.
  View place(Value tensor, bool anyOrder) {
    std::optional<View> view = buffers.findDestination(tensor);
    if (view && (anyOrder || view->hasAdjacentColumns()))
      return *view;
    return buffers.allocate(tensor.getLoc(), tensor.getType());
  }

  void visitMap(MapOp op) {
    if (std::optional<Fusion> fusion = findFusion(op)) {
      if (succeeded(fuse(*fusion, op)))
        return;
      for (const Producer &producer : fusion->getProducers()) {
        visitAnchor(producer.anchor);
        for (Operation *view : producer.views)
          visitView(view);
      }
    }
    KernelPlan plan;
    plan.output = place(op, op.getTables().empty());
    for (Value input : op.getInputs())
      plan.inputs.push_back(views[input].broadcast(plan.output.sizes));
    for (Value table : op.getTables())
      plan.tables.push_back(views[table]);
    IRMapping mapping;
    op.getRegion().cloneInto(plan.region.get(), mapping);
    views[op] = plan.output;
    outliner.addStep(entry, op.getLoc(), std::move(plan));
  }

  void visitAnchor(Operation *op) {
    KernelPlan plan;
    plan.output = place(op->getResult(0), /*anyOrder=*/false);
    views[op->getResult(0)] = plan.output;
    plan.setIdentityRegion(op->getLoc());
    addAnchorStep(op, op->getLoc(), std::move(plan));
  }

  /// Fails, having made no step, if the map's operands cannot be seen in the anchor's shape.
  LogicalResult fuse(const Fusion &fusion, MapOp map) {
    auto seenByAnchor = [&](std::optional<View> view) {
      for (Operation *op : llvm::reverse(fusion.main.views))
        view = view ? view->before(op) : std::nullopt;
      bool runsAlong = view && (view->hasAdjacentColumns() || view->strides.back() == 0);
      return runsAlong ? view : std::nullopt;
    };
    KernelPlan plan;
    for (auto [number, input] : llvm::enumerate(map.getInputs())) {
      if (number == fusion.main.input || (fusion.addend && number == fusion.addend->input))
        continue;
      std::optional<View> view = seenByAnchor(views[input].broadcast(getShape(map.getResult())));
      if (!view)
        return failure();
      plan.inputs.push_back(*view);
    }
    View result = place(map, /*anyOrder=*/true);
    if (!seenByAnchor(result))
      result = buffers.allocate(map.getLoc(), map.getType());
    std::optional<View> output = seenByAnchor(result);
    if (!output)
      return failure();
    views[map] = result;
    plan.output = *output;

    cloneEpilogue(fusion, map, *plan.region);
    if (fusion.addend)
      plan.sources = {withAdjacentColumns(fusion.addend->anchor->getOperand(0)),
                      getPanels(fusion.addend->anchor->getOperand(1))};
    Operation *anchor = fusion.main.anchor;
    addAnchorStep(anchor, FusedLoc::get(map.getContext(), {anchor->getLoc(), map.getLoc()}),
                  std::move(plan));
    return success();
  }

  /// The view of a source with its columns next to each other: a copy if they are not.
  View withAdjacentColumns(Value tensor) {
    if (!views[tensor].hasAdjacentColumns())
      views[tensor] = makeDense(tensor.getLoc(), views[tensor]);
    return views[tensor];
  }

  View getPanels(Value tensor) {
    View view = views[tensor];
    size_t depth = view.sizes.size() - 2;
    if (!view.hasAdjacentColumns() ||
        (view.sizes[depth] != 1 && view.strides[depth] != view.sizes.back()))
      views[tensor] = makeDense(tensor.getLoc(), view);
    return views[tensor];
  }

  /// Copies matrices into panels, in the executions where `isNeeded` is 1. The last panel's spare
  /// columns are not written, and are never read.
  View pack(Location loc, const View &from, const Dim &isNeeded) {
    Shape shape = from.sizes;
    size_t rank = shape.size();
    Dim columns = shape.pop_back_val(), depth = shape.pop_back_val();
    auto withTail = [&](ArrayRef<Dim> tail) {
      return llvm::to_vector_of<Dim, 4>(llvm::concat<const Dim>(shape, tail));
    };
    Dim all = isNeeded == 0 ? 0 : columns.ceilDiv(panelWidth);
    View panels =
        buffers.allocate(loc, getTensorType(withTail({all, depth, panelWidth}), from.element));
    Dim whole = columns.floorDiv(panelWidth), stride = from.strides.back();
    for (const auto &[first, count, width] : {std::tuple<Dim, Dim, Dim>{0, whole, panelWidth},
                                              {whole, 1, columns - whole * panelWidth}}) {
      View source = from, target = panels;
      source.sizes = target.sizes = withTail({count * isNeeded, depth, width});
      source.strides.insert(source.strides.begin() + rank - 2, stride * panelWidth);
      source.offset += first * stride * panelWidth;
      target.offset += first * depth * panelWidth;
      copy(loc, source, target);
    }
    return panels;
  }

  void addAnchorStep(Operation *anchor, Location loc, KernelPlan plan) {
    plan.anchor = anchor;
    size_t batchRank = 0;
    if (auto op = dyn_cast<ContractOp>(anchor)) {
      bool asItIs = !op.getWindow().isPadded() && op.getWinograd() == 0 &&
                    op.getType().getElementType().isF32() &&
                    getShape(op.getInput()).back().upperBound() <= mostScatteredChannels;
      plan.sources.insert(plan.sources.begin(),
                          {asItIs ? views[op.getInput()] : withAdjacentColumns(op.getInput()),
                           getPanels(op.getPanels())});
      batchRank = getRank(op.getPanels()) - 3;
    } else if (auto op = dyn_cast<AttentionOp>(anchor)) {
      batchRank = getRank(op.getQuery()) - 2;
      Dim isMany = kernel::hasManyRows(plan.output.sizes[batchRank]);
      View key = views[op.getKey()], value = withAdjacentColumns(op.getValue());
      Permutation order = getAllAxes(getRank(op.getKey()));
      std::swap(order[batchRank], order.back());
      plan.sources = {withAdjacentColumns(op.getQuery()), key, value,
                      pack(loc, key.transposed(order), isMany), pack(loc, value, isMany)};
      if (op.getBias()) {
        Shape scores = plan.output.sizes;
        scores.back() = getShape(op.getKey())[batchRank];
        plan.sources.push_back(views[op.getBias()].broadcast(scores));
      }
    } else {
      for (Value operand : anchor->getOperands())
        plan.sources.push_back(withAdjacentColumns(operand));
    }
    for (View &source : plan.sources)
      std::copy_n(plan.output.sizes.begin(), batchRank, source.sizes.begin());
    outliner.addStep(entry, loc, std::move(plan));
  }

  Outliner &outliner;
  Block &entry;
  int64_t &controls;
  Buffers buffers;
  DenseMap<Value, View> views;
};

Shape getSymbolicInputSizes(func::FuncOp function) {
  Shape sizes;
  for (Type input : function.getArgumentTypes())
    llvm::copy_if(getShape(input), std::back_inserter(sizes),
                  [](const Dim &size) { return !size.isConstant(); });
  return sizes;
}

struct FormKernels : impl::FormKernelsBase<FormKernels> {
  void runOnOperation() override {
    Outliner outliner(getOperation());
    for (auto function : llvm::to_vector(getOperation().getOps<func::FuncOp>())) {
      orderAroundBinds(function);
      Region steps;
      Block &entry = steps.emplaceBlock();
      int64_t controls = 0;
      if (failed(KernelFormer(outliner, entry, controls).form(function)))
        return signalPassFailure();
      entry.walk([](kernel::BufferOp buffer) {
        if (buffer.use_empty())
          buffer.erase();
      });
      OpBuilder builder(&getContext());
      builder.setInsertionPointToEnd(&entry);
      func::ReturnOp::create(builder, function.getLoc());

      if (Shape sizes = getSymbolicInputSizes(function); !sizes.empty())
        function->setAttr(kernel::inputSizesAttr, DimsAttr::get(&getContext(), sizes));
      function.getBody().takeBody(steps);
      function.setFunctionType(builder.getFunctionType({}, {}));
      function.removeArgAttrsAttr();
      function.removeResAttrsAttr();
    }
  }
};

} // namespace
} // namespace inlay
