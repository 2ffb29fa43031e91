// The math functions as inline formulas over f32 and f64. docs/math.md has their error bounds.
#pragma once

#include "Expr.h"

namespace inlay::formula {

// Exponential.cpp
Expr exp(Expr x);
/// For an f64 of twice the precision. A result that f64 can hold exactly is exact.
Expr exp(Pair x);
Expr expOfNonPositive(Expr x);
Expr exp2(Expr x);
Expr expm1(Expr x);
Expr sinh(Expr x);
Expr cosh(Expr x);
Expr tanh(Expr x);

// Erf.cpp
Expr erf(Expr x);
Expr gelu(Expr x);

// Logarithm.cpp
Expr log(Expr x);
/// To about 64 bits, for an f64 that is positive and finite.
Pair preciseLog(Expr x);
Expr log2(Expr x);
Expr log10(Expr x);
Expr log1p(Expr x);
Expr asinh(Expr x);
Expr acosh(Expr x);
Expr atanh(Expr x);

// Power.cpp
Expr pow(Expr x, Expr y);
Expr floatToIntegerPower(Expr x, Expr n);
Expr integerPower(Expr base, Expr n);

// Trigonometry.cpp
Expr sin(Expr x);
Expr cos(Expr x);
Expr tan(Expr x);
Expr asin(Expr x);
Expr acos(Expr x);
Expr atan(Expr x);
Expr atan2(Expr y, Expr x);

// Rounding.cpp
Expr roundEven(Expr x);
Expr round(Expr x);
Expr floor(Expr x);
Expr ceil(Expr x);
Expr trunc(Expr x);
/// Converts between any two of f16, bf16, f32 and f64, rounding once, to nearest even.
Expr convertFloat(Expr x, mlir::Type element);

/// log(2), as a part whose product with an exponent is exact, and the rest.
struct Ln2 {
  double high, low;
};
inline Ln2 splitLn2(Expr x) {
  return x.byType(Ln2{0x1.62e4p-1, 0x1.7f7d1cf79abcap-20},
                  Ln2{0x1.62e42feep-1, 0x1.a39ef35793c76p-33});
}

} // namespace inlay::formula
