// The task of a Winograd convolution: a block of tiles is transformed into scratch memory, and then
// each chunk of output channels is multiplied at every point and transformed back.
#include "../../Scalars.h"
#include "../../Tile/RegisterTile.h"
#include "../../Vector/Product.h"
#include "../../Vector/Region.h"
#include "../../Vector/Rounding.h"
#include "Winograd.h"
#include "inlay/Dialect/Inlay/Winograd.h"

#include "mlir/Dialect/Arith/IR/Arith.h"

namespace inlay {

namespace {

enum Axis : uint8_t { Tiles, Columns };

class WinogradBlock {
public:
  WinogradBlock(TileEmitter &e, kernel::WinogradOp op, const DotInstruction &instruction)
      : e(e), op(op), instruction(instruction), input(op.getInput()), panels(op.getPanels()),
        inputSizes(kernel::getViewType(input).getSizes()),
        outputSizes(op.getOutput().getType().getSizes()), channels(inputSizes.back().upperBound()),
        height(op.getWindow(), 1, op.getWinograd().getPoints()),
        width(op.getWindow(), 2, op.getWinograd().getPoints()),
        registers{op.getRegistersAttr()[0], op.getRegistersAttr()[1]} {
    // Odd numbers of cache lines spread rows and points over the cache's sets.
    auto spread = [](int64_t floats) {
      return (llvm::divideCeilSigned(floats, panelWidth) | 1) * panelWidth;
    };
    rowStride =
        steps % 128 == 0
            ? spread(steps)
            : static_cast<int64_t>(llvm::alignTo(steps, encoding.isScaled() ? 1 : e.floatLanes));
    inputStride = spread(op.getTile()[Tiles] * rowStride);
    sumStride = spread(op.getTile()[Tiles] * chunk);
    floatStride = encoding.isScaled() ? spread(channels) : 0;
    scratch = e.getScratch(points * (inputStride + sumStride + floatStride) * 4);
  }

  void emit() {
    e.loop(0, e.getSize(Tiles), 1, [&](const Index &tile) {
      transformInput(tile);
      if (encoding.isScaled())
        roundInput(tile);
    });
    e.loop(0, e.getSize(Columns), chunk, [&](const Index &offset) {
      Index column = e.getOffset(Columns) + offset,
            count = e.min(e.getSize(Columns) - offset, chunk);
      e.loop(0, points, 1, [&](const Index &point) {
        e.loop(0, count, registers.columns,
               [&](const Index &strip) { multiply(point, column, strip); });
      });
      e.loop(0, e.getSize(Tiles), 1,
             [&](const Index &tile) { transformOutput(tile, column, count); });
    });
  }

private:
  Value locateInput(const Index &point, const Index &tile, const Index &channel) {
    return e.advance(scratch, element, (point * inputStride + tile * rowStride) * group + channel);
  }
  /// Where the transform works. Floats that will be rounded have room for one tile alone.
  Value locateTransformed(const Index &point, const Index &tile, const Index &channel) {
    if (!encoding.isScaled())
      return locateInput(point, tile, channel);
    return e.advance(scratch, element,
                     point * floatStride + points * (inputStride + sumStride) + channel);
  }
  Value locateSum(const Index &point, const Index &tile, const Index &column) {
    return e.advance(scratch, lane,
                     (point * sumStride + points * inputStride) + tile * chunk + column);
  }

  /// The batch, row and column of a tile's first output.
  SmallVector<Index> getCorner(const Index &tile) {
    SmallVector<Index> corner = e.delinearize(
        e.getOffset(Tiles) + tile,
        countWinogradTiles(op.getWindow(), op.getWinograd().getPoints(), outputSizes));
    return {corner[0], corner[1] * height.outputs, corner[2] * width.outputs};
  }

  Value add(Value a, Value b) { return buildCombine(e, e.getLoc(), Combiner::Sum, a, b); }
  Value subtract(Value a, Value b) {
    return element.isF32() ? Value(arith::SubFOp::create(e, a, b)) : arith::SubIOp::create(e, a, b);
  }
  /// With the four points that integers take, every factor is 1 or -1.
  Value addScaled(Value sum, double factor, Value term) {
    if (std::abs(factor) == 1)
      return factor > 0 ? add(sum, term) : subtract(sum, term);
    return e.multiplyAdd(e.constant(lane, factor, e.floatLanes), term, sum);
  }

