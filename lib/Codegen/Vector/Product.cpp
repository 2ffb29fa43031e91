// Emits the loop of a register tile over the depth of its product.
#include "Product.h"

namespace inlay {

Values Product::getZeros(TileEmitter &e) const {
  return Values(rows.size() * columns.size(), e.constant(getSumType(), 0, e.floatLanes));
}

/// Widens narrow weights in registers. `member` picks one of a pair of bf16.
Value Product::loadRight(TileEmitter &e, size_t vector, const Index &k, int64_t member) const {
  Type entry = getEntryType(), wide = VectorType::get(e.floatLanes, left);
  Value loaded = e.load(e.advance(columns[vector], entry, k * columnStep), entry, lanes[vector]);
  if (left == right)
    return loaded;
  if (group == 1)
    return isa<FloatType>(right) ? Value(arith::ExtFOp::create(e, wide, loaded))
                                 : arith::SIToFPOp::create(e, wide, loaded);
  // Each member is loaded anew, since a pair that waits for its second step takes a register.
  if (auto load = loaded.getDefiningOp<LLVM::LoadOp>())
    load.setVolatile_(true);
  Value bits = member == 0
                   ? Value(arith::ShLIOp::create(e, loaded, e.constant(entry, 16, e.floatLanes)))
                   : arith::AndIOp::create(e, loaded, e.constant(entry, -65536, e.floatLanes));
  return arith::BitcastOp::create(e, wide, bits);
}

void Product::addStep(TileEmitter &e, const Index &k, MutableArrayRef<Value> sums) const {
  for (int64_t member = 0; member < (left.isF32() ? group : 1); ++member) {
    // With one row, a vector is loaded where it is used, and takes no register for long.
    Values vectors(columns.size());
    Value *sum = sums.begin();
    for (Value row : rows) {
      Value address = e.advance(row, left, (k * group + member) * rowStep);
      if (rows.size() > 1 && !vectors.front())
        for (auto [number, vector] : llvm::enumerate(vectors))
          vector = loadRight(e, number, k, member);
      Value factor = e.splat(e.loadUnaligned(address, getSumType()), e.floatLanes);
      for (auto [number, loaded] : llvm::enumerate(vectors)) {
        Value vector = loaded ? loaded : loadRight(e, number, k, member);
        *sum = left.isF32() ? e.multiplyAdd(factor, vector, *sum)
                            : e.addDots(factor, vector, *sum, left, bytes);
        ++sum;
      }
    }
  }
}

Values Product::accumulate(TileEmitter &e, ValueRange sums) const {
  auto steps = [&](const Index &first, int64_t count, ValueRange carried) {
    Values next = carried;
    for (int64_t step = 0; step < count; ++step) {
      Index k = first + step;
      if (step * prefetchStep % panelWidth == 0)
        for (Value address : prefetches)
          e.prefetch(e.advance(address, getEntryType(), k * prefetchStep));
      addStep(e, k, next);
    }
    return next;
  };

  // Enough multiply-adds in one round to hide the loop's own instructions.
  constexpr int64_t shortestLoop = 5;
  int64_t unroll = sums.size() > 16 || (left.isF32() && group > 1) ? 2 : 4;
  std::optional<int64_t> known = depth.getConstant();
  if (known && *known < shortestLoop)
    return steps(0, *known, sums);
  bool divides = (known ? *known : depthDivisor) % unroll == 0;
  Index whole = divides ? depth : depth / unroll * unroll;
  Values result = e.loop(0, whole, unroll, sums,
                         [&](const Index &k, ValueRange in) { return steps(k, unroll, in); });
  if (divides)
    return result;
  return e.loop(whole, depth, 1, result,
                [&](const Index &k, ValueRange in) { return steps(k, 1, in); });
}

Value Product::locateColumn(TileEmitter &e, Value panels, const Dim &panelStride,
                            const Index &first, int64_t alignment, int64_t column) const {
  auto offset = [&](const Index &at) { return at / panelWidth * panelStride + at % panelWidth; };
  return e.advance(panels, getEntryType(),
                   alignment % panelWidth == 0 ? first / panelWidth * panelStride + offset(column)
                                               : offset(first + column));
}

} // namespace inlay
