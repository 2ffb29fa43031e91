// When Winograd's convolution pays, and the transform of its filter.
#include "Winograd.h"

#include "inlay/Dialect/Emitter.h"

namespace inlay {

int64_t chooseWinogradTile(const Target &target, WindowAttr window, const Dim &channels,
                           ArrayRef<Dim> result) {
  if (!window.isDense3x3() || !channels.isConstant() || !result.back().isConstant())
    return 0;
  auto lanes = static_cast<double>(target.vectorBytes) / 4;
  auto count = [](const Dim &size) { return static_cast<double>(size.upperBound()); };
  double inputs = count(channels), outputs = count(result.back());
  double inputVectors = std::ceil(inputs / lanes), outputVectors = std::ceil(outputs / lanes);
  auto estimate = [&](int64_t tile) {
    // Weights come from memory, and a transform moves each vector through the cache twice.
    constexpr double bytesPerCycle = 6, cyclesPerTransform = 3, cyclesPerProduct = 3,
                     efficiency = 0.85;
    int64_t side = std::max<int64_t>(tile, 1);
    auto taps = static_cast<double>((side + 2) * (side + 2));
    double tiles = count(result[0] * result[1].ceilDiv(side) * result[2].ceilDiv(side));
    double products = taps * tiles * inputs * outputVectors / 2;
    if (tile != 0)
      products =
          products / efficiency +
          taps * tiles * (inputVectors * cyclesPerTransform + outputVectors * cyclesPerProduct);
    return std::max(products, taps * inputs * outputs * 4 / bytesPerCycle);
  };
  // A small gain is not worth larger weights and coarser rounding.
  constexpr double leastGain = 1.25;
  int64_t best = estimate(4) * 1.1 < estimate(2) ? 4 : 2;
  return estimate(best) * leastGain < estimate(0) ? best : 0;
}

/// For each point, what the three taps are multiplied by: its powers, over its distances to the
/// other points.
static SmallVector<float> getFilterFactors(int64_t tile) {
  SmallVector<double> points = {0};
  for (double point : getWinogradPoints(tile))
    points.append({point, -point});
  SmallVector<float> factors;
  for (double point : points) {
    double distances = 1;
    for (double other : points)
      distances *= other == point ? 1 : point - other;
    for (double power : {1.0, point, point * point})
      factors.push_back(static_cast<float>(power / distances));
  }
  factors.append({0, 0, 1});
  return factors;
}

Value buildWinogradFilter(OpBuilder &builder, Location loc, Value filter, int64_t tile) {
  Emitter e(builder, loc);
  int64_t side = tile + 2;
  Shape shape = getShape(filter);
  Value factors =
      e.constant(DenseElementsAttr::get(RankedTensorType::get({side, 3}, builder.getF32Type()),
                                        ArrayRef<float>(getFilterFactors(tile))));
  // Takes [outer, 3, inner] to [outer, side, inner].
  auto transform = [&](Value taps, const Dim &outer, const Dim &inner) {
    taps = e.reshape(taps, {outer, 3, inner});
    SmallVector<Value> inputs;
    for (int64_t tap = 0; tap < 3; ++tap)
      inputs.append({e.slice(taps, 1, tap, 1), e.slice(factors, 1, tap, 1)});
    return e.map(inputs, [](const MapScope &x) { return x[0] * x[1] + x[2] * x[3] + x[4] * x[5]; });
  };
  Dim matrix = shape[1] * shape[2];
  shape[0] = side * side;
  return e.reshape(transform(transform(filter, 1, 3 * matrix), side, matrix), shape);
}

} // namespace inlay
