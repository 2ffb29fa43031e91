// The pass inlay-expand-math: chooses the formula for each op, and computes 16-bit floats in f32.
#include "Functions.h"

#include "inlay/Dialect/Inlay/Ops.h"
#include "inlay/Math/Passes.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;

namespace inlay {

#define GEN_PASS_DEF_EXPANDMATH
#include "inlay/Math/Passes.h.inc"

namespace formula {
namespace {

bool isHalf(Type type) { return isa<Float16Type, BFloat16Type>(getElementTypeOrSelf(type)); }

bool isUnknownFloat(Type type) {
  type = getElementTypeOrSelf(type);
  return isa<FloatType>(type) && !isHalf(type) && !type.isF32() && !type.isF64();
}

bool anyType(Operation *op, bool (*predicate)(Type)) {
  return any_of(op->getOperandTypes(), predicate) || any_of(op->getResultTypes(), predicate);
}

/// Whether `op` computes with its floats, and does not just move them.
bool isArithmetic(Operation *op) {
  if (isa<GeluOp, vector::FMAOp, vector::ReductionOp>(op))
    return true;
  return isa_and_present<arith::ArithDialect, math::MathDialect>(op->getDialect()) &&
         !isa<arith::ConstantOp, arith::BitcastOp, arith::SelectOp>(op);
}

/// The math ops that LLVM turns into instructions on every target.
bool isInstruction(Operation *op) {
  return isa<math::AbsFOp, math::AbsIOp, math::CopySignOp, math::SqrtOp, math::CtPopOp,
             math::CountLeadingZerosOp, math::CountTrailingZerosOp>(op);
}

/// A maximum or minimum that propagates NaNs, from one that does so for its first operand only.
Expr extremum(Expr (*bounded)(Expr, Term), Expr a, Expr b) {
  auto isNumber = [](Expr x) {
    auto constant = dyn_cast_if_present<FloatAttr>(x.splat());
    return constant && !constant.getValue().isNaN();
  };
  if (isNumber(a))
    return bounded(b, a);
  Expr result = bounded(a, b);
  if (isNumber(b) || !a.site->isX86())
    return result;
  // All ones are a NaN, and an `or` with the comparison's mask is cheaper than a blend.
  Expr bits = result.toBits();
  return (bits | isNaN(b).convert<arith::ExtSIOp>(bits.element())).fromBits();
}

/// The formula for an op on f32, f64 or integers; an empty one if the op has none.
Expr findFormula(Operation *op, ArrayRef<Expr> x) {
  auto of = [&](Expr (*function)(Expr)) { return [=](Operation *) { return function(x[0]); }; };
  auto of2 = [&](Expr (*function)(Expr, Expr)) {
    return [=](Operation *) { return function(x[0], x[1]); };
  };
  return TypeSwitch<Operation *, Expr>(op)
      .Case<math::ExpOp>(of(exp))
      .Case<math::Exp2Op>(of(exp2))
      .Case<math::ExpM1Op>(of(expm1))
      .Case<math::SinhOp>(of(sinh))
      .Case<math::CoshOp>(of(cosh))
      .Case<math::TanhOp>(of(tanh))
      .Case<math::ErfOp>(of(erf))
      .Case<GeluOp>(of(gelu))
      .Case<math::LogOp>(of(log))
      .Case<math::Log2Op>(of(log2))
      .Case<math::Log10Op>(of(log10))
      .Case<math::Log1pOp>(of(log1p))
      .Case<math::AsinhOp>(of(asinh))
      .Case<math::AcoshOp>(of(acosh))
      .Case<math::AtanhOp>(of(atanh))
      .Case<math::PowFOp>(of2(pow))
      .Case<math::FPowIOp>(of2(floatToIntegerPower))
      .Case<math::IPowIOp>(of2(integerPower))
      .Case<math::SinOp>(of(sin))
      .Case<math::CosOp>(of(cos))
      .Case<math::TanOp>(of(tan))
      .Case<math::AsinOp>(of(asin))
      .Case<math::AcosOp>(of(acos))
      .Case<math::AtanOp>(of(atan))
      .Case<math::Atan2Op>(of2(atan2))
      .Case<math::RoundEvenOp>(of(roundEven))
      .Case<math::RoundOp>(of(round))
      .Case<math::FloorOp>(of(floor))
      .Case<math::CeilOp>(of(ceil))
      .Case<math::TruncOp>(of(trunc))
      .Case<math::IsNaNOp>(of(isNaN))
      .Case([&](math::IsInfOp) { return abs(x[0]) == infinity; })
      .Case([&](math::IsFiniteOp) { return abs(x[0]) < infinity; })
      .Case([&](math::RsqrtOp) { return 1 / sqrt(x[0]); })
      .Case<math::FmaOp, vector::FMAOp>([&](Operation *) { return fma(x[0], x[1], x[2]); })
      .Case([&](arith::MaximumFOp) { return extremum(atLeast, x[0], x[1]); })
      .Case([&](arith::MinimumFOp) { return extremum(atMost, x[0], x[1]); })
      .Default([](Operation *) { return Expr(); });
}

/// A copy of `op` that takes `operands`, and gives a wider float in place of a 16-bit one.
Expr cloneWidened(const Site &site, Operation *op, ArrayRef<Expr> operands) {
  Operation *clone = site.builder.clone(*op);
  for (auto [use, operand] : zip_equal(clone->getOpOperands(), operands))
    use.set(operand.value);
  Value result = clone->getResult(0);
  if (isHalf(result.getType())) {
    // An integer that f32 rounds overflows f16, but would be rounded twice on its way to bf16.
    bool needsF64 = isa<arith::SIToFPOp, arith::UIToFPOp>(op) && operands[0].width() > 24 &&
                    getElementTypeOrSelf(result).isBF16();
    Type wide = needsF64 ? site.builder.getF64Type() : site.builder.getF32Type();
    auto vector = dyn_cast<VectorType>(result.getType());
    result.setType(vector ? vector.clone(wide) : wide);
  }
  return {&site, result};
}

LogicalResult expand(Operation *op, const Target &target) {
  if (anyType(op, isUnknownFloat))
    return op->emitOpError("computes with a float type other than f16, bf16, f32 and f64");
  OpBuilder builder(op);
  Site site{builder, op->getLoc(), target};
  SmallVector<Expr> operands;
  for (Value value : op->getOperands()) {
    Expr operand{&site, value};
    operands.push_back(isHalf(value.getType()) ? convertFloat(operand, builder.getF32Type())
                                               : operand);
  }

  Expr result = findFormula(op, operands);
  if (!result.value) {
    if (isa<math::MathDialect>(op->getDialect()) && !isInstruction(op))
      return op->emitOpError("has no expansion, and generated code cannot call a library");
    if (!anyType(op, isHalf))
      return success();
    result =
        isa<arith::ExtFOp, arith::TruncFOp>(op) ? operands[0] : cloneWidened(site, op, operands);
  }
  Value replaced = op->getResult(0);
  replaced.replaceAllUsesWith(convertFloat(result, getElementTypeOrSelf(replaced)).value);
  op->erase();
  return success();
}

} // namespace
} // namespace formula

namespace {

struct ExpandMath : impl::ExpandMathBase<ExpandMath> {
  void runOnOperation() override {
    FailureOr<const Target *> target = getTarget(getOperation());
    if (failed(target))
      return signalPassFailure();
    SmallVector<Operation *> ops;
    getOperation()->walk([&](Operation *op) {
      if (formula::isArithmetic(op))
        ops.push_back(op);
    });
    for (Operation *op : ops)
      if (failed(formula::expand(op, **target)))
        return signalPassFailure();
  }
};

} // namespace
} // namespace inlay
