// Operators that resample pictures, and the Fourier transform of audio front ends.
#include "../Fourier.h"
#include "Operators.h"

namespace inlay::tflite_import {
namespace {

/// Positions are worked out in float32, as LiteRT does, since the nearest pixel depends on that.
struct Resampling {
  Shape from, to;
  bool alignsCorners, usesCenters;

  template <typename Options>
  static FailureOr<Resampling> read(Node &node) {
    FailureOr<Shape> size = node.readSizes(1, "size", 2, 1);
    if (failed(size) || failed(node.checkRank(0, 4, 4)) ||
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

LogicalResult importFourier(Node &node) {
  FailureOr<Axes> lengths = node.knownInts(1, "fft_length");
  if (failed(lengths) || failed(node.checkShape(1, Dim(2))) || failed(node.checkRank(0, 2)))
    return failure();
  if (node[0].type != TensorType::FLOAT32)
    return node.refuse("the signal must be float32");
  int64_t rank = node[0].rank(), height = lengths->front(), width = lengths->back();
  FailureOr<Complex> result =
      transformFourier(node, {node[0], {}}, rank - 1, width, width / 2 + 1, Turn::Forward);
  if (succeeded(result) && (height != 1 || node[0].size(rank - 2) != 1))
    result = transformFourier(node, *result, rank - 2, height, height, Turn::Forward);
  if (failed(result) || failed(node.yield(result->real)))
    return failure();
  node.outputs.back().imaginary = result->imaginary;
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
  table.add(RESIZE_NEAREST_NEIGHBOR, importNearest);
  table.add(RESIZE_BILINEAR, importBilinear);
  table.add(RFFT2D, importFourier);
  table.add(COMPLEX_ABS, importMagnitude);
  table.add(REAL, [](Node &node) { return node.yield(node[0].value); });
  table.add(IMAG, [](Node &node) { return node.yield(node[0].imaginary); });
}

} // namespace inlay::tflite_import
