// Gives each group of ops that work in any order of axes the order that needs the fewest
// transposes. An order is the permutation that transposes the group's present tensors into its new
// ones.
#include "Groups.h"
#include "WeightOnly.h"
#include "inlay/Dialect/Builders.h"
#include "inlay/Dialect/ControlFlow.h"
#include "inlay/Dialect/Rewriting.h"
#include "inlay/Transforms/Passes.h"

#include "mlir/Dialect/Utils/IndexingUtils.h"
#include "mlir/IR/TypeUtilities.h"
#include "mlir/Transforms/GreedyPatternRewriteDriver.h"
#include "llvm/ADT/TypeSwitch.h"

namespace inlay {

#define GEN_PASS_DEF_CHOOSELAYOUTPASS
#include "inlay/Transforms/Passes.h.inc"

namespace {

bool worksInAnyOrder(Operation *op) {
  return isa<MapOp, PadOp, ConcatOp, SliceOp, BroadcastOp, ReduceOp, SoftmaxOp, NormOp>(op);
}

/// The operands whose axes are the result's: not a map's tables, nor a pad's value.
MutableArrayRef<OpOperand> getAlignedOperands(Operation *op) {
  if (auto map = dyn_cast<MapOp>(op))
    return op->getOpOperands().take_front(map.getInputs().size());
  return op->getOpOperands().drop_back(isa<PadOp>(op) ? 1 : 0);
}

bool isAligned(OpOperand &use) {
  return use.getOperandNumber() < getAlignedOperands(use.getOwner()).size();
}

/// Whether the user reads a transposed operand at no real cost: a table, or one that it broadcasts.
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
  // A transpose that moved only axes of size 1, in its canonical form.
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
      .Case<ConcatOp, SoftmaxOp, NormOp>(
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

  /// The best order, or none if the present one is as good.
  std::optional<Permutation> chooseOrder() const {
    SmallVector<Permutation> tried = {identity};
    Permutation best = identity;
    Cost least = getCost(identity);
    for (const Border &border : borders) {
      if (llvm::is_contained(tried, border.order))
        continue;
      tried.push_back(border.order);
      if (Cost cost = getCost(border.order); cost < least) {
        least = cost;
        best = border.order;
      }
    }
    return best == identity ? std::nullopt : std::optional(best);
  }

  /// Puts transposes on the whole border. Returns them, and the views beside them.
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
  struct Border {
    Shape shape;
    Permutation order;
    bool isInput;
    /// Whether ops outside need it in the group's present order anyway.
    bool isShared;

    bool agreesWith(ArrayRef<int64_t> other) const {
      return withoutUnitAxes(order, shape) == withoutUnitAxes(other, shape);
    }
  };

  /// Passes over memory that is out of order, and then views left above the group.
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
    borders.push_back({getShape(tensor), getSourceOrder(tensor), /*isInput=*/true, isShared});
  }

  void addOutputs(Value tensor) {
    size_t first = borders.size();
    for (OpOperand &use : tensor.getUses()) {
      if (isInternal(use) || isFree(use))
        continue;
      Permutation order = getWantedOrder(tensor, use.getOwner());
      if (llvm::none_of(ArrayRef(borders).drop_front(first),
                        [&](const Border &border) { return border.agreesWith(order); }))
        borders.push_back({getShape(tensor), order, /*isInput=*/false, /*isShared=*/false});
    }
  }

  Cost getCost(ArrayRef<int64_t> order) const {
    Cost cost;
    for (const Border &border : borders) {
      cost.first += !border.agreesWith(order) &&
                    !(border.isShared && llvm::is_sorted(withoutUnitAxes(order, border.shape)));
      cost.second += border.isInput && ArrayRef(border.order) != order;
    }
    // These two work along rows, which should lie together.
    for (Operation *op : members)
      llvm::TypeSwitch<Operation *>(op).Case<SoftmaxOp, NormOp>([&](auto rowwise) {
        Permutation axes = withoutUnitAxes(order, getShape(rowwise.getType()));
        cost.first += !axes.empty() && axes.back() != rowwise.getAxisAttr().getInt();
      });
    return cost;
  }

  SetVector<Operation *> members;
  Permutation identity;
  std::vector<Border> borders;
};

void chooseLayout(func::FuncOp graph, const FrozenRewritePatternSet &viewPatterns) {
  WeightOnlyValues weightOnly = findWeightOnlyValues(graph);
  OperandSet weightUses;
  Groups groups;
  // The users of one transpose decide together, or each would get a copy of it.
  DenseMap<Value, Operation *> firstUsers;
  for (Operation &op : getGraphOps(graph)) {
    if (!worksInAnyOrder(&op) || weightOnly.contains(op.getResult(0)))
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
    // The border is simplified at once, so that the next group sees which transposes are left.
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
