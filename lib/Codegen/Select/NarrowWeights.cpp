// Stores the weights of matrix products and embeddings in fewer bits. Maps on the weights do the
// rounding, so it is part of their prepare functions and serves sections too.
#include "Encodings.h"
#include "Weights.h"
#include "inlay/Dialect/Inlay/ControlFlow.h"

namespace inlay {
namespace {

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

/// A matrix, [batch..., K, N], as it is stored; with a scale for each column if it is of integers.
std::pair<Value, Value> store(Emitter &e, Value matrix, Type type) {
  return type.isInteger() ? quantize(e, matrix, getRank(matrix) - 2)
                          : std::pair(e.convert(matrix, type), Value());
}

void narrow(MatmulOp op, Type type) {
  OpBuilder builder(op);
  Emitter e(builder, op.getLoc());
  auto [stored, scale] = store(e, op.getRhs(), type);
  encode(op, stored);
  if (!scale)
    return;
  builder.setInsertionPointAfter(op);
  Value scaled = e.multiply(op, scale);
  op.getResult().replaceAllUsesExcept(scaled, scaled.getDefiningOp());
}

/// `product` has the same matrix, or is null. The table is then a view of that product's right
/// side.
void narrow(GatherOp op, Type type, MatmulOp product) {
  IRRewriter rewriter(op);
  Emitter e(rewriter, op.getLoc());
  Value stored, scale;
  if (product) {
    Matrix matrix = Matrix::find(op);
    std::tie(stored, scale) = store(e, e.withRank(matrix.build(e), getRank(product)), type);
    for (Value *columns : {&stored, &scale})
      *columns = *columns ? Matrix{*columns, true}.build(e) : Value();
  } else if (type.isInteger()) {
    std::tie(stored, scale) = quantize(e, op.getInput(), 1);
  } else {
    stored = e.convert(op.getInput(), type);
  }
  auto gather = [&](Value table) {
    return e.convert(buildGather(rewriter, e.loc, table, op.getIndices(), 0),
                     rewriter.getF32Type());
  };
  Value rows = gather(stored);
  rewriter.replaceOp(op, scale ? e.multiply(rows, gather(scale)) : rows);
}

/// Null for none. What is not block-quantized under int4 gets 8 bits.
Type getAskedType(MLIRContext *context, WeightStorage storage) {
  Builder builder(context);
  return storage == WeightStorage::F32    ? Type()
         : storage == WeightStorage::F16  ? builder.getF16Type()
         : storage == WeightStorage::BF16 ? Type(builder.getBF16Type())
                                          : builder.getI8Type();
}

struct Narrowing {
  /// The type to store an operand in, or null to leave it as it is. An operand that a section could
  /// take out of that type's range gets a check.
  Type settleType(OpOperand &operand) const {
    if (!weights.contains(operand))
      return {};
    Type exact = findExactType(operand.get());
    bool rounds = asked && weights.canRound(operand, asked);
    if (exact && (exact.isBF16() || target.hasF16Conversion()) && !(rounds && asked.isInteger()))
      return exact;
    if (!rounds)
      return {};
    weights.guard(operand, asked);
    return asked;
  }

  const Target &target;
  Type asked;
  RoundableWeights weights;
};

} // namespace

void narrowWeights(func::FuncOp graph, const Target &target, WeightStorage storage) {
  SmallVector<MatmulOp> products;
  SmallVector<GatherOp> tables;
  for (Operation &op : getGraphOps(graph)) {
    if (auto matmul = dyn_cast<MatmulOp>(op)) {
      if (!matmul.getEncoding() && matmul.getType().getElementType().isF32())
        products.push_back(matmul);
    } else if (auto gather = dyn_cast<GatherOp>(op); gather && gather.getAxis() == 0 &&
                                                     getRank(gather.getInput()) == 2 &&
                                                     isWeight(gather.getInput())) {
      tables.push_back(gather);
    }
  }
  // A tied layer takes its matrix through the same views as the table will, so that CSE joins them.
  for (GatherOp table : tables)
    if (MatmulOp tied = findTiedProduct(table, products)) {
      OpBuilder builder(tied);
      Emitter e(builder, tied.getLoc());
      tied.getRhsMutable().assign(e.withRank(Matrix::find(table).build(e), getRank(tied.getRhs())));
    }
  Narrowing narrowing = {target, getAskedType(graph.getContext(), storage),
                         RoundableWeights(graph)};
  for (GatherOp table : tables) {
    MatmulOp tied = findTiedProduct(table, products);
    if (Type type = narrowing.settleType(table.getInputMutable()))
      narrow(table, type, tied);
  }
  for (MatmulOp product : products) {
    if (Type type = narrowing.settleType(product.getRhsMutable()))
      narrow(product, type);
    else
      encode(product, skipWidening(product.getRhs()));
  }
}

} // namespace inlay
