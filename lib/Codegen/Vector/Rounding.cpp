// Finds the scales of blocks, and rounds them.
#include "Rounding.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

namespace inlay {
namespace {

/// A sum with this has its nearest integer in its low bits.
constexpr double roundingShift = 0x1.8p23;
/// The least normal f32: a smaller scale has no finite reciprocal.
constexpr double leastScale = 0x1p-126;

Value like(TileEmitter &e, Value vector, double value) {
  return e.constant(getElementTypeOrSelf(vector), value, countLanes(vector));
}

Value getBits(TileEmitter &e, Value floats) {
  return arith::BitcastOp::create(e, VectorType::get(countLanes(floats), e.getI32Type()), floats);
}

/// The low bits of each result are those of the nearest integer to a float times its factor.
Value roundInLowBits(TileEmitter &e, Value floats, Value factors) {
  return getBits(e, e.multiplyAdd(floats, factors, like(e, floats, roundingShift)));
}

Value truncate(TileEmitter &e, Value integers, unsigned bits) {
  return arith::TruncIOp::create(e, VectorType::get(countLanes(integers), e.getIntegerType(bits)),
                                 integers);
}

/// Words of the low halves of two vectors of i32.
Value pair(TileEmitter &e, Value first, Value second) {
  Value high = arith::ShLIOp::create(e, second, like(e, second, 16));
  return arith::OrIOp::create(e, high, arith::AndIOp::create(e, first, like(e, first, 0xffff)));
}

/// One block of as many rows as a vector has lanes, at most. Each row has a lane of the scales.
struct RowBlocks {
  Value read(size_t row, const Index &at, const Lanes &lanes) const {
    return e.loadAsFloats(e.advance(sources[row], element, at), element, lanes);
  }

  Values spread(Value vector, int64_t width) const {
    return llvm::map_to_vector(llvm::seq(std::ssize(sources)), [&](int64_t row) {
      return e.splat(vector::ExtractOp::create(e, vector, row), width);
    });
  }

  /// Of the values times `factors`, if there are any.
  Value sumSquares(Value factors) const {
    Values each = factors ? spread(factors, e.floatLanes) : Values();
    Values zeros(sources.size(), e.constant(f32, 0, e.floatLanes));
    return e.sumEach(e.forEachVector(length, e.floatLanes, zeros,
                                     [&](const Index &at, const Lanes &lanes, ValueRange sums) {
                                       Values next;
                                       for (auto [row, sum] : llvm::enumerate(sums)) {
                                         Value x = read(row, at, lanes);
                                         if (factors)
                                           x = arith::MulFOp::create(e, x, each[row]);
                                         next.push_back(e.multiplyAdd(x, x, sum));
                                       }
                                       return next;
                                     }));
  }

  Value toScales(Value squares) const {
    return arith::MulFOp::create(e, math::SqrtOp::create(e, squares),
                                 like(e, squares, 1 / roundedRowLength));
  }

  /// Squares that overflow or vanish are rare, and are summed again at another size.
  Value findScales() const {
    using enum arith::CmpFPredicate;
    Value squares = sumSquares({});
    auto compare = [&](arith::CmpFPredicate predicate, double limit) -> Value {
      return arith::CmpFOp::create(e, predicate, squares, like(e, squares, limit));
    };
    Value isTiny = compare(OLT, 0x1p-100);
    Value isRare = arith::OrIOp::create(e, isTiny, compare(UGT, 0x1p126));
    auto resize = [&] {
      Value factors =
          arith::SelectOp::create(e, isTiny, like(e, squares, 0x1p80), like(e, squares, 0x1p-80));
      factors = arith::SelectOp::create(e, isRare, factors, like(e, squares, 1));
      Value scales = arith::DivFOp::create(e, toScales(sumSquares(factors)), factors);
      scales = arith::MaximumFOp::create(e, scales, like(e, scales, leastScale));
      // An infinite scale becomes NaN, since the integers do not tell the result's sign.
      return Values{arith::AddFOp::create(e, scales, arith::SubFOp::create(e, scales, scales))};
    };
    return e.branch(vector::ReductionOp::create(e, vector::CombiningKind::OR, isRare), resize,
                    [&] { return Values{toScales(squares)}; })[0];
  }

  void round() const {
    int64_t width = 2 * e.floatLanes;
    Value scales = findScales();
    Values factors = spread(arith::DivFOp::create(e, like(e, scales, 1), scales), width);
    e.forEachVector(length, width, {}, [&](const Index &at, const Lanes &lanes, ValueRange) {
      for (auto [row, target] : llvm::enumerate(targets)) {
        Value pairs = vector::BitCastOp::create(
            e, VectorType::get(e.floatLanes, e.getI32Type()),
            truncate(e, roundInLowBits(e, read(row, at, lanes), factors[row]), 16));
        e.store(pairs, e.advance(target, e.getI16Type(), at), {e.floatLanes, lanes.count / 2});
      }
      return Values();
    });
    for (auto [scale, target] : llvm::zip_equal(spread(scales, 1), targets))
      e.store(scale, e.advance(target, f32, length / 2));
  }

