// Verifies the dialect's attributes on modules, on ops, and on the arguments and results of graphs.
#include "inlay/Dialect/Inlay/State.h"

#include "mlir/IR/BuiltinOps.h"
#include "llvm/ADT/StringExtras.h"

namespace inlay {

static LogicalResult expect(Operation *op, NamedAttribute attribute, bool holds, StringRef what) {
  if (holds)
    return success();
  return op->emitOpError() << "attribute '" << attribute.getName().getValue() << "' must be "
                           << what;
}

static LogicalResult refuseUnknown(Operation *op, NamedAttribute attribute, StringRef place) {
  return op->emitOpError() << "has the attribute '" << attribute.getName().getValue()
                           << "', which the inlay dialect does not define for " << place;
}

static bool isIndex(Attribute value) {
  auto number = dyn_cast<IntegerAttr>(value);
  return number && number.getType().isSignlessInteger(64) && number.getInt() >= 0;
}

static bool isId(Attribute value) {
  auto text = dyn_cast<StringAttr>(value);
  return text && text.size() == 32 && llvm::all_of(text.getValue(), llvm::isHexDigit);
}

LogicalResult InlayDialect::verifyOperationAttribute(Operation *op, NamedAttribute attribute) {
  StringRef name = attribute.getName().getValue();
  Attribute value = attribute.getValue();
  if (isa<ModuleOp>(op) && name == TargetAttrHelper::getNameStr())
    return expect(op, attribute, isa<StringAttr>(value), "a string");
  if (isa<ModuleOp>(op) &&
      (name == ModelIdAttrHelper::getNameStr() || name == LayoutIdAttrHelper::getNameStr()))
    return expect(op, attribute, isId(value), "a string of 32 hexadecimal digits");
  if (isa<MatmulOp>(op) && name == SiteAttrHelper::getNameStr())
    return expect(op, attribute, isIndex(value), "a non-negative i64");
  if (isa<MatmulOp>(op) && name == SlotAttrHelper::getNameStr()) {
    auto slot = dyn_cast<SlotAttr>(value);
    return expect(op, attribute, slot && slot.getRank() > 0, "an #inlay.slot of positive rank");
  }
  return refuseUnknown(op, attribute, "this op");
}

/// For the attributes that arguments and results both take.
static LogicalResult verifyTensorAttribute(Operation *op, NamedAttribute attribute,
                                           StringRef place) {
  StringRef name = attribute.getName().getValue();
  if (name == tensorNameAttr || name == InlayDialect::AliasAttrHelper::getNameStr() ||
      name == InlayDialect::QuantizedAsAttrHelper::getNameStr())
    return expect(op, attribute, isa<StringAttr>(attribute.getValue()), "a string");
  if (name == unsignedAttr)
    return expect(op, attribute, isa<UnitAttr>(attribute.getValue()), "a unit attribute");
  return refuseUnknown(op, attribute, place);
}

LogicalResult InlayDialect::verifyRegionArgAttribute(Operation *op, unsigned, unsigned,
                                                     NamedAttribute attribute) {
  // Whether the tie is sound is for verifyState to say, since lowering removes the results.
  if (attribute.getName() == stateAttr)
    return expect(op, attribute, isIndex(attribute.getValue()), "a non-negative i64");
  if (attribute.getName() == filledAtZeroAttr)
    return expect(op, attribute, isa<DimAttr>(attribute.getValue()), "an #inlay.dim");
  return verifyTensorAttribute(op, attribute, "an argument");
}

LogicalResult InlayDialect::verifyRegionResultAttribute(Operation *op, unsigned, unsigned,
                                                        NamedAttribute attribute) {
  return verifyTensorAttribute(op, attribute, "a result");
}

} // namespace inlay
