// Maps each combiner to its arithmetic.
#include "Scalars.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/IR/TypeUtilities.h"

namespace inlay {

static arith::AtomicRMWKind getKind(Combiner combiner, Type type) {
  using Kind = arith::AtomicRMWKind;
  bool isFloat = isa<FloatType>(getElementTypeOrSelf(type));
  switch (combiner) {
  case Combiner::Sum:
  case Combiner::Mean:
    return isFloat ? Kind::addf : Kind::addi;
  case Combiner::Product:
    return isFloat ? Kind::mulf : Kind::muli;
  case Combiner::Max:
    return isFloat ? Kind::maximumf : Kind::maxs;
  case Combiner::Min:
    return isFloat ? Kind::minimumf : Kind::mins;
  case Combiner::UnsignedMax:
    return Kind::maxu;
  case Combiner::UnsignedMin:
    return Kind::minu;
  }
  llvm_unreachable("a combiner has no arithmetic");
}

Value buildIdentity(OpBuilder &builder, Location loc, Combiner combiner, Type element) {
  return arith::getIdentityValue(getKind(combiner, element), element, builder, loc);
}

Value buildCombine(OpBuilder &builder, Location loc, Combiner combiner, Value lhs, Value rhs) {
  return arith::getReductionOp(getKind(combiner, lhs.getType()), builder, loc, lhs, rhs);
}

Value buildCount(OpBuilder &builder, Location loc, Value index, Type element) {
  Value integer = builder.createOrFold<arith::IndexCastOp>(loc, builder.getI64Type(), index);
  return builder.createOrFold<arith::SIToFPOp>(loc, element, integer);
}

} // namespace inlay
