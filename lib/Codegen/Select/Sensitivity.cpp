// Finds the products whose rounding a graph magnifies. Winograd's method rounds each output to the
// size of its neighbours, so a window of zeros gives noise. By that method or in int16, a window of
// ones gives no whole number.
//
// The search runs backward from each op that jumps or is steep, and carries the gain that noise
// would meet on its way there.
#include "Encodings.h"
#include "Formulas.h"
#include "inlay/Dialect/Inlay/Rewriting.h"
#include "inlay/Dialect/Inlay/State.h"
#include "inlay/Transforms/Passes.h"

#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/TypeUtilities.h"

namespace inlay {

namespace {

/// Gains are powers of two, and these are their exponents.
constexpr int harmlessGain = 5, endlessGain = 128;

/// A learned layer leaves no exact values: past a bias, its product and the activation before it,
/// the search ends. So a threshold at the end of a network costs it one layer.
enum Stage : uint8_t { Exact, PastBias, PastLayer };

struct Path {
  int gain;
  Stage stage = Exact;

  void amplify(int more) { gain = gain == endlessGain ? gain : std::min(gain + more, endlessGain); }
};

int toGain(double factor) {
  return static_cast<int>(
      std::lround(std::clamp<double>(std::log2(std::abs(factor)), -endlessGain, endlessGain)));
}

bool movesElements(Operation *op) {
  return isa<ReshapeOp, TransposeOp, SliceOp, BroadcastOp, ConcatOp, PadOp, GatherOp, ExtractOp,
             arith::ExtFOp, arith::TruncFOp>(op);
}

/// Those whose size is not 1.
size_t countAxes(Value tensor) { return getNonUnitAxes(getShape(tensor)).size(); }

/// The definition of `value`, behind views.
Value getSource(Value value) {
  value = getDefinition(value);
  while (isa_and_present<ReshapeOp, TransposeOp, BroadcastOp>(value.getDefiningOp()))
    value = getDefinition(value.getDefiningOp()->getOperand(0));
  return value;
}

/// The largest gain that multiplying or dividing by a constant, or a list of weights, has. 0 for
/// any other value.
int getFactorGain(Value value, bool divides) {
  SmallVector<double> factors;
  DenseFPElementsAttr elements;
  if (std::optional<double> number = getConstantFloat(value))
    factors.push_back(*number);
  else if (matchPattern(getSource(value), m_Constant(&elements)))
    for (const APFloat &element : elements)
      factors.push_back(element.convertToDouble());
  else if (auto weight = getSource(value).getDefiningOp<WeightOp>();
           weight && countAxes(weight) <= 1)
    if (auto range = weight.getMagnitudesAttr())
      factors.assign({range[0], range[1]});
  int most = factors.empty() ? 0 : -endlessGain;
  for (double factor : factors)
    if (!std::isnan(factor))
      most = std::max(most, toGain(divides ? 1 / factor : factor));
  return most;
}

/// That of an op which multiplies or divides by a constant, and 0 for any other.
int getConstantGain(Operation *op) {
  if (!isa<arith::MulFOp, arith::DivFOp>(op))
    return 0;
  return getFactorGain(op->getOperand(0), false) +
         getFactorGain(op->getOperand(1), isa<arith::DivFOp>(op));
}

/// That of the constant factors which were folded into a filter.
int getFilterGain(Value filter) {
  int gain = 0;
  for (Operation *op = getDefinition(filter).getDefiningOp();
       op && (movesElements(op) || isa<arith::MulFOp, arith::DivFOp>(op));
       op = getDefinition(op->getOperand(0)).getDefiningOp())
    gain += getConstantGain(op);
  return gain;
}

/// The arguments of a body stand for the last operands of its op.
Value getPassedOperand(BlockArgument argument) {
  Block *body = argument.getOwner();
  return body->getParentOp()->getOperands().take_back(
      body->getNumArguments())[argument.getArgNumber()];
}

/// Whether an operand has one value for each channel.
bool isPerChannel(Value term) {
  if (auto weight = getSource(term).getDefiningOp<WeightOp>(); weight && countAxes(weight) == 0)
    return true;
  auto argument = dyn_cast<BlockArgument>(term);
  auto map = argument ? dyn_cast<MapOp>(argument.getOwner()->getParentOp()) : nullptr;
  return map && countAxes(map->getOperand(argument.getArgNumber())) == 1;
}

/// Whether it is made of weights of zeros and of single numbers, such as an epsilon.
bool isUnlearned(Value value) {
  Value source = getSource(value);
  if (auto weight = source.getDefiningOp<WeightOp>())
    return weight.getMagnitudesAttr() && weight.getMagnitudesAttr()[1] == 0;
  Operation *op = source.getDefiningOp();
  return getConstantFloat(value) ||
         (isa_and_present<arith::AddFOp, arith::SubFOp, arith::MulFOp>(op) &&
          llvm::all_of(op->getOperands(), isUnlearned));
}

/// A weight of zeros is no bias, since it leaves exact values as they are. An updatable layer that
/// had no bias gets such a weight.
bool isBias(Value term) { return isPerChannel(term) && !isUnlearned(term); }

/// Whether the first and the last axis are a convolution's batch and channels, behind maps and
/// reshapes.
bool endsInChannels(Value tensor, const Dim &batch) {
  Operation *op = tensor.getDefiningOp();
  while (isa_and_present<MapOp, ReshapeOp>(op) && op->getNumOperands() != 0 &&
         getRank(op->getOperand(0)) != 0 &&
         getShape(op->getOperand(0)).back() == getShape(tensor).back())
    op = op->getOperand(0).getDefiningOp();
  return isa_and_present<ConvOp>(op) && getShape(op->getResult(0)).front() == batch;
}

/// Whether the op joins all pixels of an image or a sequence, among which the noise is as small as
/// any rounding.
bool joinsPixels(Operation *op) {
  auto reduce = dyn_cast<ReduceOp>(op);
  if (!reduce || reduce.getCombiner() == Combiner::Min ||
      reduce.getCombiner() == Combiner::Product || !llvm::is_contained(reduce.getAxes(), 1))
    return false;
  Value input = reduce.getInput();
  if (getRank(input) == 3)
    return endsInChannels(input, getShape(input).front());
  return getRank(input) == 4 && !input.getDefiningOp<TransposeOp>() &&
         llvm::is_contained(reduce.getAxes(), 2);
}

bool isThreshold(arith::CmpFOp op) {
  std::optional<double> left = getConstantFloat(op.getLhs()), right = getConstantFloat(op.getRhs());
  std::optional<double> edge = left ? left : right;
  if (op.getLhs() == op.getRhs() || (edge && !std::isfinite(*edge)))
    return false;
  // ArgMax and sorting rank the elements of a tensor, and any rounding may break their ties.
  bool ranks = !edge && op->getParentOfType<MapOp>().isPositional();
  return !ranks && !joinsContinuousPieces(op);
}

class Search {
public:
  Search(func::FuncOp graph, Noise noise) : endsAtNorms(noise == Noise::OfOwnTerms) {
    graph.walk<WalkOrder::PreOrder>([&](Operation *op) {
      classify(op);
      start(op);
    });
    while (!pending.empty()) {
      auto [value, path] = pending.pop_back_val();
      if (auto result = dyn_cast<OpResult>(value))
        follow(result, path);
      else
        follow(cast<BlockArgument>(value), path);
    }
  }

