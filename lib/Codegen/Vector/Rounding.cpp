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

int64_t countLanes(Value vector) { return cast<VectorType>(vector.getType()).getNumElements(); }

Value like(TileEmitter &e, Value vector, double value) {
  return e.constant(getElementTypeOrSelf(vector), value, countLanes(vector));
}

Value getBits(TileEmitter &e, Value floats) {
  return arith::BitcastOp::create(e, VectorType::get(countLanes(floats), e.getI32Type()), floats);
}

/// Lane i of the result is the sum of the lanes of vector i.
Value sumEach(TileEmitter &e, Values vectors) {
  int64_t width = countLanes(vectors.front());
  for (int64_t bit = 1; bit < width; bit *= 2) {
    SmallVector<int64_t> low, high;
    for (int64_t lane = 0; lane < width; ++lane) {
      low.push_back(lane & bit ? width + lane - bit : lane);
      high.push_back(low.back() + bit);
    }
    Values joined;
    for (size_t at = 0; at < vectors.size(); at += 2) {
      Value first = vectors[at], second = vectors[std::min(at + 1, vectors.size() - 1)];
      Value halves = vector::ShuffleOp::create(e, first, second, low);
      joined.push_back(
          arith::AddFOp::create(e, halves, vector::ShuffleOp::create(e, first, second, high)));
    }
    vectors = joined;
  }
  return vectors.front();
}

/// One block of as many rows as a vector has lanes, at most. Each row has a lane of the scales.
struct RowBlocks {
  Value read(size_t row, const Index &at, const Lanes &lanes) const {
    return e.load(e.advance(sources[row], f32, at), f32, lanes);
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
    return sumEach(e, e.forEachVector(length, e.floatLanes, zeros,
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
        Value pairs = vector::BitCastOp::create(e, VectorType::get(e.floatLanes, e.getI32Type()),
                                                roundToI16(e, read(row, at, lanes), factors[row]));
        e.store(pairs, e.advance(target, e.getI16Type(), at), {e.floatLanes, lanes.count / 2});
      }
      return Values();
    });
    for (auto [scale, target] : llvm::zip_equal(spread(scales, 1), targets))
      e.store(scale, e.advance(target, f32, length / 2));
  }

  TileEmitter &e;
  Values sources, targets;
  int64_t length;
  Type f32 = e.getF32Type();
};

} // namespace

Value roundToI16(TileEmitter &e, Value floats, Value factor) {
  Value shifted = e.multiplyAdd(floats, factor, like(e, floats, roundingShift));
  return arith::TruncIOp::create(e, VectorType::get(countLanes(floats), e.getI16Type()),
                                 getBits(e, shifted));
}

void roundRows(TileEmitter &e, ArrayRef<Value> sources, ArrayRef<Value> targets, int64_t length,
               int64_t block) {
  e.loop(0, length / block, 1, [&](const Index &number) {
    for (int64_t first = 0; first < std::ssize(sources); first += e.floatLanes) {
      auto locate = [&](ArrayRef<Value> rows, int64_t step) {
        return llvm::map_to_vector(rows.drop_front(first).take_front(e.floatLanes), [&](Value row) {
          return e.advance(row, e.getF32Type(), number * step);
        });
      };
      RowBlocks{e, locate(sources, block), locate(targets, block / 2 + 1), block}.round();
    }
  });
}

void roundColumns(TileEmitter &e, const StridedRows &source, const StridedRows &target,
                  const Dim &rows, const Lanes &columns) {
  Type f32 = e.getF32Type(), i32 = e.getI32Type();
  int64_t width = columns.width;
  auto constant = [&](double value) { return e.constant(f32, value, width); };
  auto multiply = [&](Value a, Value b) -> Value { return arith::MulFOp::create(e, a, b); };
  auto read = [&](const Index &row) {
    return e.load(e.advance(source.address, f32, row * source.stride), f32, columns);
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
  auto roundLow = [&](const Index &row) -> Value {
    return arith::AndIOp::create(e, round(row), e.constant(i32, 0xffff, width));
  };
  Dim pairs = rows.floorDiv(2);
  e.loop(0, pairs, 1, [&](const Index &pair) {
    Value high = arith::ShLIOp::create(e, round(pair * 2 + 1), e.constant(i32, 16, width));
    write(pair, arith::OrIOp::create(e, high, roundLow(pair * 2)));
  });
  e.when(e.less(pairs * 2, rows), [&] { write(pairs, roundLow(pairs * 2)); });
  write(rows.ceilDiv(2), scale);
}

} // namespace inlay
