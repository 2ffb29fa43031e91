// When Winograd's method takes fewer cycles than a direct convolution.
#include "inlay/Dialect/Inlay/Winograd.h"

#include "Encodings.h"
#include "Select.h"

namespace inlay {

namespace {

/// The cycles of a convolution with so many points along each axis, or with 0 of a direct one.
struct CostModel {
  /// Of one tile, or one pixel of a direct convolution.
  double computeTile(int64_t points) const {
    // A transform moves each vector through the cache twice.
    constexpr double cyclesPerTransform = 3, efficiency = 0.85;
    double inputVectors = std::ceil(inputs / lanes), outputVectors = std::ceil(outputs / lanes);
    double cycles = inputs * outputVectors / 2;
    // Scaled inputs are transformed as floats, and then rounded.
    if (isScaled)
      inputVectors *= 3;
    if (points != 0)
      cycles = cycles / efficiency + (inputVectors + outputVectors) * cyclesPerTransform;
    return countTaps(points) * cycles;
  }

  /// They come from memory.
  double readWeights(int64_t points) const {
    constexpr double bytesPerCycle = 4.5;
    return countTaps(points) * inputs * outputs * 4 / bytesPerCycle;
  }

  double estimate(int64_t points, ArrayRef<Dim> result) const {
    Dim tiles = points == 0 ? product(result.drop_back())
                            : product(countWinogradTiles(window, points, result));
    return std::max(static_cast<double>(tiles.upperBound()) * computeTile(points),
                    readWeights(points));
  }

  double countTaps(int64_t points) const {
    return static_cast<double>(points == 0 ? window.getTapCount()
                                           : countWinogradPoints(window, points));
  }

  WindowAttr window;
  double lanes, inputs, outputs;
  bool isScaled;
};

/// A small gain is not worth larger weights and coarser rounding.
constexpr double leastGain = 1.15;

/// Whether a direct convolution is clearly faster with some sizes at their lower bounds.
bool losesWhenSmall(const CostModel &cost, int64_t points, ArrayRef<Dim> result) {
  constexpr unsigned axes = 3;
  return llvm::any_of(llvm::seq(1U << axes), [&](unsigned lowered) {
    Shape corner(result);
    for (unsigned axis : llvm::seq(axes))
      if (lowered >> axis & 1)
        corner[axis] = std::max<int64_t>(result[axis].lowerBound(), 1);
    return cost.estimate(0, corner) * leastGain < cost.estimate(points, corner);
  });
}

} // namespace

WinogradAttr chooseWinograd(const Target &target, ConvOp op, EncodingAttr encoding) {
  if (op.getGroups() != 1 || op.getWindow().getRank() > 2)
    return {};
  // As the contraction will have them, with a batch axis and a height.
  WindowAttr window = prependAxes(op.getContext(), op.getWindow(), 3 - op.getWindow().getRank());
  Shape result = getShape(op.getType());
  result.insert(result.begin() + 1, 4 - result.size(), 1);
  Dim channels = getShape(op.getInput()).back();
  bool isFloat = !encoding.isInteger() || encoding.isScaled();
  if (!isFloat && channels.upperBound() * window.getTapCount() > deepestIntegerWinograd)
    return {};
  if (!fitsWinograd(window, 6) || !channels.isConstant() || !result.back().isConstant())
    return {};
  CostModel cost = {window, static_cast<double>(target.vectorBytes) / 4,
                    static_cast<double>(channels.upperBound()) /
                        static_cast<double>(encoding.getGroup()),
                    static_cast<double>(result.back().upperBound()), encoding.isScaled()};
  int64_t best = 0;
  for (int64_t points : {4, 6})
    if (fitsWinograd(window, points) && (isFloat || points == 4) &&
        cost.estimate(points, result) * leastGain < cost.estimate(best, result))
      best = points;
  if (best == 0)
    return {};
  // A scaled direct convolution would need another input, which is rounded already.
  if (encoding.isScaled() || !losesWhenSmall(cost, best, result))
    return WinogradAttr::get(op.getContext(), best, 0, 0);
  auto inPixels = [&](double cycles) {
    return static_cast<int64_t>(std::ceil(cycles / cost.computeTile(0)));
  };
  return WinogradAttr::get(op.getContext(), best, inPixels(cost.readWeights(best)),
                           inPixels(cost.computeTile(best) * crossoverTiles));
}

} // namespace inlay
