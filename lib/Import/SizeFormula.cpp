// Runs a formula for every size in its range, so that no rounding of a float is guessed.
#include "SizeFormula.h"

#include "Evaluator.h"
#include "inlay/Import/Limits.h"

#include "llvm/ADT/StringMap.h"

namespace inlay {
namespace {

constexpr int64_t maxRange = 1 << 20, maxDivisor = 1024, maxSteps = 32;

using Arithmetic = double (*)(double, double);

/// Computes in double, which gives float's own result once it is rounded. A unary op gets its
/// operand twice.
Arithmetic findArithmetic(StringRef name) {
  static const llvm::StringMap<Arithmetic> table = {
      {"arith.sitofp", [](double a, double) { return a; }},
      {"arith.extf", [](double a, double) { return a; }},
      {"arith.truncf", [](double a, double) { return a; }},
      {"arith.negf", [](double a, double) { return -a; }},
      {"arith.addf", [](double a, double b) { return a + b; }},
      {"arith.subf", [](double a, double b) { return a - b; }},
      {"arith.mulf", [](double a, double b) { return a * b; }},
      {"arith.divf", [](double a, double b) { return a / b; }},
      {"arith.maximumf", [](double a, double b) { return std::isnan(b) ? b : std::max(a, b); }},
      {"arith.minimumf", [](double a, double b) { return std::isnan(b) ? b : std::min(a, b); }},
      {"math.floor", [](double a, double) { return std::floor(a); }},
      {"math.ceil", [](double a, double) { return std::ceil(a); }},
      {"math.roundeven", [](double a, double) { return std::nearbyint(a); }}};
  return table.lookup(name);
}

/// A formula is the array [op name, result type, operands...], whose leaves are floats and dims.
ArrayRef<Attribute> getOperands(ArrayAttr formula) { return formula.getValue().drop_front(2); }

/// Finds the one size that formulas depend on. Fails for several, or after too many steps.
bool findSize(ArrayRef<Attribute> formulas, DimAttr &size, int64_t &steps) {
  return llvm::all_of(formulas, [&](Attribute each) {
    if (auto formula = dyn_cast<ArrayAttr>(each)) {
      ++steps;
      return steps <= maxSteps && findSize(getOperands(formula), size, steps);
    }
    auto dim = dyn_cast<DimAttr>(each);
    size = size ? size : dim;
    return dim ? dim == size : isa<FloatAttr>(each);
  });
}

/// The values that a size can take, as `least + stride * number`. An upsampled length has a wide
/// range, but few values.
struct Values {
  int64_t least, stride = 1;
  Dim number;

  explicit Values(const Dim &size) : least(size.lowerBound()), number(size - least) {
    for (const DimToken &token : number.postfix())
      if (token.kind == DimToken::Kind::Constant && token.value > stride &&
          number.exactDiv(token.value))
        stride = token.value;
    number = number.exactDiv(stride).value_or(number);
  }

