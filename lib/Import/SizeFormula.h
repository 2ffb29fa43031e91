// Floats that follow from a size that varies. Exports compute sizes such as ceil(height / 7) in
// float, so the evaluator carries the formula until it becomes an integer again.
#pragma once

#include "inlay/Dialect/Inlay/Ops.h"

namespace inlay {

/// The expression floor((a * size + b) / c) * d + e that equals a function of the size, over its
/// range.
std::optional<Dim> fitQuotient(const Dim &size, function_ref<int64_t(int64_t)> valueOfSize);

inline bool isSizeFormula(Attribute element) { return isa_and_present<ArrayAttr>(element); }

/// Evaluates an op that makes a float of a DimAttr, or has a formula among its operands. Gives a
/// formula for a float, an element for an integer, or null.
Attribute evaluateSizeFormula(Operation *op, ArrayRef<Attribute> operands);

} // namespace inlay
