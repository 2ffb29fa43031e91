// Operators that resample pictures, and the Fourier transform of audio front ends.
#include "Operators.h"

#include <numbers>

namespace inlay::tflite_import {
namespace {

/// Positions are worked out in float32, as LiteRT does, since the nearest pixel depends on that.
struct Resampling {
  Shape from, to;
  bool alignsCorners, usesCenters;

  template <typename Options>
  static FailureOr<Resampling> read(Node &node) {
    FailureOr<Shape> size = node.knownDims(1, "size", 2);
    if (failed(size) || failed(node.checkRank(0, 4, 4)) ||
        failed(node.checkSizes(*size, "size", 1)) ||
        failed(node.checkSizes({node[0].size(1), node[0].size(2)}, "the input's size", 1)))
      return failure();
    const auto &options = node.options<Options>();
    return Resampling{node[0].shape(),
                      {node[0].size(0), size->front(), size->back(), node[0].size(3)},
                      options.align_corners(),
                      options.half_pixel()};
  }

  Scalar getSource(const MapScope &x, int64_t axis) const {
    Scalar here = x.index(axis);
    Type f32 = here.builder->getF32Type();
    Dim corner = alignsCorners ? Dim::min(to[axis] - 1, 1) : 0;
    Scalar steps = convert(x.dim(to[axis] - corner), f32);
    Scalar scale = convert(x.dim(from[axis] - corner), f32) / steps;
    return (convert(here, f32) + (usesCenters ? 0.5 : 0.0)) * scale;
  }

  Scalar clamp(const MapScope &x, int64_t axis, Scalar whole) const {
    Scalar index = toIndex(convert(whole, whole.builder->getI32Type()));
    index = maximum(index, x.dim(0));
    return minimum(index, x.dim(from[axis] - 1));
  }
};

LogicalResult importNearest(Node &node) {
  FailureOr<Resampling> r = Resampling::read<schema::ResizeNearestNeighborOptions>(node);
  if (failed(r))
    return failure();
  return node.yield(node.map(r->to, {}, node[0].value, [&](const MapScope &x) {
    SmallVector<Scalar> position = x.indices(4);
    for (int64_t axis : {1, 2}) {
      Scalar source = r->getSource(x, axis), whole = source.apply<math::FloorOp>();
      if (r->alignsCorners)
        whole = whole + convert(~(source - whole < 0.5), whole.type());
      position[axis] = r->clamp(x, axis, whole);
    }
    return x.extract(0, position);
  }));
}

LogicalResult importBilinear(Node &node) {
  FailureOr<Resampling> r = Resampling::read<schema::ResizeBilinearOptions>(node);
  if (failed(r))
    return failure();
  Value result = node[0];
  for (int64_t axis : {2, 1}) {
    Shape shape = getShape(result);
    shape[axis] = r->to[axis];
    result = node.map(shape, {}, result, [&](const MapScope &x) {
      SmallVector<Scalar> position = x.indices(4);
      Scalar source = r->getSource(x, axis) - (r->usesCenters ? 0.5 : 0.0);
      Scalar below = source.apply<math::FloorOp>();
      position[axis] = r->clamp(x, axis, below);
      Scalar first = x.extract(0, position);
      position[axis] = r->clamp(x, axis, source.apply<math::CeilOp>());
      Scalar rise = x.extract(0, position) - first;
      return first + rise * convert(source - below, first.type());
    });
  }
  return node.yield(result);
}

/// The real and imaginary parts of the matrix that takes `samples` samples, of a signal of the
/// length `length`, to its first `bins` frequencies.
std::array<Value, 2> buildWaves(Node &node, const Dim &samples, const Dim &bins, int64_t length) {
  auto build = [&](bool isSine) {
    return node.map({samples, bins}, {}, {}, [&](const MapScope &x) {
      SmallVector<Scalar> at = x.indices(2);
      Scalar turns = at[0] * at[1];
      Scalar angle = convert(turns % x.dim(length), node.builder.getF32Type()) *
                     (-2 * std::numbers::pi / static_cast<double>(length));
      return isSine ? angle.apply<math::SinOp>() : angle.apply<math::CosOp>();
    });
  };
  return {build(false), build(true)};
}

/// As matrix products, which suit the few hundred samples of an audio frame.
LogicalResult importFourier(Node &node) {
  constexpr int64_t longest = 8192;
  FailureOr<Axes> lengths = node.knownInts(1, "fft_length");
  if (failed(lengths) || failed(node.checkShape(1, Dim(2))) || failed(node.checkRank(0, 2)))
    return failure();
  int64_t rank = node[0].rank(), height = lengths->front(), width = lengths->back();
  if (std::min(height, width) < 1 || std::max(height, width) > longest ||
      node[0].type != TensorType::FLOAT32)
    return node.refuse("it needs float32, and lengths between 1 and {0}", longest);
  Dim rows = Dim::min(node[0].size(rank - 2), height),
      columns = Dim::min(node[0].size(rank - 1), width);
  Value signal = node.slice(node.slice(node[0], rank - 2, 0, rows), rank - 1, 0, columns);
  auto multiply = [&](Value lhs, Value rhs) {
    return node.matmul(node.withRank(lhs, rank), node.withRank(rhs, rank));
  };
  auto [cosines, sines] = buildWaves(node, columns, width / 2 + 1, width);
  Value real = multiply(signal, cosines), imaginary = multiply(signal, sines);
  if (height != 1 || rows != 1) {
    auto [c, s] = buildWaves(node, height, rows, height);
    Value mixed = node.map({multiply(c, real), multiply(s, imaginary)},
                           [](const MapScope &x) { return x[0] - x[1]; });
    imaginary = node.add(multiply(c, imaginary), multiply(s, real));
    real = mixed;
  }
  if (failed(node.yield(real)))
    return failure();
  node.outputs.back().imaginary = imaginary;
  return success();
}

LogicalResult importMagnitude(Node &node) {
  return node.yield(node.map({node[0], node[0].imaginary}, [](const MapScope &x) {
    Scalar square = x[0] * x[0];
    return (square + x[1] * x[1]).apply<math::SqrtOp>();
  }));
}

} // namespace

void addSignalOperators(OperatorTable &table) {
  using enum Builtin;
  table.add(RESIZE_NEAREST_NEIGHBOR, "mi", importNearest);
  table.add(RESIZE_BILINEAR, "fi", importBilinear);
  table.add(RFFT2D, "fi", importFourier);
  table.add(COMPLEX_ABS, "c", importMagnitude);
  table.add(REAL, "c", [](Node &node) { return node.yield(node[0].value); });
  table.add(IMAG, "c", [](Node &node) { return node.yield(node[0].imaginary); });
}

} // namespace inlay::tflite_import
