// Rounds a matrix to a few bits. It first divides each row, along K, by its size, and leaves that
// factor to the activations: a layer's small rows tend to meet its large inputs. The idea is that
// of SINQ (arXiv 2509.22944), and needs no calibration data.
#include "Blocks.h"

namespace inlay {
namespace {

constexpr int64_t block = 32;
/// No row is taken to be smaller than this, beside the usual one.
constexpr double leastFactor = 1.0 / 64;
/// The largest scale. It leaves f16 seven decades for the others.
constexpr double largestScale = 1024;
constexpr double tiny = 0x1p-100;

Scalar widen(Scalar x) { return convert(x, x.builder->getF32Type()); }

Value padTo(Emitter &e, Value matrix, int64_t rows, int64_t columns) {
  Shape shape = getShape(matrix);
  return e.padWithZeros(
      matrix, {0, 0},
      {shape[0].ceilDiv(rows) * rows - shape[0], shape[1].ceilDiv(columns) * columns - shape[1]});
}

/// A map that folds `terms` values for each of its elements, from 0.
Value fold(Emitter &e, ArrayRef<Dim> shape, ArrayRef<Value> tables, const Dim &terms,
           function_ref<Scalar(const MapScope &, Scalar at, Scalar sofar)> step) {
  return e.map(shape, {}, tables, [&](const MapScope &x) {
    return loop(x.dim(0), x.dim(terms), x.constant(e.builder.getF32Type(), 0),
                [&](Scalar at, Scalar sofar) { return step(x, at, sofar); });
  });
}

/// The factors by which the rows are to be divided, as [K, 1]: their sizes, once all columns have
/// one size. The scales of the blocks take over the columns' factors.
Value equalize(Emitter &e, Value matrix) {
  Shape shape = getShape(matrix);
  Value padded = padTo(e, matrix, block, panelWidth);
  // All sums keep their lanes along N, and read the matrix in order.
  Dim depth = getShape(padded)[0], columns = getShape(padded)[1];
  Dim blocks = depth.floorDiv(block), panels = columns.floorDiv(panelWidth);
  Value sums = fold(e, {blocks, columns}, e.reshape(padded, {blocks, block, columns}), block,
                    [](const MapScope &x, Scalar k, Scalar sum) {
                      Scalar value = widen(x.extract(0, {x.index(0), k, x.index(1)}));
                      return sum + value * value;
                    });
  auto root = [](Scalar x) { return x.apply<math::SqrtOp>(); };
  Value ofColumns = e.map(e.reduce(sums, Combiner::Sum, 0), [&](const MapScope &x) {
    Scalar mean = x[0] / static_cast<double>(shape[0].upperBound());
    return choose(mean > tiny, 1 / root(mean), mean.constant(0));
  });
  auto averageRows = [&](function_ref<Scalar(Scalar)> term) {
    Value lanes = fold(e, {depth, panelWidth},
                       {e.reshape(padded, {depth, panels, panelWidth}),
                        e.reshape(ofColumns, {panels, panelWidth})},
                       panels, [&](const MapScope &x, Scalar panel, Scalar sum) {
                         Scalar value = widen(x.extract(0, {x.index(0), panel, x.index(1)}));
                         return sum + term(value * x.extract(1, {panel, x.index(1)}));
                       });
    return e.scale(e.slice(e.reduce(lanes, Combiner::Sum, 1), 0, 0, shape[0]),
                   1 / static_cast<double>(shape[1].upperBound()));
  };
  // A row's usual size tells more about its input than a few large entries do, so we take the mean
  // of fourth roots. The floor keeps those entries from swamping their blocks.
  Value roots = averageRows([&](Scalar x) { return root(root(absolute(x))); });
  Value squares = averageRows([](Scalar x) { return x * x; });
  return e.map({roots, squares}, [&](const MapScope &x) {
    Scalar usual = maximum(x[0] * x[0] * (x[0] * x[0]), root(x[1]) / 8);
    return maximum(usual, usual.constant(leastFactor));
  });
}

} // namespace

RoundedMatrix roundToBlocks(Emitter &e, Value matrix, int64_t bits, bool equalizes) {
  Shape shape = getShape(matrix);
  double middle = 1 << (bits - 1);
  Value factors =
      equalizes ? equalize(e, matrix) : buildSplat(e.builder, e.loc, e.builder.getF32Type(), 2, 1);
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
  auto op =
      e.create<DequantizeBlocksOp>(getTensorType(shape, e.builder.getF32Type()), codes,
                                   e.reshape(scales, {blocks, shape[1]}), Value(), bits, block);
  return {op, e.reshape(e.multiply(factors, unit), getShape(factors)[0])};
}

} // namespace inlay
