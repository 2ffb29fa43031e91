// Which ops can run ahead of execution.
#include "inlay/Transforms/WeightOnly.h"

#include "inlay/Dialect/Inlay/ControlFlow.h"
#include "inlay/Dialect/Inlay/Emitter.h"
#include "inlay/Dialect/Inlay/Rewriting.h"

#include "mlir/IR/Matchers.h"
#include "llvm/ADT/TypeSwitch.h"

namespace inlay {

Value requireBelow(OpBuilder &builder, Location loc, Value tensor, double limit) {
  return Emitter(builder, loc).map(tensor, [&](const MapScope &x) {
    Scalar fits = absolute(x[0]) < limit;
    RequireOp::create(*fits.builder, fits.loc, fits.value, "a weight is out of range",
                      /*checks_section=*/true);
    return x[0];
  });
}

static bool needsExecution(Operation *scalarOp) {
  auto check = dyn_cast<RequireOp>(scalarOp);
  return check ? !check.getChecksSection() : isa<DimOp, IsLevelOp>(scalarOp);
}

static bool areConstant(DimsAttr dims) {
  return llvm::all_of(dims.getDims(), [](const Dim &dim) { return dim.isConstant(); });
}

static bool hasIndicesInRange(GatherOp gather) {
  DenseIntElementsAttr indices;
  int64_t size = gather.getInput().getType().getShape()[gather.getAxis()];
  return matchPattern(gather.getIndices(), m_Constant(&indices)) &&
         llvm::all_of(indices, [&](const APInt &i) { return i.sge(-size) && i.slt(size); });
}

/// Whether the op can run before execution if its operands are known: it reads no symbol, and has
/// no check that an execution would have to report.
static bool canRunAhead(Operation *op) {
  return llvm::TypeSwitch<Operation *, bool>(op)
      .Case([](MapOp map) {
        auto stopAtNeed = [](Operation *inner) {
          return needsExecution(inner) ? WalkResult::interrupt() : WalkResult::advance();
        };
        return !map.walk(stopAtNeed).wasInterrupted();
      })
      .Case([](SliceOp slice) { return areConstant(slice.getStarts()); })
      .Case([](PadOp pad) { return areConstant(pad.getLow()); })
      .Case([](GatherOp gather) { return hasIndicesInRange(gather); })
      .Case<PrepareOp, StoredOp, SeedOp, LoopOp, IfOp>([](auto) { return false; })
      .Default([](Operation *other) {
        return isa_and_present<InlayDialect>(other->getDialect()) && isPure(other);
      });
}

static Ingredients getOwnIngredients(Operation &op) {
  Ingredients own;
  auto weight = dyn_cast<WeightOp>(op);
  if (weight && weight.getUpdatable())
    own.parts = weight.isSlot()           ? Ingredients::Slots
                : weight.getCalibration() ? Ingredients::Calibration
                                          : Ingredients::Weights;
  own.hasMatrix =
      isa<WeightOp, ConstantOp>(op) && !getSplatValue(op.getResult(0)) &&
      own.parts != Ingredients::Calibration &&
      llvm::count_if(getShape(op.getResult(0)), [](const Dim &n) { return n != 1; }) > 1;
  return own;
}

WeightOnlyValues findWeightOnlyValues(func::FuncOp graph) {
  WeightOnlyValues values;
  for (Operation &op : getGraphOps(graph)) {
    auto type =
        op.getNumResults() == 1 ? dyn_cast<RankedTensorType>(op.getResult(0).getType()) : nullptr;
    if (!type || !type.hasStaticShape() ||
        !llvm::all_of(op.getOperands(), [&](Value operand) { return values.contains(operand); }) ||
        !canRunAhead(&op))
      continue;
    Ingredients ingredients = getOwnIngredients(op);
    for (Value operand : op.getOperands())
      ingredients = ingredients | values.at(operand);
    // An adapter is replaced separately from the other weights, so no prepared tensor may depend on
    // both.
    bool mixesSlot =
        (ingredients.parts & Ingredients::Slots) &&
        llvm::any_of(op.getOperands(), [&](Value operand) {
          return !getSplatValue(operand) && values.at(operand).parts != Ingredients::Slots;
        });
    if (ingredients.canBePrepared() && !mixesSlot)
      values[op.getResult(0)] = ingredients;
  }
  return values;
}

} // namespace inlay
