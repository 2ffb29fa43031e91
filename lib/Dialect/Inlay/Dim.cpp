// Arithmetic on dimensions, in canonical form.
#include "inlay/Dialect/Inlay/Dim.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/SmallVectorExtras.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/MathExtras.h"
#include "llvm/Support/raw_ostream.h"

#include <algorithm>
#include <limits>
#include <numeric>

namespace inlay {

struct Dim::Atom {
  DimToken token;
  Dim lhs, rhs;
  /// The atom's spelling, which also orders atoms.
  std::string text;
};

namespace {

using Kind = DimToken::Kind;

int64_t wrappingAdd(int64_t a, int64_t b) {
  return static_cast<int64_t>(static_cast<uint64_t>(a) + static_cast<uint64_t>(b));
}

int64_t wrappingMul(int64_t a, int64_t b) {
  return static_cast<int64_t>(static_cast<uint64_t>(a) * static_cast<uint64_t>(b));
}

int64_t saturate(__int128 value) {
  using Limits = std::numeric_limits<int64_t>;
  return static_cast<int64_t>(std::clamp<__int128>(value, Limits::min(), Limits::max()));
}

/// Exact division that cannot trap: INT64_MIN / -1 wraps.
std::optional<int64_t> divide(int64_t value, int64_t divisor) {
  if (divisor == -1)
    return wrappingMul(value, -1);
  if (divisor == 0 || value % divisor != 0)
    return std::nullopt;
  return value / divisor;
}

DimToken makeToken(Kind kind, int64_t value = 0) { return {kind, value, "", 0, 0}; }

std::string spellName(llvm::StringRef name) {
  bool plain = !name.empty() && llvm::isAlpha(name.front()) &&
               llvm::all_of(name, [](char c) { return llvm::isAlnum(c) || c == '_'; });
  if (plain)
    return name.str();
  std::string text;
  llvm::raw_string_ostream stream(text);
  llvm::printEscapedString(name, stream);
  return '"' + text + '"';
}

constexpr auto atomLess = [](const auto &a, const auto &b) { return a->text < b->text; };
constexpr auto atomEqual = [](const auto &a, const auto &b) { return a->text == b->text; };

} // namespace

Dim Dim::fromAtom(Atom atom) {
  if (atom.token.lower == atom.token.upper)
    return atom.token.lower;
  Dim dim;
  dim.terms.push_back({1, {std::make_shared<const Atom>(std::move(atom))}});
  return dim;
}

const Dim::Atom *Dim::getSoleAtom(Kind kind) const {
  if (terms.size() != 1 || terms[0].coefficient != 1 || terms[0].factors.size() != 1)
    return nullptr;
  const Atom *atom = terms[0].factors[0].get();
  return atom->token.kind == kind ? atom : nullptr;
}

Dim Dim::symbol(llvm::StringRef name, int64_t lower, int64_t upper) {
  std::string text =
      spellName(name) + "[" + std::to_string(lower) + " to " + std::to_string(upper) + "]";
  return fromAtom({{Kind::Symbol, 0, name.str(), lower, upper}, 0, 0, text});
}

Dim Dim::combine(Kind kind, const Dim &lhs, const Dim &rhs, int64_t lower, int64_t upper) {
  if (kind != Kind::FloorDiv && rhs.str() < lhs.str())
    return combine(kind, rhs, lhs, lower, upper);
  std::string name = kind == Kind::FloorDiv ? "floordiv" : kind == Kind::Min ? "min" : "max";
  return fromAtom(
      {{kind, 0, "", lower, upper}, lhs, rhs, name + "(" + lhs.str() + ", " + rhs.str() + ")"});
}

void Dim::add(Term term) {
  if (term.factors.empty()) {
    constant = wrappingAdd(constant, term.coefficient);
    return;
  }
  auto at = llvm::lower_bound(terms, term, [](const Term &a, const Term &b) {
    return std::ranges::lexicographical_compare(a.factors, b.factors, atomLess);
  });
  if (at != terms.end() && std::ranges::equal(at->factors, term.factors, atomEqual))
    at->coefficient = wrappingAdd(at->coefficient, term.coefficient);
  else
    at = terms.insert(at, std::move(term));
  if (at->coefficient == 0)
    terms.erase(at);
}

Dim operator+(const Dim &lhs, const Dim &rhs) {
  Dim sum = lhs;
  sum.add({rhs.constant, {}});
  for (const Dim::Term &term : rhs.terms)
    sum.add(term);
  return sum;
}

Dim operator*(const Dim &lhs, const Dim &rhs) {
  Dim result = wrappingMul(lhs.constant, rhs.constant);
  for (const Dim::Term &right : rhs.terms)
    result.add({wrappingMul(lhs.constant, right.coefficient), right.factors});
  for (const Dim::Term &left : lhs.terms) {
    result.add({wrappingMul(left.coefficient, rhs.constant), left.factors});
    for (const Dim::Term &right : rhs.terms) {
      Dim::Factors factors;
      std::ranges::merge(left.factors, right.factors, std::back_inserter(factors), atomLess);
      result.add({wrappingMul(left.coefficient, right.coefficient), std::move(factors)});
    }
  }
  return result;
}

bool operator==(const Dim &lhs, const Dim &rhs) {
  return lhs.constant == rhs.constant &&
         std::ranges::equal(lhs.terms, rhs.terms, [](const Dim::Term &a, const Dim::Term &b) {
           return a.coefficient == b.coefficient &&
                  std::ranges::equal(a.factors, b.factors, atomEqual);
         });
}

std::pair<int64_t, int64_t> Dim::bounds() const {
  __int128 lower = constant, upper = constant;
  for (const Term &term : terms) {
    __int128 least = term.coefficient, most = term.coefficient;
    for (const auto &atom : term.factors) {
      auto [low, high] = std::minmax({least * atom->token.lower, least * atom->token.upper,
                                      most * atom->token.lower, most * atom->token.upper});
      least = saturate(low);
      most = saturate(high);
    }
    lower += least;
    upper += most;
  }

  // Intervals miss that `n - 2 * floordiv(n + 2, 3)` rises with n. So where the sign is open, a
  // quotient is written as (dividend - remainder) / divisor, whose terms can meet the others.
  // Within these limits nothing wraps.
  constexpr int64_t widest = int64_t{1} << 40, largest = 1024;
  auto isQuotient = [&](const Term &term) {
    const Atom &atom = *term.factors.front();
    return term.factors.size() == 1 && atom.token.kind == Kind::FloorDiv && atom.rhs.isConstant() &&
           atom.rhs.constant <= largest && -largest <= term.coefficient &&
           term.coefficient <= largest;
  };
  bool isOpen = lower < 0 && upper >= 0 && upper - lower < widest && terms.size() > 1;
  if (auto term = isOpen ? llvm::find_if(terms, isQuotient) : terms.end(); term != terms.end()) {
    const Atom &quotient = *term->factors.front();
    int64_t divisor = quotient.rhs.constant;
    Dim others = *this;
    others.add({-term->coefficient, term->factors});
    int64_t least = (others * divisor + quotient.lhs * term->coefficient).lowerBound() -
                    std::max<int64_t>(term->coefficient, 0) * (divisor - 1);
    lower = std::max<__int128>(lower, llvm::divideCeilSigned(least, divisor));
  }
  return {saturate(lower), saturate(upper)};
}

std::optional<Dim> Dim::exactDiv(const Dim &divisor) const {
  if (divisor.isConstant()) {
    std::optional<int64_t> start = divide(constant, divisor.constant);
    if (!start)
      return std::nullopt;
    Dim quotient = *start;
    for (const Term &term : terms) {
      std::optional<int64_t> coefficient = divide(term.coefficient, divisor.constant);
      if (!coefficient)
        return std::nullopt;
      quotient.add({*coefficient, term.factors});
    }
    return quotient;
  }

  // Long division, with terms ordered by degree and then by spelling.
  auto leading = [](const Dim &dim) -> const Term & {
    return *std::ranges::max_element(dim.terms, {}, [](const Term &t) { return t.factors.size(); });
  };
  const Term &lead = leading(divisor);
  Dim quotient, rest = *this;
  while (!rest.isConstant()) {
    const Term &next = leading(rest);
    std::optional<int64_t> coefficient = divide(next.coefficient, lead.coefficient);
    if (!coefficient || !std::ranges::includes(next.factors, lead.factors, atomLess))
      return std::nullopt;
    Factors factors;
    std::ranges::set_difference(next.factors, lead.factors, std::back_inserter(factors), atomLess);
    Dim step;
    step.add({*coefficient, std::move(factors)});
    quotient += step;
    rest = rest - step * divisor;
  }
  return rest == 0 ? std::optional(quotient) : std::nullopt;
}

Dim Dim::floorDiv(const Dim &divisor) const {
  Dim positive = max(divisor, 1);
  if (std::optional<Dim> exact = exactDiv(positive))
    return *exact;

  // Take out what a constant divides, so that (2 * a + 3) / 2 becomes a + 1.
  Dim whole, rest = *this;
  if (std::optional<int64_t> by = positive.getConstant()) {
    whole = llvm::divideFloorSigned(constant, *by);
    for (const Term &term : terms)
      if (term.coefficient % *by == 0)
        whole.add({term.coefficient / *by, term.factors});
    rest = rest - whole * positive;

    // Each halving of a picture would otherwise nest one quotient deeper.
    const Atom *inner = rest.getSoleAtom(Kind::FloorDiv);
    if (inner && inner->rhs.isConstant() && llvm::isInt<32>(inner->rhs.constant) &&
        llvm::isInt<32>(*by) && llvm::isInt<62>(inner->lhs.lowerBound()) &&
        llvm::isInt<62>(inner->lhs.upperBound()))
      return whole + (inner->lhs + inner->rhs * rest.constant).floorDiv(inner->rhs * *by);

    // (2 * a + 1) / 4 is a / 2.
    int64_t common = *by;
    for (const Term &term : rest.terms)
      common = std::gcd(common, term.coefficient % *by);
    if (common > 1 && !rest.isConstant())
      return whole + ((rest - rest.constant).exactDiv(common).value_or(0) + rest.constant / common)
                         .floorDiv(*by / common);
  }
  auto [low, high] = rest.bounds();
  auto [least, most] = positive.bounds();
  least = std::max<int64_t>(least, 1);
  int64_t lowest = llvm::divideFloorSigned(low, low < 0 ? least : most);
  int64_t highest = llvm::divideFloorSigned(high, high < 0 ? most : least);
  // With only two values, the quotient is a linear expression, which can cancel other terms.
  if (positive.isConstant() && lowest < highest && low == high - 1)
    return whole + (rest - low) + lowest;
  return whole + combine(Kind::FloorDiv, rest, positive, lowest, highest);
}

/// Whether lhs <= rhs for all values of the symbols. The bounds come first, since the difference
/// wraps for the huge constants that stand for "to the end".
bool Dim::isAtMost(const Dim &lhs, const Dim &rhs, int depth) {
  if (lhs.upperBound() <= rhs.lowerBound())
    return true;
  if (lhs.lowerBound() > rhs.upperBound())
    return false;
  if ((rhs - lhs).lowerBound() >= 0)
    return true;
  // A minimum is at most each of its operands, and a maximum at least each.
  constexpr int deepest = 3;
  if (const Atom *least = depth < deepest ? lhs.getSoleAtom(Kind::Min) : nullptr)
    for (const Dim *operand : {&least->lhs, &least->rhs})
      if (isAtMost(*operand + lhs.constant, rhs, depth + 1))
        return true;
  if (const Atom *most = depth < deepest ? rhs.getSoleAtom(Kind::Max) : nullptr)
    for (const Dim *operand : {&most->lhs, &most->rhs})
      if (isAtMost(lhs, *operand + rhs.constant, depth + 1))
        return true;
  return false;
}

Dim Dim::min(const Dim &lhs, const Dim &rhs) {
  if (isAtMost(lhs, rhs))
    return lhs;
  if (isAtMost(rhs, lhs))
    return rhs;
  return combine(Kind::Min, lhs, rhs, std::min(lhs.lowerBound(), rhs.lowerBound()),
                 std::min(lhs.upperBound(), rhs.upperBound()));
}

Dim Dim::max(const Dim &lhs, const Dim &rhs) {
  if (isAtMost(rhs, lhs))
    return lhs;
  if (isAtMost(lhs, rhs))
    return rhs;
  return combine(Kind::Max, lhs, rhs, std::max(lhs.lowerBound(), rhs.lowerBound()),
                 std::max(lhs.upperBound(), rhs.upperBound()));
}

int64_t Dim::evaluateAtUpperBounds() const {
  using enum DimToken::Kind;
  Shape stack;
  for (const DimToken &token : postfix()) {
    if (token.kind == Constant || token.kind == Symbol) {
      stack.push_back(token.kind == Constant ? token.value : token.upper);
      continue;
    }
    Dim rhs = stack.pop_back_val(), lhs = stack.pop_back_val();
    stack.push_back(token.kind == Add        ? lhs + rhs
                    : token.kind == Mul      ? lhs * rhs
                    : token.kind == FloorDiv ? lhs.floorDiv(rhs)
                    : token.kind == Min      ? min(lhs, rhs)
                                             : max(lhs, rhs));
  }
  return stack.back().constant;
}

std::vector<DimToken> Dim::postfix() const {
  // With no zero to add and no one to multiply by, a symbol is a single token.
  std::vector<DimToken> tokens;
  if (constant != 0 || terms.empty())
    tokens.push_back(makeToken(Kind::Constant, constant));
  for (const Term &term : terms) {
    size_t start = tokens.size();
    if (term.coefficient != 1)
      tokens.push_back(makeToken(Kind::Constant, term.coefficient));
    for (const auto &atom : term.factors) {
      bool isFirst = tokens.size() == start;
      if (atom->token.kind != Kind::Symbol) {
        llvm::append_range(tokens, atom->lhs.postfix());
        llvm::append_range(tokens, atom->rhs.postfix());
      }
      tokens.push_back(atom->token);
      if (!isFirst)
        tokens.push_back(makeToken(Kind::Mul));
    }
    if (start > 0)
      tokens.push_back(makeToken(Kind::Add));
  }
  return tokens;
}

std::string Dim::str() const {
  llvm::SmallVector<std::string> summands;
  for (const Term &term : terms) {
    llvm::SmallVector<std::string> factors;
    if (term.coefficient != 1)
      factors.push_back(std::to_string(term.coefficient));
    for (const auto &atom : term.factors)
      factors.push_back(atom->text);
    summands.push_back(llvm::join(factors, " * "));
  }
  if (constant != 0 || terms.empty())
    summands.push_back(std::to_string(constant));
  return llvm::join(summands, " + ");
}

std::string Dim::spellForPeople() const {
  auto enclose = [](const Dim &dim) {
    std::string text = dim.spellForPeople();
    bool isCall = dim.constant == 0 && (dim.getSoleAtom(Kind::Min) || dim.getSoleAtom(Kind::Max));
    return isCall || text.find(' ') == std::string::npos ? text : "(" + text + ")";
  };
  auto spellAtom = [&](const Atom &atom, bool isFactor) {
    if (atom.token.kind == Kind::Symbol)
      return atom.token.name;
    if (atom.token.kind != Kind::FloorDiv)
      return (atom.token.kind == Kind::Min ? "min(" : "max(") + atom.lhs.spellForPeople() + ", " +
             atom.rhs.spellForPeople() + ")";
    std::string quotient = enclose(atom.lhs) + " // " + enclose(atom.rhs);
    return isFactor ? "(" + quotient + ")" : quotient;
  };
  std::string text;
  auto append = [&](int64_t coefficient, const Factors &factors) {
    llvm::SmallVector<std::string> parts;
    if (uint64_t size = llvm::AbsoluteValue(coefficient); size != 1 || factors.empty())
      parts.push_back(std::to_string(size));
    for (const auto &atom : factors)
      parts.push_back(spellAtom(*atom, coefficient != 1 || factors.size() > 1));
    text += coefficient < 0 ? (text.empty() ? "-" : " - ") : (text.empty() ? "" : " + ");
    text += llvm::join(parts, " * ");
  };
  for (bool isPositive : {true, false})
    for (const Term &term : terms)
      if ((term.coefficient > 0) == isPositive)
        append(term.coefficient, term.factors);
  if (constant != 0 || terms.empty())
    append(constant, {});
  return text;
}

std::string Dim::describe() const {
  constexpr size_t longest = 72;
  std::string text = spellForPeople();
  if (text.size() <= longest || getSoleAtom(Kind::Symbol))
    return text;
  llvm::SmallVector<std::string> names;
  for (const DimToken &token : postfix())
    if (token.kind == Kind::Symbol && !llvm::is_contained(names, token.name))
      names.push_back(token.name);
  return "a size of up to " + std::to_string(upperBound()) + " that follows " +
         llvm::join(names, " and ");
}

Dim product(llvm::ArrayRef<Dim> dims) {
  Dim result = 1;
  for (const Dim &dim : dims)
    result *= dim;
  return result;
}

std::string toString(llvm::ArrayRef<Dim> dims) {
  return "[" + llvm::join(llvm::map_to_vector(dims, std::mem_fn(&Dim::describe)), ", ") + "]";
}

llvm::hash_code hash_value(const Dim &dim) { // NOLINT(readability-identifier-naming)
  std::optional<int64_t> constant = dim.getConstant();
  return constant ? llvm::hash_value(*constant) : llvm::hash_value(dim.str());
}

llvm::hash_code hash_value(const Shape &shape) { // NOLINT(readability-identifier-naming)
  return llvm::hash_combine_range(shape.begin(), shape.end());
}

} // namespace inlay
