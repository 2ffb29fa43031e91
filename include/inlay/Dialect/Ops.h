// The inlay dialect: its attributes and ops, and how its tensor types carry dimensions.
#pragma once

#include "inlay/Dialect/Dim.h"

#include "mlir/Bytecode/BytecodeOpInterface.h"
#include "mlir/IR/BuiltinTypes.h"
#include "mlir/IR/Dialect.h"
#include "mlir/IR/OpDefinition.h"
#include "mlir/IR/OpImplementation.h"
#include "mlir/IR/SymbolTable.h"
#include "mlir/Interfaces/InferTypeOpInterface.h"
#include "mlir/Interfaces/SideEffectInterfaces.h"

namespace inlay {

// The compiler is written in MLIR's vocabulary throughout.
using namespace mlir; // NOLINT(google-build-using-namespace)

/// The number of columns in a panel of packed weights, on every target.
constexpr int64_t panelWidth = 16;

/// Attributes of a graph's arguments and results, and the name of the module of prepare functions.
constexpr llvm::StringLiteral tensorNameAttr = "inlay.name";
constexpr llvm::StringLiteral unsignedAttr = "inlay.unsigned";
constexpr llvm::StringLiteral prepareModuleName = "prepare";

RankedTensorType getTensorType(ArrayRef<Dim> shape, Type element);
Shape getShape(Type tensor);
inline Shape getShape(Value tensor) { return getShape(tensor.getType()); }
inline int64_t getRank(Value tensor) { return cast<ShapedType>(tensor.getType()).getRank(); }
bool hasDimsForEachSize(Type tensor);

/// Bytes that an element takes in memory: an i1 takes one.
int64_t getElementBytes(Type element);
/// How many elements of a product's operand along its depth fill 32 bits, and meet in one lane.
int64_t getDotGroup(Type element);
Dim getTensorBytes(Type tensor);

/// Parses or prints `[a, b, c]`.
ParseResult parseDims(AsmParser &parser, Shape &dims);
void printDims(AsmPrinter &printer, ArrayRef<Dim> dims);

} // namespace inlay

#include "inlay/Dialect/Dialect.h.inc"
#include "inlay/Dialect/Enums.h.inc"

#define GET_ATTRDEF_CLASSES
#include "inlay/Dialect/Attributes.h.inc"

#define GET_OP_CLASSES
#include "inlay/Dialect/Ops.h.inc"
