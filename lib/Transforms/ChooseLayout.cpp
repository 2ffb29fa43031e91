// Gives each group of ops that work in any order of axes the order that needs the fewest
// transposes. An order is the permutation from the group's current axes to its new ones.
#include "inlay/Dialect/Inlay/Builders.h"
#include "inlay/Dialect/Inlay/ControlFlow.h"
#include "inlay/Dialect/Inlay/Rewriting.h"
#include "inlay/Transforms/Groups.h"
#include "inlay/Transforms/Passes.h"
#include "inlay/Transforms/WeightOnly.h"

#include "mlir/Dialect/Utils/IndexingUtils.h"
#include "mlir/IR/TypeUtilities.h"
#include "mlir/Transforms/GreedyPatternRewriteDriver.h"
#include "llvm/ADT/TypeSwitch.h"

namespace inlay {

#define GEN_PASS_DEF_CHOOSELAYOUTPASS
#include "inlay/Transforms/Passes.h.inc"

namespace {

bool worksInAnyOrder(Operation *op) {
  // As in a resize. A matrix is more likely a table, whose rows should stay whole.
  if (auto gather = dyn_cast<GatherOp>(op))
    return getRank(gather.getIndices()) == 1 && getRank(gather.getInput()) > 2;
  return isa<MapOp, PadOp, ConcatOp, SliceOp, BroadcastOp, ReduceOp, SoftmaxOp, NormOp>(op);
}

/// The operands whose axes correspond to the result's. That leaves out a map's tables, a pad's
/// value and a gather's indices.
MutableArrayRef<OpOperand> getAlignedOperands(Operation *op) {
  if (auto map = dyn_cast<MapOp>(op))
    return op->getOpOperands().take_front(map.getInputs().size());
  return op->getOpOperands().drop_back(isa<PadOp, GatherOp>(op) ? 1 : 0);
}

bool isAligned(OpOperand &use) {
  return use.getOperandNumber() < getAlignedOperands(use.getOwner()).size();
}

/// Whether a transpose of this operand costs almost nothing, because it is a table or is broadcast.
bool isFree(OpOperand &use) {
  Operation *user = use.getOwner();
  return isa<MapOp, BroadcastOp>(user) &&
         (!isAligned(use) || getShape(use.get()) != getShape(user->getResult(0)));
}

Permutation getIdentity(Value tensor) { return getAllAxes(getRank(tensor)); }

/// The order that a tensor had before the view that made it.
Permutation getSourceOrder(Value tensor) {
  if (auto transpose = tensor.getDefiningOp<TransposeOp>())
    return invertPermutationVector(transpose.getPermutation());
  auto reshape = tensor.getDefiningOp<ReshapeOp>();
  if (!reshape || getRank(reshape.getInput()) != getRank(tensor))
    return getIdentity(tensor);
  Shape from = getShape(reshape.getInput()), to = getShape(tensor);
  if (!differInUnitAxes(from, to))
    return getIdentity(tensor);
  // This reshape is the canonical form of a transpose that moved only axes of size 1.
  Permutation order, unused = getIdentity(tensor);
  for (const Dim &size : from) {
    auto *match = llvm::find_if(unused, [&](int64_t axis) { return to[axis] == size; });
    order.push_back(*match);
    unused.erase(match);
  }
  return order;
}

/// The order into which a user transposes a tensor, maybe after it adds or drops axes of size 1.
Permutation getWantedOrder(Value tensor, Operation *user) {
  if (auto transpose = dyn_cast<TransposeOp>(user))
    return Permutation(transpose.getPermutation());
  Permutation order = getIdentity(tensor);
  auto transpose = isa<ReshapeOp>(user)
                       ? dyn_cast_if_present<TransposeOp>(getOnlyUser(user->getResult(0)))
                       : nullptr;
  if (!transpose)
    return order;
  Shape shape = getShape(tensor), reshaped = getShape(transpose.getInput());
  if (!differInUnitAxes(shape, reshaped))
    return order;
  Permutation axes = getNonUnitAxes(shape), renamed = getNonUnitAxes(reshaped);
  for (auto [slot, axis] : llvm::zip(axes, withoutUnitAxes(transpose.getPermutation(), reshaped)))
    order[slot] = axes[llvm::find(renamed, axis) - renamed.begin()];
  return order;
}

DimsAttr permuteDims(DimsAttr dims, ArrayRef<int64_t> order) {
  return DimsAttr::get(dims.getContext(), applyPermutation(ArrayRef<Dim>(dims.getDims()), order));
}

/// Permutes the op's attributes and its result's type.
void permuteOp(Operation *op, ArrayRef<int64_t> order) {
  Permutation renamed = invertPermutationVector(order);
  llvm::TypeSwitch<Operation *>(op)
      .Case([&](MapOp map) {
        map.walk([&](IndexOp index) { index.setAxis(renamed[index.getAxis()]); });
      })
      .Case([&](PadOp pad) { pad.setLowAttr(permuteDims(pad.getLow(), order)); })
      .Case([&](SliceOp slice) {
        slice.setStartsAttr(permuteDims(slice.getStarts(), order));
        slice.setSteps(applyPermutation(slice.getSteps(), order));
      })
      .Case([&](ReduceOp reduce) {
        Permutation axes;
        for (int64_t axis : reduce.getAxes())
          axes.push_back(renamed[axis]);
        llvm::sort(axes);
        reduce.setAxes(axes);
      })
      .Case<ConcatOp, GatherOp, SoftmaxOp, NormOp>(
          [&](auto other) { other.setAxis(renamed[other.getAxis()]); });
  Value result = op->getResult(0);
  result.setType(getTensorType(applyPermutation(ArrayRef<Dim>(getShape(result)), order),
                               getElementTypeOrSelf(result)));
}

using OperandSet = DenseSet<OpOperand *>;

class Group {
public:
  /// `weightUses` are the operands that depend only on weights.
  Group(ArrayRef<Operation *> ops, const OperandSet &weightUses)
      : members(ops.begin(), ops.end()), identity(getIdentity(ops.front()->getResult(0))) {
    DenseSet<Value> seen;
    for (Operation *op : ops) {
      for (OpOperand &use : getAlignedOperands(op))
        if (!isInternal(use) && !isFree(use) && !weightUses.contains(&use) &&
            seen.insert(use.get()).second)
          addInput(use.get());
      addOutputs(op->getResult(0));
    }
  }

