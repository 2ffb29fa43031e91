// The tile of a depthwise convolution: a run of pixels in one output row, for one vector of
// channels. Each input pixel is loaded once for each row of the window, and meets all taps that it
// lies under.
#include "Kernels.h"

#include "mlir/Dialect/Arith/IR/Arith.h"

#include <map>

namespace inlay {

namespace {

enum Axis : uint8_t { Batch, Height, Width, Channels };

/// Whether the input column `shift` after the start of a tile's first window can be padding.
bool mayBePadding(kernel::DepthwiseOp op, const Index &firstPixel, int64_t pixels, int64_t shift) {
  int64_t stride = op.getWindow().getStrides()[1], low = op.getWindow().getLow()[1];
  std::optional<int64_t> known = firstPixel.getConstant();
  Dim latest = known ? *known : op.getDomain()[Width] - pixels;
  Dim width = kernel::getViewType(op.getSources()[0]).getSizes()[Width];
  return known.value_or(0) * stride + shift < low ||
         (width - (latest * stride + shift - low)).lowerBound() <= 0;
}

void emitPixels(TileEmitter &e, kernel::DepthwiseOp op, const Index &firstPixel, int64_t pixels,
                const Lanes &lanes) {
  WindowAttr window = op.getWindow();
  Value input = op.getSources()[0], filter = op.getSources()[1];
  Type element = kernel::getViewType(input).getElementType();
  Type lane = element.isF32() ? element : e.getI32Type();
  // NEON widens and multiplies in one instruction. On x86 an integer is the first of a pair whose
  // second is zero.
  auto load = [&](Value address) -> Value {
    Value vector = e.load(address, element, lanes);
    Type wide = VectorType::get(lanes.width, lane);
    if (element == lane)
      return vector;
    return e.target.isArm() ? Value(arith::ExtSIOp::create(e, wide, vector))
                            : arith::ExtUIOp::create(e, wide, vector);
  };
  auto multiplyAdd = [&](Value lhs, Value rhs, Value sum) -> Value {
    if (element == lane)
      return e.multiplyAdd(lhs, rhs, sum);
    return e.target.isArm()
               ? Value(arith::AddIOp::create(e, sum, arith::MulIOp::create(e, lhs, rhs)))
               : e.addDots(lhs, rhs, sum, element);
  };
  ArrayRef<Dim> sizes = kernel::getViewType(input).getSizes();
  Index batch = e.getOffset(Batch), channel = e.getOffset(Channels);
  Index top = getWindowStart(window, 0, e.getOffset(Height)),
        left = getWindowStart(window, 1, firstPixel);

  // For each input column, the (pixel, tap) pairs that read it.
  std::map<int64_t, SmallVector<std::pair<int64_t, int64_t>>> readers;
  for (int64_t pixel = 0; pixel < pixels; ++pixel)
    for (int64_t tap = 0; tap < window.getSizes()[1]; ++tap)
      readers[pixel * window.getStrides()[1] + tap * window.getDilations()[1]].emplace_back(pixel,
                                                                                            tap);

  auto [firstRow, endRow] = getTapsInside(e, window, 0, top, sizes[Height]);
  Values zeros(pixels, e.constant(lane, 0, lanes.width));
  Values sums = e.loop(firstRow, endRow, 1, zeros, [&](const Index &row, ValueRange carried) {
    Values weights, next = carried;
    for (int64_t tap = 0; tap < window.getSizes()[1]; ++tap)
      weights.push_back(load(e.locate(filter, {row, tap, 0, channel})));
    Index y = top + row * window.getDilations()[0];
    for (const auto &[shift, pairs] : readers) {
      Value address = e.locate(input, {batch, y, left + shift, channel});
      if (mayBePadding(op, firstPixel, pixels, shift))
        address = e.createOrFold<arith::SelectOp>(e.within(left + shift, sizes[Width]), address,
                                                  e.getZeros(lanes.width * 4));
      Value column = load(address);
      for (auto [pixel, tap] : pairs)
        next[pixel] = multiplyAdd(column, weights[tap], next[pixel]);
    }
    return next;
  });

  for (int64_t pixel = 0; pixel < pixels; ++pixel)
    emitEpilogue(
        e, sums[pixel],
        [&](Value view) {
          return getViewOffset(view, {batch, e.getOffset(Height), firstPixel + pixel});
        },
        channel, lanes);
}

} // namespace

void emitTile(TileEmitter &e, kernel::DepthwiseOp op) {
  e.forEachUnrolled(Width, [&](const Index &firstPixel, int64_t pixels) {
    e.forEachSize(Channels, [&](const Index &channels) {
      emitPixels(e, op, firstPixel, pixels, {e.floatLanes, channels});
    });
  });
}

} // namespace inlay
