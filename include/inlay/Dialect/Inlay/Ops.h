// The inlay dialect: its attributes and ops, and how its tensor types carry dimensions.
#pragma once

#include "inlay/Dialect/Inlay/Dim.h"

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

/// Whether block-quantized products take blocks of this size.
inline bool fitsChunks(int64_t block) { return block == 16 || (block > 0 && block % 32 == 0); }

/// With up to this many rows, a product is bound by reading its right side.
constexpr int64_t mostFewRows = 3;
/// 1 for more rows than that, and otherwise 0.
inline Dim hasManyRows(const Dim &rows) { return Dim::min(Dim::max(rows - mostFewRows, 0), 1); }

/// The keys in each of attention's parts.
constexpr int64_t keysInPart = 256;
/// A bias of this or less hides a key from attention.
constexpr double hidingBias = -10000;

/// The name of the nested module that holds the prepare functions.
constexpr llvm::StringLiteral prepareModuleName = "prepare";

RankedTensorType getTensorType(ArrayRef<Dim> shape, Type element);
Shape getShape(Type tensor);
inline Shape getShape(Value tensor) { return getShape(tensor.getType()); }
inline int64_t getRank(Value tensor) { return cast<ShapedType>(tensor.getType()).getRank(); }
bool hasDimsForEachSize(Type tensor);

/// Bytes that an element takes in memory: an i1 takes one.
int64_t getElementBytes(Type element);
Dim getTensorBytes(Type tensor);

/// Parses or prints `[a, b, c]`.
ParseResult parseDims(AsmParser &parser, Shape &dims);
void printDims(AsmPrinter &printer, ArrayRef<Dim> dims);

} // namespace inlay

#include "inlay/Dialect/Inlay/Enums.h.inc"

#define GET_ATTRDEF_CLASSES
#include "inlay/Dialect/Inlay/Attributes.h.inc"

// After the attributes, since it has accessors that return them.
#include "inlay/Dialect/Inlay/Dialect.h.inc"

#define GET_OP_CLASSES
#include "inlay/Dialect/Inlay/Ops.h.inc"

namespace inlay {

/// The names of attributes on a graph's arguments and results. The dialect's description says what
/// each means.
constexpr llvm::StringLiteral tensorNameAttr = InlayDialect::NameAttrHelper::getNameStr(),
                              unsignedAttr = InlayDialect::UnsignedAttrHelper::getNameStr(),
                              stateAttr = InlayDialect::StateAttrHelper::getNameStr();

} // namespace inlay
