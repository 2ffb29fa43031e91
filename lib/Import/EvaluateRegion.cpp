// Evaluates a map's region: numbers through each op's own folder, and symbols through Dim.
#include "Evaluator.h"
#include "SizeFormula.h"

namespace inlay {
namespace {

/// Keeps a chain of multiplications from building an expression of exponential size.
constexpr size_t maxDimLength = 600;

/// Whether lhs < rhs for all values of the symbols. The bounds come first, since the difference
/// may wrap.
bool isAlwaysLess(const Dim &lhs, const Dim &rhs) {
  return lhs.upperBound() < rhs.lowerBound() ||
         (lhs.lowerBound() < rhs.upperBound() && (rhs - lhs).lowerBound() > 0);
}

bool isNeverLess(const Dim &lhs, const Dim &rhs) { return Dim::max(lhs, rhs) == lhs; }

std::optional<bool> decide(arith::CmpIPredicate test, const Dim &lhs, const Dim &rhs) {
  auto answer = [](bool always, bool never) {
    return always || never ? std::optional(always) : std::nullopt;
  };
  using Test = arith::CmpIPredicate;
  switch (test) {
  case Test::eq:
    return answer(lhs == rhs, isAlwaysLess(lhs, rhs) || isAlwaysLess(rhs, lhs));
  case Test::ult:
    if (lhs.lowerBound() < 0 || rhs.lowerBound() < 0)
      return std::nullopt;
    [[fallthrough]];
  case Test::slt:
    return answer(isAlwaysLess(lhs, rhs), isNeverLess(lhs, rhs));
  case Test::sgt:
    return decide(Test::slt, rhs, lhs);
  case Test::ne:
  case Test::sle:
  case Test::sge:
    if (std::optional<bool> inverse = decide(arith::invertPredicate(test), lhs, rhs))
      return !*inverse;
    return std::nullopt;
  default:
    return std::nullopt;
  }
}

/// The quotient, rounded toward zero.
std::optional<Dim> divide(const Dim &a, const Dim &b) {
  if (b.upperBound() < 0 && b.lowerBound() > INT64_MIN)
    return divide(0 - a, 0 - b);
  if (std::optional<Dim> exact = a.exactDiv(b); exact || b.lowerBound() < 1)
    return exact;
  return Dim::max(a, 0).floorDiv(b) - Dim::max(0 - a, 0).floorDiv(b);
}

/// A comparison as a formula that is -1 where it holds, and otherwise 0.
std::optional<Dim> spellTruth(arith::CmpIPredicate test, const Dim &lhs, const Dim &rhs) {
  for (const Dim &side : {lhs, rhs})
    if (side.lowerBound() <= -maxSize || side.upperBound() >= maxSize)
      return std::nullopt;
  auto isLess = [](const Dim &a, const Dim &b) { return Dim::max(Dim::min(a - b, 0), -1); };
  using Test = arith::CmpIPredicate;
  switch (test) {
  case Test::slt:
    return isLess(lhs, rhs);
  case Test::sle:
    return isLess(lhs, rhs + 1);
  case Test::sgt:
    return isLess(rhs, lhs);
  case Test::sge:
    return isLess(rhs, lhs + 1);
  case Test::ne:
    return Dim::min(isLess(lhs, rhs), isLess(rhs, lhs));
  case Test::eq:
    return Dim::max(isLess(lhs, rhs + 1), isLess(rhs, lhs + 1));
  default:
    return std::nullopt;
  }
}

/// An op that makes or uses a truth which depends on symbols.
std::optional<Dim> evaluateOpenTruth(Operation *op, ArrayRef<Attribute> operands) {
  using Result = std::optional<Dim>;
  if (!llvm::all_of(operands, llvm::IsaPred<IntegerAttr, DimAttr>))
    return std::nullopt;
  Shape x(llvm::map_range(operands, getDim));
  if (auto compare = dyn_cast<arith::CmpIOp>(op))
    return spellTruth(compare.getPredicate(), x[0], x[1]);
  if (!op->getOperand(0).getType().isInteger(1))
    return std::nullopt;
  return llvm::TypeSwitch<Operation *, Result>(op)
      .Case([&](arith::SelectOp) { return x[2] + (x[2] - x[1]) * x[0]; })
      .Case([&](arith::AndIOp) { return Dim::max(x[0], x[1]); })
      .Case([&](arith::OrIOp) { return Dim::min(x[0], x[1]); })
      .Case(
          [&](arith::XOrIOp) { return Dim::max(Dim::min(x[0], x[1]), -1 - Dim::max(x[0], x[1])); })
      .Case([&](arith::ExtUIOp) { return 0 - x[0]; })
      .Default([](Operation *) { return Result(); });
}

/// An integer op, some of whose operands depend on symbols.
std::optional<Dim> evaluateSymbolic(Operation *op, const Dim &a, const Dim &b) {
  using Result = std::optional<Dim>;
  return llvm::TypeSwitch<Operation *, Result>(op)
      .Case([&](arith::AddIOp) { return a + b; })
      .Case([&](arith::SubIOp) { return a - b; })
      .Case([&](arith::MulIOp) { return a * b; })
      .Case([&](arith::DivSIOp) { return divide(a, b); })
      .Case([&](arith::RemSIOp) {
        Result quotient = divide(a, b);
        return quotient ? Result(a - *quotient * b) : Result();
      })
      .Case([&](arith::MaxSIOp) { return Dim::max(a, b); })
      .Case([&](arith::MinSIOp) { return Dim::min(a, b); })
      .Case<arith::IndexCastOp, arith::ExtSIOp, arith::TruncIOp>([&](auto) { return a; })
      .Case([&](arith::CmpIOp compare) {
        std::optional<bool> answer = decide(compare.getPredicate(), a, b);
        return answer ? Result(*answer ? -1 : 0) : Result();
      })
      .Default([](Operation *) { return Result(); });
}

class RegionEvaluator {
public:
  RegionEvaluator(ArrayRef<const Elements *> tables, ArrayRef<int64_t> position, bool hasOpenTruths)
      : tables(tables), position(position), hasOpenTruths(hasOpenTruths) {}

