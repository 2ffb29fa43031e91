// erf and GELU. In f32 both need only multiplications, because the fourth root of erfc is close to
// a short polynomial.
#include "Coefficients.h"
#include "Functions.h"

#include <numbers>

namespace inlay::formula {
namespace {

/// To a small absolute error, for an f64 between 0 and erfLimitF64.
Expr erfc(Expr a) {
  Expr numerator = a - fitted::erfcCenter;
  Expr scaled = polynomial(numerator / (a + fitted::erfcCenter), fitted::erfcF64);
  return expOfNonPositive(-(a * a)) * scaled;
}

Expr erfF32(Expr x) {
  Expr a = atMost(abs(x), fitted::erfLimitF32);
  // With erfc = R^4, these are 4 (1 - R), 2 (1 - R^2) and 1 - R^4, none of which cancels near 0.
  Expr first = a * polynomial(a, fitted::erfF32);
  Expr second = fma(first * -0.125, first, first);
  return copySign(fma(second * -0.25, second, second), x);
}

Expr erfF64(Expr x) {
  Expr a = atMost(abs(x), fitted::erfLimitF64);
  Expr nearZero = fma(a, polynomial(a * a, fitted::erfNearZeroF64), a);
  Expr beyond = 1 - erfc(a);
  return copySign(select(a < 1, nearZero, beyond), x);
}

} // namespace

Expr erf(Expr x) { return x.isF32() ? erfF32(x) : erfF64(x); }

// gelu(x) = max(x, 0) - |x| erfc(|x| / sqrt(2)) / 2. Beyond the limit, a = 0 drops the second term.
Expr gelu(Expr x) {
  Expr a = abs(x);
  a = select(a > x.byType(fitted::geluLimit, fitted::erfLimitF64 * std::numbers::sqrt2), 0, a);
  Expr positive = atLeast(x, -0.0);
  if (!x.isF32()) {
    Expr tail = erfc(a * (std::numbers::sqrt2 / 2));
    return fma(a * -0.5, tail, positive);
  }
  Expr root = polynomial(a, fitted::geluF32);
  Expr square = root * root;
  return fma(-(a * square), square, positive);
}

} // namespace inlay::formula
