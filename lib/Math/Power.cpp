// Powers of floats, with C's special cases, and of integers.
#include "Functions.h"

#include "mlir/Dialect/Arith/IR/Arith.h"

using namespace mlir;

namespace inlay::formula {
namespace {

/// The constant exponents that models use, each of which takes a few instructions.
std::optional<Expr> simplePower(Expr x, double y) {
  if (y == 1)
    return x;
  if (y == 2)
    return x * x;
  if (y == 3)
    return x * x * x;
  if (y == -1)
    return 1 / x;
  if (y != 0.5 && y != -0.5)
    return std::nullopt;
  Expr root = abs(sqrt(x));
  root = select(x == -infinity, infinity, root);
  return y > 0 ? root : 1 / root;
}

/// a^y in a's type, for a >= 0 and an f64 y. The logarithm needs more precision than the result.
Expr powerOfMagnitude(Expr a, Expr y) {
  // At this size the result is 0, 1 or infinite already, and no product below overflows.
  y = atMost(atLeast(y, -0x1p70), 0x1p70);
  if (a.isF32())
    return exp(y * log(a.toF64())).toF32();
  Pair logarithm = preciseLog(a);
  Pair product = exactProduct(y, logarithm.high);
  Expr regular = a > 0;
  regular = regular & (a < infinity);
  Expr high = select(regular, product.high, (a - 1) * y * infinity);
  return exp(Pair{high, fma(y, logarithm.low, product.low)});
}

/// x^y for an f64 y, as if y were an integer, of the given parity.
Expr signedPower(Expr x, Expr y, Expr odd) {
  Expr magnitude = powerOfMagnitude(abs(x), y);
  Expr result = select(odd, copySign(magnitude, x), magnitude);
  Expr trivial = x == 1;
  return select(trivial | (y == 0), 1, result);
}

} // namespace

Expr pow(Expr x, Expr y) {
  if (auto constant = dyn_cast_if_present<FloatAttr>(y.splat()))
    if (std::optional<Expr> simple = simplePower(x, constant.getValueAsDouble()))
      return *simple;
  Expr integral = roundEven(y) == y;
  Expr odd = integral & (roundEven(y * 0.5) * 2 != y);
  Expr result = signedPower(x, y.toF64(), odd);
  Expr undefined = (!integral) & (x < 0);
  return select(undefined & (x > -infinity), notANumber, result);
}

Expr floatToIntegerPower(Expr x, Expr n) {
  if (auto constant = dyn_cast_if_present<IntegerAttr>(n.splat()))
    if (std::optional<Expr> simple = simplePower(x, constant.getValue().signedRoundToDouble()))
      return *simple;
  Expr y = n.convert<arith::SIToFPOp>(n.site->builder.getF64Type());
  return signedPower(x, y, isOdd(n));
}

Expr integerPower(Expr base, Expr n) {
  unsigned steps = n.width();
  if (auto constant = dyn_cast_if_present<IntegerAttr>(n.splat()))
    steps = constant.getValue().getActiveBits();
  Expr result = base.constant(1), square = base;
  for (unsigned bit = 0; bit < steps; ++bit) {
    Expr product = result * square;
    result = select(isOdd(n >> bit), product, result);
    square = square * square;
  }
  // A negative power truncates to 0 unless the base is 1 or -1, where only the parity counts.
  Expr vanishes = n < 0;
  vanishes = vanishes & (base != 1);
  return select(vanishes & (base != -1), 0, result);
}

} // namespace inlay::formula
