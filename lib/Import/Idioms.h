// The operators that several formats have, apart from how each spells their parameters. Axes have
// been checked, and count from the front.
#pragma once

#include "SizedOps.h"

namespace inlay {

/// Leading axes broadcast. A vector is a row on the left and a column on the right, and adds no
/// axis.
FailureOr<Value> multiplyMatrices(NodeBase &node, Value lhs, Value rhs);

/// With no axes, removes all of size 1.
FailureOr<Value> squeeze(NodeBase &node, Value input, ArrayRef<int64_t> axes);
Value tile(Emitter &node, Value input, ArrayRef<Dim> repeats);
/// Cuts an axis into parts of these sizes, which must add up to it.
FailureOr<SmallVector<Value>> split(NodeBase &node, Value input, int64_t axis, ArrayRef<Dim> sizes);

enum class Floored : uint8_t { Quotient, Remainder };
/// Divides sizes, and rounds down. Null unless the evaluator knows both operands, as short lists,
/// and each divisor is positive. The formulas that it would derive itself are far longer.
Value divideSizes(Emitter &node, Evaluator &evaluator, Value lhs, Value rhs, Floored wanted);

/// `indices` are the elements of `picks`, or null if they are not known.
FailureOr<Value> gather(NodeBase &node, Value input, Value picks, int64_t axis,
                        const Elements *indices);
/// The last axis of `points` holds positions in the axes of `input` that follow the first `batch`.
FailureOr<Value> gatherPoints(NodeBase &node, Value input, Value points, int64_t batch);

/// Limits a map's inputs, since a kernel needs a register for the address of each.
constexpr size_t widestJoin = 16;
/// Joins any number of tensors from left to right, in maps of at most `widestJoin` inputs.
FailureOr<Value> joinMany(NodeBase &node, ArrayRef<Value> inputs, bool isUnsigned,
                          Scalar (*join)(Scalar, Scalar));
/// A running sum or product.
Value accumulate(Emitter &node, Value input, int64_t axis, Scalar (*join)(Scalar, Scalar),
                 double identity, bool exclusive, bool reverse);
/// The first or last index at which the input is `wanted` or NaN. The axis stays, with size 1.
Value locate(Emitter &node, Value input, Value wanted, int64_t axis, bool last, Type element);
/// log(sum(exp(input - shift))).
Value logSumShifted(Emitter &node, Value input, Value shift, ArrayRef<int64_t> axes);
/// x / (bias + alpha * the sum of `size` neighbouring squares) ^ beta.
Value normalizeLocally(Emitter &node, Value input, int64_t axis, int64_t size, double bias,
                       double alpha, double beta);

} // namespace inlay
