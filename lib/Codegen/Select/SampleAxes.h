// Which elements of an op's operands a row of the batch needs. Here such a row is a *sample*.
#pragma once

#include "inlay/Dialect/Inlay/Ops.h"

namespace inlay {

/// Position p along `axis` belongs to sample p / run % batch.
struct SampleAxis {
  int64_t axis;
  Dim run;

  bool operator==(const SampleAxis &) const = default;
};

/// Where the samples lie in an operand, if they lie so in the op's result. Nothing if one sample of
/// the result may depend on another of the operand.
std::optional<SampleAxis> findSampleAxis(OpOperand &operand, const SampleAxis &ofResult,
                                         const Dim &batch);

} // namespace inlay
