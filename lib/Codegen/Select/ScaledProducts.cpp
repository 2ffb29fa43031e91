// Decides which products of floats are computed in 16-bit integers.
#include "Encodings.h"
#include "Weights.h"
#include "inlay/Dialect/Inlay/ControlFlow.h"
#include "inlay/Dialect/Kernel/Ops.h"
#include "inlay/Target/DotInstructions.h"

namespace inlay {
namespace {

/// A block's error grows with the root of its size, and each block costs a conversion of the sums.
constexpr int64_t largestBlock = 512;

/// The largest even size that divides K; or if that is small, one for which K needs little padding.
int64_t chooseBlock(int64_t depth) {
  int64_t fewest = llvm::divideCeilSigned(depth, largestBlock);
  for (int64_t count = fewest; count <= 4 * fewest; ++count)
    if (depth % (2 * count) == 0)
      return depth / count;
  return 2 * llvm::divideCeilSigned(depth, 2 * fewest);
}

struct ProductSizes {
  /// Those of the result, and of the left operand, which a window may read more or less than once.
  Dim rows, inputRows;
  int64_t taps;
  Dim depth, columns;
};

/// Null if it takes too little off the cycles.
EncodingAttr chooseEncoding(MLIRContext *context, const Target &target, const ProductSizes &sizes) {
  constexpr double leastGain = 1.15, cyclesPerStep = 2000, cyclesPerBlock = 2, slowdown = 1.1;
  constexpr double cyclesToRoundVector = 2.5, cyclesToRoundRow = 6;
  if (!sizes.depth.isConstant() || !sizes.columns.isConstant() || sizes.depth == 0)
    return {};
  auto get = [](const Dim &size) { return static_cast<double>(size.upperBound()); };
  int64_t block = chooseBlock(sizes.depth.upperBound());
  double lanes = static_cast<double>(target.vectorBytes) / 4, depth = get(sizes.depth);
  double blocks = std::ceil(depth / static_cast<double>(block));
  double sums =
      get(sizes.rows) * static_cast<double>(sizes.taps) * std::ceil(get(sizes.columns) / lanes);
  double inFloats = sums * depth / 2;
  double scaled =
      sums * (depth / 4 * slowdown + blocks * cyclesPerBlock) + cyclesPerStep +
      get(sizes.inputRows) * (depth / lanes * cyclesToRoundVector + blocks * cyclesToRoundRow);
  return scaled * leastGain < inFloats ? EncodingAttr::getScaled(context, block) : nullptr;
}

Dim countRows(Value tensor) { return product(ArrayRef<Dim>(getShape(tensor)).drop_back()); }

class Chooser {
public:
  Chooser(func::FuncOp graph, const Target &target) : target(target), weights(graph) {}

  void choose(MatmulOp op) {
    Dim rows = countRows(op);
    // A few rows wait for their weights, which would be no smaller.
    if (op.getEncoding() || (hasManyRows(rows) == 0 && findExactType(op.getRhs())))
      return;
    op.setEncodingAttr(settle(
        op, {rows, countRows(op.getLhs()), 1, getShape(op.getLhs()).back(), getShape(op).back()}));
  }

  void choose(ConvOp op, bool mayUseWinograd) {
    if (op.getEncoding() || op.isDepthwise())
      return;
    int64_t groups = op.getGroupsAttr().getInt();
    ProductSizes sizes = {countRows(op) * groups, countRows(op.getInput()) * groups,
                          op.getWindow().getTapCount(), getShape(op.getFilter()).rbegin()[1],
                          getShape(op).back().floorDiv(groups)};
    // By Winograd's method, each row is rounded for one product.
    if (mayUseWinograd && chooseWinograd(target, op, EncodingAttr::getF32(op.getContext())))
      sizes.taps = 1;
    op.setEncodingAttr(settle(op, sizes));
    if (mayUseWinograd && op.getEncoding())
      op.setWinogradAttr(chooseWinograd(target, op, op.getEncodingAttr()));
  }

private:
  /// Weights that a section could take out of range get a check.
  EncodingAttr settle(Operation *op, const ProductSizes &sizes) {
    OpOperand &operand = op->getOpOperand(1);
    Type i16 = Builder(op).getI16Type();
    EncodingAttr encoding =
        weights.canRound(operand, i16) ? chooseEncoding(op->getContext(), target, sizes) : nullptr;
    if (encoding)
      weights.guard(operand, i16);
    return encoding;
  }

  const Target &target;
  RoundableWeights weights;
};

bool isWorthScaling(AttentionOp op) {
  // Fewer do not repay the rounding.
  constexpr int64_t fewestRows = 32;
  Shape query = getShape(op.getQuery()), value = getShape(op.getValue());
  int64_t queries = query.rbegin()[1].upperBound(), keys = value.rbegin()[1].upperBound();
  return query.back().isConstant() && query.back().exactDiv(2) && value.back().isConstant() &&
         query.back().upperBound() <= largestBlock &&
         std::min({queries, keys, query.back().upperBound(), value.back().upperBound()}) >=
             fewestRows;
}

bool isNarrowerThanI16(WeightStorage storage) {
  return storage == WeightStorage::Int8 || storage == WeightStorage::Int4;
}

} // namespace

bool gainsFromScaling(const Target &target) {
  return llvm::any_of(getDotInstructions(target), [](const DotInstruction *instruction) {
    return instruction->lhs == OperandFormat::I16 && instruction->group == 2 &&
           instruction->multiplies == 1;
  });
}

std::string explainActivations(const CodegenOptions &options, const Target &lead) {
  if (options.activations == Activations::AsModel || options.activations == Activations::F32)
    return "";
  if (options.strategy == Strategy::Loops)
    return "--activations has no effect: --strategy loops is the reference, and stays in f32";
  if (options.activations == Activations::Int8)
    return multipliesBytes(lead)
               ? ""
               : "--activations int8 leaves matrix products in f32: " + lead.name.str() +
                     " has no instruction that multiplies bytes";
  if (!gainsFromScaling(lead))
    return "--activations has no effect: " + lead.name.str() +
           " multiplies 16-bit integers no faster than f32";
  if (isNarrowerThanI16(options.weights))
    return std::string("--activations int16 leaves matrix products in f32, to keep --weights ") +
           (options.weights == WeightStorage::Int8 ? "int8" : "int4");
  return "";
}

void chooseScaledProducts(func::FuncOp graph, const Target &target, WeightStorage storage,
                          Activations activations, function_ref<bool(ConvOp)> mayUseWinograd) {
  DenseSet<Operation *> sensitive = findSensitiveProducts(graph, Noise::OfOwnTerms);
  Chooser chooser(graph, target);
  for (Operation &op : getGraphOps(graph)) {
    if (!isa<MatmulOp, ConvOp, AttentionOp>(op) || sensitive.contains(&op) ||
        !getElementTypeOrSelf(op.getResult(0)).isF32())
      continue;
    if (auto attention = dyn_cast<AttentionOp>(op))
      attention.setScaled(isWorthScaling(attention));
    else if (activations != Activations::Int16)
      continue;
    else if (auto conv = dyn_cast<ConvOp>(op))
      chooser.choose(conv, mayUseWinograd(conv));
    else if (!isNarrowerThanI16(storage))
      chooser.choose(cast<MatmulOp>(op));
  }
}

} // namespace inlay
