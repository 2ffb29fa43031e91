// Registers the inlay dialect, and holds the code that TableGen writes for its ops.
#include "inlay/Dialect/Ops.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/DialectImplementation.h"
#include "llvm/ADT/TypeSwitch.h"

#include "inlay/Dialect/Dialect.cpp.inc"
#include "inlay/Dialect/Enums.cpp.inc"

#define GET_ATTRDEF_CLASSES
#include "inlay/Dialect/Attributes.cpp.inc"

namespace inlay {

/// `bytes signed`, or nothing for the usual form.
static ParseResult parseBytes(OpAsmParser &parser, ByteFormAttr &form) {
  if (failed(parser.parseOptionalKeyword("bytes")))
    return success();
  StringRef word;
  if (parser.parseKeyword(&word))
    return failure();
  std::optional<ByteForm> named = symbolizeByteForm(word);
  if (!named)
    return parser.emitError(parser.getCurrentLocation(), "expected mixed, seven_bit or signed");
  form = ByteFormAttr::get(parser.getContext(), *named);
  return success();
}

static void printBytes(OpAsmPrinter &printer, Operation *, ByteFormAttr form) {
  if (form && form.getValue() != ByteForm::Mixed)
    printer << " bytes " << stringifyByteForm(form.getValue());
}

} // namespace inlay

#define GET_OP_CLASSES
#include "inlay/Dialect/Ops.cpp.inc"

namespace inlay {

void InlayDialect::initialize() {
  addAttributes<
#define GET_ATTRDEF_LIST
#include "inlay/Dialect/Attributes.cpp.inc"
      >();
  addOperations<
#define GET_OP_LIST
#include "inlay/Dialect/Ops.cpp.inc"
      >();
}

Operation *InlayDialect::materializeConstant(OpBuilder &builder, Attribute value, Type type,
                                             Location loc) {
  if (auto elements = dyn_cast<ElementsAttr>(value))
    return ConstantOp::create(builder, loc, type, elements);
  return arith::ConstantOp::materialize(builder, value, type, loc);
}

} // namespace inlay
