// Searches for values of the symbols that meet some claims. A box of values is dropped when
// interval arithmetic shows that a claim fails in all of it, and is otherwise cut in two.
#include "Relations.h"

#include "DataSizes.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringMap.h"
#include "llvm/Support/FormatVariadic.h"

#include <numeric>

namespace inlay {
namespace {

using Kind = DimToken::Kind;

/// The operations on intervals that one search may take: about 20 ms.
constexpr int64_t searchBudget = 1 << 22;

struct Interval {
  int64_t lower, upper;

  bool isPoint() const { return lower == upper; }
  bool has(int64_t value) const { return lower <= value && value <= upper; }
  uint64_t width() const { return static_cast<uint64_t>(upper) - static_cast<uint64_t>(lower); }
};

/// Where arithmetic may wrap, it may give any value.
constexpr Interval anything = {INT64_MIN, INT64_MAX};

Interval getHull(std::initializer_list<__int128> values) {
  auto [lower, upper] = std::minmax(values);
  if (lower < INT64_MIN || upper > INT64_MAX)
    return anything;
  return {static_cast<int64_t>(lower), static_cast<int64_t>(upper)};
}

Interval apply(Kind kind, Interval a, Interval b) {
  __int128 low = a.lower, high = a.upper;
  switch (kind) {
  case Kind::Add:
    return getHull({low + b.lower, high + b.upper});
  case Kind::Mul:
    return getHull({low * b.lower, low * b.upper, high * b.lower, high * b.upper});
  case Kind::Min:
    return {std::min(a.lower, b.lower), std::min(a.upper, b.upper)};
  case Kind::Max:
    return {std::max(a.lower, b.lower), std::max(a.upper, b.upper)};
  default:
    int64_t least = std::max<int64_t>(b.lower, 1), most = std::max<int64_t>(b.upper, 1);
    return {llvm::divideFloorSigned(a.lower, a.lower < 0 ? least : most),
            llvm::divideFloorSigned(a.upper, a.upper < 0 ? most : least)};
  }
}

/// Whether something holds in all of a box, or in none of it.
enum class Truth : uint8_t { Never, Open, Always };

Truth judge(bool always, bool never) {
  return always ? Truth::Always : never ? Truth::Never : Truth::Open;
}

Truth isValue(Interval x, int64_t value) {
  return judge(x.isPoint() && x.has(value), !x.has(value));
}

Truth isMultiple(Interval a, Interval b) {
  if (b.upper < 1 || !b.isPoint())
    return judge(false, b.upper < 1);
  int64_t rest = a.lower % b.lower;
  auto gap = static_cast<uint64_t>(rest > 0 ? b.lower - rest : -rest);
  return judge(b.lower == 1 || (a.isPoint() && rest == 0), gap > a.width());
}

/// Whether `lhs - rhs` has a constant part that is no multiple of all that its terms can add.
bool differsModulo(const Dim &difference) {
  std::vector<DimToken> tokens = difference.postfix();
  if (tokens.front().kind != Kind::Constant)
    return false;
  int64_t constant = tokens.front().value;
  return llvm::any_of(tokens, [&](const DimToken &token) {
    return token.kind == Kind::Constant && token.value != 0 && token.value != -1 &&
           constant % token.value != 0 && (difference - constant).exactDiv(token.value);
  });
}

class Search {
public:
  void add(const Claim &claim) {
    Dim difference = claim.lhs - claim.rhs;
    tests.push_back({claim.relation, claim.isTrue, differsModulo(difference),
                     claim.rhs.lowerBound() > 0 && claim.lhs.exactDiv(claim.rhs),
                     compile(claim.lhs), compile(claim.rhs), compile(difference)});
  }

  bool knows(const DimToken &token) const {
    return token.kind == Kind::Symbol && numbers.contains(token.name);
  }

