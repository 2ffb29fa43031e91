// Builds the ops behind the operators of Expr.
#include "Expr.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/IR/Matchers.h"

#include <cmath>

using namespace mlir;

namespace inlay::formula {
namespace {

template <typename Op, typename... Leading>
Expr binary(Term a, Term b, Leading... leading) {
  Expr model = a.exprOr(b);
  return model.make<Op>(leading..., a.like(model).value, b.like(model).value);
}

template <typename FloatOp, typename IntegerOp>
Expr arithmetic(Term a, Term b) {
  return a.exprOr(b).isFloat() ? binary<FloatOp>(a, b) : binary<IntegerOp>(a, b);
}

using OnFloats = arith::CmpFPredicate;
using OnIntegers = arith::CmpIPredicate;

Expr compare(Term a, Term b, OnFloats onFloats, OnIntegers onIntegers) {
  return a.exprOr(b).isFloat() ? binary<arith::CmpFOp>(a, b, onFloats)
                               : binary<arith::CmpIOp>(a, b, onIntegers);
}

/// Two halves whose products with other such halves are exact, by Veltkamp's method.
Pair split(Expr x) {
  Expr scaled = x * (std::ldexp(1.0, x.fractionBits() / 2 + 1) + 1);
  Expr high = scaled - (scaled - x);
  return {high, x - high};
}

} // namespace

int Expr::fractionBits() const {
  return static_cast<int>(cast<FloatType>(element()).getFPMantissaWidth()) - 1;
}

int Expr::exponentBias() const {
  return APFloat::semanticsMaxExponent(cast<FloatType>(element()).getFloatSemantics());
}

Expr Expr::constant(double number) const {
  TypedAttr attribute;
  if (isFloat())
    attribute = FloatAttr::get(element(), number);
  else
    attribute = IntegerAttr::get(
        element(), APInt(64, static_cast<int64_t>(number), /*isSigned=*/true).sextOrTrunc(width()));
  if (auto vector = dyn_cast<VectorType>(value.getType()))
    attribute = DenseElementsAttr::get(vector, Attribute(attribute));
  return make<arith::ConstantOp>(attribute);
}

Attribute Expr::splat() const {
  Value source = value;
  while (auto broadcast = source.getDefiningOp<vector::BroadcastOp>())
    source = broadcast.getSource();
  Attribute attribute;
  if (!matchPattern(source, m_Constant(&attribute)))
    return {};
  if (auto lanes = dyn_cast<SplatElementsAttr>(attribute))
    return lanes.getSplatValue<Attribute>();
  return isa<FloatAttr, IntegerAttr>(attribute) ? attribute : Attribute();
}

Expr Expr::toBits() const {
  return convert<arith::BitcastOp>(site->builder.getIntegerType(width()));
}

Expr Expr::fromBits() const {
  return convert<arith::BitcastOp>(width() == 32 ? site->builder.getF32Type()
                                                 : site->builder.getF64Type());
}

Expr Expr::toF32() const {
  return isF32() ? *this : convert<arith::TruncFOp>(site->builder.getF32Type());
}

Expr Expr::toF64() const {
  return isF32() ? convert<arith::ExtFOp>(site->builder.getF64Type()) : *this;
}

Expr operator-(Expr x) { return x.isFloat() ? x.apply<arith::NegFOp>() : 0 - x; }
Expr operator+(Term a, Term b) { return arithmetic<arith::AddFOp, arith::AddIOp>(a, b); }
Expr operator-(Term a, Term b) { return arithmetic<arith::SubFOp, arith::SubIOp>(a, b); }
Expr operator*(Term a, Term b) { return arithmetic<arith::MulFOp, arith::MulIOp>(a, b); }
Expr operator/(Term a, Term b) { return binary<arith::DivFOp>(a, b); }
Expr operator&(Term a, Term b) { return binary<arith::AndIOp>(a, b); }
Expr operator|(Term a, Term b) { return binary<arith::OrIOp>(a, b); }
Expr operator<<(Term a, Term b) { return binary<arith::ShLIOp>(a, b); }
Expr operator>>(Term a, Term b) { return binary<arith::ShRUIOp>(a, b); }

Expr operator<(Term a, Term b) { return compare(a, b, OnFloats::OLT, OnIntegers::slt); }
Expr operator<=(Term a, Term b) { return compare(a, b, OnFloats::OLE, OnIntegers::sle); }
Expr operator>(Term a, Term b) { return compare(a, b, OnFloats::OGT, OnIntegers::sgt); }
Expr operator>=(Term a, Term b) { return compare(a, b, OnFloats::OGE, OnIntegers::sge); }
Expr operator==(Term a, Term b) { return compare(a, b, OnFloats::OEQ, OnIntegers::eq); }
Expr operator!=(Term a, Term b) { return compare(a, b, OnFloats::UNE, OnIntegers::ne); }
Expr operator!(Expr condition) { return binary<arith::XOrIOp>(condition, -1); }

Expr select(Expr condition, Term a, Term b) {
  return binary<arith::SelectOp>(a, b, condition.value);
}

SmallVector<Expr> selectRarely(Expr isRare, function_ref<SmallVector<Expr>()> rare,
                               ArrayRef<Expr> usual) {
  const Site &site = *isRare.site;
  Value any = isRare.value;
  if (isa<VectorType>(any.getType()))
    any = LLVM::vector_reduce_or::create(site.builder, site.loc, isRare.element(), any);
  auto yield = [&](ArrayRef<Expr> values) {
    scf::YieldOp::create(site.builder, site.loc,
                         llvm::map_to_vector(values, [](Expr x) { return x.value; }));
  };
  auto mix = [&](OpBuilder &, Location) {
    SmallVector<Expr> values = rare();
    for (auto [value, other] : llvm::zip_equal(values, usual))
      value = select(isRare, value, other);
    yield(values);
  };
  auto branch = scf::IfOp::create(site.builder, site.loc, any, mix,
                                  [&](OpBuilder &, Location) { yield(usual); });
  return llvm::map_to_vector(branch.getResults(),
                             [&](Value result) { return Expr{&site, result}; });
}

Expr isNaN(Expr x) { return binary<arith::CmpFOp>(x, x, OnFloats::UNO); }
Expr isOdd(Expr integer) { return (integer & 1) != 0; }
Expr abs(Expr x) { return x.apply<math::AbsFOp>(); }
Expr sqrt(Expr x) { return x.apply<math::SqrtOp>(); }
Expr copySign(Term magnitude, Expr sign) { return binary<math::CopySignOp>(magnitude, sign); }

Expr fma(Expr a, Term b, Term c) {
  if (!a.site->target.hasFma())
    return a * b + c;
  return a.make<math::FmaOp>(a.value, b.like(a).value, c.like(a).value);
}

// x86's maxps and minps are exactly these selects.
Expr atLeast(Expr x, Term bound) {
  Expr limit = bound.like(x);
  return x.site->isX86() ? select(limit > x, limit, x) : binary<arith::MaximumFOp>(x, limit);
}

Expr atMost(Expr x, Term bound) {
  Expr limit = bound.like(x);
  return x.site->isX86() ? select(limit < x, limit, x) : binary<arith::MinimumFOp>(x, limit);
}

Expr polynomial(Expr x, ArrayRef<double> coefficients) {
  Expr sum = x.constant(coefficients.back());
  for (double coefficient : llvm::reverse(coefficients.drop_back()))
    sum = fma(sum, x, coefficient);
  return sum;
}

Expr polynomial(Expr x, ArrayRef<double> ofF32, ArrayRef<double> ofF64) {
  return polynomial(x, x.byType(ofF32, ofF64));
}

double integerShifter(Expr x) { return std::ldexp(1.5, x.fractionBits()); }

Pair exactSum(Expr a, Term b) {
  Expr sum = a + b;
  Expr fromB = sum - a;
  Expr lostOfA = a - (sum - fromB);
  return {sum, lostOfA + (b - fromB)};
}

Pair exactProduct(Expr a, Term b) {
  Expr product = a * b;
  if (a.site->target.hasFma())
    return {product, fma(a, b, -product)};
  Pair x = split(a), y = split(b.like(a));
  Expr error = x.high * y.high - product;
  error = error + x.high * y.low;
  error = error + x.low * y.high;
  return {product, error + x.low * y.low};
}

} // namespace inlay::formula