  /// At each point, the inputs times the coefficients of the polynomial whose roots are the others.
  Values evaluate(const WinogradAxis &axis, ArrayRef<Value> d) {
    if (axis.points == 1)
      return Values(d);
    SmallVector<double, 2> pairs = axis.getPairs();
    // Applies the factor x^2 - p^2 to the coefficients from `first` on.
    auto without = [&](double p, size_t first) {
      return addScaled(d[first + 2], -p * p, d[first]);
    };
    auto withoutAll = [&](size_t first) {
      if (pairs.size() == 1)
        return without(pairs[0], first);
      double a = pairs[0] * pairs[0], b = pairs[1] * pairs[1];
      return addScaled(addScaled(d[first + 4], -a - b, d[first + 2]), a * b, d[first]);
    };
    Values values = {withoutAll(0)};
    for (auto [number, p] : llvm::enumerate(pairs)) {
      Value even = pairs.size() == 1 ? d[2] : without(pairs[1 - number], 2);
      Value odd = pairs.size() == 1 ? d[1] : without(pairs[1 - number], 1);
      values.append({addScaled(even, p, odd), addScaled(even, -p, odd)});
    }
    values.push_back(withoutAll(1));
    return values;
  }

  /// Output i is the sum of the products, each times its point to the power i.
  Values interpolate(const WinogradAxis &axis, ArrayRef<Value> products) {
    if (axis.points == 1)
      return Values(products);
    Values outputs(axis.outputs);
    outputs.front() = products.front();
    outputs.back() = products.back();
    for (auto [number, p] : llvm::enumerate(axis.getPairs())) {
      Value plus = products[2 * number + 1], minus = products[2 * number + 2];
      std::array<Value, 2> parts = {add(plus, minus), subtract(plus, minus)};
      for (auto [power, output] : llvm::enumerate(outputs)) {
        double factor = std::pow(p, power);
        output = output        ? addScaled(output, factor, parts[power % 2])
                 : factor == 1 ? parts[power % 2]
                               : arith::MulFOp::create(e, e.constant(lane, factor, e.floatLanes),
                                                       parts[power % 2]);
      }
    }
    return outputs;
  }

  void transformInput(const Index &tile) {
    SmallVector<Index> corner = getCorner(tile);
    Lanes whole = {e.floatLanes * group, e.floatLanes * group};
    ArrayRef<int64_t> low = op.getWindow().getLow();
    e.loop(0, height.points, 1, [&](const Index &row) {
      Index y = corner[1] + row - low[1];
      Values pixels;
      for (int64_t column = 0; column < width.points; ++column) {
        Index x = corner[2] + column - low[2];
        Value inside = e.both(e.within(y, inputSizes[1]), e.within(x, inputSizes[2]));
        pixels.push_back(arith::SelectOp::create(e, inside, e.locate(input, {corner[0], y, x}),
                                                 e.getZeros(channels * 4)));
      }
      e.forEachVector(
          channels, whole.width, {}, [&](const Index &channel, const Lanes &lanes, ValueRange) {
            Values values = llvm::map_to_vector(pixels, [&](Value pixel) {
              return e.load(e.advance(pixel, element, channel), element, lanes);
            });
            for (auto [column, value] : llvm::enumerate(evaluate(width, values)))
              e.store(value,
                      locateTransformed(row * width.points + static_cast<int64_t>(column), tile,
                                        channel),
                      whole);
            return Values();
          });
    });
    if (height.points == 1)
      return;
    e.loop(0, width.points, 1, [&](const Index &column) {
      e.loop(0, channels, whole.width, [&](const Index &channel) {
        Values addresses, values;
        for (int64_t row = 0; row < height.points; ++row) {
          addresses.push_back(locateTransformed(column + row * width.points, tile, channel));
          values.push_back(e.load(addresses.back(), element, whole));
        }
        for (auto [value, address] : llvm::zip_equal(evaluate(height, values), addresses))
          e.store(value, address, whole);
      });
    });
  }

  void roundInput(const Index &tile) {
    int64_t together = std::max(height.points, width.points);
    e.loop(0, points, together, [&](const Index &first) {
      Values sources, targets;
      for (int64_t point = 0; point < together; ++point) {
        sources.push_back(locateTransformed(first + point, tile, 0));
        targets.push_back(locateInput(first + point, tile, 0));
      }
      roundRows(e, sources, e.getF32Type(), targets, channels, encoding.getBlock());
    });
  }