  int64_t at(int64_t position) const { return least + stride * position; }
  int64_t count() const { return number.upperBound() + 1; }
};

/// The formula's values, from the least size to the greatest.
std::vector<double> tabulate(Attribute element, const Values &size) {
  std::vector<double> values(size.count());
  if (auto number = dyn_cast<FloatAttr>(element)) {
    std::ranges::fill(values, number.getValueAsDouble());
  } else if (auto formula = dyn_cast<ArrayAttr>(element)) {
    ArrayRef<Attribute> operands = getOperands(formula);
    std::vector<double> first = tabulate(operands.front(), size);
    std::vector<double> last = operands.size() > 1 ? tabulate(operands.back(), size) : first;
    Arithmetic compute = findArithmetic(cast<StringAttr>(formula[0]));
    bool isSingle = cast<TypeAttr>(formula[1]).getValue().isF32();
    for (auto [value, a, b] : llvm::zip(values, first, last))
      value = isSingle ? static_cast<float>(compute(a, b)) : compute(a, b);
  } else {
    for (auto [position, value] : llvm::enumerate(values))
      value = static_cast<double>(size.at(static_cast<int64_t>(position)));
  }
  return values;
}

bool canTabulate(const Dim &size) {
  return size.lowerBound() >= -maxSize && size.upperBound() <= maxSize &&
         Values(size).count() <= maxRange + 1;
}

/// Null unless all sizes give one answer.
Attribute compare(arith::CmpFOp op, ArrayRef<Attribute> operands, const Values &size) {
  std::vector<double> lhs = tabulate(operands[0], size), rhs = tabulate(operands[1], size);
  auto holds = [&](size_t at) {
    return arith::applyCmpPredicate(op.getPredicate(), APFloat(lhs[at]), APFloat(rhs[at]));
  };
  if (!llvm::all_equal(llvm::map_range(llvm::seq(lhs.size()), holds)))
    return {};
  return BoolAttr::get(op.getContext(), holds(0));
}

Attribute truncate(Type type, Attribute formula, const Dim &size) {
  Values sizes(size);
  std::vector<double> values = tabulate(formula, sizes);
  if (!llvm::all_of(values, [](double value) { return std::abs(value) <= maxSize; }))
    return {};
  std::optional<Dim> quotient = fitQuotient(size, [&](int64_t at) {
    return static_cast<int64_t>(values[(at - sizes.least) / sizes.stride]);
  });
  return quotient ? getElement(type, *quotient) : Attribute();
}

} // namespace

std::optional<Dim> fitQuotient(const Dim &size, function_ref<int64_t(int64_t)> valueOfSize) {
  if (!canTabulate(size))
    return std::nullopt;
  Values sizes(size);
  auto value = [&](int64_t position) { return valueOfSize(sizes.at(position)); };
  int64_t first = value(0), unit = 0, run = sizes.count() - 1;
  if (run == 0)
    return Dim(first);
  for (int64_t at : llvm::seq_inclusive<int64_t>(0, run)) {
    // This keeps the products below from overflowing.
    if (std::abs(value(at)) > maxSize)
      return std::nullopt;
    unit = std::gcd(unit, value(at) - first);
  }
  if (unit == 0)
    return Dim(first);
  auto units = [&](int64_t at) { return (value(at) - first) / unit; };
  int64_t rise = units(run);
  for (int64_t divisor : llvm::seq_inclusive<int64_t>(1, maxDivisor)) {
    int64_t factor = llvm::divideFloorSigned(2 * rise * divisor + run, 2 * run);
    // Each size narrows the range of offsets that can still be right.
    int64_t low = INT64_MIN, high = INT64_MAX;
    for (int64_t at = 0; at <= run && low <= high; ++at) {
      int64_t offset = units(at) * divisor - factor * at;
      low = std::max(low, offset);
      high = std::min(high, offset + divisor - 1);
    }
    if (low <= high)
      return (sizes.number * factor + low).floorDiv(divisor) * unit + first;
  }
  return std::nullopt;
}

Attribute evaluateSizeFormula(Operation *op, ArrayRef<Attribute> operands) {
  DimAttr size;
  int64_t steps = 0;
  if (!findSize(operands, size, steps) || !canTabulate(size.getValue()))
    return {};
  Type type = op->getResult(0).getType();
  if (auto test = dyn_cast<arith::CmpFOp>(op))
    return compare(test, operands, Values(size.getValue()));
  if (isa<arith::FPToSIOp>(op))
    return truncate(type, operands[0], size.getValue());
  StringAttr name = op->getName().getIdentifier();
  if (!findArithmetic(name) || (!type.isF32() && !type.isF64()))
    return {};
  SmallVector<Attribute> formula = {name, TypeAttr::get(type)};
  llvm::append_range(formula, operands);
  return ArrayAttr::get(op->getContext(), formula);
}

} // namespace inlay
