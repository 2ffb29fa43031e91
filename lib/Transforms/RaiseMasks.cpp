// Gives attention the range of keys that each query sees: from the formula of its mask, or else
// from the mask's values.
#include "MaskFormula.h"
#include "inlay/Transforms/Passes.h"

namespace inlay {

#define GEN_PASS_DEF_RAISEMASKSPASS
#include "inlay/Transforms/Passes.h.inc"

namespace {

/// A formula of type i1, and the value that it has where a key is seen.
struct Condition {
  const MaskFormula *formula;
  bool holds;
};

/// The key is seen only where `greater - lesser >= least`. One of the two rises with the key.
struct Bound {
  const MaskFormula *greater, *lesser;
  int64_t least;
  bool isLower;
};

/// A bias that is `hidden` unless all bounds and conditions hold, and then the sum of `addends`.
struct Mask {
  std::optional<double> hidden;
  SmallVector<Bound> bounds;
  /// Those that are the same for all keys, and those that are for all queries.
  SmallVector<Condition> ofQuery, ofKey;
  SmallVector<const MaskFormula *> addends;

  bool addBound(const MaskFormula &formula, bool holds) {
    using enum arith::CmpIPredicate;
    auto comparison = formula.as<arith::CmpIOp>();
    if (!comparison)
      return false;
    arith::CmpIPredicate predicate =
        holds ? comparison.getPredicate() : arith::invertPredicate(comparison.getPredicate());
    const MaskFormula *greater = formula.operands.data(), *lesser = greater + 1;
    if (predicate == slt || predicate == sle)
      std::swap(greater, lesser);
    std::optional<int64_t> rise = greater->getSlope(), fall = lesser->getSlope();
    if (!llvm::is_contained({slt, sle, sgt, sge}, predicate) || !rise || !fall ||
        std::abs(*rise - *fall) != 1)
      return false;
    bounds.push_back({greater, lesser, predicate == slt || predicate == sgt, *rise > *fall});
    return true;
  }

  bool addCondition(const MaskFormula &formula, bool holds) {
    if (!formula.followsKey || !formula.followsQuery) {
      (formula.followsKey ? ofKey : ofQuery).push_back({&formula, holds});
      return true;
    }
    ArrayRef<MaskFormula> operands = formula.operands;
    if (holds ? formula.as<arith::AndIOp>() != nullptr : formula.as<arith::OrIOp>() != nullptr)
      return addCondition(operands[0], holds) && addCondition(operands[1], holds);
    if (formula.as<arith::XOrIOp>() && operands[1].getNumber())
      return addCondition(operands[0], holds == (operands[1].getNumber() == 0));
    return addBound(formula, holds);
  }

