// The circular functions and their inverses. Arguments of every size are reduced by multiplying
// with as many bits of 2 / pi as matter, piece by piece, as Payne and Hanek do.
#include "Coefficients.h"
#include "Functions.h"

#include <cmath>
#include <numbers>

using std::numbers::pi;

namespace inlay::formula {
namespace {

/// What the f64 nearest to pi / 2 lacks.
constexpr double halfPiLow = 6.123233995736766e-17;

/// `count` bits of 2 / pi, starting with the one worth 2^-first, times 2^scale.
double twoOverPiBits(int first, int count, int scale = 0) {
  llvm::StringRef digits = fitted::twoOverPi;
  llvm::APInt all(4 * digits.size(), digits, 16);
  int last = first + count - 1;
  uint64_t bits = all.extractBitsAsZExtValue(count, all.getBitWidth() - last);
  return std::ldexp(static_cast<double>(bits), scale - last);
}

/// Takes whole turns out of a number of quarter turns, exactly.
Expr withoutTurns(Expr quarters) { return fma(roundEven(quarters * 0.25), -4, quarters); }

/// An angle as a whole number of quarter turns, and the rest in radians.
struct Angle {
  Expr quarters, rest;
};

/// The product of an f32 and so many bits is exact in f64.
constexpr int bitsBesideF32 = 29;

Angle reduceAnyF32(Expr x) {
  constexpr int pieceBits = bitsBesideF32, neededBits = 128 + 56;
  Expr wide = x.toF64();
  Expr quarters = wide.constant(0), fraction = quarters;
  for (int first = 1; first < neededBits; first += pieceBits) {
    Expr term = wide * twoOverPiBits(first, pieceBits);
    if (first > 128) {
      fraction = fraction + term;
      continue;
    }
    term = withoutTurns(term);
    Expr whole = roundEven(fraction + term);
    fraction = (fraction - whole) + term;
    quarters = quarters + whole;
  }
  return {quarters.toF32(), (fraction * (pi / 2)).toF32()};
}

/// Two pieces serve all but huge arguments.
Angle reduceF32(Expr x) {
  constexpr double largest = 0x1p17;
  Expr wide = x.toF64();
  Expr high = wide * twoOverPiBits(1, bitsBesideF32);
  Expr quarters = roundEven(high);
  Expr fraction = (high - quarters) + wide * twoOverPiBits(1 + bitsBesideF32, 53);
  auto reduceAny = [&] {
    Angle angle = reduceAnyF32(x);
    return llvm::SmallVector<Expr>{angle.quarters, angle.rest};
  };
  llvm::SmallVector<Expr> parts =
      selectRarely(abs(x) > largest, reduceAny, {quarters.toF32(), (fraction * (pi / 2)).toF32()});
  return {parts[0], parts[1]};
}

Angle reduceF64(Expr x) {
  // The size of x selects a window of 2 / pi. Earlier bits add whole turns, and later ones too
  // little.
  constexpr int pieceBits = 53, pieces = 5, windowStep = 94;
  Expr a = abs(x), scaled = x;
  llvm::SmallVector<Expr> window;
  for (int piece = 0; piece < pieces; ++piece)
    window.push_back(x.constant(twoOverPiBits(1 + piece * pieceBits, pieceBits)));
  for (int exponent = windowStep; exponent < 1024; exponent += windowStep) {
    Expr reaches = a >= std::ldexp(1.0, exponent);
    scaled = select(reaches, x * std::ldexp(1.0, -exponent), scaled);
    for (int piece = 0; piece < pieces; ++piece) {
      double bits = twoOverPiBits(exponent + (piece - 1) * pieceBits, pieceBits, exponent);
      window[piece] = select(reaches, bits, window[piece]);
    }
  }

  Expr quarters = x.constant(0);
  Pair fraction{quarters, quarters};
  for (Expr piece : window) {
    Pair product = exactProduct(scaled, piece);
    for (Expr term : {product.high, product.low}) {
      Pair sum = exactSum(fraction.high, withoutTurns(term));
      Expr whole = roundEven(sum.high);
      Expr low = sum.low + fraction.low;
      fraction = exactSum(sum.high - whole, low);
      quarters = quarters + whole;
    }
  }
  Expr low = fma(fraction.high, halfPiLow, fraction.low * (pi / 2));
  Pair radians = exactProduct(fraction.high, pi / 2);
  return {quarters, radians.high + (radians.low + low)};
}

/// The sine and cosine of what is left of an angle after `quadrant` quarter turns.
struct Reduced {
  Expr quadrant, sine, cosine;
};

Reduced reduce(Expr x) {
  Angle angle = x.isF32() ? reduceF32(x) : reduceF64(x);
  Expr r = select(abs(x) < 0.78, x, angle.rest);
  Expr z = r * r;
  Expr tail = polynomial(z, fitted::sinF32, fitted::sinF64);
  return {(angle.quarters + integerShifter(x)).toBits(), copySign(fma(r * z, tail, r), r),
          fma(z, polynomial(z, fitted::cosF32, fitted::cosF64), 1)};
}

Expr sineInQuadrant(const Reduced &reduced, Expr quadrant) {
  Expr value = select(isOdd(quadrant), reduced.cosine, reduced.sine);
  Expr negated = -value;
  return select(isOdd(quadrant >> 1), negated, value);
}

/// sqrt(1 - x^2), without cancellation near 1.
Expr otherLeg(Expr x) {
  Expr a = abs(x);
  Expr gap = 1 - a;
  return sqrt(fma(gap, a, gap));
}

/// The angle of the point (x, y) in the first quadrant.
Expr acuteAngle(Expr y, Expr x) {
  Expr steep = y > x;
  Expr smaller = select(steep, x, y);
  Expr r = smaller / select(steep, y, x);
  Expr z = r * r;
  Expr tail = polynomial(z, fitted::atanF32, fitted::atanF64);
  Expr angle = fma(r * z, tail, r);
  return select(steep, pi / 2 - angle, angle);
}

} // namespace

Expr sin(Expr x) {
  Reduced reduced = reduce(x);
  return sineInQuadrant(reduced, reduced.quadrant);
}

Expr cos(Expr x) {
  Reduced reduced = reduce(x);
  return sineInQuadrant(reduced, reduced.quadrant + 1);
}

Expr tan(Expr x) {
  auto [quadrant, sine, cosine] = reduce(x);
  Expr odd = isOdd(quadrant);
  Expr numerator = select(odd, -cosine, sine);
  return numerator / select(odd, sine, cosine);
}

Expr asin(Expr x) {
  Expr leg = otherLeg(x);
  return copySign(acuteAngle(abs(x), leg), x);
}

Expr acos(Expr x) {
  Expr leg = otherLeg(x);
  Expr angle = acuteAngle(leg, abs(x));
  Expr obtuse = pi - angle;
  return select(x < 0, obtuse, angle);
}

Expr atan(Expr x) {
  Expr one = x.constant(1);
  return copySign(acuteAngle(abs(x), one), x);
}

Expr atan2(Expr y, Expr x) {
  Expr height = abs(y), width = abs(x);
  // Two zeros or two infinities have no ratio.
  Expr angle = acuteAngle(height, width);
  Expr diagonal = select(height == 0, height, pi / 4);
  angle = select(height == width, diagonal, angle);
  Expr obtuse = pi - angle;
  return copySign(select(x.toBits() < 0, obtuse, angle), y);
}

} // namespace inlay::formula
