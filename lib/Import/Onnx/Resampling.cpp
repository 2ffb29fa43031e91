// Makes tables of sources and weights along an axis, in double, and reads the input through them.
// For fixed sizes, the tables are ready before any execution.
#include "Resampling.h"

namespace inlay::onnx_import {
namespace {

Scalar roundDown(Scalar x) { return x.apply<math::FloorOp>(); }
Scalar roundUp(Scalar x) { return x.apply<math::CeilOp>(); }

class AxisResampler {
public:
  AxisResampler(Node &node, const ResizeMethod &method, const ResizedAxis &resized, Value region)
      : node(node), method(method), resized(resized), f64(node.builder.getF64Type()) {
    SmallVector<Value> tables;
    if (region)
      tables.push_back(node.convert(region, f64));
    else if (resized.scale)
      tables.push_back(node.convert(node.reshape(resized.scale, Dim(1)), f64));
    sources = fold(node.map(resized.to, {}, tables, [&](const MapScope &x) { return source(x); }));
  }

  Value pickNearest(Value input) {
    Value indices = node.map(sources, [&](const MapScope &x) {
      Scalar index = roundToPixel(method.crops() ? snapToTies(x, x[0]) : x[0]);
      if (!resized.scale && (method.isTorchNearest() || method.isTorchNearestExact()))
        index = followEngines(x, index);
      return toInside(x, index);
    });
    return buildGather(node.builder, node.loc, input, fold(indices), resized.axis);
  }

  Value interpolate(Value input) {
    Dim reach = getReach(), taps = reach * 2;
    Value column = node.along(sources, 0, 2);
    auto makeTable = [&](function_ref<Scalar(const MapScope &, Scalar)> body) {
      return fold(node.map({resized.to, taps}, column, {}, [&](const MapScope &x) {
        return body(x, roundDown(x[0]) + convert(x.index(1) - x.dim(reach - 1), f64));
      }));
    };
    Value indices = makeTable([&](const MapScope &x, Scalar index) { return toInside(x, index); });
    Value weights = makeTable([&](const MapScope &x, Scalar index) { return weigh(x, index); });
    weights = node.map({weights, node.reduce(weights, Combiner::Sum, 1)}, [&](const MapScope &x) {
      return convert(x[0] / x[1], getElementTypeOrSelf(input));
    });

    Shape shape = getShape(input);
    shape[resized.axis] = resized.to;
    return node.map(shape, {}, {input, indices, weights}, [&](const MapScope &x) {
      SmallVector<Scalar> position = x.indices(getRank(input));
      Scalar here = position[resized.axis], begin = x.dim(0), end = x.dim(taps);
      Scalar zero = x.constant(getElementTypeOrSelf(input), 0);
      return loop(begin, end, zero, [&](Scalar tap, Scalar total) {
        position[resized.axis] = toIndex(x.extract(1, {here, tap}));
        Scalar sample = x.extract(0, position);
        return total + sample * x.extract(2, {here, tap});
      });
    });
  }

  /// Overwrites what a crop took from outside the input.
  Value extrapolate(Value result) {
    Value outside = node.map(sources, [&](const MapScope &x) {
      Scalar before = x[0] < 0;
      return before | (x[0] > real(x, resized.from - 1));
    });
    outside = node.along(fold(outside), resized.axis, getRank(result));
    return node.map({result, outside}, [&](const MapScope &x) {
      Scalar value = x.constant(f64, method.extrapolation);
      return choose(x[1], convert(value, x[0].type(), isUnsigned(node[0].type)), x[0]);
    });
  }

private:
  Value fold(Value table) { return node.state.structure.fold(node, table); }
  Scalar real(const MapScope &x, const Dim &size) const { return convert(x.dim(size), f64); }

  Scalar unscale(const MapScope &x, Scalar length) const {
    // No fraction is known for a scale from data. Dividing in float keeps a third a third.
    if (resized.scale)
      return convert(convert(length / x.extract(0, x.dim(0)), node.builder.getF32Type()), f64);
    Scalar stretched = length * real(x, resized.denominator);
    return stretched / real(x, resized.numerator);
  }

  Scalar roundToPixel(Scalar source) const {
    return method.rounding == "floor"               ? roundDown(source)
           : method.rounding == "ceil"              ? roundUp(source)
           : method.rounding == "round_prefer_ceil" ? roundDown(source + 0.5)
                                                    : roundUp(source - 0.5);
  }

