// Builds loops and branches. A body first uses outer values directly, and then captures them.
#include "inlay/Dialect/Inlay/ControlFlow.h"

#include "mlir/IR/TypeUtilities.h"
#include "mlir/Transforms/RegionUtils.h"

namespace inlay {

std::optional<DimToken> getSoleSymbol(const Dim &dim) {
  for (const DimToken &token : dim.postfix())
    if (token.kind == DimToken::Kind::Symbol &&
        dim == Dim::symbol(token.name, token.lower, token.upper))
      return token;
  return std::nullopt;
}

bool mentionsSymbol(const Dim &dim, StringRef name) {
  return llvm::any_of(dim.postfix(), [&](const DimToken &token) {
    return token.kind == DimToken::Kind::Symbol && token.name == name;
  });
}

MutableOperandRange getCaptured(Operation *control) {
  auto loop = dyn_cast<LoopOp>(control);
  return loop ? loop.getCapturedMutable() : cast<IfOp>(control).getCapturedMutable();
}

void captureUsedValues(Operation *control) {
  SetVector<Value> used;
  getUsedValuesDefinedAbove(control->getRegions(), used);
  // Walk the body's operands rather than each value's uses, which may be many more.
  for (Region &region : control->getRegions()) {
    DenseMap<Value, Value> arguments;
    for (Value value : used)
      arguments[value] = region.addArgument(value.getType(), value.getLoc());
    visitUsedValuesDefinedAbove(region, region,
                                [&](OpOperand *use) { use->set(arguments.at(use->get())); });
  }
  getCaptured(control).append(used.getArrayRef());
}

/// Loops that are built inside each other need symbols that differ.
static Dim getIterationSymbol(const std::optional<Dim> &count, int64_t depth) {
  int64_t most = count ? count->upperBound() : std::numeric_limits<int64_t>::max();
  return Dim::symbol("iteration#" + std::to_string(depth), 0, std::max<int64_t>(most, 1) - 1);
}

static Shape getStackShape(const Dim &count, Value row) {
  Shape shape = getShape(row);
  shape.insert(shape.begin(), count);
  return shape;
}

/// Marks the draft of a loop with its iteration number.
constexpr llvm::StringLiteral draftIterationAttr = "inlay.iteration";

SmallVector<Dim> getIterations(Block &block) {
  SmallVector<Dim> iterations;
  for (Operation *outer = block.getParentOp(); outer; outer = outer->getParentOp())
    if (auto iteration = outer->getAttrOfType<DimAttr>(draftIterationAttr))
      iterations.push_back(iteration.getValue());
  return iterations;
}

namespace {
/// Holds bodies until their op's result types are known. They are attached to the graph meanwhile,
/// so that the code that builds them can reach the enclosing ops.
class Draft {
public:
  Draft(OpBuilder &builder, Location loc, unsigned regions) : builder(builder), loc(loc) {
    OperationState state(loc, IfOp::getOperationName());
    for (unsigned i = 0; i < regions; ++i)
      state.addRegion();
    op = builder.create(state);
  }
  Draft(const Draft &) = delete;
  Draft &operator=(const Draft &) = delete;
  ~Draft() { op->erase(); }

  int64_t getDepth() const {
    int64_t depth = 0;
    for (Operation *outer = op->getParentOp(); outer; outer = outer->getParentOp())
      depth += isa<LoopOp, IfOp>(outer);
    return depth;
  }

  void setIteration(const Dim &iteration) {
    op->setDiscardableAttr(draftIterationAttr, DimAttr::get(builder.getContext(), iteration));
  }

  std::optional<BodyResults> build(unsigned region, TypeRange arguments,
                                   function_ref<std::optional<BodyResults>(ValueRange)> body) {
    OpBuilder::InsertionGuard guard(builder);
    Block *block = builder.createBlock(&op->getRegion(region), {}, arguments,
                                       SmallVector<Location>(arguments.size(), loc));
    std::optional<BodyResults> results = body(block->getArguments());
    if (results)
      EndOp::create(builder, loc, results->values, results->condition);
    return results;
  }

  SmallVector<Value> moveInto(Operation *control) {
    for (auto [from, to] : llvm::zip_equal(op->getRegions(), control->getRegions()))
      to.takeBody(from);
    captureUsedValues(control);
    return control->getResults();
  }

private:
  OpBuilder &builder;
  Location loc;
  Operation *op;
};
} // namespace

std::optional<SmallVector<Value>> buildLoop(OpBuilder &builder, Location loc,
                                            const std::optional<Dim> &count, Value condition,
                                            ValueRange initial, LoopBodyBuilder body) {
  if (count == Dim(1) && !condition) {
    std::optional<BodyResults> once = body(0, initial);
    if (!once)
      return std::nullopt;
    for (Value &row : llvm::drop_begin(once->values, initial.size()))
      row = buildReshape(builder, loc, row, getStackShape(1, row));
    return once->values;
  }

  Draft draft(builder, loc, 1);
  Dim iteration = getIterationSymbol(count, draft.getDepth());
  draft.setIteration(iteration);
  std::optional<BodyResults> results = draft.build(
      0, initial.getTypes(), [&](ValueRange carried) { return body(iteration, carried); });
  if (!results)
    return std::nullopt;
  SmallVector<Type> types(initial.getTypes());
  for (Value row : llvm::drop_begin(results->values, initial.size()))
    types.push_back(
        getTensorType(getStackShape(count.value_or(0), row), getElementTypeOrSelf(row)));
  MLIRContext *context = builder.getContext();
  return draft.moveInto(LoopOp::create(builder, loc, types, DimAttr::get(context, iteration),
                                       count ? DimAttr::get(context, *count) : DimAttr(), condition,
                                       initial, ValueRange()));
}

std::optional<SmallVector<Value>>
buildIf(OpBuilder &builder, Location loc, Value condition,
        function_ref<std::optional<BodyResults>(bool isThen)> body) {
  Draft draft(builder, loc, 2);
  std::optional<BodyResults> results = draft.build(0, {}, [&](ValueRange) { return body(true); });
  if (results)
    results = draft.build(1, {}, [&](ValueRange) { return body(false); });
  if (!results)
    return std::nullopt;
  return draft.moveInto(
      IfOp::create(builder, loc, ValueRange(results->values).getTypes(), condition, ValueRange()));
}

SmallVector<std::reference_wrapper<Operation>> getGraphOps(Operation *function) {
  SmallVector<std::reference_wrapper<Operation>> ops;
  function->walk<WalkOrder::PreOrder>([&](Operation *op) {
    if (op != function)
      ops.emplace_back(*op);
    return op == function || isa<LoopOp, IfOp>(op) ? WalkResult::advance() : WalkResult::skip();
  });
  return ops;
}

} // namespace inlay
