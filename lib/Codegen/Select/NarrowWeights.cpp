// Stores the weights of matrix products and embeddings in fewer bits. Maps on the weights do the
// rounding, so it is part of their prepare functions and serves sections too.
#include "Encodings.h"
#include "inlay/Dialect/Inlay/ControlFlow.h"
#include "inlay/Dialect/Inlay/Emitter.h"
#include "inlay/Transforms/Magnitudes.h"
#include "inlay/Transforms/Matching.h"

namespace inlay {
namespace {

/// The weight behind views and a widening from 16 bits, or null.
WeightOp findWeight(Value tensor) {
  while (Operation *op = tensor.getDefiningOp()) {
    bool isWidening =
        op->getNumOperands() == 1 && matchUnary<arith::ExtFOp>(tensor) == op->getOperand(0);
    if (!isWidening && !isa<ReshapeOp, TransposeOp, SliceOp>(op))
      return dyn_cast<WeightOp>(op);
    tensor = op->getOperand(0);
  }
  return {};
}

/// Whether rounding to `type` keeps weights of these magnitudes. It would make large ones infinite
/// or spread them over a whole row, and in f16 it would flush a matrix of tiny ones.
bool canRound(Magnitudes weights, Type type) {
  // Masks start at -10,000.
  constexpr double mostInI8 = 8192, largestF16 = 65504, leastNormalF16 = 0x1p-14;
  if (type.isF16() && weights.most > 0 && weights.most < leastNormalF16)
    return false;
  return weights.most <= (type.isInteger() ? mostInI8 : largestF16);
}

/// What a section's weights must stay below: the first magnitude that 16 bits round to infinity.
double getSectionLimit(Type type) { return type.isBF16() ? 0x1.ffp127 : 65520; }

/// The weights as i8, and the scale that each run of them along `axes` shares.
std::pair<Value, Value> quantize(Emitter &e, Value weights, ArrayRef<int64_t> axes) {
  Value sizes = e.map(weights, [](const MapScope &x) { return absolute(x[0]); });
  Value scale =
      e.map(e.reduce(sizes, Combiner::Max, axes), [](const MapScope &x) { return x[0] / 127; });
  Value rounded = e.map({weights, scale}, [&](const MapScope &x) {
    return convert((x[0] / x[1]).apply<math::RoundEvenOp>(), e.builder.getI8Type());
  });
  return {rounded, scale};
}

/// What a map widens to make `tensor`, if a kernel can do that in its registers; else `tensor`.
Value skipWidening(Value tensor) {
  auto map = tensor.getDefiningOp<MapOp>();
  if (!map || map.getInputs().size() != 1 || map.getBody()->getOperations().size() != 2)
    return tensor;
  Value source = map.getInputs().front();
  Operation *widening = map.getYielded().getDefiningOp();
  bool fits =
      isa_and_present<arith::ExtFOp>(widening) ||
      (isa_and_present<arith::SIToFPOp>(widening) && getElementTypeOrSelf(source).isInteger(8));
  return fits && getShape(source) == getShape(tensor) ? source : tensor;
}

/// Makes `stored` the product's right side, in the encoding that its element type calls for.
void encode(MatmulOp op, Value stored) {
  using enum OperandFormat;
  Type type = getElementTypeOrSelf(stored);
  OperandFormat format = type.isF32() ? F32 : type.isF16() ? F16 : type.isBF16() ? BF16 : I8;
  // A shift and a mask take a pair of bf16 apart, which is cheaper than widening each.
  bool isPaired = format == BF16 && getShape(op.getLhs()).back().exactDiv(2);
  op.getRhsMutable().assign(stored);
  op.setEncodingAttr(EncodingAttr::get(op.getContext(), F32, format, isPaired ? 2 : 1));
}

void narrow(MatmulOp op, Type type) {
  OpBuilder builder(op);
  Emitter e(builder, op.getLoc());
  Value stored, scale;
  if (type.isInteger())
    std::tie(stored, scale) = quantize(e, op.getRhs(), getRank(op.getRhs()) - 2);
  else
    stored = e.convert(op.getRhs(), type);
  encode(op, stored);
  if (!scale)
    return;
  builder.setInsertionPointAfter(op);
  Value scaled = e.multiply(op, scale);
  op.getResult().replaceAllUsesExcept(scaled, scaled.getDefiningOp());
}

void narrow(GatherOp op, Type type) {
  IRRewriter rewriter(op);
  Emitter e(rewriter, op.getLoc());
  auto gather = [&](Value table) {
    return e.convert(buildGather(rewriter, e.loc, table, op.getIndices(), 0),
                     rewriter.getF32Type());
  };
  if (!type.isInteger())
    return rewriter.replaceOp(op, gather(e.convert(op.getInput(), type)));
  auto [rounded, scale] = quantize(e, op.getInput(), 1);
  Value rows = gather(rounded);
  rewriter.replaceOp(op, e.multiply(rows, gather(scale)));
}

/// Null for none.
Type getAskedType(MLIRContext *context, WeightStorage storage) {
  Builder builder(context);
  return storage == WeightStorage::Int8   ? builder.getI8Type()
         : storage == WeightStorage::F16  ? builder.getF16Type()
         : storage == WeightStorage::BF16 ? builder.getBF16Type()
                                          : Type();
}

struct Narrowing {
  /// The type to store an operand in, or null to leave it as it is. An operand that a section could
  /// take out of that type's range gets a check.
  Type settleType(OpOperand &operand) const {
    Value weights = operand.get();
    Operation *user = operand.getOwner();
    if (!weightOnly.contains(weights) || weightOnly.contains(user->getResult(0)) ||
        !getElementTypeOrSelf(weights).isF32() || product(getShape(weights)) == 0 ||
        isSlot(weights))
      return {};
    Type exact = findExactType(weights);
    bool rounds = asked && canRound(magnitudes.lookup(weights), asked);
    if (exact && (exact.isBF16() || target.hasF16Conversion()) && !(rounds && asked.isInteger()))
      return exact;
    if (!rounds)
      return {};
    if (OpBuilder builder(user); weightOnly.at(weights).parts != 0)
      operand.set(requireBelow(builder, user->getLoc(), weights, getSectionLimit(asked)));
    return asked;
  }