  TileEmitter &e;
  Values sources, targets;
  Type element;
  int64_t length;
  Type f32 = e.getF32Type();
};

} // namespace

Value roundToPairs(TileEmitter &e, Value first, Value second, Value factors) {
  Value low = roundInLowBits(e, first, factors);
  return pair(e, low, roundInLowBits(e, second, factors));
}

void roundRows(TileEmitter &e, ArrayRef<Value> sources, Type element, ArrayRef<Value> targets,
               int64_t length, int64_t block) {
  e.loop(0, length / block, 1, [&](const Index &number) {
    for (int64_t first = 0; first < std::ssize(sources); first += e.floatLanes) {
      auto locate = [&](ArrayRef<Value> rows, Type type, int64_t step) {
        return llvm::map_to_vector(rows.drop_front(first).take_front(e.floatLanes),
                                   [&](Value row) { return e.advance(row, type, number * step); });
      };
      RowBlocks{e, locate(sources, element, block), locate(targets, e.getI32Type(), block / 2 + 1),
                element, block}
          .round();
    }
  });
}

void roundColumns(TileEmitter &e, const StridedRows &source, Type element,
                  const StridedRows &target, const Index &rows, const Lanes &columns) {
  Type f32 = e.getF32Type();
  int64_t width = columns.width;
  auto constant = [&](double value) { return e.constant(f32, value, width); };
  auto multiply = [&](Value a, Value b) -> Value { return arith::MulFOp::create(e, a, b); };
  auto read = [&](const Index &row) {
    return e.loadAsFloats(e.advance(source.address, element, row * source.stride), element,
                          columns);
  };
  auto write = [&](const Index &row, Value words) {
    e.store(words, e.advance(target.address, f32, row * target.stride), {width, width});
  };

  // Squares are taken of the shares of the largest value, so they neither overflow nor vanish.
  Value largest = e.loop(0, rows, 1, constant(leastScale), [&](const Index &row, ValueRange in) {
    return Values{e.runningMax(math::AbsFOp::create(e, read(row)), in[0])};
  })[0];
  Value reciprocal = arith::DivFOp::create(e, constant(1), largest);
  Value squares = e.loop(0, rows, 1, constant(0), [&](const Index &row, ValueRange in) {
    Value share = multiply(read(row), reciprocal);
    return Values{arith::AddFOp::create(e, in[0], multiply(share, share))};
  })[0];
  Value scale = arith::MaximumFOp::create(
      e, multiply(math::SqrtOp::create(e, squares), constant(1 / roundedColumnLength)),
      constant(1 / roundedRowLength));
  scale = arith::MaximumFOp::create(e, multiply(scale, largest), constant(leastScale));

  Value factor = arith::DivFOp::create(e, constant(1), scale);
  auto round = [&](const Index &row) {
    return getBits(e,
                   arith::AddFOp::create(e, multiply(read(row), factor), constant(roundingShift)));
  };
  Index pairs = rows / 2;
  e.loop(0, pairs, 1, [&](const Index &number) {
    Value low = round(number * 2);
    write(number, pair(e, low, round(number * 2 + 1)));
  });
  e.when(e.less(pairs * 2, rows), [&] {
    Value low = round(pairs * 2);
    write(pairs, pair(e, low, like(e, low, 0)));
  });
  write((rows + 1) / 2, scale);
}

void quantizeChunk(TileEmitter &e, Value source, Value target, EncodingAttr encoding) {
  Type f32 = e.getF32Type(), i32 = e.getI32Type();
  int64_t size = encoding.getChunk();
  Value floats = e.load(source, f32, {size, size}), bits = getBits(e, floats);
  // Without its sign, a float's bits grow with its magnitude, and those of NaN are the greatest.
  Value largest = e.reduceLanes(arith::AndIOp::create(e, bits, like(e, bits, INT32_MAX)),
                                [&](Value a, Value b) { return arith::MaxSIOp::create(e, a, b); });
  Value scale = arith::MulFOp::create(e, arith::BitcastOp::create(e, f32, largest),
                                      e.constant(f32, 1.0 / 127));
  scale = e.runningMax(e.constant(f32, leastScale), scale);
  Value factor = arith::DivFOp::create(e, e.constant(f32, 1), scale);
  Value rounded = roundInLowBits(e, floats, e.splat(factor, size));
  e.store(truncate(e, rounded, 8), target, {size, size});
  // An infinite scale becomes NaN, since the integers do not tell the result's sign.
  e.store(arith::AddFOp::create(e, scale, arith::SubFOp::create(e, scale, scale)),
          e.advance(target, f32, size / 4));
  // What the shift has left in the high bits is the same in each lane.
  Value sum =
      e.reduceLanes(rounded, [&](Value a, Value b) { return arith::AddIOp::create(e, a, b); });
  auto shifts =
      static_cast<int32_t>(size * std::bit_cast<uint32_t>(static_cast<float>(roundingShift)));
  sum = arith::SubIOp::create(e, sum, e.constant(i32, shifts));
  e.store(arith::MulIOp::create(e, sum,
                                e.constant(i32, static_cast<double>(-encoding.getMiddleCode()))),
          e.advance(target, i32, size / 4 + 1));
}

} // namespace inlay
