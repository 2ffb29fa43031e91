// Operators that read an image at coordinates which come from data.
#include "Operators.h"
#include "Window.h"

namespace inlay::onnx_import {
namespace {

/// What lies outside is chosen by `padding`, as GridSample spells it.
struct Sampler {
  /// Along each axis: 1 for the nearest pixel, 2 for linear and 4 for cubic interpolation.
  int64_t taps = 2;
  StringRef padding = "zeros";
  bool alignsCorners = false;

  /// The pixel that a tap reads, which may lie outside.
  Scalar getPixel(Scalar coordinate, Scalar tap) const {
    if (taps == 1)
      return coordinate.apply<math::RoundEvenOp>();
    Scalar first = coordinate.apply<math::FloorOp>() - (taps == 4 ? 1 : 0);
    return first + convert(tap, coordinate.type());
  }

  Scalar getWeight(Scalar distance) const {
    constexpr double a = -0.75;
    Scalar d = absolute(distance), one = d.constant(1);
    if (taps < 4)
      return taps == 1 ? one : one - d;
    Scalar inner = (d * (a + 2) - (a + 3)) * d * d + 1, outer = (((d - 5) * d + 8) * d - 4) * a;
    return choose(d < 1, inner, outer);
  }

  Scalar bringInside(Scalar pixel, Scalar size) const {
    if (padding == "zeros")
      return pixel;
    if (padding == "reflection") {
      double margin = alignsCorners ? 0 : 0.5;
      Scalar span = size - 1 + 2 * margin, period = span * 2;
      Scalar phase = absolute(pixel + margin) % period;
      pixel = minimum(phase, period - phase) - margin;
    }
    pixel = maximum(pixel, pixel.constant(0));
    return minimum(pixel, size - 1);
  }
};

/// `image` is [batch, spatial..., channels], and each axis has its coordinates, in pixels, as
/// [batch, points]. Gives [batch, points, channels].
Value sample(Node &node, const Sampler &sampler, Value image, ArrayRef<Value> coordinates) {
  Shape sizes = getShape(image), shape = getShape(coordinates.front());
  shape.push_back(sampler.taps);
  // Each axis adds a table of pixels and one of weights, which all channels share.
  SmallVector<Value> tables = {image};
  for (int64_t axis : llvm::seq<int64_t>(std::ssize(coordinates))) {
    Value given = node.replaceAxes(coordinates[axis], 2, 2, Dim(1));
    tables.push_back(node.map(shape, given, {}, [&](const MapScope &x) {
      Scalar size = convert(x.dim(sizes[axis + 1]), x[0].type());
      return convert(sampler.bringInside(sampler.getPixel(x[0], x.index(2)), size),
                     node.builder.getI32Type());
    }));
    tables.push_back(node.map(shape, given, {}, [&](const MapScope &x) {
      Scalar weight = sampler.getWeight(sampler.getPixel(x[0], x.index(2)) - x[0]);
      // From an infinite coordinate, every tap reads the same.
      Scalar share = weight.constant(1 / static_cast<double>(sampler.taps));
      return choose(equal(absolute(x[0]), INFINITY), share, weight);
    }));
  }
  shape.back() = sizes.back();
  return node.map(shape, {}, tables, [&](const MapScope &x) {
    SmallVector<Scalar> here = x.indices(3), position(sizes.size(), here[0]);
    position.back() = here[2];
    std::function<Scalar(size_t)> interpolate = [&](size_t axis) {
      if (axis == coordinates.size())
        return x.extract(0, position);
      Scalar begin = x.dim(0), end = x.dim(sampler.taps);
      return loop(begin, end, x.constant(node[0].element(), 0), [&](Scalar tap, Scalar total) {
        position[axis + 1] = toIndex(x.extract(2 * axis + 1, {here[0], here[1], tap}));
        Scalar weight = convert(x.extract(2 * axis + 2, {here[0], here[1], tap}), total.type());
        return total + weight * interpolate(axis + 1);
      });
    };
    return interpolate(0);
  });
}

LogicalResult importGridSample(Node &node) {
  int64_t rank = node[0].rank(), axes = rank - 2;
  if (failed(node.checkRank(0, 3)) || failed(node.checkRank(1, rank, rank)))
    return failure();
  Shape shape = node[1].shape(), sizes = node[0].shape();
  shape.front() = sizes.front();
  shape.back() = axes;
  if (failed(node.checkShape(1, shape)))
    return failure();
  StringRef mode = node.opset < 20 ? node.getChoice("mode", {"bilinear", "nearest", "bicubic"})
                                   : node.getChoice("mode", {"linear", "nearest", "cubic"});
  Sampler sampler = {2, node.getChoice("padding_mode", {"zeros", "border", "reflection"}),
                     node.getFlag("align_corners")};
  if (!mode.ends_with("linear"))
    sampler.taps = mode == "nearest" ? 1 : 4;

  Shape points = {shape.front(), product(ArrayRef(shape).slice(1, axes))};
  SmallVector<Value> coordinates;
  for (int64_t axis : llvm::seq(axes)) {
    Value given = node.reshape(node.slice(node[1], rank - 1, axes - 1 - axis, 1), points);
    coordinates.push_back(node.map(given, [&](const MapScope &x) {
      Scalar size = convert(x.dim(sizes[axis + 2]), x[0].type()), shifted = x[0] + 1;
      return sampler.alignsCorners ? shifted / 2 * (size - 1) : (shifted * size - 1) / 2;
    }));
  }
  shape.back() = sizes[1];
  Value samples = sample(node, sampler, toChannelsLast(node, node[0]), coordinates);
  return node.yield(toChannelsFirst(node, node.reshape(samples, shape)));
}

LogicalResult importAffineGrid(Node &node) {
  FailureOr<Shape> size = node.knownDims(1, "size");
  if (failed(size) || failed(node.checkSizes(*size, "size")))
    return failure();
  int64_t axes = std::ssize(*size) - 2;
  if (axes != 2 && axes != 3)
    return node.refuseMisfit("'size' must have 4 or 5 entries, but has {0}", size->size());
  if (failed(node.checkShape(0, {size->front(), axes, axes + 1})))
    return failure();
  bool alignsCorners = node.getFlag("align_corners");
  Shape shape = *size;
  shape.erase(shape.begin() + 1);
  shape.push_back(axes);
  return node.yield(node.map(shape, {}, node[0].value, [&](const MapScope &x) {
    SmallVector<Scalar> here = x.indices(axes + 2);
    Scalar total = x.extract(0, {here.front(), here.back(), x.dim(axes)});
    for (int64_t column : llvm::seq(axes)) {
      const Dim &count = shape[axes - column];
      Scalar twice = convert(here[axes - column] * 2 + (alignsCorners ? 0 : 1), total.type());
      Scalar steps = convert(x.dim(alignsCorners ? Dim::max(count - 1, 1) : count), total.type());
      Scalar factor = x.extract(0, {here.front(), here.back(), x.dim(column)});
      total = total + factor * (twice / steps - 1);
    }
    return total;
  }));
}

/// Where each tap of each window reads along one axis. `offsets` is [batch, taps, axes, places].
Value displaceTaps(Node &node, const Window &window, ArrayRef<Dim> places, Value offsets,
                   int64_t axis) {
  Value coordinates = node.map(node.slice(offsets, 2, axis, 1), [&](const MapScope &x) {
    Scalar tap = x.index(1) / x.dim(llvm::product_of(llvm::drop_begin(window.sizes, axis + 1)));
    tap = tap % x.dim(window.sizes[axis]) * x.dim(window.dilations[axis]);
    Scalar place = x.index(3) / x.dim(product(places.drop_front(axis + 1)));
    place = place % x.dim(places[axis]) * x.dim(window.strides[axis]);
    return x[0] + convert(place + tap - x.dim(window.low[axis]), x[0].type());
  });
  return node.replaceAxes(coordinates, 1, 4, getShape(offsets)[1] * product(places));
}

/// The samples are gathered first, and then go through a matrix product for each group.
LogicalResult importDeformConv(Node &node) {
  enum Input : uint8_t { Image, Filter, Offsets, Bias, Mask };
  int64_t rank = node[Image].rank(), groups = node.getInt("group", 1),
          fields = node.getInt("offset_group", 1);
  FailureOr<Axes> filter = node.checkStatic(node[Filter].shape(), "the filter's shape");
  if (failed(filter) || failed(node.checkRank(Image, 3, 5)) ||
      failed(node.checkRank(Filter, rank, rank)) ||
      failed(node.checkSizes(Dim(groups), "group", 1)) ||
      failed(node.checkSizes(Dim(fields), "offset_group", 1)))
    return failure();
  Axes sizes(ArrayRef(*filter).drop_front(2));
  FailureOr<Window> window = Window::read(node, sizes);
  if (failed(window))
    return failure();
  Shape image = node[Image].shape();
  int64_t outputs = (*filter)[0], channels = (*filter)[1] * groups, taps = llvm::product_of(sizes);
  if (!node.assume({Relation::Equal, image[1], channels}, "a number of channels") ||
      outputs % groups != 0 || channels % fields != 0 ||
      node.getInts("kernel_shape", sizes) != sizes)
    return node.refuseMisfit(
        "a filter of shape {0} does not fit the attributes and an input of {1}",
        node[Filter].shape(), image);
  node.inputs[Image].value = node.slice(node[Image], 1, 0, channels);
  image[1] = channels;
  Shape places = window->countPlaces(ArrayRef(image).drop_front(2));
  Dim batch = image[0], count = product(places);
  auto withPlaces = [&](const Dim &depth) {
    Shape shape = {batch, depth};
    llvm::append_range(shape, places);
    return shape;
  };
  if (failed(node.checkShape(Offsets, withPlaces(Dim(fields) * taps * window->rank()))) ||
      (node.has(Mask) && failed(node.checkShape(Mask, withPlaces(Dim(fields) * taps)))) ||
      (node.has(Bias) && failed(node.checkShape(Bias, Dim(outputs)))))
    return failure();

  // The channels that share their offsets are an image of their own.
  Value offsets = node.reshape(node[Offsets], {batch * fields, taps, window->rank(), count});
  SmallVector<Value> coordinates;
  for (int64_t axis : llvm::seq(window->rank()))
    coordinates.push_back(displaceTaps(node, *window, places, offsets, axis));
  Value planes = node.replaceAxes(node[Image], 0, 2, {batch * fields, channels / fields});
  Value samples = sample(node, {}, toChannelsLast(node, planes), coordinates);
  samples = node.reshape(samples, {batch, fields, taps, count, channels / fields});
  if (node.has(Mask))
    samples = node.multiply(samples, node.reshape(node[Mask], {batch, fields, taps, count, 1}));

  Dim depth = (*filter)[1] * taps;
  samples = node.reshape(node.transpose(samples, {0, 3, 1, 4, 2}), {batch * count, groups, depth});
  Value matrices = node.reshape(node.weight(Filter), {groups, outputs / groups, depth});
  Value result = node.matmul(node.moveAxis(samples, 1, 0), node.moveAxis(matrices, 1, 2));
  result = node.reshape(node.moveAxis(result, 0, 1), {batch, count, outputs});
  if (node.has(Bias))
    result = node.add(result, node.weight(Bias));
  return node.yield(toChannelsFirst(node, node.replaceAxes(result, 1, 2, places)));
}

} // namespace

void addSamplingOperators(OperatorTable &table) {
  table.add("GridSample", importGridSample);
  table.add("AffineGrid", importAffineGrid);
  table.add("DeformConv", importDeformConv);
}

} // namespace inlay::onnx_import
