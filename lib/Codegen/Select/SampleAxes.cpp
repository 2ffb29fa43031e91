// The rule of each op that is left once the others have become maps.
#include "SampleAxes.h"

#include "llvm/ADT/TypeSwitch.h"

namespace inlay {

static std::optional<SampleAxis> throughReshape(ReshapeOp op, const SampleAxis &ofResult,
                                                const Dim &batch) {
  Shape from = getShape(op.getInput()), to = getShape(op);
  Dim stride = ofResult.run * product(ArrayRef(to).drop_front(ofResult.axis + 1));
  for (int64_t axis : llvm::seq(std::ssize(from))) {
    std::optional<Dim> run = stride.exactDiv(product(ArrayRef(from).drop_front(axis + 1)));
    if (run && from[axis].exactDiv(*run * batch))
      return SampleAxis{axis, *run};
  }
  return std::nullopt;
}

/// The axis of a table at which every read has the map's own position along `axis`.
static std::optional<int64_t> findTableAxis(BlockArgument table, int64_t axis) {
  for (int64_t candidate : llvm::seq(getRank(table)))
    if (llvm::all_of(table.getUsers(), [&](Operation *user) {
          auto read = dyn_cast<ExtractOp>(user);
          auto index = read ? read.getIndices()[candidate].getDefiningOp<IndexOp>() : nullptr;
          return index && index.getAxisAttr().getInt() == axis;
        }))
      return candidate;
  return std::nullopt;
}

static bool keepsPositions(ContractOp op, OpOperand &operand, int64_t axis) {
  int64_t ofWindow = axis - (getRank(op.getPanels()) - 3);
  WindowAttr window = op.getWindow();
  return ofWindow < 0 || (operand == op.getInputMutable() && axis < getRank(op) - 1 &&
                          window.getSizes()[ofWindow] == 1 && window.getStrides()[ofWindow] == 1 &&
                          window.getLow()[ofWindow] == 0);
}

/// The operand's axis whose positions are those of the result's `axis`, if their sizes are equal.
static std::optional<int64_t> findAxis(OpOperand &operand, int64_t axis) {
  using Result = std::optional<int64_t>;
  unsigned number = operand.getOperandNumber();
  int64_t last = getRank(operand.getOwner()->getResult(0)) - 1;
  auto sameIf = [&](bool holds) { return holds ? Result(axis) : std::nullopt; };
  return TypeSwitch<Operation *, Result>(operand.getOwner())
      .Case([&](MapOp op) {
        return number < op.getInputs().size()
                   ? axis
                   : findTableAxis(op.getBody()->getArgument(number), axis);
      })
      .Case([&](TransposeOp op) { return op.getPermutation()[axis]; })
      .Case([&](SliceOp op) { return sameIf(op.getSteps()[axis] == 1); })
      .Case<BroadcastOp, ReduceOp>([&](auto) { return axis; })
      .Case<ConcatOp, SoftmaxOp, NormOp>(
          [&](auto op) { return sameIf(op.getAxisAttr().getInt() != axis); })
      .Case<BlockContractOp, QuantizeRowsOp, RoundRowsOp>(
          [&](auto) { return sameIf(number == 0 && axis < last); })
      .Case<AttentionOp, PackOp>([&](auto) { return sameIf(axis < getRank(operand.get()) - 2); })
      .Case<ConvOp, PoolOp>([&](auto) { return sameIf(number == 0 && axis == 0); })
      .Case([&](ContractOp op) { return sameIf(keepsPositions(op, operand, axis)); })
      .Default(Result());
}

std::optional<SampleAxis> findSampleAxis(OpOperand &operand, const SampleAxis &ofResult,
                                         const Dim &batch) {
  Operation *op = operand.getOwner();
  if (auto reshape = dyn_cast<ReshapeOp>(op))
    return throughReshape(reshape, ofResult, batch);
  std::optional<int64_t> axis = findAxis(operand, ofResult.axis);
  if (!axis || getShape(operand.get())[*axis] != getShape(op->getResult(0))[ofResult.axis])
    return std::nullopt;
  return SampleAxis{*axis, ofResult.run};
}

} // namespace inlay
