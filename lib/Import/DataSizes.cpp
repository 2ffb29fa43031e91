// Names the symbols of sizes that depend on data, and pads tensors to their bounds.
#include "DataSizes.h"

#include "inlay/Dialect/Inlay/ControlFlow.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/IR/Iterators.h"
#include "llvm/ADT/StringExtras.h"

namespace inlay {

/// `budget` bounds the search, which may otherwise take exponential time.
static bool areComputedAlike(Value a, Value b, int &budget) {
  if (a == b)
    return true;
  Operation *first = a.getDefiningOp(), *second = b.getDefiningOp();
  if (!first || !second || first->getNumResults() != 1 || isa<WeightOp>(first) ||
      first->getNumOperands() != second->getNumOperands() || --budget < 0)
    return false;
  DenseMap<Value, Value> same;
  for (auto [left, right] : llvm::zip(first->getOperands(), second->getOperands())) {
    if (!areComputedAlike(left, right, budget))
      return false;
    same[left] = right;
  }
  return OperationEquivalence::isEquivalentTo(
      first, second,
      [&](Value left, Value right) { return success(left == right || same.lookup(left) == right); },
      [&](Value left, Value right) { same[left] = right; }, OperationEquivalence::IgnoreLocations);
}

bool areComputedAlike(Value a, Value b) {
  int budget = 64;
  return areComputedAlike(a, b, budget);
}

static func::FuncOp getFunction(Block *block) {
  return block->getParent()->getParentOfType<func::FuncOp>();
}

int64_t countBindsUpTo(BindOp bind) {
  std::string name = getSoleSymbol(bind.getSymbol().getValue()).value_or(DimToken()).name;
  int64_t number = 0;
  return llvm::to_integer(StringRef(name).rsplit('#').second, number, 10) ? number + 1 : 0;
}

/// Binds are made in the graph's order, so the last has the highest number.
static Dim makeSymbol(Emitter &e, int64_t least, int64_t most) {
  int64_t count = 0;
  getFunction(e.builder.getBlock()).walk<WalkOrder::PostOrder, ReverseIterator>([&](BindOp last) {
    count = countBindsUpTo(last);
    return WalkResult::interrupt();
  });
  return Dim::symbol("found#" + std::to_string(count), least, most);
}

Dim bindSize(Emitter &e, Value count, const Dim &most, int64_t least, StringRef remedy) {
  if (most.upperBound() <= least)
    return least;
  count = e.convert(e.reshape(count, {}), e.builder.getI64Type());
  for (Block *block = e.builder.getBlock(); block; block = block->getParentOp()->getBlock())
    for (BindOp earlier : block->getOps<BindOp>()) {
      Dim symbol = earlier.getSymbol().getValue();
      if (symbol.lowerBound() == least && symbol.upperBound() == most.upperBound() &&
          areComputedAlike(earlier.getValue(), count))
        return Dim::min(symbol, most);
    }
  Dim symbol = makeSymbol(e, least, most.upperBound());
  e.create<BindOp>(DimAttr::get(e.builder.getContext(), symbol), count,
                   remedy.empty() ? StringAttr() : e.builder.getStringAttr(remedy));
  // The minimum tells a caller that a small input needs little room for its outputs.
  return Dim::min(symbol, most);
}

bool isBoundIn(Block &body, const Dim &dim) {
  return llvm::any_of(body.getOps<BindOp>(), [&](BindOp bind) {
    return mentionsSymbol(dim,
                          getSoleSymbol(bind.getSymbol().getValue()).value_or(DimToken()).name);
  });
}

void buildFailure(Emitter &e, StringRef message) {
  Value never = e.map(Shape(), {}, {}, [&](const MapScope &x) {
    Scalar no = x.constant(e.builder.getI1Type(), 0);
    RequireOp::create(*no.builder, no.loc, no.value, message);
    return x.constant(e.builder.getI64Type(), 0);
  });
  // Dead code elimination would remove an unused map, but keeps an `inlay.bind`.
  e.create<BindOp>(DimAttr::get(e.builder.getContext(), makeSymbol(e, 0, 1)), never, StringAttr());
}

Value buildCount(Emitter &e, const Dim &count) {
  return e.dims(getTensorType({}, e.builder.getI64Type()), count);
}

Value buildZeros(Emitter &e, ArrayRef<Dim> shape, Type element) {
  return e.broadcast(e.scalar(element, 0), shape);
}

Value getRow(Emitter &e, Value input, const Dim &position) {
  Shape shape = getShape(input);
  // A loop over no rows never runs, but its body still gives the shapes of its results.
  if (shape.front() == 0)
    return buildZeros(e, ArrayRef(shape).drop_front(), getElementTypeOrSelf(input));
  return e.replaceAxes(e.slice(input, 0, position, 1), 0, 1, {});
}

Value enlarge(Emitter &e, Value input, ArrayRef<Dim> shape) {
  if (llvm::equal(getShape(input), shape))
    return input;
  return e.map(shape, {}, input,
               [&](const MapScope &x) { return x.extract(0, x.indices(std::ssize(shape))); });
}

Value getCorner(Emitter &e, Value input, ArrayRef<Dim> shape) {
  return buildSlice(e.builder, e.loc, input, Shape(shape.size(), 0), Axes(shape.size(), 1), shape);
}

} // namespace inlay
