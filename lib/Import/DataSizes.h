// Sizes that the graph computes from its data. Each is a symbol, which an inlay.bind gives a value.
#pragma once

#include "inlay/Dialect/Inlay/Emitter.h"

namespace inlay {

/// The one integer in `count` as a dimension. One outside [least, most] fails the execution. Counts
/// that are computed alike get one symbol, so that the tensors of that size fit each other.
Dim bindSize(Emitter &e, Value count, const Dim &most, int64_t least = 0, StringRef remedy = "");
/// Whether two tensors are one, or come from the same ones through a few ops that are alike.
bool areComputedAlike(Value a, Value b);
/// The number of `inlay.bind` ops in the graph, up to and including this one.
int64_t countBindsUpTo(BindOp bind);
/// Whether `dim` has a value only inside `body`.
bool isBoundIn(Block &body, const Dim &dim);
/// Fails every execution that comes this far.
void buildFailure(Emitter &e, StringRef message);

/// A dimension as a tensor of rank 0.
Value buildCount(Emitter &e, const Dim &count);
Value buildZeros(Emitter &e, ArrayRef<Dim> shape, Type element);
/// The input at one position of its first axis, without that axis.
Value getRow(Emitter &e, Value input, const Dim &position);
/// Pads the input with zeros at the end of each axis, up to this shape.
Value enlarge(Emitter &e, Value input, ArrayRef<Dim> shape);
/// Undoes `enlarge`: slices this shape from the start of each axis.
Value getCorner(Emitter &e, Value input, ArrayRef<Dim> shape);

} // namespace inlay