  /// False only if there is certainly no example.
  bool mayFindExample(size_t first = 0) {
    // The first test that is open says which symbol to split.
    std::optional<size_t> open;
    for (size_t at : llvm::seq(first, tests.size())) {
      Truth truth = evaluate(tests[at]);
      if (truth == Truth::Never)
        return false;
      if (truth == Truth::Open && !open)
        open = at;
    }
    Interval *widest = open ? findWidest(tests[*open]) : nullptr;
    if (!widest || budget < 0)
      return true;
    Interval whole = *widest;
    int64_t middle = std::midpoint(whole.lower, whole.upper);
    *widest = {whole.lower, middle};
    if (mayFindExample(*open))
      return true;
    *widest = {middle + 1, whole.upper};
    if (mayFindExample(*open))
      return true;
    *widest = whole;
    return false;
  }

private:
  /// A constant's operand is its value, and a symbol's its number.
  struct Step {
    Kind kind;
    int64_t operand;
  };
  using Program = SmallVector<Step, 0>;

  struct Test {
    Relation relation;
    bool isTrue, alwaysDiffers, alwaysDivides;
    /// The difference has its own program, since terms cancel in it.
    Program lhs, rhs, difference;
  };

  Program compile(const Dim &dim) {
    Program program;
    for (const DimToken &token : dim.postfix()) {
      program.push_back({token.kind, token.value});
      if (token.kind != Kind::Symbol)
        continue;
      auto [entry, isNew] = numbers.try_emplace(token.name, box.size());
      if (isNew)
        box.push_back({token.lower, token.upper});
      program.back().operand = entry->second;
    }
    return program;
  }

  Interval run(const Program &program) {
    budget -= std::ssize(program);
    SmallVector<Interval, 16> stack;
    for (auto [kind, operand] : program) {
      if (kind == Kind::Constant) {
        stack.push_back({operand, operand});
      } else if (kind == Kind::Symbol) {
        stack.push_back(box[operand]);
      } else {
        Interval last = stack.pop_back_val();
        stack.back() = apply(kind, stack.back(), last);
      }
    }
    return stack.back();
  }

  Truth evaluateRelation(const Test &test) {
    Interval a = run(test.lhs), b = run(test.rhs), gap = run(test.difference);
    bool isBelow = a.upper<b.lower, isAbove = a.lower> b.upper;
    Truth equal = test.alwaysDiffers || isBelow || isAbove ? Truth::Never : isValue(gap, 0);
    // The difference of two huge values may have wrapped.
    if (!llvm::isInt<62>(a.lower) || !llvm::isInt<62>(a.upper) || !llvm::isInt<62>(b.lower) ||
        !llvm::isInt<62>(b.upper))
      gap = anything;
    switch (test.relation) {
    case Relation::Equal:
      return equal;
    case Relation::EqualOrOne:
      return std::max(equal, isValue(a, 1));
    case Relation::Broadcast:
      return std::max({equal, isValue(a, 1), isValue(b, 1)});
    case Relation::Multiple:
      return test.alwaysDivides ? Truth::Always : isMultiple(a, b);
    case Relation::AtLeast:
      return judge(a.lower >= b.upper || gap.lower >= 0, isBelow || gap.upper < 0);
    case Relation::AtMost:
      return judge(a.upper <= b.lower || gap.upper <= 0, isAbove || gap.lower > 0);
    }
    llvm_unreachable("a claim of no relation");
  }

  Truth evaluate(const Test &test) {
    Truth truth = evaluateRelation(test);
    return test.isTrue ? truth : judge(truth == Truth::Never, truth == Truth::Always);
  }

  /// Null if each of the test's symbols has one value.
  Interval *findWidest(const Test &test) {
    Interval *widest = nullptr;
    for (auto [kind, operand] : llvm::concat<const Step>(test.lhs, test.rhs))
      if (kind == Kind::Symbol && box[operand].width() > (widest ? widest->width() : 0))
        widest = &box[operand];
    return widest;
  }

