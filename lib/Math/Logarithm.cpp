// log and the functions made from it. All write x as 2^e (1 + f), and use s = f / (2 + f), for
// which log(1 + f) = 2 (s + s^3 / 3 + s^5 / 5 + ...).
#include "Coefficients.h"
#include "Functions.h"

#include <cmath>
#include <numbers>

using std::numbers::ln2;

namespace inlay::formula {
namespace {

struct Decomposition {
  Expr e, f;
};

/// 1 + f lies between sqrt(1/2) and sqrt(2).
Decomposition decompose(Expr x) {
  int fractionBits = x.fractionBits();
  double unit = std::ldexp(1.0, fractionBits);
  Expr subnormal = x < std::ldexp(1.0, 1 - x.exponentBias());
  Expr bits = select(subnormal, x * unit, x).toBits();
  Expr lowest = x.constant(std::numbers::sqrt2 / 2).toBits();
  // The offset carries into the exponent field where the significand reaches sqrt(2).
  bits = bits + (x.constant(1).toBits() - lowest);
  Expr f = ((bits & (unit - 1)) + lowest).fromBits() - 1;
  // Most targets have no instruction that converts 64-bit lanes to floats.
  Expr field = bits >> fractionBits;
  Expr e = (field | x.constant(unit).toBits()).fromBits() - (unit + x.exponentBias());
  return {select(subnormal, e - fractionBits, e), f};
}

Expr log1pNearZero(Expr f) {
  Expr s = f / (2 + f);
  Expr z = s * s;
  // 2 s = f - s f, so the rounding of s reaches only the smaller term.
  return fma(s, fma(z, polynomial(z, fitted::logF32, fitted::logF64), -f), f);
}

/// Replaces `result` where x is not positive and finite.
Expr withSpecialCases(Expr x, Expr result) {
  result = select(x < infinity, result, x);
  result = select(x < 0, notANumber, result);
  return select(x == 0, -infinity, result);
}

/// log(x) + small.
Expr logPlus(Expr x, Term small) {
  auto [e, f] = decompose(x);
  Ln2 parts = splitLn2(x);
  Expr low = fma(e, parts.low, small);
  return withSpecialCases(x, fma(e, parts.high, log1pNearZero(f) + low));
}

/// log(a + sqrt(a^2 +- 1)), given that sum less 1 for an a whose square is finite.
Expr logOfHyperbolicSum(Expr a, Expr sumLessOne) {
  Expr huge = a > 0x1p60;
  Expr result = log1p(select(huge, a, sumLessOne));
  return select(huge, result + ln2, result);
}

} // namespace

Expr log(Expr x) { return logPlus(x, -0.0); }

Pair preciseLog(Expr x) {
  auto [e, f] = decompose(x);
  Pair divisor = exactSum(f, 2);
  Expr s = f / divisor.high;
  Pair back = exactProduct(s, divisor.high);
  Expr sLow = fma(-s, divisor.low, f - back.high - back.low) / divisor.high;

  Pair z = exactProduct(s, s);
  Pair cube = exactProduct(z.high, s);
  Pair second = exactProduct(cube.high, 2.0 / 3);
  llvm::SmallVector<double> series;
  for (int power = 5; power <= 25; power += 2)
    series.push_back(2.0 / power);
  // 2.0 / 3 falls short of two thirds by this much.
  Expr factor = fma(polynomial(z.high, series), z.high, 0x1p-53 / 3);
  Expr low = fma(fma(z.low, s, cube.low), 2.0 / 3, second.low);
  // The series' derivative is 2 / (1 - s^2).
  low = low + sLow / fma(z.high, -0.5, 0.5);
  low = fma(cube.high, factor, low);

  Ln2 parts = splitLn2(x);
  Pair fraction = exactSum(s + s, second.high);
  Pair sum = exactSum(e * parts.high, fraction.high);
  return exactSum(sum.high, fma(e, parts.low, low + fraction.low + sum.low));
}

Expr log2(Expr x) {
  auto [e, f] = decompose(x);
  return withSpecialCases(x, fma(log1pNearZero(f), std::numbers::log2e, e));
}

Expr log10(Expr x) { return log(x) * std::numbers::log10e; }

Expr log1p(Expr x) {
  Expr sum = x + 1;
  Expr lost = x - (sum - 1);
  return select(sum == 1, x, logPlus(sum, lost / sum));
}

Expr asinh(Expr x) {
  Expr a = abs(x);
  Expr square = a * a;
  return copySign(logOfHyperbolicSum(a, a + square / (1 + sqrt(square + 1))), x);
}

Expr acosh(Expr x) {
  Expr t = x - 1;
  Expr result = logOfHyperbolicSum(x, t + sqrt(fma(t, t, t + t)));
  return select(x < 1, notANumber, result);
}

Expr atanh(Expr x) {
  Expr a = abs(x);
  Expr twice = a + a;
  return copySign(0.5 * log1p(twice / (1 - a)), x);
}

} // namespace inlay::formula
