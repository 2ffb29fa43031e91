// The generator is Threefry-2x32 with 20 rounds (Salmon and others, "Parallel random numbers: as
// easy as 1, 2, 3"), which needs only additions, rotations and exclusive ors of 32-bit lanes.
//
// The distributions use no math op but the square root. Inlay's logarithm, sine and exponential
// take FMA where the CPU has it, and a seed must give the same bits on every level.
#include "Random.h"

#include "DataSizes.h"
#include "Idioms.h"
#include "Sorting.h"
#include "inlay/Dialect/Inlay/ControlFlow.h"

#include <numbers>

namespace inlay {
namespace {

Scalar shiftLeft(Scalar a, int bits) { return a.apply<arith::ShLIOp>(a.constant(bits)); }
Scalar shiftRight(Scalar a, int bits) { return a.apply<arith::ShRUIOp>(a.constant(bits)); }

/// The halves of 64 bits.
struct Words {
  Scalar low, high;
};

Words split(Scalar bits) {
  Type i32 = bits.builder->getI32Type();
  Scalar low = convert(bits, i32);
  return {low, convert(shiftRight(bits, 32), i32)};
}

Scalar join(const Words &words) {
  Type i64 = words.low.builder->getI64Type();
  Scalar low = convert(words.low.withSign(true), i64);
  return low | shiftLeft(convert(words.high, i64), 32);
}

/// Both are i64.
Words threefry(Scalar key, Scalar counter) {
  constexpr std::array rotations = {13, 15, 26, 6, 17, 29, 16, 24};
  constexpr int rounds = 20, roundsPerKey = 4, parity = 0x1BD11BDA;
  Words given = split(key);
  Scalar both = given.low ^ given.high;
  std::array keys = {given.low, given.high, both ^ both.constant(parity)};
  Words state = split(counter);
  auto addKey = [&](int number) {
    state.low = state.low + keys[number % 3];
    state.high = state.high + (keys[(number + 1) % 3] + number);
  };
  addKey(0);
  for (int round = 0; round < rounds; ++round) {
    int bits = rotations[round % rotations.size()];
    state.low = state.low + state.high;
    Scalar raised = shiftLeft(state.high, bits);
    state.high = (raised | shiftRight(state.high, 32 - bits)) ^ state.low;
    if ((round + 1) % roundsPerKey == 0)
      addKey((round + 1) / roundsPerKey);
  }
  return state;
}

/// A map whose body gets 64 random bits, and then sees `inputs` and `tables` from argument 1 on.
Value mapBits(Emitter &e, Value key, ArrayRef<Dim> shape, ArrayRef<Value> inputs,
              ArrayRef<Value> tables, function_ref<Scalar(const Words &, const MapScope &)> body) {
  SmallVector<Value> operands = {key};
  llvm::append_range(operands, inputs);
  return e.map(shape, operands, tables, [&](const MapScope &x) {
    Scalar position = x.dim(0);
    for (auto [axis, size] : llvm::enumerate(shape)) {
      position = position * x.dim(size);
      position = position + x.index(static_cast<int64_t>(axis));
    }
    return body(threefry(x[0], convert(position, x[0].type())), x);
  });
}

/// Made as one list if that is possible, since a short last axis would leave lanes idle.
Value draw(Emitter &e, Value key, ArrayRef<Dim> shape, function_ref<Scalar(const Words &)> body) {
  Dim count = product(shape);
  Shape domain = count.upperBound() <= maxSize ? Shape{count} : Shape(shape);
  Value drawn = mapBits(e, key, domain, {}, {},
                        [&](const Words &bits, const MapScope &) { return body(bits); });
  return e.reshape(drawn, shape);
}

/// The highest `count` bits of a word, as a fraction of 1.
Scalar toFraction(Scalar word, int count, Type element) {
  int unused = static_cast<int>(word.type().getIntOrFloatBitWidth()) - count;
  // A signed conversion is the cheaper one, and is right once the highest bit is clear.
  return convert(shiftRight(word, unused).withSign(unused == 0), element) * std::ldexp(1.0, -count);
}

/// In [0, 1), with as many bits as the type holds.
Scalar toUnit(const Words &bits, Type element) {
  return element.isF64() ? toFraction(join(bits), 53, element) : toFraction(bits.high, 24, element);
}

/// The sum of `coefficient(n) * x^n`, for n below `terms`.
Scalar sumSeries(Scalar x, int terms, function_ref<double(int)> coefficient) {
  Scalar sum = x.constant(coefficient(terms - 1));
  for (int n = terms - 2; n >= 0; --n)
    sum = sum * x + coefficient(n);
  return sum;
}

double factorial(int n) { return n <= 1 ? 1 : n * factorial(n - 1); }

/// Of a positive normal number: that of a power of two, plus 2 artanh((m - 1) / (m + 1)) for the
/// factor m that is left, which lies within √2 of 1.
Scalar logarithm(Scalar x) {
  bool isWide = x.type().isF64();
  int fractionBits = isWide ? 52 : 23;
  Type integer = x.builder->getIntegerType(x.type().getIntOrFloatBitWidth());
  auto toBits = [&](Scalar a) { return a.create<arith::BitcastOp>(integer, a.value); };
  Scalar bits = toBits(x), above = bits - toBits(x.constant(std::numbers::sqrt2 / 2));
  Scalar exponent = above.apply<arith::ShRSIOp>(above.constant(fractionBits));
  Scalar m = x.create<arith::BitcastOp>(x.type(), (bits - shiftLeft(exponent, fractionBits)).value);
  Scalar below = m - 1, s = below / (m + 1);
  Scalar rest = s * sumSeries(s * s, isWide ? 10 : 5, [](int n) { return 2.0 / (2 * n + 1); });
  return convert(exponent, x.type()) * std::numbers::ln2 + rest;
}

/// Within π / 2 of 0.
Scalar sine(Scalar x) {
  return x * sumSeries(x * x, x.type().isF64() ? 11 : 7,
                       [](int n) { return (n % 2 == 0 ? 1 : -1) / factorial(2 * n + 1); });
}

/// Of an f64 from -32 to 0, to about eleven digits.
Scalar exponential(Scalar x) {
  constexpr int squarings = 7;
  Scalar power =
      sumSeries(x * std::ldexp(1.0, -squarings), 11, [](int n) { return 1 / factorial(n); });
  for (int done = 0; done < squarings; ++done)
    power = power * power;
  return power;
}

/// Box and Muller's transform, with a word each for the radius and the angle.
Scalar toNormal(const Words &bits, Type element) {
  // Half a step more keeps each fraction from 0, and the angles even around 0.
  auto toMiddle = [&](Scalar word, int count) {
    return toFraction(word, count, element) + std::ldexp(0.5, -count);
  };
  Scalar square = logarithm(toMiddle(bits.high, element.isF64() ? 32 : 31)) * -2;
  Scalar radius = square.apply<math::SqrtOp>();
  return radius * sine((toMiddle(bits.low, element.isF64() ? 32 : 23) - 0.5) * std::numbers::pi);
}

/// The greatest number of this type that is below `limit`.
double getGreatestBelow(double limit, FloatType type) {
  APFloat number(limit);
  bool isInexact = false;
  number.convert(type.getFloatSemantics(), APFloat::rmTowardNegative, &isInexact);
  if (!isInexact)
    number.next(/*nextDown=*/true);
  return number.convertToDouble();
}

/// Integers in proportion to each row's softmax, of which the greatest is 2^31. So their running
/// sums are exact.
Value weighClasses(Emitter &e, Value logits) {
  Type f64 = e.builder.getF64Type();
  Value finite = e.map(logits, [](const MapScope &x) {
    Scalar isFinite = absolute(x[0]) < INFINITY;
    return choose(isFinite, x[0], x[0].constant(-INFINITY));
  });
  Value greatest = e.reshape(e.reduce(finite, Combiner::Max, 1), {getShape(logits)[0], 1});
  return e.map({finite, greatest}, [&](const MapScope &x) {
    Scalar logit = convert(x[0], f64), gap = logit - convert(x[1], f64);
    Scalar counts = gap > -32;
    Scalar weight = exponential(choose(counts, gap, gap.constant(-32))) * std::ldexp(1.0, 31);
    return convert(weight + 0.5, e.builder.getI64Type());
  });
}

} // namespace

Value RandomKeys::next(Emitter &e, const void *node, std::optional<uint64_t> ownSeed) {
  RankedTensorType type = getTensorType({}, e.builder.getI64Type());
  Value key = e.create<SeedOp>(type);
  auto mix = [&](Value number) {
    key = e.map({key, number}, [](const MapScope &x) { return join(threefry(x[0], x[1])); });
  };
  auto mixConstant = [&](uint64_t number) {
    mix(e.constant(DenseElementsAttr::get(type, APInt(64, number))));
  };
  mixConstant(ownSeed ? 2 * imports[node]++ + 1 : 2 * unseeded++);
  if (ownSeed)
    mixConstant(*ownSeed);
  for (const Dim &iteration : getIterations(*e.builder.getBlock()))
    mix(buildCount(e, iteration));
  return key;
}

Value drawUniform(Emitter &e, Value key, ArrayRef<Dim> shape, FloatType stored, double low,
                  double high) {
  Type element = stored.isF64() ? Type(stored) : e.builder.getF32Type();
  return draw(e, key, shape, [&](const Words &bits) {
    // The width itself may be past the type's range.
    Scalar half = toUnit(bits, element) * (high / 2 - low / 2), number = (half + low / 2) * 2;
    return low < high ? minimum(number, number.constant(getGreatestBelow(high, stored))) : number;
  });
}

Value drawNormal(Emitter &e, Value key, ArrayRef<Dim> shape, Type element, double mean,
                 double deviation) {
  return draw(e, key, shape,
              [&](const Words &bits) { return toNormal(bits, element) * deviation + mean; });
}

Value drawBools(Emitter &e, Value key, ArrayRef<Dim> shape, Value chances) {
  return mapBits(e, key, shape, chances, {}, [](const Words &bits, const MapScope &x) {
    return toUnit(bits, x[1].type()) < x[1];
  });
}

Value drawClasses(Emitter &e, Value key, Value logits, const Dim &count, Type element) {
  Dim rows = getShape(logits)[0], last = getShape(logits)[1] - 1;
  Value sums = accumulate(
      e, weighClasses(e, logits), 1, [](Scalar a, Scalar b) { return a + b; }, 0,
      /*exclusive=*/false, /*reverse=*/false);
  return mapBits(e, key, {rows, count}, {}, sums, [&](const Words &bits, const MapScope &x) {
    Scalar row = x.index(0), end = x.dim(last), total = x.extract(1, {row, end});
    Scalar unit = toUnit(bits, e.builder.getF64Type());
    Scalar point = convert(unit * convert(total, unit.type()), total.type());
    point = minimum(point, total - 1);
    auto isPassed = [&](Scalar classes) { return x.extract(1, {row, classes - 1}) <= point; };
    return convert(searchLast(x, end, last.upperBound(), isPassed), element);
  });
}

} // namespace inlay