  Attribute run(Block &body, ArrayRef<Attribute> inputs) {
    for (auto [argument, input] : llvm::zip(body.getArguments(), inputs))
      known[argument] = input;
    for (Operation &op : body.without_terminator()) {
      if (op.getNumRegions() != 0)
        return {};
      if (auto require = dyn_cast<RequireOp>(op)) {
        Attribute holds = known.lookup(require.getCondition());
        if (!holds || getDim(holds) != -1)
          return {};
        continue;
      }
      Attribute result = evaluate(&op);
      known[op.getResult(0)] = result;
    }
    return known.lookup(body.getTerminator()->getOperand(0));
  }

private:
  Attribute extract(ExtractOp op) {
    auto table = cast<BlockArgument>(op.getTable());
    int64_t flat = 0;
    for (auto [index, size] : llvm::zip(op.getIndices(), op.getTable().getType().getShape())) {
      auto at = dyn_cast_if_present<IntegerAttr>(known.lookup(index));
      if (!at || at.getInt() < 0 || at.getInt() >= size)
        return {};
      flat = flat * size + at.getInt();
    }
    size_t firstTable = table.getOwner()->getNumArguments() - tables.size();
    return (*tables[table.getArgNumber() - firstTable])[flat];
  }

  Attribute evaluateOnSymbols(Operation *op, ArrayRef<Attribute> operands) const {
    Type type = op->getResult(0).getType();
    std::optional<Dim> result;
    if (!isa<arith::SelectOp>(op))
      result = evaluateSymbolic(op, getDim(operands.front()), getDim(operands.back()));
    if (result || !hasOpenTruths)
      return result ? getElement(type, *result) : Attribute();
    result = evaluateOpenTruth(op, operands);
    if (!result)
      return {};
    bool isOpenTruth = type.isInteger(1) && !result->isConstant();
    return getElement(isOpenTruth ? IndexType::get(op->getContext()) : type, *result);
  }

  Attribute evaluate(Operation *op) {
    Type type = op->getResult(0).getType();
    if (auto index = dyn_cast<IndexOp>(op))
      return IntegerAttr::get(type, position[index.getAxis()]);
    if (auto dim = dyn_cast<DimOp>(op))
      return getElement(type, dim.getValue().getValue());
    if (auto read = dyn_cast<ExtractOp>(op))
      return extract(read);

    auto operands =
        llvm::map_to_vector(op->getOperands(), [&](Value v) { return known.lookup(v); });
    // These two may have a known result even if an operand is unknown.
    if (isa<arith::SelectOp>(op) && isa_and_present<IntegerAttr>(operands[0]))
      return operands[getDim(operands[0]) == 0 ? 2 : 1];
    if (isa<arith::AndIOp>(op))
      for (Attribute operand : operands)
        if (operand && getDim(operand) == 0)
          return operand;
    if (llvm::is_contained(operands, Attribute()))
      return {};

    if (llvm::any_of(operands, isSizeFormula) ||
        (isa<arith::SIToFPOp>(op) && isa<DimAttr>(operands[0])))
      return evaluateSizeFormula(op, operands);
    if (llvm::any_of(operands, llvm::IsaPred<DimAttr>))
      return evaluateOnSymbols(op, operands);
    // The folder of truncf declines to round.
    if (isa<arith::TruncFOp>(op))
      return FloatAttr::get(type, cast<FloatAttr>(operands[0]).getValueAsDouble());
    SmallVector<OpFoldResult> folded;
    if (failed(op->fold(operands, folded)))
      return {};
    // No result means that the folder simplified the op in place.
    if (folded.empty())
      return evaluate(op);
    if (auto value = dyn_cast<Value>(folded[0]))
      return known.lookup(value);
    auto number = cast<Attribute>(folded[0]);
    return isa<IntegerAttr, FloatAttr>(number) ? number : Attribute();
  }

  ArrayRef<const Elements *> tables;
  ArrayRef<int64_t> position;
  bool hasOpenTruths;
  llvm::SmallDenseMap<Value, Attribute, 32> known;
};

} // namespace

Dim getDim(Attribute element) {
  if (auto dim = dyn_cast<DimAttr>(element))
    return dim.getValue();
  return cast<IntegerAttr>(element).getValue().getSExtValue();
}

Attribute getElement(Type type, const Dim &value) {
  auto bits = static_cast<unsigned>(type.isIndex() ? 64 : type.getIntOrFloatBitWidth());
  if (!llvm::isIntN(bits, value.lowerBound()) || !llvm::isIntN(bits, value.upperBound()))
    return {};
  if (value.isConstant())
    return IntegerAttr::get(type, APInt(bits, value.lowerBound(), /*isSigned=*/true));
  if (bits == 1 || value.str().size() > maxDimLength)
    return {};
  return DimAttr::get(type.getContext(), value);
}

Attribute evaluateRegion(Block &body, ArrayRef<Attribute> inputs, ArrayRef<const Elements *> tables,
                         ArrayRef<int64_t> position, bool hasOpenTruths) {
  return RegionEvaluator(tables, position, hasOpenTruths).run(body, inputs);
}

} // namespace inlay