  llvm::StringMap<int64_t> numbers;
  SmallVector<Interval> box;
  SmallVector<Test, 0> tests;
  int64_t budget = searchBudget;
};

SmallVector<Claim, 0> getGuards(Block *block) {
  SmallVector<Claim, 0> guards;
  for (; block; block = block->getParentOp() ? block->getParentOp()->getBlock() : nullptr)
    for (GuardOp guard : block->getOps<GuardOp>())
      guards.push_back({guard.getRelation(), guard.getLhs().getValue(), guard.getRhs().getValue()});
  return guards;
}

bool isSymmetric(Relation relation) {
  return relation == Relation::Equal || relation == Relation::Broadcast;
}

/// Whether a guard says the very opposite of a claim. No search is then needed, however wide the
/// ranges are.
bool contradicts(const Claim &guard, const Claim &claim) {
  if (claim.isTrue || guard.relation != claim.relation)
    return false;
  return (guard.lhs == claim.lhs && guard.rhs == claim.rhs) ||
         (isSymmetric(guard.relation) && guard.lhs == claim.rhs && guard.rhs == claim.lhs);
}

} // namespace

bool Facts::excludes(ArrayRef<Claim> claims) const {
  Search search;
  for (const Claim &claim : claims)
    search.add(claim);
  auto isFixed = [](const Claim &c) { return c.lhs.isConstant() && c.rhs.isConstant(); };
  SmallVector<Claim, 0> guards;
  if (!llvm::all_of(claims, isFixed))
    guards = getGuards(block);
  for (const Claim &claim : claims)
    if (llvm::any_of(guards, [&](const Claim &guard) { return contradicts(guard, claim); }))
      return true;

  // Only guards that share a symbol with the claims matter, directly or through other guards.
  for (size_t before = SIZE_MAX; before != guards.size();) {
    before = guards.size();
    llvm::erase_if(guards, [&](const Claim &guard) {
      auto isKnown = [&](const DimToken &token) { return search.knows(token); };
      if (llvm::none_of(guard.lhs.postfix(), isKnown) &&
          llvm::none_of(guard.rhs.postfix(), isKnown))
        return false;
      search.add(guard);
      return true;
    });
  }
  return !search.mayFindExample();
}

Dim Facts::min(const Dim &lhs, const Dim &rhs) const {
  Dim plain = Dim::min(lhs, rhs);
  return plain == lhs || plain == rhs            ? plain
         : proves({Relation::AtMost, lhs, rhs})  ? lhs
         : proves({Relation::AtLeast, lhs, rhs}) ? rhs
                                                 : plain;
}

Dim Facts::max(const Dim &lhs, const Dim &rhs) const {
  Dim plain = Dim::max(lhs, rhs);
  return plain == lhs || plain == rhs            ? plain
         : proves({Relation::AtLeast, lhs, rhs}) ? lhs
         : proves({Relation::AtMost, lhs, rhs})  ? rhs
                                                 : plain;
}

bool Facts::mayStretch(const Dim &size, const Dim &other) const {
  return size != other && size.lowerBound() <= 1 && size.upperBound() >= 1 &&
         !excludes({{Relation::Equal, size, 1}, !Claim{Relation::Equal, other, 1}});
}

SmallVector<GuardOp> findGuardsToStartWith(func::FuncOp graph) {
  auto isNeedless = [](GuardOp guard) {
    Facts facts(guard->getBlock());
    Dim lhs = guard.getLhs().getValue(), rhs = guard.getRhs().getValue();
    bool isMutual = guard.getRelation() == Relation::Broadcast;
    bool stretches = isMutual || guard.getRelation() == Relation::EqualOrOne;
    return stretches && (!facts.mayStretch(lhs, rhs) || (isMutual && !facts.mayStretch(rhs, lhs)))
               ? WalkResult::interrupt()
               : WalkResult::advance();
  };
  SmallVector<GuardOp> guards;
  if (graph.walk(isNeedless).wasInterrupted())
    for (GuardOp guard : graph.getOps<GuardOp>())
      if (!isBoundIn(graph.front(), guard.getLhs().getValue()) &&
          !isBoundIn(graph.front(), guard.getRhs().getValue()))
        guards.push_back(guard);
  return guards;
}

std::string describeRanges(ArrayRef<Dim> sizes) {
  SmallVector<std::string> ranges;
  for (const Dim &size : sizes)
    for (const DimToken &token : size.postfix()) {
      std::string range = llvm::formatv("{0}={1}:{2}", token.name, token.lower, token.upper);
      if (token.kind == Kind::Symbol && !llvm::is_contained(ranges, range))
        ranges.push_back(range);
    }
  return llvm::join(ranges, ", ");
}

} // namespace inlay
