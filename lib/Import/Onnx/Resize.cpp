// Resize and Upsample, one axis at a time, from tables of sources and weights made at import.
#include "Operators.h"

namespace inlay::onnx_import {
namespace {

constexpr int64_t maxTableSize = 1 << 20;

struct Method {
  StringRef mode, coordinates = "asymmetric", rounding = "floor";
  double cubicCoefficient = -0.75;
  bool excludesOutside = false, antialiases = false;
};

/// One resized axis. The scale stays a fraction, so that a position halfway between two is exact.
struct Resized {
  int64_t axis, from, to;
  double numerator, denominator;

  double scale() const { return numerator / denominator; }
};

double getSource(const Method &method, const Resized &resized, int64_t position) {
  auto x = static_cast<double>(position), from = static_cast<double>(resized.from);
  auto to = static_cast<double>(resized.to);
  if (method.coordinates == "asymmetric")
    return x * resized.denominator / resized.numerator;
  if (method.coordinates == "align_corners")
    return resized.to == 1 ? 0 : x * (from - 1) / (to - 1);
  if (method.coordinates == "pytorch_half_pixel" && resized.to == 1)
    return 0;
  double center = (x + 0.5) * resized.denominator / resized.numerator;
  if (method.coordinates == "tf_half_pixel_for_nn")
    return center;
  if (method.coordinates == "half_pixel_symmetric")
    center += (from - to * resized.denominator / resized.numerator) / 2;
  return center - 0.5;
}

int64_t clampIndex(double index, const Resized &resized) {
  return static_cast<int64_t>(std::clamp(index, 0.0, static_cast<double>(resized.from - 1)));
}

template <typename T>
Value makeTable(Node &node, ArrayRef<Dim> shape, Type element, const SmallVector<T> &values) {
  return node.constant(DenseElementsAttr::get(getTensorType(shape, element), ArrayRef(values)));
}

Value pickNearest(Node &node, Value input, const Method &method, const Resized &resized) {
  // Before opset 11 there was no choice, and shrinking rounded up.
  StringRef rounding = node.opset < 11 && resized.scale() < 1 ? "ceil" : method.rounding;
  Axes sources;
  for (int64_t position : llvm::seq(resized.to)) {
    double source = getSource(method, resized, position);
    sources.push_back(clampIndex(rounding == "floor"               ? std::floor(source)
                                 : rounding == "ceil"              ? std::ceil(source)
                                 : rounding == "round_prefer_ceil" ? std::floor(source + 0.5)
                                                                   : std::ceil(source - 0.5),
                                 resized));
  }
  Value indices = makeTable(node, Dim(resized.to), node.builder.getI64Type(), sources);
  return buildGather(node.builder, node.loc, input, indices, resized.axis);
}

double getTapWeight(const Method &method, double distance) {
  double d = std::abs(distance), a = method.cubicCoefficient;
  if (method.mode == "linear")
    return std::max(1 - d, 0.0);
  if (d <= 1)
    return ((a + 2) * d - (a + 3)) * d * d + 1;
  return d < 2 ? a * (((d - 5) * d + 8) * d - 4) : 0;
}

FailureOr<Value> interpolate(Node &node, Value input, const Method &method,
                             const Resized &resized) {
  double narrowing = method.antialiases ? std::min(resized.scale(), 1.0) : 1;
  double reach = std::ceil((method.mode == "linear" ? 1 : 2) / narrowing);
  if (2 * reach * static_cast<double>(resized.to) > maxTableSize)
    return node.refuse("axis {0} needs a table of more than {1} weights", resized.axis,
                       maxTableSize);
  auto taps = static_cast<int64_t>(2 * reach);
  Axes sources;
  SmallVector<double> weights;
  for (int64_t position : llvm::seq(resized.to)) {
    double source = getSource(method, resized, position), total = 0;
    for (int64_t tap : llvm::seq(taps)) {
      double index = std::floor(source) - reach + 1 + static_cast<double>(tap);
      sources.push_back(clampIndex(index, resized));
      bool excluded = method.excludesOutside && static_cast<double>(sources.back()) != index;
      weights.push_back(excluded ? 0 : getTapWeight(method, (index - source) * narrowing));
      total += weights.back();
    }
    for (double &weight : MutableArrayRef(weights).take_back(taps))
      weight /= total;
  }

  Type element = getElementTypeOrSelf(input);
  Value sourceTable = makeTable(node, {resized.to, taps}, node.builder.getI64Type(), sources);
  Value weightTable =
      makeTable(node, {resized.to, taps}, element, llvm::map_to_vector(weights, [&](double w) {
                  return Attribute(FloatAttr::get(element, w));
                }));
  Shape shape = getShape(input);
  shape[resized.axis] = resized.to;
  return node.map(shape, {}, {input, sourceTable, weightTable}, [&](const MapScope &x) {
    SmallVector<Scalar> position = x.indices(getRank(input));
    Scalar here = position[resized.axis], begin = x.dim(0), end = x.dim(taps);
    return loop(begin, end, x.constant(element, 0), [&](Scalar tap, Scalar total) {
      position[resized.axis] = toIndex(x.extract(1, {here, tap}));
      Scalar sample = x.extract(0, position);
      return total + sample * x.extract(2, {here, tap});
    });
  });
}

LogicalResult yieldResized(Node &node, const Method &method, ArrayRef<Resized> axes) {
  if (method.mode != "nearest" && !isFloat(node[0].type))
    return node.refuse("the mode '{0}' is supported only for floats", method.mode);
  FailureOr<Value> result = node[0].value;
  for (const Resized &resized : axes) {
    if (resized.from < 1 || resized.to < 1 || resized.to > maxTableSize)
      return node.refuse("cannot resize axis {0} from {1} to {2}", resized.axis, resized.from,
                         resized.to);
    result = method.mode == "nearest" ? pickNearest(node, *result, method, resized)
                                      : interpolate(node, *result, method, resized);
    if (failed(result))
      return failure();
  }
  return node.yield(*result);
}

LogicalResult resizeByScales(Node &node, const Method &method, ArrayRef<int64_t> axes,
                             ArrayRef<double> scales) {
  if (scales.size() != axes.size())
    return node.refuse("'scales' must have {0} entries, but has {1}", axes.size(), scales.size());
  SmallVector<Resized> resized;
  for (auto [axis, scale] : llvm::zip(axes, scales)) {
    if (!(scale > 0 && scale <= maxSize))
      return node.refuse("a scale of {0} is not possible", scale);
    if (scale == 1)
      continue;
    FailureOr<Axes> from = node.checkStatic(node[0].size(axis), "a resized axis");
    if (failed(from))
      return failure();
    // ONNX infers the size in float.
    auto to = static_cast<int64_t>(static_cast<float>(from->front()) * static_cast<float>(scale));
    resized.push_back({axis, from->front(), to, scale, 1});
  }
  return yieldResized(node, method, resized);
}

LogicalResult resizeToSizes(Node &node, const Method &method, ArrayRef<int64_t> axes,
                            StringRef policy) {
  FailureOr<Shape> sizes = node.knownDims(3, "sizes");
  if (failed(sizes) || failed(node.checkShape(3, Dim(std::ssize(axes)))) ||
      failed(node.checkSizes(*sizes, "sizes")))
    return failure();
  SmallVector<Resized> resized;
  for (auto [axis, size] : llvm::zip(axes, *sizes)) {
    if (size == node[0].size(axis) && policy == "stretch")
      continue;
    FailureOr<Axes> ends = node.checkStatic({node[0].size(axis), size}, "a resized axis");
    if (failed(ends))
      return failure();
    int64_t from = ends->front(), to = ends->back();
    if (from == 0)
      return node.refuse("cannot resize the empty axis {0}", axis);
    resized.push_back({axis, from, to, static_cast<double>(to), static_cast<double>(from)});
  }
  if (policy != "stretch" && !resized.empty()) {
    auto [least, most] = std::ranges::minmax(resized, {}, &Resized::scale);
    Resized common = policy == "not_larger" ? least : most;
    for (Resized &each : resized)
      each = {each.axis, each.from, std::llround(static_cast<double>(each.from) * common.scale()),
              common.numerator, common.denominator};
  }
  return yieldResized(node, method, resized);
}

LogicalResult importResize(Node &node) {
  // It serves only tf_crop_and_resize, as the input `roi` does.
  node.ignore({"extrapolation_value"});
  Method method = {
      node.getChoice("mode", {"nearest", "linear", "cubic"}),
      node.getChoice("coordinate_transformation_mode",
                     {"half_pixel", "half_pixel_symmetric", "pytorch_half_pixel", "align_corners",
                      "asymmetric", "tf_half_pixel_for_nn"}),
      node.getChoice("nearest_mode", {"round_prefer_floor", "round_prefer_ceil", "floor", "ceil"}),
      node.getFloat("cubic_coeff_a", -0.75F),
      node.getFlag("exclude_outside"),
      node.getFlag("antialias")};
  StringRef policy =
      node.getChoice("keep_aspect_ratio_policy", {"stretch", "not_larger", "not_smaller"});
  int64_t rank = node[0].rank();
  FailureOr<Axes> axes = node.checkAxes(node.getInts("axes", getAxisRange(0, rank)), rank);
  if (failed(axes))
    return failure();
  auto isGiven = [&](size_t input) { return node.has(input) && product(node[input].shape()) != 0; };
  if (isGiven(2) == isGiven(3))
    return node.refuse("exactly one of 'scales' and 'sizes' must be given");
  if (isGiven(3))
    return resizeToSizes(node, method, *axes, policy);
  FailureOr<SmallVector<double>> scales = node.knownFloats(2, "scales");
  return failed(scales) ? failure() : resizeByScales(node, method, *axes, *scales);
}

LogicalResult importUpsample(Node &node) {
  FailureOr<SmallVector<double>> scales = SmallVector<double>();
  if (node.has(1))
    scales = node.knownFloats(1, "scales");
  else if (const onnx::Attribute *given = node.find("scales", onnx::Attribute::Kind::Floats))
    scales->assign(given->floats.begin(), given->floats.end());
  if (failed(scales))
    return failure();
  Method method;
  method.mode = node.getChoice("mode", {"nearest", "linear"});
  return resizeByScales(node, method, getAxisRange(0, node[0].rank()), *scales);
}

} // namespace

void addResizeOperators(OperatorTable &table) {
  table.add("Upsample", 7, "t?f", importUpsample);
  table.add("Resize", 10, "tf", importUpsample);
  table.add("Resize", 11, "t?ffi", importResize);
}

} // namespace inlay::onnx_import
