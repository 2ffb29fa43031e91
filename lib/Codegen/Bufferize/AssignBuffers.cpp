// Walks a graph in order, giving each tensor a view, and each group and map a kernel op on views.
#include "../Kernels/Kernel.h"
#include "Binds.h"
#include "Signatures.h"
#include "inlay/Codegen/Passes.h"
#include "inlay/Dialect/Inlay/Builders.h"
#include "inlay/Dialect/Inlay/Rewriting.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/IR/IRMapping.h"

namespace inlay {

#define GEN_PASS_DEF_ASSIGNBUFFERS
#include "inlay/Codegen/Passes.h.inc"

namespace {

/// What a kernel.group held.
struct Group {
  const Kernel *kernel = nullptr;
  Operation *anchor = nullptr;
  /// The reshapes and transposes from the anchor to the epilogue, which may be null.
  SmallVector<Operation *> views = {};
  MapOp epilogue = nullptr;
};

/// The ops of the groups go back into their graph, where the search for a tensor's destination can
/// follow them. Each group is then known by its last op, and the others map to nothing.
using Groups = DenseMap<Operation *, std::optional<Group>>;

LogicalResult dissolve(kernel::GroupOp op, Groups &groups) {
  Group group = {findKernel(op.getKernel())};
  Operation *end = op.getBody()->getTerminator();
  for (Operation &member : op.getBody()->without_terminator()) {
    groups[&member] = std::nullopt;
    if (isa<ReshapeOp, TransposeOp>(member))
      group.views.push_back(&member);
    else if (auto map = dyn_cast<MapOp>(member))
      group.epilogue = map;
    else
      group.anchor = &member;
  }
  if (!group.kernel || !group.anchor || !group.kernel->computes(group.anchor) ||
      end->getPrevNode() != (group.epilogue ? group.epilogue : group.anchor))
    return op.emitOpError() << "holds nothing that the kernel '" << op.getKernel() << "' computes";
  groups[end->getPrevNode()] = group;
  IRRewriter rewriter(op);
  rewriter.inlineBlockBefore(op.getBody(), op);
  rewriter.replaceOp(op, end->getOperands());
  end->erase();
  return success();
}

/// A region that yields its one argument.
void buildIdentity(Region &region, Location loc, Type element) {
  OpBuilder builder(loc.getContext());
  YieldOp::create(builder, loc, builder.createBlock(&region, {}, element, loc)->getArgument(0));
}

class Assigner final : public OperandViews {
public:
  /// `controls` counts the function's loops and branches.
  Assigner(const Groups &groups, Block &entry, int64_t &controls)
      : groups(groups), entry(entry), controls(controls), buffers(entry) {}

  LogicalResult assign(func::FuncOp graph) {
    return assign(graph.front(), placeGraphSignature(graph, buffers));
  }

  View get(Value tensor) override { return views[tensor]; }

  View makeDense(Value tensor) override {
    View from = views[tensor];
    View dense = buffers.allocate(tensor.getLoc(), getTensorType(from.sizes, from.element));
    copy(tensor.getLoc(), from, dense);
    return views[tensor] = dense;
  }

private:
  LogicalResult assign(Block &graph, ArrayRef<View> arguments) {
    for (auto [argument, view] : llvm::zip_equal(graph.getArguments(), arguments))
      views[argument] = view;
    for (Operation &op : graph) {
      auto member = groups.find(&op);
      if (member == groups.end() ? failed(visit(&op))
                                 : member->second && failed(visitGroup(*member->second)))
        return failure();
    }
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
      View room = buffers.allocate(bind.getLoc(), bind.getValue().getType());
      markAsBind(copy(bind.getLoc(), views[bind.getValue()], room), bind);
    } else if (isa<GuardOp>(op)) {
      entry.push_back(op->clone());
    } else if (auto seed = dyn_cast<SeedOp>(op)) {
      views[seed] = buffers.declare(kernel::Space::Seed, seed, 0);
    } else if (auto map = dyn_cast<MapOp>(op)) {
      visitMap(map);
    } else {
      return op->emitOpError() << "has no kernel: it must be expanded, prepared or grouped first";
    }
    return success();
  }

  LogicalResult visitControl(Operation *op) {
    ControlSignature signature = placeControlSignature(op, views, buffers, controls++);
    for (const auto &[from, to] : signature.copies)
      copy(op->getLoc(), from, to);
    for (const View &view : signature.cleared)
      fill(op->getLoc(), view, Builder(op).getZeroAttr(view.element));
    Operation *step = addControlStep(entry, op, signature);
    for (auto [body, steps] : llvm::zip_equal(op->getRegions(), step->getRegions())) {
      Assigner inner(groups, steps.front(), controls);
      for (auto [number, view] : llvm::enumerate(signature.ends))
        inner.buffers.setEnd(number, view);
      if (failed(inner.assign(body.front(), signature.arguments)))
        return failure();
    }
    for (auto [result, view] : llvm::zip_equal(op->getResults(), signature.results))
      views[result] = view;
    return success();
  }

  /// Null if the output is always empty.
  kernel::KernelOp addMap(Call call, Region &region) {
    return product(call.output.sizes) == 0 ? kernel::KernelOp() : formMap(call, region);
  }

