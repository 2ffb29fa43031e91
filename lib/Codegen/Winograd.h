// Winograd's F(m, 3): a 3x3 convolution of an m x m tile, as (m + 2)^2 products over the channels.
// Along one axis the filter and the input are polynomials, which are multiplied at m + 2 points.
#pragma once

#include "inlay/Dialect/Builders.h"
#include "inlay/Target/Target.h"

namespace inlay {

/// The points are 0, then +p and -p for each of these, and last infinity. Points near 1 whose
/// product is 1 lose fewer bits than the usual 1 and 2.
inline SmallVector<double, 2> getWinogradPoints(int64_t tile) {
  return tile == 2 ? SmallVector<double, 2>{1} : SmallVector<double, 2>{0.625, 1.5};
}

/// The size of the tiles that compute this convolution in the fewest cycles, or 0 for none.
/// `window` is that of the contraction, and `result` is [batch, height, width, channels].
int64_t chooseWinogradTile(const Target &target, WindowAttr window, const Dim &channels,
                           ArrayRef<Dim> result);

/// Turns a filter [9, C, N] into [(tile + 2)^2, C, N].
Value buildWinogradFilter(OpBuilder &builder, Location loc, Value filter, int64_t tile);

} // namespace inlay
