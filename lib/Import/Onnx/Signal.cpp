// Fourier transforms, and the windows and filters of audio front ends.
#include "../Fourier.h"
#include "Operators.h"

#include <numbers>

namespace inlay::onnx_import {
namespace {

FailureOr<Dim> readSize(Node &node, size_t input, StringRef what, int64_t least = 1) {
  FailureOr<Shape> given = node.knownDims(input, what);
  if (failed(given) || failed(node.checkSizes(*given, what, least)))
    return failure();
  if (given->size() != 1)
    return node.checkShape(input, {});
  return given->front();
}

/// The last axis holds a real part, and perhaps an imaginary one.
FailureOr<Complex> splitParts(Node &node, Value signal) {
  int64_t last = getRank(signal) - 1;
  Dim parts = getShape(signal).back();
  if (parts != 1 && parts != 2)
    return node.refuseMisfit("the last axis must have size 1 or 2, but has {0}", parts);
  return Complex{node.slice(signal, last, 0, 1),
                 parts == 2 ? node.slice(signal, last, 1, 1) : Value()};
}

Value joinParts(Node &node, const Complex &z) {
  return buildConcat(node.builder, node.loc, {z.real, z.imaginary}, getRank(z.real) - 1);
}

/// The whole spectrum of a real signal, from its first half.
Value mirrorSpectrum(Node &node, Value half, int64_t axis, const Dim &length) {
  Shape shape = getShape(half);
  shape[axis] = length;
  return node.map(shape, {}, half, [&](const MapScope &x) {
    SmallVector<Scalar> position = x.indices(std::ssize(shape));
    Scalar mirrored = x.dim(length) - position[axis], isMirrored = mirrored < position[axis];
    position[axis] = minimum(position[axis], mirrored);
    Scalar part = x.extract(0, position), isNegated = isMirrored & equal(position.back(), 1);
    return choose(isNegated, -part, part);
  });
}

FailureOr<int64_t> readSignalAxis(Node &node) {
  FailureOr<Axes> given = Axes{node.opset < 20 ? node.getInt("axis", 1) : -2};
  if (node.has(2))
    given = node.knownInts(2, "axis");
  if (failed(given) || failed(given = node.checkAxes(*given, node[0].rank())))
    return failure();
  if (given->size() != 1 || given->front() == node[0].rank() - 1)
    return node.refuse("'axis' must be one axis, and not the last");
  return given->front();
}

LogicalResult importDft(Node &node) {
  FailureOr<int64_t> axis = readSignalAxis(node);
  if (failed(axis))
    return failure();
  bool isInverse = node.getFlag("inverse"), isOneSided = node.getFlag("onesided");
  bool givesReals = isInverse && isOneSided;
  Dim size = node[0].size(*axis);
  FailureOr<Dim> length = givesReals ? (size - 1) * 2 : size;
  if (node.has(1))
    length = readSize(node, 1, "dft_length");
  if (failed(length) || failed(node.checkSizes(*length, "dft_length", 1)))
    return failure();
  FailureOr<Complex> z =
      splitParts(node, givesReals ? mirrorSpectrum(node, node[0], *axis, *length) : node[0].value);
  Dim bins = isOneSided && !isInverse ? length->floorDiv(2) + 1 : *length;
  if (failed(z) || failed(z = transformFourier(node, *z, *axis, *length, bins,
                                               isInverse ? Turn::Inverse : Turn::Forward)))
    return failure();
  Value result = givesReals ? z->real : joinParts(node, *z);
  if (isInverse)
    result = node.map(
        result, [&](const MapScope &x) { return x[0] / convert(x.dim(*length), x[0].type()); });
  return node.yield(result);
}

LogicalResult importStft(Node &node) {
  if (failed(node.checkRank(0, 2, 3)) || (node.has(2) && failed(node.checkRank(2, 1, 1))))
    return failure();
  // PyTorch exports a real signal without the last axis.
  Value signal = node[0].rank() == 2 ? node.replaceAxes(node[0], 2, 2, Dim(1)) : node[0].value;
  Shape sizes = getShape(signal);
  FailureOr<Dim> step = readSize(node, 1, "frame_step");
  FailureOr<Dim> length = node.has(2) ? node[2].size(0) : sizes[1];
  if (node.has(3))
    length = readSize(node, 3, "frame_length");
  if (failed(step) || failed(length) || (node.has(2) && failed(node.checkShape(2, *length))))
    return failure();
  if (!node.assume({Relation::AtLeast, sizes[1], *length}, "a signal"))
    return node.refuseImpossible("a frame of {0} is longer than the signal, {1}", *length,
                                 sizes[1]);
  Dim count = (sizes[1] - *length).floorDiv(*step) + 1;
  FailureOr<Complex> z = splitParts(node, signal);
  if (failed(z))
    return failure();
  for (Value *part : {&z->real, &z->imaginary}) {
    if (!*part)
      continue;
    Value samples = node.reshape(*part, {sizes[0], sizes[1]});
    *part = node.map({sizes[0], count, *length}, {}, samples, [&](const MapScope &x) {
      SmallVector<Scalar> at = x.indices(3);
      return x.extract(0, {at[0], at[1] * x.dim(*step) + at[2]});
    });
    if (node.has(2))
      *part = node.multiply(*part, node[2]);
    *part = node.replaceAxes(*part, 3, 3, Dim(1));
  }
  Dim bins = node.getFlag("onesided", true) ? length->floorDiv(2) + 1 : *length;
  z = transformFourier(node, *z, 2, *length, bins, Turn::Forward);
  return failed(z) ? failure() : node.yield(joinParts(node, *z));
}

/// Yields a map of doubles in the type that the node asks for.
LogicalResult yieldAsAsked(Node &node, ArrayRef<Dim> shape, ArrayRef<Value> inputs,
                           Emitter::Body body) {
  auto type =
      static_cast<DataType>(std::clamp<int64_t>(node.getInt("output_datatype", 1), 0, maxSize));
  Type element = getComputedType(node.builder.getContext(), type);
  if (!element)
    return node.refuse("the type {0} is not supported", toString(type));
  Value result = node.map(shape, inputs, {}, [&](const MapScope &x) {
    return convert(body(x), element, isUnsigned(type));
  });
  return node.yield(result, type);
}

/// The sum of `terms[k] * cos(k * angle)`, as the angle goes once around.
LogicalResult yieldWindow(Node &node, ArrayRef<double> terms) {
  FailureOr<Dim> size = readSize(node, 0, "size", 0);
  if (failed(size))
    return failure();
  Dim period = node.getFlag("periodic", true) ? *size : *size - 1;
  return yieldAsAsked(node, *size, {}, [&](const MapScope &x) {
    Type f64 = node.builder.getF64Type();
    Scalar angle = convert(x.index(0), f64) * (2 * std::numbers::pi);
    angle = angle / convert(x.dim(period), f64);
    Scalar total = angle.constant(terms.front());
    for (size_t k = 1; k < terms.size(); ++k)
      total = total + (angle * static_cast<double>(k)).apply<math::CosOp>() * terms[k];
    return total;
  });
}

LogicalResult importHamming(Node &node) {
  if (node.opset < 29)
    return yieldWindow(node, {25.0 / 46, -21.0 / 46});
  return yieldWindow(node, {node.getFloat("alpha", 0.54F), -node.getFloat("beta", 0.46F)});
}

LogicalResult importMelWeights(Node &node) {
  constexpr int64_t mostFilters = 1 << 16;
  constexpr std::array names = {"num_mel_bins", "dft_length", "sample_rate", "lower_edge_hertz",
                                "upper_edge_hertz"};
  std::array<double, names.size()> given{};
  for (auto [input, name] : llvm::enumerate(names)) {
    FailureOr<SmallVector<double>> values = node.knownFloats(input, name);
    if (failed(values))
      return failure();
    if (values->size() != 1 || !(values->front() >= 0 && values->front() <= maxSize))
      return node.refuse("'{0}' must be one number between 0 and {1}", name, maxSize);
    given[input] = values->front();
  }
  auto [count, length, rate, lowest, highest] = given;
  if (count > mostFilters || rate == 0 || highest < lowest)
    return node.refuse("it needs at most {0} bins, a sample rate, and edges that ascend",
                       mostFilters);
  // The edges of the triangles lie evenly on the mel scale, and are then rounded down to bins.
  auto filters = static_cast<int64_t>(count);
  double first = std::log1p(lowest / 700), step = (std::log1p(highest / 700) - first) / (count + 2);
  SmallVector<double> bins;
  for (int64_t edge : llvm::seq(filters + 2)) {
    double hertz = 700 * std::expm1(first + static_cast<double>(edge) * step);
    bins.push_back(std::floor((length + 1) * hertz / rate));
  }
  Value edges = node.constant(DenseElementsAttr::get(
      getTensorType(Dim(filters + 2), node.builder.getF64Type()), ArrayRef(bins)));
  SmallVector<Value> corners;
  for (int64_t corner : {0, 1, 2})
    corners.push_back(node.slice(edges, 0, corner, filters));
  Shape shape = {static_cast<int64_t>(length) / 2 + 1, filters};
  return yieldAsAsked(node, shape, corners, [](const MapScope &x) {
    Scalar bin = convert(x.index(0), x[0].type()), foot = choose(bin < x[1], x[0], x[2]);
    Scalar distance = bin - foot, height = distance / (x[1] - foot), zero = bin.constant(0);
    Scalar isUnder = bin > x[0];
    height = choose(isUnder & (bin < x[2]), height, zero);
    return choose(equal(bin, x[1]), bin.constant(1), height);
  });
}

} // namespace

void addSignalOperators(OperatorTable &table) {
  table.add("DFT", importDft);
  table.add("STFT", importStft);
  table.add("HannWindow", [](Node &node) { return yieldWindow(node, {0.5, -0.5}); });
  table.add("HammingWindow", importHamming);
  table.add("BlackmanWindow", [](Node &node) { return yieldWindow(node, {0.42, -0.5, 0.08}); });
  table.add("MelWeightMatrix", importMelWeights);
}

} // namespace inlay::onnx_import
