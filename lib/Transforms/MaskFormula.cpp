// Reads a mask's formula from the graph, and builds parts of it anew.
#include "MaskFormula.h"

#include "inlay/Dialect/Inlay/Rewriting.h"

#include "mlir/IR/Matchers.h"

namespace inlay {
namespace {

class Reader {
public:
  explicit Reader(int64_t rank) : keyAxis(rank - 1) {}

  MaskFormula readTensor(Value tensor, Axes axes) {
    for (auto [axis, size] : llvm::zip_equal(axes, getShape(tensor)))
      if (size == 1)
        axis = -1;
    Operation *op = tensor.getDefiningOp();
    if (std::optional<Axes> inner = op && --budget > 0 ? lookThrough(op, axes) : std::nullopt)
      return readTensor(op->getOperand(0), *inner);
    MaskFormula leaf = {.tensor = tensor, .axes = axes};
    follow(leaf, axes);
    auto map = dyn_cast_if_present<MapOp>(op);
    return leaf.followsKey && budget > 0 && map && isPlain(map) ? readScalar(map.getYielded(), axes)
                                                                : leaf;
  }

  /// A formula that is too long is of no known kind, and has not been read to its end.
  bool isComplete() const { return budget > 0; }

private:
  static bool isPlain(MapOp map) {
    return map.getTables().empty() && !canFail(map) &&
           llvm::all_of(*map.getBody(), [](Operation &op) {
             return op.getNumRegions() == 0 && op.getNumResults() <= 1;
           });
  }

  /// The axes of a view's input.
  static std::optional<Axes> lookThrough(Operation *op, ArrayRef<int64_t> axes) {
    if (auto transpose = dyn_cast<TransposeOp>(op)) {
      Axes inner(axes.size());
      for (auto [axis, source] : llvm::zip_equal(axes, transpose.getPermutation()))
        inner[source] = axis;
      return inner;
    }
    if (auto reshape = dyn_cast<ReshapeOp>(op)) {
      Shape from = getShape(reshape.getInput()), to = getShape(reshape);
      if (!differInUnitAxes(from, to))
        return std::nullopt;
      Axes inner(from.size(), -1);
      for (auto [source, axis] : llvm::zip_equal(getNonUnitAxes(from), getNonUnitAxes(to)))
        inner[source] = axes[axis];
      return inner;
    }
    auto slice = dyn_cast<SliceOp>(op);
    bool keepsPositions = slice && llvm::all_of_zip(slice.getStarts().getDims(), slice.getSteps(),
                                                    [](const Dim &start, int64_t step) {
                                                      return start == 0 && step == 1;
                                                    });
    return keepsPositions || isa<BroadcastOp>(op) ? std::optional(Axes(axes)) : std::nullopt;
  }

  void follow(MaskFormula &formula, ArrayRef<int64_t> axes) const {
    formula.followsQuery |= llvm::is_contained(axes, keyAxis - 1);
    formula.followsKey |= llvm::is_contained(axes, keyAxis);
  }

  MaskFormula readScalar(Value scalar, const Axes &axes) {
    if (auto argument = dyn_cast<BlockArgument>(scalar))
      return readTensor(argument.getOwner()->getParentOp()->getOperand(argument.getArgNumber()),
                        axes);
    MaskFormula formula = {.op = scalar.getDefiningOp(), .axes = axes};
    if (auto index = formula.as<IndexOp>())
      follow(formula, axes[index.getAxis()]);
    if (--budget <= 0)
      return formula;
    for (Value operand : formula.op->getOperands()) {
      const MaskFormula &inner = formula.operands.emplace_back(readScalar(operand, axes));
      formula.followsQuery |= inner.followsQuery;
      formula.followsKey |= inner.followsKey;
    }
    return formula;
  }

