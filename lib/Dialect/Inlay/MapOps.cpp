// The rules of the elementwise op and of the scalar ops in its region.
#include "Verify.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/TypeUtilities.h"

namespace inlay {

static bool isScalarOp(Operation *op) {
  bool known = isa_and_present<arith::ArithDialect, math::MathDialect>(op->getDialect()) ||
               isa<scf::ForOp, scf::YieldOp, YieldOp, IndexOp, DimOp, IsLevelOp, ExtractOp,
                   RequireOp, GeluOp>(op);
  return known &&
         llvm::all_of(op->getResultTypes(), [](Type t) { return t.isIntOrIndexOrFloat(); });
}

LogicalResult MapOp::verifyRegions() {
  SmallVector<Type> expected;
  for (Value input : getInputs()) {
    if (failed(verifyBroadcast(*this, "each input", getShape(input), getShape(getResult()))))
      return failure();
    expected.push_back(getElementTypeOrSelf(input));
  }
  llvm::append_range(expected, getTables().getTypes());
  if (!llvm::equal(getBody()->getArgumentTypes(), expected))
    return emitOpError() << "region must take (" << expected << ")";
  if (!isa<YieldOp>(getBody()->back()) || getYielded().getType() != getType().getElementType())
    return emitOpError() << "region must yield " << getType().getElementType();
  WalkResult walk = getBody()->walk([](Operation *op) -> WalkResult {
    if (isScalarOp(op))
      return WalkResult::advance();
    return op->emitOpError() << "is not a scalar op that a map may hold";
  });
  return failure(walk.wasInterrupted());
}

bool MapOp::isPositional() {
  return !getTables().empty() ||
         getBody()->walk([](IndexOp) { return WalkResult::interrupt(); }).wasInterrupted();
}

LogicalResult IndexOp::verify() {
  auto map = (*this)->getParentOfType<MapOp>();
  return map ? verifyAxis(*this, getAxisAttr().getInt(), map.getType().getRank()) : success();
}

OpFoldResult DimOp::fold(FoldAdaptor) {
  if (std::optional<int64_t> constant = getValue().getValue().getConstant())
    return IntegerAttr::get(getType(), *constant);
  return {};
}

LogicalResult ExtractOp::verify() {
  ShapedType table = getTable().getType();
  if (!table.hasRank() || static_cast<int64_t>(getIndices().size()) != table.getRank())
    return emitOpError() << "must have an index for each axis of " << table << ", but has "
                         << getIndices().size();
  if (getType() != table.getElementType() || (getOutside() && getOutside().getType() != getType()))
    return emitOpError() << "must give the table's element type, " << table.getElementType();
  return success();
}

} // namespace inlay
