// The forms, the costs and the schedules of attention and of its parts.
#include "Attention.h"

#include "../../Tile/CostModel.h"
#include "../../Tile/RegisterTile.h"
#include "../../Tile/Tiling.h"
#include "inlay/Target/DotInstructions.h"

#include <numeric>

namespace inlay {

static ArrayRef<Dim> getSizes(Value view) { return kernel::getViewType(view).getSizes(); }

EncodingAttr getEncoding(kernel::AttentionOp op) {
  return op.getScaled()
             ? EncodingAttr::getScaled(op.getContext(), getSizes(op.getQuery()).back().upperBound())
             : EncodingAttr::getF32(op.getContext());
}

bool AttentionKernel::computes(Operation *anchor) const {
  auto op = dyn_cast<AttentionOp>(anchor);
  if (!op)
    return false;
  Shape value = getShape(op.getValue());
  return op.getType().getElementType().isF32() && value.back().isConstant() && value.back() != 0 &&
         value.rbegin()[1] != 0;
}

/// How many heads at the end of the batch have one key, one value and one visible range.
static int64_t countSharingHeads(ArrayRef<Dim> batch, ArrayRef<std::optional<View>> shared) {
  int64_t heads = 1;
  for (size_t axis : llvm::reverse(llvm::seq(batch.size()))) {
    if (!batch[axis].isConstant() || llvm::any_of(shared, [&](const std::optional<View> &view) {
          return view && view->strides[axis] != 0;
        }))
      break;
    heads *= batch[axis].upperBound();
  }
  return heads;
}

template <typename KernelOp, typename GraphOp>
static KernelOp formAttention(GraphOp anchor, OperandViews &views, Call &call,
                              ArrayRef<std::optional<View>> more) {
  size_t batchRank = getRank(anchor.getQuery()) - 2;
  Shape scores(ArrayRef(call.output.sizes).take_front(batchRank));
  scores.append({getShape(anchor.getQuery())[batchRank], getShape(anchor.getKey())[batchRank]});
  std::optional<View> bias, visible;
  if (anchor.getBias())
    bias = views.get(anchor.getBias()).broadcast(scores);
  if (anchor.getVisible())
    visible = views.get(anchor.getVisible());
  std::vector<std::optional<View>> sources = {views.getWithAdjacentColumns(anchor.getQuery()),
                                              views.getWithAdjacentColumns(anchor.getKey()),
                                              views.getWithAdjacentColumns(anchor.getValue()), bias,
                                              visible};
  llvm::append_range(sources, more);
  auto op = call.create<KernelOp>(sources, batchRank);
  op.setScaleAttr(anchor.getScaleAttr());
  op.setHiddenAttr(anchor.getHiddenAttr());
  op.setHeads(countSharingHeads(ArrayRef(scores).drop_back(2), {sources[1], sources[2], visible}));
  return op;
}

kernel::KernelOp AttentionKernel::form(Operation *anchor, OperandViews &views, Call &call) const {
  auto attention = cast<AttentionOp>(anchor);
  std::optional<View> parts;
  if (attention.getParts()) {
    parts = views.getWithAdjacentColumns(attention.getParts());
  } else if (hasManyRows(call.output.sizes.rbegin()[1]) != 1) {
    attention.emitOpError() << "may have few queries, so it must be split into parts first";
    return {};
  }
  auto op = formAttention<kernel::AttentionOp>(attention, views, call, parts);
  op.setNanToZero(attention.getNanToZero());
  op.setScaled(attention.getScaled());
  return op;
}

kernel::KernelOp AttentionPartsKernel::form(Operation *anchor, OperandViews &views,
                                            Call &call) const {
  return formAttention<kernel::AttentionPartsOp>(cast<AttentionPartsOp>(anchor), views, call, {});
}

/// A visible range counts as causal.
template <typename Op>
static Dim countFlops(Op op) {
  ArrayRef<Dim> query = getSizes(op.getQuery()), value = getSizes(op.getValue());
  Dim keys = value.rbegin()[1];
  if (op.getHidden())
    keys = Dim::max(keys - query.rbegin()[1].floorDiv(2), 0);
  return product(query.drop_back()) * (query.back() + value.back()) * keys * 2;
}

Cost AttentionKernel::getCost(kernel::KernelOp kernelOp) const {
  auto op = cast<kernel::AttentionOp>(*kernelOp);
  Dim isMany = hasManyRows(getSizes(op.getQuery()).rbegin()[1]);
  Dim cache = countBytes(op.getKey()) + countBytes(op.getValue());
  return {countFlops(op) * isMany, countBytes(kernelOp) - cache * (1 - isMany),
          getSuffix(getEncoding(op))};
}

Cost AttentionPartsKernel::getCost(kernel::KernelOp kernelOp) const {
  auto op = cast<kernel::AttentionPartsOp>(*kernelOp);
  Dim isFew = 1 - hasManyRows(getSizes(op.getQuery()).rbegin()[1]);
  return {countFlops(op) * isFew, countBytes(kernelOp) * isFew};
}

/// A register tile is some keys, or some columns of the values, by a strip of queries.
static LogicalResult scheduleManyQueries(kernel::AttentionOp op, const Target &target) {
  constexpr int64_t vectors = 2, tallest = 12, usualKeys = 132, mostKeys = 208, enoughTasks = 8;
  // A task copies or rounds each key and value once, which its queries must repay.
  int64_t fewestQueries = op.getScaled() ? 128 : 64, mostQueries = op.getScaled() ? 384 : 256;
  int64_t spare = std::max<int64_t>(
      op.getScaled() ? chooseDotInstruction(target, getEncoding(op)).spareRegisters : 0, 2);
  int64_t rows = std::min(getTallestTile(target, vectors, spare), tallest);
  int64_t strip = vectors * target.vectorBytes / 4;
  op.setRegisters(ArrayRef<int64_t>{rows, strip});
  op.setInstructionAttr(nameInstruction(target, getEncoding(op)));

  SmallVector<int64_t> domain = getExtents(op.getDomain());
  int64_t keys = getExtents(getSizes(op.getValue())).rbegin()[1];
  op.setKeysInBlock(
      divideEvenly(keys, std::lcm(rows, 2), keys <= mostKeys ? 2 * mostKeys : usualKeys));
  int64_t floats =
      getExtents(getSizes(op.getQuery())).back() + getExtents(getSizes(op.getValue())).back();
  int64_t queries = std::min(getFloatsInL2(target, inputShare) / floats, mostQueries);
  int64_t tasksInBatch =
      llvm::divideCeilSigned(enoughTasks, std::max<int64_t>(op.getDomain()[0].lowerBound(), 1));
  if (tasksInBatch > 1)
    queries = std::min(queries, std::max(domain[1] / tasksInBatch, fewestQueries));
  SmallVector<int64_t> tile = {1, divideEvenly(domain[1], strip, queries)};
  double cycles = static_cast<double>(keys) * static_cast<double>(floats + 16) * 2 /
                  static_cast<double>(target.vectorBytes);
  return applySchedule(op, {growBlock(op.getDomain(), tile, cycles), tile, {}}, target);
}

static LogicalResult scheduleJoin(kernel::AttentionOp op, const Target &target) {
  constexpr double cyclesPerRow = 100;
  Shape oneQuery = {op.getDomain()[0], op.getHeadsAttr().getInt()};
  SmallVector<int64_t> block = growBlock(oneQuery, {1, oneQuery[1].upperBound()}, cyclesPerRow);
  block[1] = getExtents(op.getDomain())[1];
  return applySchedule(op, {block, {1, 1}, {}}, target);
}

LogicalResult AttentionKernel::schedule(kernel::KernelOp kernelOp, const Target &target,
                                        Strategy) const {
  auto op = cast<kernel::AttentionOp>(*kernelOp);
  return tileBySize(
      op, hasManyRows(getSizes(op.getQuery()).rbegin()[1]),
      [&](kernel::AttentionOp many) { return scheduleManyQueries(many, target); },
      [&](kernel::AttentionOp few) { return scheduleJoin(few, target); });
}

/// A register tile is some heads by some vectors of a value.
LogicalResult AttentionPartsKernel::schedule(kernel::KernelOp kernelOp, const Target &target,
                                             Strategy) const {
  auto op = cast<kernel::AttentionPartsOp>(*kernelOp);
  constexpr int64_t mostHeads = 4, mostVectors = 8;
  int64_t heads = op.getHeadsAttr().getInt(), rows = divideEvenly(heads, 1, mostHeads);
  int64_t vectors = std::min((target.vectorRegisters - 2) / (rows + 1), mostVectors);
  op.setRegisters(ArrayRef<int64_t>{rows, vectors * target.vectorBytes / 4});
  op.setInstructionAttr(nameInstruction(target, EncodingAttr::getF32(op.getContext())));
  SmallVector<int64_t> value = getExtents(getSizes(op.getValue())), tile = {1, 1, 1};
  double cycles = static_cast<double>(std::min(value.rbegin()[1], keysInPart) * heads) *
                  static_cast<double>(value.back() + 16) * 4 /
                  static_cast<double>(target.vectorBytes);
  SmallVector<int64_t> block = {1, 1, getExtents(op.getDomain())[2]};
  return applySchedule(op, {growBlock(op.getDomain(), block, cycles), tile, {}}, target);
}

} // namespace inlay
