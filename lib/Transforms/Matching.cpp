// Follows terms through maps, and cuts a matched layer out of its graph.
#include "Matching.h"

#include "inlay/Dialect/Rewriting.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/IR/Matchers.h"
#include "mlir/IR/TypeUtilities.h"

#include <cmath>
#include <limits>

namespace inlay {

Operation *getScalarOp(Value term) {
  if (!term)
    return nullptr;
  if (!isTensor(term))
    return term.getDefiningOp();
  auto map = term.getDefiningOp<MapOp>();
  return map ? map.getYielded().getDefiningOp() : nullptr;
}

Value getTerm(Operation *scalarOp, unsigned operand) {
  Value value = scalarOp->getOperand(operand);
  auto argument = dyn_cast<BlockArgument>(value);
  auto map = argument ? dyn_cast<MapOp>(argument.getOwner()->getParentOp()) : nullptr;
  return map ? map->getOperand(argument.getArgNumber()) : value;
}

std::optional<double> getNumber(Value term) {
  APFloat value(0.0);
  if (!matchPattern(term, m_ConstantFloat(&value)))
    return std::nullopt;
  return FloatAttr::getValueAsDouble(value);
}

bool hasWideFloats(Value tensor) {
  return isa<Float32Type, Float64Type>(getElementTypeOrSelf(tensor));
}

bool isNear(double value, double expected, Value term) {
  double epsilon = getElementTypeOrSelf(term).isF64() ? std::numeric_limits<double>::epsilon()
                                                      : std::numeric_limits<float>::epsilon();
  return std::abs(value - expected) <= 2 * epsilon * std::abs(expected);
}

std::optional<Scaled> matchScaled(Value term) {
  for (auto [other, factor] : matchBinary<arith::MulFOp>(term))
    if (std::optional<double> number = getNumber(factor))
      return Scaled{other, *number};
  for (auto [other, divisor] : matchBinary<arith::DivFOp>(term))
    if (std::optional<double> number = getNumber(divisor); number && *number != 0)
      return Scaled{other, 1 / *number};
  return std::nullopt;
}

Value skipReshapes(Value term) {
  while (auto reshape = term ? term.getDefiningOp<ReshapeOp>() : nullptr)
    term = reshape.getInput();
  return term;
}

/// Adds `op` after its sources. The depth is bounded so that a search which misses the inputs,
/// through an operand that a map ignores, does not cover the whole graph.
static bool collect(Operation *op, ValueRange inputs, SetVector<Operation *> &ops, int depth) {
  if (!op || depth == 0)
    return false;
  if (isa<ConstantOp>(op) || ops.contains(op))
    return true;
  if (auto map = dyn_cast<MapOp>(op); map && canFail(map))
    return false;
  for (Value operand : op->getOperands())
    if (!llvm::is_contained(inputs, operand) &&
        !collect(operand.getDefiningOp(), inputs, ops, depth - 1))
      return false;
  ops.insert(op);
  return true;
}

std::optional<Layer> Layer::between(ValueRange inputs, Operation *root) {
  Layer layer;
  if (!collect(root, inputs, layer.ops, /*depth=*/32))
    return std::nullopt;
  for (Operation *op : layer.getOps().drop_back())
    if (!llvm::all_of(op->getUsers(), [&](Operation *user) { return layer.ops.contains(user); }))
      return std::nullopt;
  return layer;
}

Location Layer::getLoc(Operation *main) const {
  SmallVector<Location> locs = {main->getLoc()};
  for (Operation *op : ops)
    locs.push_back(op->getLoc());
  return FusedLoc::get(main->getContext(), locs);
}

void Layer::replaceWith(Value result) const {
  ops.back()->getResult(0).replaceAllUsesWith(result);
  for (Operation *op : llvm::reverse(ops))
    op->erase();
}

} // namespace inlay
