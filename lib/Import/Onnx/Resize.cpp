// Resize and Upsample: which axes change, and to what sizes.
#include "../DataSizes.h"
#include "../SizeFormula.h"
#include "Operators.h"
#include "Resampling.h"

namespace inlay::onnx_import {
namespace {

/// With a crop, `axes` has an entry for each axis that 'roi' describes.
LogicalResult yieldResized(Node &node, const ResizeMethod &method, ArrayRef<ResizedAxis> axes) {
  bool blendsBytes = method.mode == "linear" && !method.antialiases && isByte(node[0].type);
  if (method.mode != "nearest" && !isFloat(node[0].type) && !blendsBytes)
    return node.refuse("the mode '{0}' is supported only for floats{1}", method.mode,
                       method.mode == "linear" ? ", and without 'antialias' for bytes" : "");
  bool isUnsignedInput = isUnsigned(node[0].type);
  Value result = blendsBytes ? node.convert(node[0], node.builder.getF32Type(), isUnsignedInput)
                             : node[0].value;
  for (auto [at, resized] : llvm::enumerate(axes)) {
    if (resized.to.upperBound() < 1 ||
        !node.assume({Relation::AtLeast, resized.from, 1}, "an axis"))
      return node.refuseImpossible("cannot resize axis {0} from {1} to {2}", resized.axis,
                                   resized.from, resized.to);
    Value region = method.crops()
                       ? node.slice(node[1], 0, static_cast<int64_t>(at), 2, std::ssize(axes))
                       : Value();
    ResizeMethod own = method;
    // Before opset 11 there was no choice, and shrinking rounded up.
    if (node.opset < 11 && resized.numerator.upperBound() < resized.denominator.lowerBound())
      own.rounding = "ceil";
    result = resample(node, result, own, resized, region);
  }
  // ONNX Runtime rounds toward zero. The nudge keeps a whole number whole that the weights'
  // rounding has missed.
  if (blendsBytes)
    result = node.map(result, [&](const MapScope &x) {
      Scalar nudge = x[0].constant(0x1p-13).apply<math::CopySignOp>(x[0]);
      return convert(x[0] + nudge, node[0].element(), isUnsignedInput);
    });
  return node.yield(result);
}

/// ONNX infers the size in float, and rounds it down.
Value buildScaledSize(Node &node, const Dim &size, Value scale) {
  return node.map(scale, [&](const MapScope &x) {
    return convert(convert(x.dim(size), x[0].type()) * x[0], node.builder.getI64Type());
  });
}

FailureOr<Dim> scaleSize(Node &node, const Dim &size, double scale) {
  auto scaled = [&](int64_t from) {
    return static_cast<int64_t>(static_cast<float>(from) * static_cast<float>(scale));
  };
  if (std::optional<Dim> quotient = fitQuotient(size, scaled))
    return *quotient;
  // No fraction rounds as the scale does, so the graph computes the size.
  return bindSize(node, buildScaledSize(node, size, node.scalar(node.builder.getF32Type(), scale)),
                  scaled(size.upperBound()) + 1, scaled(std::max<int64_t>(size.lowerBound(), 0)));
}

/// What a float stands for, as 0.33333334 does for a third: the first convergent of its continued
/// fraction that rounds to it.
std::pair<int64_t, int64_t> findFraction(float scale) {
  // Euclid's algorithm, on the float's exact value.
  int shift = std::max(std::numeric_limits<float>::digits - 1 - std::ilogb(scale), 0);
  auto dividend = static_cast<int64_t>(std::ldexp(scale, shift));
  int64_t divisor = int64_t{1} << shift;
  int64_t numerator = 1, denominator = 0, lastNumerator = 0, lastDenominator = 1;
  do {
    int64_t term = dividend / divisor;
    dividend = std::exchange(divisor, dividend % divisor);
    lastNumerator = std::exchange(numerator, term * numerator + lastNumerator);
    lastDenominator = std::exchange(denominator, term * denominator + lastDenominator);
  } while (static_cast<float>(static_cast<double>(numerator) / static_cast<double>(denominator)) !=
           scale);
  return {numerator, denominator};
}

/// Makes the scales 1 for the sizes at which they are too near it to add a pixel to any axis.
void copyUnlessGrown(MutableArrayRef<ResizedAxis> axes) {
  Dim growth = 0;
  for (const ResizedAxis &each : axes) {
    if (each.to.lowerBound() != each.from.lowerBound())
      return;
    growth += each.to - each.from;
  }
  Dim grows = Dim::min(Dim::max(growth, 0), 1);
  for (ResizedAxis &each : axes)
    each.numerator = each.denominator + (each.numerator - each.denominator) * grows;
}

LogicalResult resizeByScales(Node &node, const ResizeMethod &method, ArrayRef<int64_t> axes,
                             ArrayRef<double> scales) {
  if (scales.size() != axes.size())
    return node.refuse("'scales' must have {0} entries, but has {1}", axes.size(), scales.size());
  SmallVector<ResizedAxis> resized;
  for (auto [axis, scale] : llvm::zip(axes, scales)) {
    if (!(scale * maxSize >= 1 && scale <= maxSize))
      return node.refuse("a scale of {0} is not possible", scale);
    if (scale == 1)
      continue;
    FailureOr<Dim> to = scaleSize(node, node[0].size(axis), scale);
    if (failed(to))
      return failure();
    auto [numerator, denominator] = findFraction(static_cast<float>(scale));
    resized.push_back({axis, node[0].size(axis), *to, numerator, denominator});
  }
  // In these modes, PyTorch and ONNX Runtime both do so.
  if (method.isTorchNearest() || (method.mode == "linear" && method.hasHalfPixels()))
    copyUnlessGrown(resized);
  return yieldResized(node, method, resized);
}

/// With sizes or scales from data for all axes, memory would be set aside for the case that all of
/// them reach the bound at once. Where that is out of reach, the batch and the channels must stay.
FailureOr<size_t> countKeptAxes(Node &node, ArrayRef<int64_t> axes, ArrayRef<Dim> sizes) {
  if (axes.size() < 3 || axes[0] != 0 || axes[1] != 1 ||
      !llvm::none_of(sizes, [&](const Dim &size) { return node.data.findBound(size).has_value(); }))
    return 0;
  FailureOr<SizeRange> range = node.data.requireBound("its sizes");
  if (failed(range))
    return failure();
  constexpr double roomy = 1 << 26;
  return std::pow(range->upper, sizes.size()) <= roomy ? 0 : 2;
}

/// Binds the new size of each axis.
FailureOr<Shape> bindSizes(Node &node, ArrayRef<int64_t> axes, Shape sizes) {
  FailureOr<size_t> kept = countKeptAxes(node, axes, sizes);
  if (failed(kept))
    return failure();
  constexpr const char *subject = "a batch or a number of channels";
  constexpr const char *remedy = "to resize those too, make the other sizes constants of the model";
  for (auto [axis, size] : llvm::zip(axes.take_front(*kept), sizes)) {
    Dim from = node[0].size(axis);
    FailureOr<Dim> bound = node.data.bindWithin(size, from, subject, remedy);
    if (failed(bound) || !node.assume({Relation::Equal, *bound, from}, subject, remedy))
      return node.refuse("it must keep the size of axis {0}", axis);
    size = from;
  }
  return bindShape(node.data, sizes, "sizes");
}

LogicalResult resizeByScalesFromData(Node &node, const ResizeMethod &method, ArrayRef<int64_t> axes,
                                     size_t input) {
  if (method.antialiases)
    return node.refuse("with 'antialias', 'scales' must be known when compiling; give 'sizes'");
  if (failed(node.checkShape(input, Dim(std::ssize(axes)))))
    return failure();
  SmallVector<Value> scales;
  Shape formulas;
  for (auto [at, axis] : llvm::enumerate(axes)) {
    scales.push_back(node.reshape(node.slice(node[input], 0, static_cast<int64_t>(at), 1), {}));
    FailureOr<Shape> size =
        node.data.read(buildScaledSize(node, node[0].size(axis), scales.back()), "scales");
    if (failed(size))
      return failure();
    formulas.push_back(size->front());
  }
  FailureOr<Shape> sizes = bindSizes(node, axes, formulas);
  if (failed(sizes))
    return failure();
  SmallVector<ResizedAxis> resized;
  Dim change = 0;
  for (auto [axis, size, scale] : llvm::zip(axes, *sizes, scales)) {
    Dim from = node[0].size(axis);
    if (size != from)
      resized.push_back({axis, from, size, 1, 1, scale});
    change += Dim::max(size - from, from - size);
  }
  // ONNX Runtime copies the input if no size changes, whatever the scales are.
  for (ResizedAxis &each : resized)
    each.scale = node.map(each.scale, [&](const MapScope &x) {
      return choose(equal(x.dim(change), 0), x[0].constant(1), x[0]);
    });
  return yieldResized(node, method, resized);
}

LogicalResult resizeByInput(Node &node, const ResizeMethod &method, ArrayRef<int64_t> axes,
                            size_t input) {
  if (!node.state.parameters.evaluate(node[input]))
    return resizeByScalesFromData(node, method, axes, input);
  FailureOr<SmallVector<double>> scales = node.knownFloats(input, "scales");
  return failed(scales) ? failure() : resizeByScales(node, method, axes, *scales);
}

/// Gives all axes the least or the greatest of their scales.
void keepAspectRatio(Node &node, MutableArrayRef<ResizedAxis> axes, bool takesLeast) {
  Shape sizes;
  Dim numerator = axes.front().to, denominator = axes.front().from;
  for (const ResizedAxis &each : axes.drop_front()) {
    Dim lead = (each.to * denominator - numerator * each.from) * (takesLeast ? -1 : 1);
    Dim isBetter = Dim::min(Dim::max(lead, 0), 1);
    numerator += (each.to - numerator) * isBetter;
    denominator += (each.from - denominator) * isBetter;
  }
  for (const ResizedAxis &each : axes) {
    Dim size = (each.from * numerator * 2 + denominator).floorDiv(denominator * 2);
    // The formula's own bounds are far too wide.
    if (!size.isConstant()) {
      int64_t most = each.to.upperBound();
      for (const ResizedAxis &other : axes.take_front(takesLeast ? 0 : axes.size()))
        most = std::max(most, (each.from * other.to).ceilDiv(other.from).upperBound());
      size = bindSize(node, buildCount(node, size), most);
    }
    sizes.push_back(size);
  }
  for (auto [each, size] : llvm::zip(axes, sizes))
    each = {each.axis, each.from, size, numerator, denominator};
}

LogicalResult resizeToSizes(Node &node, const ResizeMethod &method, ArrayRef<int64_t> axes,
                            StringRef policy) {
  FailureOr<Shape> sizes = node.formulas(3, "sizes");
  if (failed(sizes) || failed(node.checkShape(3, Dim(std::ssize(axes)))) ||
      failed(sizes = bindSizes(node, axes, *sizes)))
    return failure();
  SmallVector<ResizedAxis> resized;
  for (auto [axis, size] : llvm::zip(axes, *sizes))
    if (Dim from = node[0].size(axis); size != from || policy != "stretch" || method.crops())
      resized.push_back({axis, from, size, size, from});
  if (policy != "stretch" && !resized.empty())
    keepAspectRatio(node, resized, policy == "not_larger");
  return yieldResized(node, method, resized);
}

LogicalResult importResize(Node &node) {
  ResizeMethod method = {
      node.getChoice("mode", {"nearest", "linear", "cubic"}),
      node.getChoice("coordinate_transformation_mode",
                     {"half_pixel", "half_pixel_symmetric", "pytorch_half_pixel", "align_corners",
                      "asymmetric", "tf_half_pixel_for_nn", "tf_crop_and_resize"}),
      node.getChoice("nearest_mode", {"round_prefer_floor", "round_prefer_ceil", "floor", "ceil"}),
      node.getFloat("cubic_coeff_a", -0.75F),
      node.getFlag("exclude_outside"),
      node.getFlag("antialias"),
      node.getFloat("extrapolation_value", 0)};
  StringRef policy =
      node.getChoice("keep_aspect_ratio_policy", {"stretch", "not_larger", "not_smaller"});
  int64_t rank = node[0].rank();
  FailureOr<Axes> axes = node.checkAxes(node.getInts("axes", getAxisRange(0, rank)), rank);
  if (failed(axes))
    return failure();
  auto isGiven = [&](size_t input) { return node.has(input) && product(node[input].shape()) != 0; };
  if (isGiven(2) == isGiven(3))
    return node.refuse("exactly one of 'scales' and 'sizes' must be given");
  if (method.crops() && !(isGiven(1) && isGiven(3)))
    return node.refuse("'tf_crop_and_resize' needs 'roi' and 'sizes'");
  if (method.crops() && failed(node.checkShape(1, Dim(2 * std::ssize(*axes)))))
    return failure();
  if (isGiven(3))
    return resizeToSizes(node, method, *axes, policy);
  return resizeByInput(node, method, *axes, 2);
}

LogicalResult importUpsample(Node &node) {
  ResizeMethod method;
  method.mode = node.getChoice("mode", {"nearest", "linear"});
  Axes axes = getAxisRange(0, node[0].rank());
  if (node.has(1))
    return resizeByInput(node, method, axes, 1);
  SmallVector<double> scales;
  if (const onnx::Attribute *given = node.find("scales", onnx::Attribute::Kind::Floats))
    scales.assign(given->floats.begin(), given->floats.end());
  return resizeByScales(node, method, axes, scales);
}

} // namespace

void addResizeOperators(OperatorTable &table) {
  table.add("Upsample", importUpsample);
  table.add("Resize", importUpsample);
  table.add("Resize", importResize, /*since=*/11);
}

} // namespace inlay::onnx_import
