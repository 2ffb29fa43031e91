// Sequences and optionals exist only during the import. A sequence is a value of a tuple type, made
// by an op that lists its tensors and is dead in the end. An optional is its content, or a value of
// the type `none`.
#pragma once

#include "Operators.h"

namespace inlay::onnx_import {

inline bool isTensor(Value value) { return isa<RankedTensorType>(value.getType()); }
inline bool isSequence(Value value) { return isa<TupleType>(value.getType()); }
Value buildSequence(Emitter &emitter, ValueRange items);
Value buildEmptyOptional(Emitter &emitter);
/// None for an empty optional.
SmallVector<Value> getItems(Value sequence);
/// Whether the operator may be given anything but tensors.
bool takesSequences(StringRef operatorName);

void addSequenceOperators(OperatorTable &table);

} // namespace inlay::onnx_import
