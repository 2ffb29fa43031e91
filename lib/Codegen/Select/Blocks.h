// The parts of the choice of block-quantized products.
#pragma once

#include "Weights.h"

namespace inlay {

struct RoundedMatrix {
  DequantizeBlocksOp blocks;
  /// [K] or [1]. The matrix is `blocks` with each row times its factor.
  Value factors;
};

/// Rounds a matrix of floats, [K, N], in blocks of 32. All its ops depend on the
/// matrix alone, so they become a prepare function.
RoundedMatrix roundToBlocks(Emitter &e, Value matrix, int64_t bits, bool equalizes);

/// Makes one product of several that have one left side. `build` gets an emitter at a place where
/// all their right sides are known, and gives the product with those joined.
void joinProducts(ArrayRef<MatmulOp> products, const RoundableWeights &weights,
                  function_ref<Value(Emitter &)> build);

} // namespace inlay
