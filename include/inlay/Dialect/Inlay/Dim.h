// A dimension: a constant, or an expression of a graph's bounded symbols.
#pragma once

#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/Hashing.h"
#include "llvm/ADT/SmallVector.h"
#include "llvm/ADT/StringRef.h"

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace inlay {

/// One step of a dimension written in postfix order.
struct DimToken {
  enum class Kind : uint8_t { Constant, Symbol, Add, Mul, FloorDiv, Min, Max };
  Kind kind = Kind::Constant;
  int64_t value = 0; ///< Of a constant.
  std::string name;  ///< Of a symbol, with its inclusive bounds.
  int64_t lower = 0, upper = 0;
};

/// A polynomial over symbols, quotients, minima and maxima, kept in one canonical form. Dims that
/// compare equal are equal for all values of the symbols; others may still be equal for some.
/// Arithmetic wraps, as that of int64 tensors does, and bounds saturate.
class Dim {
public:
  Dim(int64_t value = 0) : constant(value) {} // NOLINT(google-explicit-constructor)

  Dim(const Dim &) = default;
  Dim(Dim &&) = default;
  Dim &operator=(const Dim &) = default;
  /// Erasing nothing from a Shape moves its dims onto themselves, which would empty a vector.
  Dim &operator=(Dim &&other) noexcept {
    constant = other.constant;
    terms.swap(other.terms);
    return *this;
  }

  /// A symbol within [lower, upper]; a constant if that leaves one value.
  static Dim symbol(llvm::StringRef name, int64_t lower, int64_t upper);

  bool isConstant() const { return terms.empty(); }
  std::optional<int64_t> getConstant() const {
    return isConstant() ? std::optional(constant) : std::nullopt;
  }
  int64_t lowerBound() const { return bounds().first; }
  int64_t upperBound() const { return bounds().second; }
  /// Its value where every symbol is at its upper bound, which may be less than `upperBound`.
  int64_t evaluateAtUpperBounds() const;

  friend Dim operator+(const Dim &lhs, const Dim &rhs);
  friend Dim operator*(const Dim &lhs, const Dim &rhs);
  friend Dim operator-(const Dim &lhs, const Dim &rhs) { return lhs + rhs * -1; }
  friend bool operator==(const Dim &lhs, const Dim &rhs);
  Dim &operator+=(const Dim &other) { return *this = *this + other; }
  Dim &operator*=(const Dim &other) { return *this = *this * other; }

  /// The quotient, where `divisor` divides this term by term.
  std::optional<Dim> exactDiv(const Dim &divisor) const;
  /// A divisor below one counts as one.
  Dim floorDiv(const Dim &divisor) const;
  Dim ceilDiv(const Dim &divisor) const { return (*this + divisor - 1).floorDiv(divisor); }
  /// What is left by `floorDiv`, from 0 up to the divisor.
  Dim floorMod(const Dim &divisor) const { return *this - floorDiv(divisor) * max(divisor, 1); }
  static Dim min(const Dim &lhs, const Dim &rhs);
  static Dim max(const Dim &lhs, const Dim &rhs);

  std::vector<DimToken> postfix() const;
  /// As the IR spells it: `2 * seq[1 to 512] + 1`.
  std::string str() const;
  /// As messages spell it: `2 * seq + 1`. One too long to read is given by its range.
  std::string describe() const;

private:
  struct Atom;
  using Factors = std::vector<std::shared_ptr<const Atom>>;
  struct Term {
    int64_t coefficient;
    Factors factors;
  };

  static Dim fromAtom(Atom atom);
  /// Null unless this is one atom of that kind, plus a constant.
  const Atom *getSoleAtom(DimToken::Kind kind) const;
  static bool isAtMost(const Dim &lhs, const Dim &rhs, int depth = 0);
  std::string spellForPeople() const;
  static Dim combine(DimToken::Kind kind, const Dim &lhs, const Dim &rhs, int64_t lower,
                     int64_t upper);
  void add(Term term);
  std::pair<int64_t, int64_t> bounds() const;

  int64_t constant;
  std::vector<Term> terms;
};

using Shape = llvm::SmallVector<Dim, 4>;

Dim product(llvm::ArrayRef<Dim> dims);
/// As messages spell it: `[1, seq, 384]`.
std::string toString(llvm::ArrayRef<Dim> dims);

llvm::hash_code hash_value(const Dim &dim);     // NOLINT(readability-identifier-naming)
llvm::hash_code hash_value(const Shape &shape); // NOLINT(readability-identifier-naming)

} // namespace inlay