  int64_t keyAxis;
  int64_t budget = 512;
};

/// A leaf's tensor with the axes of the bias, cut to `shape`.
Value alignLeaf(Emitter &e, const MaskFormula &leaf, ArrayRef<Dim> shape) {
  Shape cut, aligned(shape.size(), 1);
  for (int64_t axis : leaf.axes)
    cut.push_back(axis < 0 ? 1 : aligned[axis] = shape[axis]);
  Axes order = getAllAxes(std::ssize(cut));
  llvm::sort(order, [&](int64_t a, int64_t b) {
    return std::pair(leaf.axes[a], a) < std::pair(leaf.axes[b], b);
  });
  Value part =
      buildSlice(e.builder, e.loc, leaf.tensor, Shape(cut.size(), 0), Axes(cut.size(), 1), cut);
  return e.reshape(e.transpose(part, order), aligned);
}

void walk(const MaskFormula &formula, function_ref<void(const MaskFormula &)> visit) {
  visit(formula);
  for (const MaskFormula &operand : formula.operands)
    walk(operand, visit);
}

} // namespace

MaskFormula MaskFormula::read(Value bias) {
  Axes axes = getAllAxes(getRank(bias));
  Reader reader(getRank(bias));
  MaskFormula formula = reader.readTensor(bias, axes);
  return reader.isComplete() ? formula : MaskFormula{nullptr, bias, axes, {}, true, true};
}

std::optional<double> MaskFormula::getNumber() const {
  Attribute number;
  if (tensor)
    number = getSplatValue(tensor);
  else if (auto constant = as<arith::ConstantOp>())
    number = constant.getValue();
  if (auto real = dyn_cast_if_present<FloatAttr>(number))
    return real.getValueAsDouble();
  auto integer = dyn_cast_if_present<IntegerAttr>(number);
  return integer ? std::optional(integer.getValue().signedRoundToDouble()) : std::nullopt;
}

std::optional<int64_t> MaskFormula::getSlope() const {
  if (!followsKey || as<IndexOp>())
    return followsKey;
  // A position fits 32 bits.
  if (as<arith::ExtSIOp>() || (isa_and_present<arith::IndexCastOp, arith::TruncIOp>(op) &&
                               (op->getResultTypes()[0].isIndex() ||
                                op->getResultTypes()[0].getIntOrFloatBitWidth() >= 32)))
    return operands[0].getSlope();
  if (!as<arith::AddIOp>() && !as<arith::SubIOp>())
    return std::nullopt;
  std::optional<int64_t> lhs = operands[0].getSlope(), rhs = operands[1].getSlope();
  if (!lhs || !rhs)
    return std::nullopt;
  return as<arith::AddIOp>() ? *lhs + *rhs : *lhs - *rhs;
}

Value buildFromFormulas(Emitter &e, ArrayRef<Dim> shape, ArrayRef<const MaskFormula *> formulas,
                        function_ref<Scalar(const MapScope &, ArrayRef<Scalar>)> combine) {
  SmallVector<Value> inputs;
  DenseMap<const MaskFormula *, size_t> inputOfLeaf;
  for (const MaskFormula *formula : formulas)
    walk(*formula, [&](const MaskFormula &part) {
      if (!part.tensor)
        return;
      inputOfLeaf[&part] = inputs.size();
      inputs.push_back(alignLeaf(e, part, shape));
    });
  return e.map(shape, inputs, {}, [&](const MapScope &x) {
    auto evaluate = [&](auto &self, const MaskFormula &formula) -> Scalar {
      if (formula.tensor)
        return x[inputOfLeaf.at(&formula)];
      Scalar result = x.dim(0);
      if (auto index = formula.as<IndexOp>()) {
        int64_t axis = formula.axes[index.getAxis()];
        return axis < 0 || shape[axis] == 1 ? result : x.index(axis);
      }
      auto operands = llvm::map_to_vector(
          formula.operands, [&](const MaskFormula &operand) { return self(self, operand).value; });
      Operation *copy = result.builder->clone(*formula.op);
      copy->setOperands(operands);
      result.value = copy->getResult(0);
      return result;
    };
    return combine(x, llvm::map_to_vector(formulas, [&](const MaskFormula *formula) {
                     return evaluate(evaluate, *formula);
                   }));
  });
}

} // namespace inlay
