// The scalar functions that operators of several formats stand for.
#pragma once

#include "inlay/Dialect/Inlay/Scalar.h"

namespace inlay {

/// `x`, or `replacement` where that is negative.
Scalar belowZero(Scalar x, Scalar replacement);
Scalar clampToUnit(Scalar x);
Scalar sigmoid(Scalar x);
Scalar hardSwish(Scalar x);
Scalar tanhGelu(Scalar x);
Scalar sign(Scalar x);
/// Squares and multiplies along the exponent's bits. A negative power rounds toward zero.
Scalar raiseInteger(Scalar base, Scalar exponent);
/// Has the sign of `b`.
Scalar floorMod(Scalar a, Scalar b);
/// Of integers. Rounds down.
Scalar floorDivide(Scalar a, Scalar b);

} // namespace inlay