  /// The best order, or none if the current one is as good.
  std::optional<Permutation> chooseOrder() const {
    SmallVector<Permutation> tried = {identity};
    Permutation best = identity;
    Cost least = getCost(identity);
    for (const Boundary &boundary : boundaries) {
      if (llvm::is_contained(tried, boundary.order))
        continue;
      tried.push_back(boundary.order);
      if (Cost cost = getCost(boundary.order); cost < least) {
        least = cost;
        best = boundary.order;
      }
    }
    return best == identity ? std::nullopt : std::optional(best);
  }

  /// Permutes the group's ops, and transposes all of its inputs and outputs. Returns those
  /// transposes and the views next to them, for the caller to simplify.
  SetVector<Operation *> apply(ArrayRef<int64_t> order) const {
    SetVector<Operation *> views;
    auto note = [&](Operation *op) {
      if (isa_and_present<TransposeOp, ReshapeOp>(op))
        views.insert(op);
    };
    DenseMap<Value, Value> transposed;
    for (Operation *op : members) {
      OpBuilder builder(op);
      for (OpOperand &use : getAlignedOperands(op)) {
        if (isInternal(use))
          continue;
        Value &input = transposed[use.get()];
        if (!input)
          input = buildTranspose(builder, op->getLoc(), use.get(), order);
        note(use.get().getDefiningOp());
        note(input.getDefiningOp());
        use.set(input);
      }

      permuteOp(op, order);
      builder.setInsertionPointAfter(op);
      Value result = op->getResult(0);
      Value restored =
          buildTranspose(builder, op->getLoc(), result, invertPermutationVector(order));
      result.replaceUsesWithIf(restored, [&](OpOperand &use) {
        return !isInternal(use) && use.getOwner() != restored.getDefiningOp();
      });
      note(restored.getDefiningOp());
      for (Operation *user : restored.getUsers()) {
        note(user);
        if (isa<ReshapeOp>(user))
          llvm::for_each(user->getUsers(), note);
      }
    }
    return views;
  }

private:
  /// A tensor that enters or leaves the group, and the order that it has outside.
  struct Boundary {
    Shape shape;
    Permutation order;
    bool isInput;
    /// Whether ops outside also use it in the group's current order, so that its transpose stays
    /// whatever the group chooses.
    bool isShared;