  DenseSet<Operation *> sensitive;

private:
  void reach(ValueRange values, Path path) {
    for (Value value : values) {
      if (!isa<FloatType>(getElementTypeOrSelf(value)))
        continue;
      int &most = gains.try_emplace({value, path.stage}, -endlessGain).first->second;
      if (path.gain > most) {
        most = path.gain;
        pending.emplace_back(value, path);
      }
    }
  }

  /// `op` is steep where `operand` is 0.
  void startAtPole(Operation *op, Value operand) {
    bool isSafe = isSafeFromZero(operand);
    reach(operand, {isSafe ? 0 : endlessGain});
    if (isSafe || !local.contains(operand) ||
        !isa<arith::DivFOp, math::RsqrtOp, math::PowFOp, math::FPowIOp>(op))
      return;
    huge.insert(op->getResult(0));
    if (isa<arith::DivFOp>(op))
      reach(op->getOperand(0), {endlessGain});
  }

  /// Finds which of the op's results and arguments are local or huge, once its operands are known.
  void classify(Operation *op) {
    auto inherit = [&](ValueRange to, ValueRange from, bool keepsSize) {
      if (llvm::any_of(from, [&](Value x) { return local.contains(x); }))
        local.insert_range(to);
      if (keepsSize && llvm::any_of(from, [&](Value x) { return huge.contains(x); }))
        huge.insert_range(to);
    };
    if (isa<func::FuncOp, LoopOp>(op))
      for (Value argument : op->getRegion(0).getArguments())
        if (product(getShape(argument)) != 1)
          local.insert(argument);
    for (Region &body : op->getRegions())
      for (BlockArgument argument : body.getArguments())
        if (!isa<func::FuncOp>(op))
          inherit(argument, getPassedOperand(argument), true);
    if (op->hasTrait<OpTrait::IsTerminator>())
      inherit(op->getParentOp()->getResults(), op->getOperands(), true);
    else if (op->getNumRegions() == 0 && !joinsPixels(op))
      inherit(op->getResults(), op->getOperands(),
              movesElements(op) || isa<arith::MulFOp, arith::NegFOp, arith::SelectOp,
                                       arith::MaximumFOp, arith::MinimumFOp>(op));
  }

