// Moves a slice of one row up the graph, so that the other rows are never computed.
#include "inlay/Dialect/Inlay/ControlFlow.h"
#include "inlay/Dialect/Inlay/Emitter.h"
#include "inlay/Dialect/Inlay/Rewriting.h"
#include "inlay/Transforms/Passes.h"
#include "inlay/Transforms/WeightOnly.h"

namespace inlay {

#define GEN_PASS_DEF_HOISTROWSPASS
#include "inlay/Transforms/Passes.h.inc"

namespace {

/// One position along an axis other than the last.
struct Row {
  int64_t axis;
  Dim position;

  bool operator==(const Row &) const = default;
};

std::optional<Row> matchRow(Operation *user) {
  auto slice = dyn_cast<SliceOp>(user);
  if (!slice)
    return std::nullopt;
  Shape from = getShape(slice.getInput()), to = getShape(slice);
  int64_t axis = llvm::mismatch(from, to).first - from.begin();
  if (axis >= std::ssize(from) - 1)
    return std::nullopt;
  from[axis] = 1;
  bool takesRest =
      llvm::all_of(getNonUnitAxes(to), [&](int64_t other) { return slice.getSteps()[other] == 1; });
  return from == to && takesRest ? std::optional(Row{axis, slice.getStarts().getDims()[axis]})
                                 : std::nullopt;
}

/// The axis of a reshape's input that becomes `axis` of its result.
std::optional<int64_t> findSourceAxis(ReshapeOp op, int64_t axis) {
  Shape from = getShape(op.getInput()), to = getShape(op);
  for (int64_t source : llvm::seq(std::ssize(from)))
    if (from[source] == to[axis] &&
        product(ArrayRef(from).take_front(source)) == product(ArrayRef(to).take_front(axis)))
      return source;
  return std::nullopt;
}

/// For each operand, the axis to cut, if any. Nothing if the op mixes the positions along `axis`.
using Cuts = SmallVector<std::optional<int64_t>>;

std::optional<Cuts> findCuts(Operation *op, int64_t axis) {
  auto onlyIf = [](bool holds, const Cuts &cuts) {
    return holds ? std::optional(cuts) : std::nullopt;
  };
  bool isOfRows = axis == getRank(op->getResult(0)) - 2;
  if (auto map = dyn_cast<MapOp>(op)) {
    bool readsPosition = false;
    map.walk([&](IndexOp index) { readsPosition |= index.getAxisAttr().getInt() == axis; });
    Cuts cuts(map.getInputs().size(), axis);
    cuts.resize(map.getNumOperands());
    return onlyIf(!readsPosition && !canFail(map), cuts);
  }
  if (auto transpose = dyn_cast<TransposeOp>(op))
    return Cuts{transpose.getPermutation()[axis]};
  if (auto reshape = dyn_cast<ReshapeOp>(op)) {
    std::optional<int64_t> source = findSourceAxis(reshape, axis);
    return onlyIf(source.has_value(), {source});
  }
  if (auto norm = dyn_cast<NormOp>(op))
    return onlyIf(norm.getAxisAttr().getInt() != axis, {axis});
  if (isa<MatmulOp>(op))
    return Cuts{axis, isOfRows ? std::nullopt : std::optional(axis)};
  if (isa<AttentionOp>(op)) {
    Cuts cuts(op->getNumOperands(), axis);
    cuts[1] = cuts[2] = std::nullopt;
    return onlyIf(isOfRows, cuts);
  }
  return std::nullopt;
}

/// The row that all users take.
std::optional<Row> findWantedRow(Operation *op) {
  std::optional<Row> row;
  for (Operation *user : op->getUsers()) {
    std::optional<Row> own = matchRow(user);
    if (!own || (row && row != own))
      return std::nullopt;
    row = own;
  }
  return row;
}

void hoistRows(func::FuncOp graph) {
  WeightOnlyValues weightOnly = findWeightOnlyValues(graph);
  auto ops = getGraphOps(graph);
  for (Operation &op : llvm::reverse(ops)) {
    if (op.getNumResults() != 1 || weightOnly.contains(op.getResult(0)))
      continue;
    std::optional<Row> row = findWantedRow(&op);
    std::optional<Cuts> cuts = row ? findCuts(&op, row->axis) : std::nullopt;
    if (!cuts)
      continue;
    IRRewriter rewriter(&op);
    Emitter e(rewriter, op.getLoc());
    for (auto [operand, axis] : llvm::zip_equal(op.getOpOperands(), *cuts))
      if (axis && getShape(operand.get())[*axis] != 1)
        operand.set(e.slice(operand.get(), *axis, row->position, 1));
    auto slices = llvm::to_vector(op.getUsers());
    op.getResult(0).setType(slices.front()->getResult(0).getType());
    for (Operation *slice : slices)
      rewriter.replaceOp(slice, op.getResults());
  }
}

struct HoistRows : impl::HoistRowsPassBase<HoistRows> {
  void runOnOperation() override {
    llvm::for_each(getOperation().getOps<func::FuncOp>(), hoistRows);
  }
};

} // namespace
} // namespace inlay