  kernel::KernelOp copy(Location loc, const View &from, const View &to) {
    Region region;
    buildIdentity(region, loc, to.element);
    return addMap({entry, loc, {from}, {}, to}, region);
  }

  void fill(Location loc, const View &view, TypedAttr value) {
    Region region;
    OpBuilder builder(loc.getContext());
    builder.createBlock(&region);
    YieldOp::create(builder, loc, arith::ConstantOp::create(builder, loc, value));
    addMap({entry, loc, {}, {}, view}, region);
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

  /// Where to write `tensor`. Only a map kernel stores efficiently when the output's innermost
  /// stride is not 1, so others get such a place only with `anyOrder`.
  View place(Value tensor, bool anyOrder) {
    std::optional<View> view = buffers.findDestination(tensor);
    if (view && (anyOrder || view->hasAdjacentColumns()))
      return *view;
    return buffers.allocate(tensor.getLoc(), tensor.getType());
  }

  void visitMap(MapOp op) {
    Call call = {entry, op.getLoc()};
    call.output = place(op, op.getTables().empty());
    for (Value input : op.getInputs())
      call.inputs.push_back(views[input].broadcast(call.output.sizes));
    for (Value table : op.getTables())
      call.tables.push_back(views[table]);
    views[op] = call.output;
    Region region;
    IRMapping mapping;
    op.getRegion().cloneInto(&region, mapping);
    addMap(std::move(call), region);
  }

  LogicalResult addKernel(const Group &group, Call &call, Region &region) {
    if (product(call.output.sizes) == 0)
      return success();
    kernel::KernelOp op = group.kernel->form(group.anchor, *this, call);
    if (op)
      op.getRegion().takeBody(region);
    return success(op != nullptr);
  }

  LogicalResult visitGroup(Group group) {
    Region region;
    if (std::optional<Call> call = group.epilogue ? placeEpilogue(group, region) : std::nullopt)
      return addKernel(group, *call, region);

    // The kernel stores its own result, and the map, if there is one, is a step of its own.
    Value result = group.anchor->getResult(0);
    Call call = {entry, result.getLoc(), {}, {}, place(result, /*anyOrder=*/false)};
    views[result] = call.output;
    buildIdentity(region, call.loc, call.output.element);
    if (failed(addKernel(group, call, region)))
      return failure();
    for (Operation *view : group.views)
      visitView(view);
    if (group.epilogue)
      visitMap(group.epilogue);
    return success();
  }

  /// Nothing if no strides show the map's operands in the anchor's shape. Otherwise `region`
  /// becomes the map's, as a kernel takes it: with the kernel's elements first, and then the other
  /// inputs.
  std::optional<Call> placeEpilogue(const Group &group, Region &region) {
    auto seenByAnchor = [&](std::optional<View> view) {
      for (Operation *op : llvm::reverse(group.views))
        view = view ? view->before(op) : std::nullopt;
      bool runsAlong = view && (view->hasAdjacentColumns() || view->strides.back() == 0);
      return runsAlong ? view : std::nullopt;
    };
    MapOp map = group.epilogue;
    Operation *producer = group.views.empty() ? group.anchor : group.views.back();
    auto own = llvm::map_to_vector(producer->getResults(), [](Value result) {
      return result.use_begin()->getOperandNumber();
    });
    Call call = {entry, FusedLoc::get(map.getContext(), {group.anchor->getLoc(), map.getLoc()})};
    for (auto [number, input] : llvm::enumerate(map.getInputs())) {
      if (llvm::is_contained(own, number))
        continue;
      std::optional<View> view = seenByAnchor(views[input].broadcast(getShape(map.getResult())));
      if (!view)
        return std::nullopt;
      call.inputs.push_back(*view);
    }
    View result = place(map, /*anyOrder=*/true);
    if (!seenByAnchor(result))
      result = buffers.allocate(map.getLoc(), map.getType());
    std::optional<View> output = seenByAnchor(result);
    if (!output)
      return std::nullopt;
    views[map] = result;
    call.output = *output;

    IRMapping mapping;
    map.getRegion().cloneInto(&region, mapping);
    auto elements = llvm::map_to_vector(own, [&](unsigned at) { return region.getArgument(at); });
    for (BlockArgument element : llvm::reverse(elements)) {
      element.replaceAllUsesWith(region.insertArgument(0U, element.getType(), element.getLoc()));
      region.eraseArgument(element.getArgNumber());
    }
    return call;
  }

  const Groups &groups;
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

struct AssignBuffers : impl::AssignBuffersBase<AssignBuffers> {
  void runOnOperation() override {
    func::FuncOp function = getOperation();
    orderAroundBinds(function);
    Groups groups;
    if (function.walk([&](kernel::GroupOp op) { return WalkResult(dissolve(op, groups)); })
            .wasInterrupted())
      return signalPassFailure();

    Region steps;
    Block &entry = steps.emplaceBlock();
    int64_t controls = 0;
    if (failed(Assigner(groups, entry, controls).assign(function)))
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
};

} // namespace
} // namespace inlay