  /// A crop's ends are rounded to float, so that 0.7 of 10 falls just short of pixel 7.
  Scalar snapToTies(const MapScope &x, Scalar source) const {
    Scalar tie = roundDown(source * 2 + 0.5) / 2, gap = absolute(source - tie);
    Scalar slack = real(x, resized.from) * 0x1p-24;
    return choose(gap <= slack, tie, source);
  }

  /// ONNX Runtime divides by the scale in float, and PyTorch multiplies by its inverse. Where both
  /// pick the same pixel and it is not the `exact` one, follow them: the model was trained and
  /// tested with it.
  Scalar followEngines(const MapScope &x, Scalar exact) const {
    auto toFloat = [&](Scalar value) { return convert(value, node.builder.getF32Type()); };
    double half = method.hasHalfPixels() ? 0.5 : 0;
    Scalar center = toFloat(convert(x.index(0), f64) + half);
    Scalar numerator = real(x, resized.numerator), denominator = real(x, resized.denominator);
    Scalar quotient = convert(center / toFloat(numerator / denominator), f64);
    // ONNX Runtime treats a position this close to halfway as a tie.
    Scalar onnxRuntime = roundDown(quotient + (method.hasHalfPixels() ? 1e-6 : 0));
    Scalar torch = roundDown(convert(center * toFloat(denominator / numerator), f64));
    Scalar agree = equal(onnxRuntime, torch);
    if (method.coordinates == "pytorch_half_pixel")
      agree = agree & (real(x, resized.to) > 1);
    return choose(agree, torch, exact);
  }

  Scalar toInside(const MapScope &x, Scalar index) const {
    Scalar positive = maximum(index, index.constant(0));
    return convert(minimum(positive, real(x, resized.from - 1)), node.builder.getI64Type());
  }

  /// Where in the input an element of the result lies.
  Scalar source(const MapScope &x) const {
    Scalar position = convert(x.index(0), f64);
    Scalar last = real(x, resized.from - 1), steps = real(x, Dim::max(resized.to - 1, 1));
    Scalar to = real(x, resized.to), isAlone = equal(to, 1);
    if (method.coordinates == "asymmetric")
      return unscale(x, position);
    if (method.coordinates == "align_corners")
      return position * last / steps;
    if (method.crops()) {
      Scalar start = x.extract(0, x.dim(0)), width = x.extract(0, x.dim(1)) - start;
      Scalar offset = choose(isAlone, position.constant(0.5), position) * width * last / steps;
      return start * last + offset;
    }
    if (method.coordinates == "half_pixel_symmetric") {
      Scalar fromMiddle = unscale(x, position + 0.5 - to / 2);
      return fromMiddle + last / 2;
    }
    Scalar center = unscale(x, position + 0.5);
    if (method.coordinates == "tf_half_pixel_for_nn")
      return center;
    center = center - 0.5;
    return method.coordinates == "pytorch_half_pixel" ? choose(isAlone, position, center) : center;
  }

  /// The taps on each side of a source. Antialiasing widens the filter as much as the axis shrinks.
  Dim getReach() const {
    int64_t reach = method.mode == "linear" ? 1 : 2;
    if (!method.antialiases)
      return reach;
    return Dim::max((resized.denominator * reach).ceilDiv(resized.numerator), reach);
  }

  /// A tap's weight, before the weights of one source are made to sum to 1.
  Scalar weigh(const MapScope &x, Scalar index) const {
    Scalar d = absolute(index - x[0]), zero = d.constant(0), one = d.constant(1), weight = zero;
    if (method.antialiases)
      d = d / maximum(unscale(x, one), one);
    if (method.mode == "linear") {
      weight = maximum(one - d, zero);
    } else {
      double a = method.cubicCoefficient;
      Scalar inner = (d * (a + 2) - (a + 3)) * d * d + 1, outer = (((d - 5) * d + 8) * d - 4) * a;
      outer = choose(d < 2, outer, zero);
      weight = choose(d <= one, inner, outer);
    }
    if (!method.excludesOutside)
      return weight;
    Scalar before = index < 0;
    return choose(before | (index > real(x, resized.from - 1)), zero, weight);
  }

  Node &node;
  const ResizeMethod &method;
  const ResizedAxis &resized;
  Type f64;
  Value sources;
};

} // namespace

Value resample(Node &node, Value input, const ResizeMethod &method, const ResizedAxis &resized,
               Value region) {
  AxisResampler resampler(node, method, resized, region);
  Value result =
      method.mode == "nearest" ? resampler.pickNearest(input) : resampler.interpolate(input);
  return method.crops() ? resampler.extrapolate(result) : result;
}

} // namespace inlay::onnx_import
