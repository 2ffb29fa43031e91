// A tensor that passes from one iteration or execution to the next has two places that change
// roles, so that it is written once and never while it is read.
#include "Borders.h"

#include "inlay/Dialect/ControlFlow.h"
#include "inlay/Dialect/State.h"
#include "inlay/abi.h"

namespace inlay {

static View getCorner(const View &whole, Type tensor) {
  Shape shape = getShape(tensor);
  return whole.sliced(Shape(shape.size(), 0), SmallVector<int64_t>(shape.size(), 1), shape);
}

std::vector<View> placeGraphBorders(func::FuncOp graph, Buffers &buffers) {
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
                         ControlBorders &borders) {
  // The arena's planner refuses what is held back here.
  int64_t elements = std::min(product(initial.sizes).upperBound(), int64_t{1} << 56);
  auto half = static_cast<int64_t>(llvm::alignTo(elements, INLAY_ABI_ALIGNMENT));
  View both = buffers.allocate(result.getLoc(), getTensorType({2 * half}, initial.element));
  auto getHalf = [&](const Dim &which) {
    View view = View::dense(both.buffer, result.getType());
    view.offset = which * half;
    return view;
  };
  borders.copies.emplace_back(initial, getHalf(0));
  borders.arguments.push_back(getHalf(borders.parity));
  borders.ends.push_back(getHalf(1 - borders.parity));
  borders.results.push_back(getHalf(borders.parity));
}

static View getRow(View stack, const Dim &row) {
  stack.offset += row * stack.strides.front();
  stack.sizes.erase(stack.sizes.begin());
  stack.strides.erase(stack.strides.begin());
  return stack;
}

ControlBorders placeControlBorders(Operation *control, const DenseMap<Value, View> &views,
                                   Buffers &buffers, int64_t number) {
  ControlBorders borders;
  if (auto loop = dyn_cast<LoopOp>(control)) {
    borders.parity = Dim::symbol("parity#" + std::to_string(number), 0, 1);
    for (auto [initial, result] : llvm::zip(loop.getCarried(), loop.getResults()))
      placeCarried(views.at(initial), result, buffers, borders);
    for (Value result : loop.getResults().drop_front(loop.getCarried().size())) {
      View stack = placeResult(result, buffers);
      borders.results.push_back(stack);
      borders.ends.push_back(getRow(stack, loop.getIteration().getValue()));
      if (loop.getCondition())
        borders.cleared.push_back(stack);
    }
    if (Value first = loop.getCondition()) {
      View condition = buffers.allocate(loop.getLoc(), first.getType());
      borders.copies.emplace_back(views.at(first), condition);
      borders.ends.push_back(condition);
      borders.condition = condition;
    }
  } else {
    borders.condition = views.at(cast<IfOp>(control).getCondition());
    for (Value result : control->getResults())
      borders.results.push_back(placeResult(result, buffers));
    borders.ends = borders.results;
  }
  for (OpOperand &captured : getCaptured(control))
    borders.arguments.push_back(views.at(captured.get()));
  return borders;
}

Operation *addControlStep(Block &entry, Operation *control, const ControlBorders &borders) {
  MLIRContext *context = control->getContext();
  Location loc = control->getLoc();
  OpBuilder builder(context);
  builder.setInsertionPointToEnd(&entry);
  Value condition;
  if (const std::optional<View> &view = borders.condition)
    condition = kernel::ViewOp::create(builder, loc, view->getType(), view->buffer,
                                       DimAttr::get(context, view->offset));
  Operation *step = nullptr;
  if (auto loop = dyn_cast<LoopOp>(control))
    step = kernel::LoopOp::create(builder, loc, loop.getIterationAttr(),
                                  DimAttr::get(context, borders.parity), loop.getCountAttr(),
                                  condition);
  else
    step = kernel::IfOp::create(builder, loc, condition);
  for (Region &body : step->getRegions())
    body.emplaceBlock();
  return step;
}

} // namespace inlay
