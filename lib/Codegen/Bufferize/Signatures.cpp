// A tensor that passes from one iteration or execution to the next has two places that change
// roles, so that it is written once and never while it is read.
#include "Signatures.h"

#include "inlay/Dialect/Inlay/ControlFlow.h"
#include "inlay/Dialect/Inlay/State.h"
#include "inlay/abi.h"

namespace inlay {

static View getCorner(const View &whole, Type tensor) {
  Shape shape = getShape(tensor);
  return whole.sliced(Shape(shape.size(), 0), SmallVector<int64_t>(shape.size(), 1), shape);
}

std::vector<View> placeGraphSignature(func::FuncOp graph, Buffers &buffers) {
  SmallVector<StateTie> ties = getStateTies(graph);
  std::vector<View> views;
  int64_t number = 0;
  for (BlockArgument argument : graph.getArguments()) {
    if (number == std::ssize(ties) || ties[number].argument != argument.getArgNumber()) {
      views.push_back(
          buffers.declare(kernel::Space::Input, argument, argument.getArgNumber() - number));
      continue;
    }
    const StateTie &tie = ties[number];
    View before = buffers.declare(kernel::Space::State, argument, 2 * number), after;
    if (tie.axis) {
      View storage = View::dense(before.buffer, tie.storage);
      before = getCorner(storage, argument.getType());
      after = getCorner(storage, graph.getResultTypes()[tie.result]);
    } else if (tie.filledAtZero) {
      after = before;
    } else {
      after = buffers.declare(kernel::Space::State, argument, 2 * number + 1);
    }
    views.push_back(before);
    buffers.setEnd(tie.result, after);
    ++number;
  }
  return views;
}

static View placeResult(Value result, Buffers &buffers) {
  std::optional<View> view = buffers.findDestination(result);
  return view && view->hasAdjacentColumns() ? *view
                                            : buffers.allocate(result.getLoc(), result.getType());
}

static void placeCarried(const View &initial, Value result, Buffers &buffers,
                         ControlSignature &signature) {
  // The arena's planner refuses what is held back here.
  int64_t elements = std::min(product(initial.sizes).upperBound(), int64_t{1} << 56);
  auto half = static_cast<int64_t>(llvm::alignTo(elements, INLAY_ABI_ALIGNMENT));
  View both = buffers.allocate(result.getLoc(), getTensorType({2 * half}, initial.element));
  auto getHalf = [&](const Dim &which) {
    View view = View::dense(both.buffer, result.getType());
    view.offset = which * half;
    return view;
  };
  signature.copies.emplace_back(initial, getHalf(0));
  signature.arguments.push_back(getHalf(signature.parity));
  signature.ends.push_back(getHalf(1 - signature.parity));
  signature.results.push_back(getHalf(signature.parity));
}

static View getRow(View stack, const Dim &row) {
  stack.offset += row * stack.strides.front();
  stack.sizes.erase(stack.sizes.begin());
  stack.strides.erase(stack.strides.begin());
  return stack;
}

ControlSignature placeControlSignature(Operation *control, const DenseMap<Value, View> &views,
                                       Buffers &buffers, int64_t number) {
  ControlSignature signature;
  if (auto loop = dyn_cast<LoopOp>(control)) {
    signature.parity = Dim::symbol("parity#" + std::to_string(number), 0, 1);
    for (auto [initial, result] : llvm::zip(loop.getCarried(), loop.getResults()))
      placeCarried(views.at(initial), result, buffers, signature);
    for (Value result : loop.getResults().drop_front(loop.getCarried().size())) {
      View stack = placeResult(result, buffers);
      signature.results.push_back(stack);
      signature.ends.push_back(getRow(stack, loop.getIteration().getValue()));
      if (loop.getCondition())
        signature.cleared.push_back(stack);
    }
    if (Value first = loop.getCondition()) {
      View condition = buffers.allocate(loop.getLoc(), first.getType());
      signature.copies.emplace_back(views.at(first), condition);
      signature.ends.push_back(condition);
      signature.condition = condition;
    }
  } else {
    signature.condition = views.at(cast<IfOp>(control).getCondition());
    for (Value result : control->getResults())
      signature.results.push_back(placeResult(result, buffers));
    signature.ends = signature.results;
  }
  for (OpOperand &captured : getCaptured(control))
    signature.arguments.push_back(views.at(captured.get()));
  return signature;
}

Operation *addControlStep(Block &entry, Operation *control, const ControlSignature &signature) {
  MLIRContext *context = control->getContext();
  Location loc = control->getLoc();
  OpBuilder builder(context);
  builder.setInsertionPointToEnd(&entry);
  Value condition;
  if (const std::optional<View> &view = signature.condition)
    condition = view->build(builder, loc);
  Operation *step = nullptr;
  if (auto loop = dyn_cast<LoopOp>(control))
    step = kernel::LoopOp::create(builder, loc, loop.getIterationAttr(),
                                  DimAttr::get(context, signature.parity), loop.getCountAttr(),
                                  condition);
  else
    step = kernel::IfOp::create(builder, loc, condition);
  for (Region &body : step->getRegions())
    body.emplaceBlock();
  return step;
}

} // namespace inlay
