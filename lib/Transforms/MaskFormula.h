// A bias of attention as a formula of the query's and the key's position, across maps and views.
#pragma once

#include "inlay/Dialect/Inlay/Emitter.h"

namespace inlay {

/// A tree of scalar ops. Its leaves are constants, positions, and tensors that it does not look
/// into.
struct MaskFormula {
  /// One of the two is set.
  Operation *op = nullptr;
  Value tensor = {};
  /// For each axis of the tensor or of the op's map, that of the bias; or -1 for a size of 1.
  Axes axes = {};
  std::vector<MaskFormula> operands = {};
  bool followsQuery = false, followsKey = false;

  /// Looks into all that varies along the keys, up to a limit.
  static MaskFormula read(Value bias);

  template <typename Op>
  Op as() const {
    return dyn_cast_if_present<Op>(op);
  }
  std::optional<double> getNumber() const;
  /// What each further key adds to an integer, if that is known.
  std::optional<int64_t> getSlope() const;
};

/// Builds a map that evaluates formulas. `shape` is that of the bias, with 1 along each axis at
/// whose start they are evaluated.
Value buildFromFormulas(Emitter &e, ArrayRef<Dim> shape, ArrayRef<const MaskFormula *> formulas,
                        function_ref<Scalar(const MapScope &, ArrayRef<Scalar>)> combine);

} // namespace inlay
