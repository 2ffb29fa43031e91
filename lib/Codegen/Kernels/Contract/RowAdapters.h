// A product whose right side is an adapter's, of which each row of the batch may have its own.
#pragma once

#include "../../Vector/Product.h"

namespace inlay {

/// As `product.accumulate`, but moves each row's columns by its entry of the view `offsets`, if
/// there is one. `firstRow` counts through the output's batch and rows.
Values accumulateByRow(TileEmitter &e, const Product &product, ValueRange accumulators,
                       Value offsets, const Index &firstRow);

} // namespace inlay
