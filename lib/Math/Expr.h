// Operators that build arith ops, so that the math functions read as formulas.
#pragma once

#include "inlay/Target/Target.h"

#include "mlir/IR/Builders.h"
#include "mlir/IR/TypeUtilities.h"

#include <limits>

namespace inlay::formula {

inline constexpr double infinity = std::numeric_limits<double>::infinity();
inline constexpr double notANumber = std::numeric_limits<double>::quiet_NaN();

/// Where ops are built, and for which CPU.
struct Site {
  mlir::OpBuilder &builder;
  mlir::Location loc;
  const Target &target;

  bool isX86() const { return target.has("sse2"); }
  bool hasRounding() const { return target.hasVectorRounding(); }
  /// x86-64-v3 brings F16C together with FMA.
};

/// A scalar or vector of floats, signed integers or conditions.
struct Expr {
  const Site *site = nullptr;
  mlir::Value value;

  mlir::Type element() const { return mlir::getElementTypeOrSelf(value); }
  unsigned width() const { return element().getIntOrFloatBitWidth(); }
  bool isFloat() const { return mlir::isa<mlir::FloatType>(element()); }
  bool isF32() const { return element().isF32(); }
  int fractionBits() const;
  int exponentBias() const;
  template <typename T>
  T byType(T ofF32, T ofF64) const {
    return isF32() ? ofF32 : ofF64;
  }

  /// A constant of this type.
  Expr constant(double number) const;
  /// The value of each lane, if this is a constant whose lanes are equal.
  mlir::Attribute splat() const;

  template <typename Op, typename... Operands>
  Expr make(Operands... operands) const {
    return {site, Op::create(site->builder, site->loc, operands...)->getResult(0)};
  }
  template <typename Op>
  Expr apply() const {
    return make<Op>(value);
  }
  /// Converts each lane to `newElement` with the given cast op.
  template <typename Op>
  Expr convert(mlir::Type newElement) const {
    auto vector = mlir::dyn_cast<mlir::VectorType>(value.getType());
    return make<Op>(vector ? mlir::Type(vector.clone(newElement)) : newElement, value);
  }
  Expr toBits() const;
  /// The f32 or f64 with these bits.
  Expr fromBits() const;
  /// Converts between f32 and f64.
  Expr toF32() const;
  Expr toF64() const;
};

/// An expression, or a number that takes the type of the expression beside it.
class Term {
public:
  Term(Expr expr) : expr(expr) {}
  Term(double number) : number(number) {}

  /// Whichever of the two is an expression.
  Expr exprOr(const Term &other) const { return expr.value ? expr : other.expr; }
  Expr like(Expr model) const { return expr.value ? expr : model.constant(number); }

private:
  Expr expr;
  double number = 0;
};

Expr operator-(Expr x);
Expr operator+(Term a, Term b);
Expr operator-(Term a, Term b);
Expr operator*(Term a, Term b);
Expr operator/(Term a, Term b);
Expr operator&(Term a, Term b);
Expr operator|(Term a, Term b);
Expr operator<<(Term a, Term b);
/// Shifts zeros in.
Expr operator>>(Term a, Term b);

// As in C, only != holds for a NaN.
Expr operator<(Term a, Term b);
Expr operator<=(Term a, Term b);
Expr operator>(Term a, Term b);
Expr operator>=(Term a, Term b);
Expr operator==(Term a, Term b);
Expr operator!=(Term a, Term b);
Expr operator!(Expr condition);

Expr select(Expr condition, Term a, Term b);
/// `select(isRare, rare(), usual)` for each of several values. It calls `rare` in a branch that
/// runs only if some lane needs it.
llvm::SmallVector<Expr> selectRarely(Expr isRare,
                                     llvm::function_ref<llvm::SmallVector<Expr>()> rare,
                                     llvm::ArrayRef<Expr> usual);
Expr isNaN(Expr x);
Expr isOdd(Expr integer);
Expr abs(Expr x);
Expr sqrt(Expr x);
Expr copySign(Term magnitude, Expr sign);
/// a b + c, which is rounded twice on a target without FMA.
Expr fma(Expr a, Term b, Term c);
/// One instruction each. A NaN in `x` stays; `bound` must not be one.
Expr atLeast(Expr x, Term bound);
Expr atMost(Expr x, Term bound);
/// The coefficients start with the lowest power's.
Expr polynomial(Expr x, llvm::ArrayRef<double> coefficients);
Expr polynomial(Expr x, llvm::ArrayRef<double> ofF32, llvm::ArrayRef<double> ofF64);

/// Adding this to a small number rounds it to an integer, which the sum's low bits then hold.
double integerShifter(Expr x);

/// A number of twice the precision, as an unevaluated sum.
struct Pair {
  Expr high, low;
};
Pair exactSum(Expr a, Term b);
Pair exactProduct(Expr a, Term b);

} // namespace inlay::formula