  void multiply(const Index &point, const Index &firstColumn, const Index &strip) {
    Product weights(encoding, instruction);
    Value start = e.advance(e.getAddress(panels), lane,
                            (point + countDirectTaps(op.getWinograd(), op.getWindow())) *
                                (steps * panelWidth));
    Dim panelStride = kernel::getViewType(panels).getStrides().front().floorDiv(group);
    int64_t padded = llvm::alignTo(outputSizes.back().upperBound(), panelWidth);
    for (int64_t column = 0; column < registers.columns; column += e.floatLanes) {
      // A register past the last panel repeats the first, and its sums are never read.
      Index first = firstColumn + strip;
      if (padded % registers.columns != 0)
        first = e.select(e.less(first + column, padded), first, first - column);
      weights.columns.push_back(
          weights.locateColumn(e, start, panelStride, first,
                               padded % registers.columns == 0 ? registers.columns : 1, column));
      weights.lanes.push_back(e.wholeVector());
    }
    weights.steps = steps;

    // The tiles of rows share the prefetch of the weights of the next point.
    auto prefetchers = static_cast<int64_t>(
        llvm::bit_floor<uint64_t>(std::clamp<int64_t>(op.getTile()[Tiles] / registers.rows, 1, 4)));
    weights.prefetchStep = panelWidth / prefetchers;
    e.forEachRun(Tiles, registers.rows, [&](const Index &firstRow, int64_t rows) {
      Product product = weights;
      Index ahead = firstRow / registers.rows % prefetchers * (steps * weights.prefetchStep) +
                    steps * panelWidth;
      for (int64_t column = 0; column < registers.columns; column += panelWidth)
        product.prefetches.push_back(
            e.advance(weights.columns[column / e.floatLanes], lane, ahead));
      for (int64_t row = 0; row < rows; ++row)
        product.rows.push_back(locateInput(point, firstRow + row, 0));
      int64_t vectors = std::ssize(product.columns);
      for (auto [number, sum] : llvm::enumerate(product.accumulate(e, product.getZeros(e)))) {
        auto at = static_cast<int64_t>(number);
        e.store(sum, locateSum(point, firstRow + at / vectors, strip + at % vectors * e.floatLanes),
                e.wholeVector());
      }
    });
  }

  /// The outputs along an axis, from its sums, which lie `step` points apart.
  Values interpolate(const WinogradAxis &axis, const Index &point, int64_t step, const Index &tile,
                     const Index &column) {
    Values sums;
    for (int64_t at = 0; at < axis.points; ++at)
      sums.push_back(e.load(locateSum(point + at * step, tile, column), lane, e.wholeVector()));
    return interpolate(axis, sums);
  }

  void transformOutput(const Index &tile, const Index &firstColumn, const Index &count) {
    e.loop(0, height.points == 1 ? 0 : count, e.floatLanes, [&](const Index &column) {
      for (int64_t x = 0; x < width.points; ++x)
        for (auto [y, value] : llvm::enumerate(interpolate(height, x, width.points, tile, column)))
          e.store(value, locateSum(static_cast<int64_t>(y) * width.points + x, tile, column),
                  e.wholeVector());
    });
    SmallVector<Index> corner = getCorner(tile);
    auto finish = [&](const Index &y, const Index &column, const Lanes &lanes) {
      for (auto [number, value] :
           llvm::enumerate(interpolate(width, y * width.points, 1, tile, column))) {
        Index x = corner[2] + static_cast<int64_t>(number);
        // An integer filter was doubled along each axis.
        if (int64_t bits = (height.taps > 1) + (width.taps > 1); !element.isF32())
          value = arith::ShRSIOp::create(e, value,
                                         e.constant(lane, static_cast<double>(bits), e.floatLanes));
        bool isInside = number == 0 || outputSizes[2].exactDiv(width.outputs);
        e.when(isInside ? Value() : e.less(x, outputSizes[2]), [&] {
          emitEpilogue(
              e, value,
              [&](Value view) { return getViewOffset(view, {corner[0], corner[1] + y, x}); },
              firstColumn + column, lanes);
        });
      }
    };
    int64_t rest = outputSizes.back().upperBound() % e.floatLanes;
    Index whole = rest == 0 ? count : count / e.floatLanes * e.floatLanes;
    e.loop(0, e.min(Index(outputSizes[1]) - corner[1], height.outputs), 1, [&](const Index &y) {
      e.loop(0, whole, e.floatLanes,
             [&](const Index &column) { finish(y, column, e.wholeVector()); });
      if (rest != 0)
        e.when(e.less(whole, count), [&] { finish(y, whole, {e.floatLanes, rest}); });
    });
  }

  TileEmitter &e;
  kernel::WinogradOp op;
  const DotInstruction &instruction;
  Value input, panels;
  EncodingAttr encoding = op.getEncoding();
  /// Of the input, and of a sum, which has the bits of `group` of its elements.
  Type element = kernel::getViewType(input).getElementType(), lane = encoding.getResultType();
  int64_t group = encoding.getStoredGroup();
  Shape inputSizes, outputSizes;
  int64_t channels, steps = encoding.countSteps(channels);
  WinogradAxis height, width;
  int64_t points = height.points * width.points;
  RegisterTile registers;
  /// The output channels whose sums are in scratch memory at once.
  int64_t chunk = std::max<int64_t>(registers.columns, 2 * panelWidth);
  int64_t rowStride, inputStride, sumStride, floatStride;
  Value scratch;
};

} // namespace

LogicalResult WinogradKernel::emit(TileEmitter &e) const {
  auto op = cast<kernel::WinogradOp>(*e.op);
  const DotInstruction *instruction = e.findInstruction(op.getInstructionAttr(), op.getEncoding());
  if (!instruction || failed(e.requireRecorded(op.getRegistersAttr(), "registers")))
    return failure();
  WinogradBlock(e, op, *instruction).emit();
  return success();
}

} // namespace inlay
