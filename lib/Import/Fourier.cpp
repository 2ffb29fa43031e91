// A short transform is a matrix product. A long one is split into two of about the square root of
// its length (Cooley and Tukey), so that its work stays in the product kernels.
#include "Fourier.h"

#include <numbers>

namespace inlay {
namespace {

/// Up to the first length, one matrix product is faster than two with transposes between them. The
/// second length limits the size of a matrix.
constexpr int64_t longestUnsplit = 512, longestMatrix = 8192;

Complex applyToBoth(const Complex &z, function_ref<Value(Value)> apply) {
  return {apply(z.real), z.imaginary ? apply(z.imaginary) : Value()};
}

Complex multiply(Emitter &e, const Complex &a, const Complex &b,
                 Value (Emitter::*times)(Value, Value)) {
  Complex result = {(e.*times)(a.real, b.real), (e.*times)(a.real, b.imaginary)};
  if (!a.imaginary)
    return result;
  return {e.map({result.real, (e.*times)(a.imaginary, b.imaginary)},
                [](const MapScope &x) { return x[0] - x[1]; }),
          e.add(result.imaginary, (e.*times)(a.imaginary, b.real))};
}

/// exp(2 pi i * turn * row * column / length).
Complex buildWaves(Emitter &e, Type element, ArrayRef<Dim> shape, const Dim &length, Turn turn) {
  auto build = [&](bool isSine) {
    return e.map(shape, {}, {}, [&](const MapScope &x) {
      SmallVector<Scalar> at = x.indices(2);
      Type f64 = e.builder.getF64Type();
      Scalar period = x.dim(length), steps = convert(at[0] * at[1] % period, f64);
      Scalar angle = steps / convert(period, f64) * (2 * std::numbers::pi * static_cast<int>(turn));
      return convert(isSine ? angle.apply<math::SinOp>() : angle.apply<math::CosOp>(), element);
    });
  };
  return {build(false), build(true)};
}

/// The greatest divisor up to the square root; 1 for a length that is not to be split.
int64_t findFactor(const Dim &length) {
  int64_t size = length.getConstant().value_or(0), best = 1;
  for (int64_t factor = 2; size > longestUnsplit && factor * factor <= size; ++factor)
    if (size % factor == 0)
      best = factor;
  return best;
}

/// `signal` is [rows, samples], with no more samples than `length`.
FailureOr<Complex> transformRows(NodeBase &node, Complex signal, const Dim &length, const Dim &bins,
                                 Turn turn) {
  Dim rows = getShape(signal.real).front(), samples = getShape(signal.real).back();
  Type element = getElementTypeOrSelf(signal.real);
  int64_t outer = findFactor(length);
  if (outer == 1) {
    if (length.upperBound() > longestMatrix)
      return node.refuse("a length that varies or is prime must be at most {0}, but the transform "
                         "needs one of {1}",
                         longestMatrix, length.describe());
    return multiply(node, signal, buildWaves(node, element, {samples, bins}, length, turn),
                    &Emitter::matmul);
  }

  int64_t inner = length.lowerBound() / outer;
  // Transforms along the first axis of each row's [first, second], and gives [second, first].
  auto transformColumns = [&](const Complex &z, int64_t first, int64_t second) {
    Complex columns = applyToBoth(z, [&](Value part) {
      part = node.moveAxis(node.reshape(part, {rows, first, second}), 1, 2);
      return node.reshape(part, {rows * second, first});
    });
    FailureOr<Complex> result = transformRows(node, columns, first, first, turn);
    if (succeeded(result))
      result = applyToBoth(*result,
                           [&](Value part) { return node.reshape(part, {rows, second, first}); });
    return result;
  };
  signal = applyToBoth(
      signal, [&](Value part) { return node.padWithZeros(part, {0, 0}, {0, length - samples}); });
  FailureOr<Complex> result = transformColumns(signal, outer, inner);
  if (failed(result))
    return failure();
  Complex twiddles = buildWaves(node, element, {inner, outer}, length, turn);
  result = transformColumns(multiply(node, *result, twiddles, &Emitter::multiply), inner, outer);
  if (failed(result))
    return failure();
  return applyToBoth(*result, [&](Value part) {
    return node.slice(node.reshape(node.moveAxis(part, 1, 2), {rows, length}), 1, 0, bins);
  });
}

} // namespace

FailureOr<Complex> transformFourier(NodeBase &node, Complex signal, int64_t axis, const Dim &length,
                                    const Dim &bins, Turn turn) {
  if (failed(node.checkSizes(length, "the transform's length", 1)))
    return failure();
  Shape shape = getShape(signal.real);
  int64_t last = std::ssize(shape) - 1;
  Dim samples = Dim::min(shape[axis], length);
  shape.erase(shape.begin() + axis);
  signal = applyToBoth(signal, [&](Value part) {
    part = node.moveAxis(node.slice(part, axis, 0, samples), axis, last);
    return node.reshape(part, {product(shape), samples});
  });
  FailureOr<Complex> result = transformRows(node, signal, length, bins, turn);
  if (failed(result))
    return failure();
  shape.push_back(bins);
  return applyToBoth(
      *result, [&](Value part) { return node.moveAxis(node.reshape(part, shape), last, axis); });
}

} // namespace inlay
