// Rounds a matrix to a few bits. It first divides each row, along K, by its size, and leaves that
// factor to the activations: a layer's small rows tend to meet its large inputs. This is SINQ
// (arXiv 2509.22944), which needs no calibration data.
#include "Blocks.h"

namespace inlay {
namespace {

constexpr int64_t block = 32, rounds = 4;
/// No row is taken to be more than this many times larger or smaller than the usual one.
constexpr double mostFactor = 64;
/// The largest scale. It leaves f16 seven decades for the others.
constexpr double largestScale = 1024;
constexpr double tiny = 0x1p-100;

Scalar widen(Scalar x) { return convert(x, x.builder->getF32Type()); }

Value padTo(Emitter &e, Value matrix, int64_t rows, int64_t columns) {
  Shape shape = getShape(matrix);
  return e.padWithZeros(matrix, {0, 0},
                        {shape[0].ceilDiv(rows) * rows - shape[0],
                         shape[1].ceilDiv(columns) * columns - shape[1]});
}

/// A map that folds `terms` values for each of its elements, from 0.
Value fold(Emitter &e, ArrayRef<Dim> shape, ArrayRef<Value> tables, const Dim &terms,
           function_ref<Scalar(const MapScope &, Scalar at, Scalar sofar)> step) {
  return e.map(shape, {}, tables, [&](const MapScope &x) {
    return loop(x.dim(0), x.dim(terms), x.constant(e.builder.getF32Type(), 0),
                [&](Scalar at, Scalar sofar) { return step(x, at, sofar); });
  });
}

/// The factors by which the rows are to be divided, as [K, 1]. Rows and columns are scaled to one
/// size in turn; the scales of the blocks take over the columns' factors.
Value equalize(Emitter &e, Value matrix) {
  Shape shape = getShape(matrix);
  Value squares = padTo(e, e.map(matrix, [](const MapScope &x) { return widen(x[0]) * widen(x[0]); }),
                        block, panelWidth);
  // Both sums keep their lanes along N, and read the squares in order.
  Dim depth = getShape(squares)[0], columns = getShape(squares)[1];
  Dim blocks = depth.floorDiv(block), panels = columns.floorDiv(panelWidth);
  Value inBlocks = e.reshape(squares, {blocks, block, columns});
  Value inPanels = e.reshape(squares, {depth, panels, panelWidth});
  double toOne =
      static_cast<double>(shape[0].upperBound()) / static_cast<double>(shape[1].upperBound());
  Value rowSquares;
  for (int64_t round = 0; round < rounds; ++round) {
    SmallVector<Value> tables = {inBlocks};
    if (rowSquares)
      tables.push_back(e.reshape(e.map(rowSquares, [](const MapScope &x) { return 1 / x[0]; }),
                                 {blocks, block}));
    Value sums = fold(e, {blocks, columns}, tables, block, [&](const MapScope &x, Scalar k, Scalar sum) {
      Scalar square = x.extract(0, {x.index(0), k, x.index(1)});
      return sum + (rowSquares ? square * x.extract(1, {x.index(0), k}) : square);
    });
    Value ofColumns = e.map(e.reduce(sums, Combiner::Sum, 0), [](const MapScope &x) {
      return choose(x[0] > tiny, 1 / x[0], x[0].constant(0));
    });
    sums = fold(e, {depth, panelWidth}, {inPanels, e.reshape(ofColumns, {panels, panelWidth})}, panels,
                [](const MapScope &x, Scalar panel, Scalar sum) {
                  Scalar square = x.extract(0, {x.index(0), panel, x.index(1)});
                  return sum + square * x.extract(1, {panel, x.index(1)});
                });
    rowSquares = e.map(e.reduce(sums, Combiner::Sum, 1), [&](const MapScope &x) {
      constexpr double most = mostFactor * mostFactor;
      Scalar raised = maximum(x[0] * toOne, x[0].constant(1 / most));
      return minimum(raised, raised.constant(most));
    });
  }
  return e.map(e.slice(rowSquares, 0, 0, shape[0]),
               [](const MapScope &x) { return x[0].apply<math::SqrtOp>(); });
}

} // namespace

RoundedMatrix roundToBlocks(Emitter &e, Value matrix, int64_t bits) {
  Shape shape = getShape(matrix);
  double middle = 1 << (bits - 1);
  Value factors = equalize(e, matrix);
  Value equalized = e.map({matrix, factors}, [](const MapScope &x) { return widen(x[0]) / x[1]; });
  Dim blocks = shape[0].ceilDiv(block);
  equalized = e.reshape(padTo(e, equalized, block, 1), {blocks, block, shape[1]});

  // The value of the largest magnitude gets code 0, so that no code goes unused.
  Value extremes = fold(e, {blocks, 1, shape[1]}, equalized, block,
                        [](const MapScope &x, Scalar k, Scalar extreme) {
                          Scalar value = x.extract(0, {x.index(0), k, x.index(2)});
                          Scalar size = absolute(value);
                          return choose(size > absolute(extreme), value, extreme);
                        });
  Value sizes = e.map(extremes, [](const MapScope &x) { return absolute(x[0]); });
  Value unit = e.map(e.reduce(sizes, Combiner::Max, {0, 1, 2}), [&](const MapScope &x) {
    return maximum(x[0], x[0].constant(tiny)) / (middle * largestScale);
  });
  Value scales = e.map({extremes, unit}, [&](const MapScope &x) {
    return convert(x[0] / (x[1] * -middle), e.builder.getF16Type());
  });
  Value steps = e.map({scales, unit}, [](const MapScope &x) {
    Scalar step = widen(x[0]) * x[1];
    return choose(equal(step, 0), step.constant(INFINITY), step);
  });
  Value codes = e.map({equalized, steps}, [&](const MapScope &x) {
    Scalar code = x[0] / x[1] + (middle + 0.5), most = code.constant(2 * middle - 1);
    code = choose(code > 0, code, code.constant(0));
    code = choose(code < most, code, most);
    return convert(code.create<arith::FPToSIOp>(e.builder.getI32Type(), code.value),
                   e.builder.getI8Type());
  });
  codes = e.slice(e.reshape(codes, {blocks * block, shape[1]}), 0, 0, shape[0]);
  auto op = e.create<DequantizeBlocksOp>(getTensorType(shape, e.builder.getF32Type()), codes,
                                         e.reshape(scales, {blocks, shape[1]}), Value(), bits, block);
  return {op, e.reshape(e.multiply(factors, unit), shape[0])};
}

} // namespace inlay
