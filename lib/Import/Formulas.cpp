// Scalar functions, from the ops of arith and math.
#include "Formulas.h"

#include <numbers>

namespace inlay {

Scalar belowZero(Scalar x, Scalar replacement) { return choose(x < 0, replacement, x); }

Scalar clampToUnit(Scalar x) {
  x = maximum(x, x.constant(0));
  return minimum(x, x.constant(1));
}

Scalar sigmoid(Scalar x) { return 1 / ((-x).apply<math::ExpOp>() + 1); }

Scalar hardSwish(Scalar x) { return x * clampToUnit(x * (1.0 / 6) + 0.5); }

Scalar tanhGelu(Scalar x) {
  Scalar inner = (x + x * x * x * 0.044715) * std::sqrt(2 / std::numbers::pi);
  // This is (tanh(inner) + 1) / 2, at less cost.
  return sigmoid(inner * 2) * x;
}

Scalar sign(Scalar x) {
  Scalar isPositive = x > 0;
  Scalar upper = choose(isPositive, x.constant(1), x);
  Scalar isNegative = x < 0;
  return choose(isNegative, x.constant(-1), upper);
}

Scalar raiseInteger(Scalar base, Scalar exponent) {
  Scalar bits = convert(exponent, base.builder->getI64Type(), exponent.isUnsigned);
  Scalar first = toIndex(bits.constant(0)), one = base.constant(1);
  Scalar power = loop(first, first.constant(64), one, [&](Scalar step, Scalar carried) {
    Scalar isSet = bits.apply<arith::ShLIOp>(convert(step, bits.type())).withSign(false) < 0;
    Scalar squared = carried * carried;
    return squared * choose(isSet, base, one);
  });
  Scalar isUnit = equal(absolute(base), 1);
  Scalar isWhole = (bits >= bits.constant(0)) | isUnit;
  return choose(isWhole, power, base.constant(0));
}

Scalar floorMod(Scalar a, Scalar b) {
  Scalar rest = a % b, negativeDivisor = b < 0;
  Scalar signsDiffer = (a < 0) ^ negativeDivisor;
  Scalar wraps = notEqual(rest, rest.constant(0)) & signsDiffer;
  rest = choose(wraps, rest + b, rest);
  return rest.isFloat() ? rest.apply<math::CopySignOp>(b) : rest;
}

Scalar floorDivide(Scalar a, Scalar b) {
  Scalar whole = a - floorMod(a, b);
  return whole / b;
}

} // namespace inlay
