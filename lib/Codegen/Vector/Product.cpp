// Emits the loop of a register tile over the depth of its product.
#include "Product.h"

namespace inlay {

Values Product::getZeros(TileEmitter &e) const {
  return Values(rows.size() * columns.size(), e.constant(getLaneType(e), 0, e.floatLanes));
}

Values Product::accumulate(TileEmitter &e, ValueRange sums) const {
  Type lane = getLaneType(e);
  auto steps = [&](const Index &first, int64_t count, ValueRange carried) {
    Values next = carried;
    for (int64_t step = 0; step < count; ++step) {
      Index k = first + step;
      if (step * prefetchStep % panelWidth == 0)
        for (Value address : prefetches)
          e.prefetch(e.advance(address, lane, k * prefetchStep));
      Values right;
      for (auto [address, active] : llvm::zip_equal(columns, lanes))
        right.push_back(e.load(e.advance(address, lane, k * columnStep), lane, active));
      Value *sum = next.begin();
      for (Value address : rows) {
        Value left =
            e.splat(e.loadUnaligned(e.advance(address, lane, k * rowStep), lane), e.floatLanes);
        for (Value vector : right) {
          *sum = integers ? e.addDots(left, vector, *sum, integers, isSevenBit)
                          : e.multiplyAdd(left, vector, *sum);
          ++sum;
        }
      }
    }
    return next;
  };

  // Enough multiply-adds in one round to hide the loop's own instructions.
  constexpr int64_t shortestLoop = 5;
  int64_t unroll = sums.size() > 16 ? 2 : 4;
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

Value locateColumn(TileEmitter &e, Value panels, const Dim &panelStride, const Index &first,
                   int64_t alignment, int64_t column) {
  auto offset = [&](const Index &at) { return at / panelWidth * panelStride + at % panelWidth; };
  return e.advance(panels, e.getF32Type(),
                   alignment % panelWidth == 0 ? first / panelWidth * panelStride + offset(column)
                                               : offset(first + column));
}

} // namespace inlay