    bool agreesWith(ArrayRef<int64_t> other) const {
      return withoutUnitAxes(order, shape) == withoutUnitAxes(other, shape);
    }
  };

  /// Compared in this order: the number of transposes and strided reductions, and the number of
  /// views left on the group's inputs.
  using Cost = std::pair<int64_t, int64_t>;

  bool isInternal(OpOperand &use) const {
    return members.contains(use.getOwner()) && members.contains(use.get().getDefiningOp()) &&
           isAligned(use);
  }

  void addInput(Value tensor) {
    bool isShared =
        tensor.getDefiningOp<TransposeOp>() && llvm::any_of(tensor.getUses(), [&](OpOperand &use) {
          return !members.contains(use.getOwner()) && !isFree(use);
        });
    boundaries.push_back({getShape(tensor), getSourceOrder(tensor), /*isInput=*/true, isShared});
  }

  void addOutputs(Value tensor) {
    size_t first = boundaries.size();
    for (OpOperand &use : tensor.getUses()) {
      if (isInternal(use) || isFree(use))
        continue;
      Permutation order = getWantedOrder(tensor, use.getOwner());
      if (llvm::none_of(ArrayRef(boundaries).drop_front(first),
                        [&](const Boundary &boundary) { return boundary.agreesWith(order); }))
        boundaries.push_back({getShape(tensor), order, /*isInput=*/false, /*isShared=*/false});
    }
  }

  Cost getCost(ArrayRef<int64_t> order) const {
    Cost cost;
    for (const Boundary &boundary : boundaries) {
      cost.first += !boundary.agreesWith(order) &&
                    !(boundary.isShared && llvm::is_sorted(withoutUnitAxes(order, boundary.shape)));
      cost.second += boundary.isInput && ArrayRef(boundary.order) != order;
    }
    // Softmax and norm are fast only along the innermost axis.
    for (Operation *op : members)
      llvm::TypeSwitch<Operation *>(op).Case<SoftmaxOp, NormOp>([&](auto rowwise) {
        Permutation axes = withoutUnitAxes(order, getShape(rowwise.getType()));
        cost.first += !axes.empty() && axes.back() != rowwise.getAxisAttr().getInt();
      });
    return cost;
  }

  SetVector<Operation *> members;
  Permutation identity;
  std::vector<Boundary> boundaries;
};

void chooseLayout(func::FuncOp graph, const FrozenRewritePatternSet &viewPatterns) {
  WeightOnlyValues weightOnly = findWeightOnlyValues(graph);
  OperandSet weightUses;
  Groups groups;
  // The users of one transpose decide together, or each would get a copy of it.
  DenseMap<Value, Operation *> firstUsers;
  for (Operation &op : getGraphOps(graph)) {
    if (!worksInAnyOrder(&op) || weightOnly.contains(op.getResult(0)) ||
        (isa<GatherOp>(op) && weightOnly.contains(op.getOperand(0))))
      continue;
    groups.add(&op);
    for (OpOperand &use : getAlignedOperands(&op)) {
      Operation *source = use.get().getDefiningOp();
      if (weightOnly.contains(use.get()))
        weightUses.insert(&use);
      else if (!isFree(use) && groups.contains(source))
        groups.join(&op, source);
      else if (!isFree(use) && isa_and_present<TransposeOp>(source))
        groups.join(&op, firstUsers.try_emplace(use.get(), &op).first->second);
    }
  }

  GreedyRewriteConfig config;
  config.setScope(&graph.getBody()).setStrictness(GreedyRewriteStrictness::ExistingAndNewOps);
  for (ArrayRef<Operation *> ops : std::move(groups).take()) {
    Group group(ops, weightUses);
    // Simplify the new transposes at once, so that the next group sees which are left.
    if (std::optional<Permutation> order = group.chooseOrder())
      (void)applyOpPatternsGreedily(group.apply(*order).getArrayRef(), viewPatterns, config);
  }
}

struct ChooseLayout : impl::ChooseLayoutPassBase<ChooseLayout> {
  void runOnOperation() override {
    RewritePatternSet patterns(&getContext());
    ReshapeOp::getCanonicalizationPatterns(patterns, &getContext());
    TransposeOp::getCanonicalizationPatterns(patterns, &getContext());
    FrozenRewritePatternSet frozen(std::move(patterns));
    for (func::FuncOp graph : getOperation().getOps<func::FuncOp>())
      chooseLayout(graph, frozen);
  }
};

} // namespace
} // namespace inlay