  func::FuncOp graph;
  const Target &target;
  Type asked;
  WeightOnlyValues weightOnly = findWeightOnlyValues(graph);
  DenseMap<Value, Magnitudes> magnitudes = findMagnitudes(graph, weightOnly);
};

} // namespace

Type findExactType(Value tensor) {
  WeightOp weight = findWeight(tensor);
  if (!weight)
    return {};
  if (Type element = weight.getType().getElementType(); element.isF16() || element.isBF16())
    return element;
  return weight.getExactIn().value_or(Type());
}

bool isSlot(Value tensor) {
  WeightOp weight = findWeight(tensor);
  return weight && weight.isSlot();
}

void narrowWeights(func::FuncOp graph, const Target &target, WeightStorage storage) {
  Narrowing narrowing = {graph, target, getAskedType(graph.getContext(), storage)};
  for (Operation &op : getGraphOps(graph)) {
    if (auto matmul = dyn_cast<MatmulOp>(op)) {
      if (matmul.getEncoding() || !matmul.getType().getElementType().isF32())
        continue;
      if (Type type = narrowing.settleType(matmul.getRhsMutable()))
        narrow(matmul, type);
      else
        encode(matmul, skipWidening(matmul.getRhs()));
    } else if (auto gather = dyn_cast<GatherOp>(op); gather && gather.getAxis() == 0 &&
                                                     getRank(gather.getInput()) == 2 &&
                                                     findWeight(gather.getInput())) {
      if (Type type = narrowing.settleType(gather.getInputMutable()))
        narrow(gather, type);
    }
  }
}

} // namespace inlay