  void start(Operation *op) {
    if (auto comparison = dyn_cast<arith::CmpFOp>(op)) {
      if (isThreshold(comparison))
        reach(op->getOperands(), {endlessGain});
    } else if (isa<arith::FPToSIOp, arith::FPToUIOp, arith::BitcastOp, arith::RemFOp, math::FloorOp,
                   math::CeilOp, math::TruncOp, math::RoundOp, math::RoundEvenOp, math::CopySignOp,
                   math::Atan2Op, math::AsinOp, math::AcosOp, math::AcoshOp, math::AtanhOp>(op)) {
      reach(op->getOperands(), {endlessGain});
    } else if (isa<arith::DivFOp, math::LogOp, math::Log2Op, math::Log10Op, math::SqrtOp,
                   math::RsqrtOp>(op)) {
      startAtPole(op, op->getOperands().back());
    } else if (isa<math::PowFOp, math::FPowIOp>(op)) {
      APInt power;
      if (getConstantFloat(op->getOperand(1)) < 1 &&
          !(matchPattern(op->getOperand(1), m_ConstantInt(&power)) && power.isNonNegative()))
        startAtPole(op, op->getOperand(0));
    } else if (isa<arith::MulFOp>(op)) {
      for (unsigned side : {0, 1})
        if (huge.contains(op->getOperand(side)))
          reach(op->getOperand(1 - side), {endlessGain});
    } else if (auto norm = dyn_cast<NormOp>(op)) {
      // The epsilon of a norm is there to hide rounding, unless it is too small for that.
      constexpr double leastEpsilon = 1e-7;
      if (!endsAtNorms && norm.getEpsilon().convertToDouble() < leastEpsilon)
        reach(norm.getInput(), {endlessGain});
    } else if (isa<arith::MinimumFOp, arith::MaximumFOp>(op)) {
      // A factor alone scales signal and noise alike. What saturates sets the size that matters.
      for (Value limit : op->getOperands())
        if (double size = getConstantFloat(limit).value_or(0); std::isnormal(size))
          reach(op->getOperands(), {-toGain(size)});
    } else if (isa<math::ExpOp, math::ExpM1Op, math::TanhOp, math::ErfOp, math::AtanOp,
                   math::Log1pOp, SoftmaxOp>(op)) {
      reach(op->getOperands(), {0});
    }
  }

  void follow(BlockArgument argument, Path path) {
    Operation *owner = argument.getOwner()->getParentOp();
    unsigned number = argument.getArgNumber();
    ValueRange ends = argument.getOwner()->getTerminator()->getOperands();
    if (auto graph = dyn_cast<func::FuncOp>(owner)) {
      if (auto result = graph.getArgAttrOfType<IntegerAttr>(number, stateAttr))
        reach(ends[result.getInt()], path);
      return;
    }
    reach(getPassedOperand(argument), path);
    if (auto loop = dyn_cast<LoopOp>(owner); loop && number < loop.getCarried().size())
      reach(ends[number], path);
    if (isa<scf::ForOp>(owner))
      reach(ends[number - 1], path);
  }

  void follow(OpResult result, Path path) {
    Operation *op = result.getOwner();
    unsigned number = result.getResultNumber();
    if (op->getNumRegions() != 0) {
      for (Region &body : op->getRegions())
        reach(body.front().getTerminator()->getOperand(number), path);
      // A loop may not run at all.
      if (auto loop = dyn_cast<LoopOp>(op); loop && number < loop.getCarried().size())
        reach(loop.getCarried()[number], path);
      if (auto loop = dyn_cast<scf::ForOp>(op))
        reach(loop.getInitArgs()[number], path);
      return;
    }
    if (isa<ConvOp, MatmulOp>(op)) {
      path.amplify(getFilterGain(op->getOperand(1)));
      if (path.gain > harmlessGain)
        sensitive.insert(op);
      path.stage = path.stage == Exact ? Exact : PastLayer;
    } else if (isa<arith::AddFOp>(op) && llvm::any_of(op->getOperands(), isBias)) {
      path.stage = std::max(path.stage, PastBias);
    } else if (joinsPixels(op) || (endsAtNorms && isa<NormOp>(op)) ||
               (path.stage == PastLayer && !isLinear(op))) {
      return;
    } else {
      path.amplify(getConstantGain(op));
    }
    reach(op->getOperands(), path);
  }

  static bool isLinear(Operation *op) {
    if (isa<arith::MulFOp>(op))
      return llvm::any_of(op->getOperands(),
                          [](Value x) { return getConstantFloat(x) || isPerChannel(x); });
    return isa<arith::AddFOp, arith::SubFOp, arith::NegFOp>(op) || movesElements(op);
  }

  bool endsAtNorms;
  /// What may differ from pixel to pixel, as weights and an image's statistics do not.
  DenseSet<Value> local;
  /// Reciprocals of local values that may be near 0. They magnify what they multiply.
  DenseSet<Value> huge;
  /// The largest gain with which each value has been reached at each stage.
  DenseMap<std::pair<Value, unsigned>, int> gains;
  SmallVector<std::pair<Value, Path>> pending;
};

} // namespace

DenseSet<Operation *> findSensitiveProducts(func::FuncOp graph, Noise noise) {
  return Search(graph, noise).sensitive;
}

} // namespace inlay
