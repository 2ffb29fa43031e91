// Builds loops and branches, and lets passes see into their bodies.
#pragma once

#include "inlay/Dialect/Inlay/Builders.h"

namespace inlay {

/// The symbol that `dim` consists of, if it is one symbol and no more.
std::optional<DimToken> getSoleSymbol(const Dim &dim);
bool mentionsSymbol(const Dim &dim, StringRef name);

/// What a body gives. A loop's are its next carried tensors and then a row of each stack.
struct BodyResults {
  SmallVector<Value> values;
  /// Whether to go on, exactly if the loop has a condition.
  Value condition = {};
};

// A body is built with the builder that is passed in, and may use any tensor that is defined above.
// If it gives nothing, it has failed, and so does the whole.

using LoopBodyBuilder =
    function_ref<std::optional<BodyResults>(const Dim &iteration, ValueRange carried)>;
/// Gives the last carried tensors and then the stacks. It needs a count, a condition or both, and
/// stacks need a count. One certain iteration leaves no loop behind.
std::optional<SmallVector<Value>> buildLoop(OpBuilder &builder, Location loc,
                                            const std::optional<Dim> &count, Value condition,
                                            ValueRange initial, LoopBodyBuilder body);

/// The iteration numbers of the loops around a block that is being built, from the inside out.
SmallVector<Dim> getIterations(Block &block);

/// Both bodies must give tensors of the same types.
std::optional<SmallVector<Value>>
buildIf(OpBuilder &builder, Location loc, Value condition,
        function_ref<std::optional<BodyResults>(bool isThen)> body);

/// The tensors that a loop or a branch hands to its bodies unchanged. They are their last
/// arguments.
MutableOperandRange getCaptured(Operation *control);
/// Makes captured tensors of all that the bodies use from above.
void captureUsedValues(Operation *control);

/// The tensor ops of a function and of all bodies in it. Each comes before its users.
SmallVector<std::reference_wrapper<Operation>> getGraphOps(Operation *function);

} // namespace inlay