  bool addBias(const MaskFormula &formula) {
    if (!formula.followsKey || !formula.followsQuery) {
      if (formula.getNumber() != 0)
        addends.push_back(&formula);
      return true;
    }
    ArrayRef<MaskFormula> operands = formula.operands;
    if (formula.as<arith::SelectOp>())
      for (bool holds : {true, false}) {
        std::optional<double> other = operands[holds ? 2 : 1].getNumber();
        if (other && *other <= hidingBias && hidden.value_or(*other) == *other) {
          hidden = other;
          return addCondition(operands[0], holds) && addBias(operands[holds ? 1 : 2]);
        }
      }
    // Only -inf stays as it is, whatever is added.
    if (formula.as<arith::AddFOp>())
      return addBias(operands[0]) && addBias(operands[1]) && hidden == -INFINITY;
    return false;
  }
};

struct Raised {
  Value bias, visible;
  FloatAttr hidden;
};

Scalar holdsAll(Scalar truth, ArrayRef<Condition> conditions, ArrayRef<Scalar> values) {
  for (auto [condition, value] : llvm::zip(conditions, values))
    truth = truth & (condition.holds ? value : ~value);
  return truth;
}

SmallVector<const MaskFormula *> getFormulas(ArrayRef<Condition> conditions) {
  return llvm::map_to_vector(conditions, [](Condition condition) { return condition.formula; });
}

Value buildRange(Emitter &e, const Mask &mask, Shape shape) {
  Dim keys = std::exchange(shape.back(), 1);
  SmallVector<const MaskFormula *> formulas = getFormulas(mask.ofQuery);
  for (const Bound &bound : mask.bounds)
    formulas.append({bound.greater, bound.lesser});
  auto buildEnd = [&](bool isLower) {
    return buildFromFormulas(e, shape, formulas, [&](const MapScope &x, ArrayRef<Scalar> values) {
      Type i64 = e.builder.getI64Type();
      Scalar all = convert(x.dim(keys), i64), none = all.constant(0), end = isLower ? none : all;
      ArrayRef<Scalar> sides = values.drop_front(mask.ofQuery.size());
      for (auto [number, bound] : llvm::enumerate(mask.bounds)) {
        if (bound.isLower != isLower)
          continue;
        // By how much the first key is inside the bound.
        Scalar greater = convert(sides[2 * number], i64);
        Scalar room =
            greater - convert(sides[2 * number + 1], i64) - static_cast<double>(bound.least);
        end = isLower ? maximum(end, -room) : minimum(end, room + 1);
      }
      end = maximum(minimum(end, all), none);
      if (!isLower)
        end = choose(holdsAll(equal(none, none), mask.ofQuery, values), end, none);
      return convert(end, e.builder.getI32Type());
    });
  };
  Value first = buildEnd(true);
  return buildConcat(e.builder, e.loc, {first, buildEnd(false)}, std::ssize(shape) - 1);
}

std::optional<Raised> raiseFormula(Emitter &e, Value bias) {
  MaskFormula formula = MaskFormula::read(bias);
  Mask mask;
  Shape shape = getShape(bias);
  if (shape.back().lowerBound() < 1 || !mask.addBias(formula) || mask.bounds.empty() ||
      !mask.hidden)
    return std::nullopt;
  Raised raised = {
      {}, buildRange(e, mask, shape), e.builder.getF32FloatAttr(static_cast<float>(*mask.hidden))};
  SmallVector<const MaskFormula *> formulas = getFormulas(mask.ofKey);
  llvm::append_range(formulas, mask.addends);
  if (!formulas.empty())
    raised.bias =
        buildFromFormulas(e, shape, formulas, [&](const MapScope &x, ArrayRef<Scalar> values) {
          Scalar sum = x.constant(e.builder.getF32Type(), 0);
          Scalar isSeen = holdsAll(equal(sum, sum), mask.ofKey, values);
          for (Scalar addend : values.drop_front(mask.ofKey.size()))
            sum = sum + addend;
          return choose(isSeen, sum, sum.constant(*mask.hidden));
        });
  return raised;
}

/// From the first key whose bias does not hide it to the last.
Value measureRange(Emitter &e, Value bias) {
  Shape shape = getShape(bias);
  int64_t axis = std::ssize(shape) - 1;
  Type i32 = e.builder.getI32Type();
  auto findEnd = [&](bool isLower) {
    Value ends = e.map(shape, bias, {}, [&](const MapScope &x) {
      Scalar key = convert(x.index(axis), i32), isHidden = x[0] <= x[0].constant(hidingBias);
      return isLower ? choose(isHidden, convert(x.dim(shape.back()), i32), key)
                     : choose(isHidden, key.constant(0), key + 1);
    });
    return e.reduce(ends, isLower ? Combiner::Min : Combiner::Max, axis);
  };
  Value first = findEnd(true);
  return buildConcat(e.builder, e.loc, {first, findEnd(false)}, axis);
}

struct RaiseMasks : impl::RaiseMasksPassBase<RaiseMasks> {
  void runOnOperation() override {
    // With fewer keys, the kernel has next to nothing to skip.
    constexpr int64_t fewestKeysToMeasure = 256;
    DenseMap<Value, std::optional<Raised>> raised;
    getOperation().walk([&](AttentionOp op) {
      Value bias = op.getBias();
      if (!bias || op.getVisible() || !getElementTypeOrSelf(bias).isF32())
        return;
      Shape shape = getShape(bias);
      if (shape.back() == 1 || shape.rbegin()[1] == 1)
        return;
      OpBuilder builder(op);
      Emitter e(builder, bias.getLoc());
      auto [known, isNew] = raised.try_emplace(bias);
      if (isNew)
        known->second = raiseFormula(e, bias);
      auto countRows = [](Value matrices) {
        return product(ArrayRef<Dim>(getShape(matrices)).drop_back());
      };
      if (!known->second && shape.back().lowerBound() > 0 &&
          shape.back().upperBound() >= fewestKeysToMeasure && countRows(bias) != countRows(op))
        known->second = {bias, measureRange(e, bias), {}};
      if (!known->second)
        return;
      op.getBiasMutable().clear();
      if (known->second->bias)
        op.getBiasMutable().assign(known->second->bias);
      op.getVisibleMutable().assign(known->second->visible);
      op.setHiddenAttr(known->second->hidden);
    });
  }
};

} // namespace
} // namespace inlay
