// The discrete Fourier transform, for every importer.
#pragma once

#include "NodeBase.h"

namespace inlay {

struct Complex {
  /// `imaginary` is null where it is all zeros.
  Value real, imaginary;
};

enum class Turn : int8_t { Forward = -1, Inverse = 1 };

/// The first `bins` frequencies along an axis, which is first cut or filled with zeros to `length`.
/// Neither direction scales its result.
FailureOr<Complex> transformFourier(NodeBase &node, Complex signal, int64_t axis, const Dim &length,
                                    const Dim &bins, Turn turn);

} // namespace inlay
