// Evaluates tensor ops, by asking of each element where it comes from.
#include "Evaluator.h"

#include "SizeFormula.h"

#include "mlir/Dialect/Utils/IndexingUtils.h"

namespace inlay {
namespace {

constexpr int maxDepth = 200;

/// A known operand.
struct Operand {
  const Elements *elements;
  ArrayRef<int64_t> shape;

  /// Sizes of 1 are broadcast.
  Attribute at(ArrayRef<int64_t> position) const {
    int64_t flat = 0;
    for (auto [size, index] : llvm::zip(shape, position)) {
      if (size != 1 && (index < 0 || index >= size))
        return {};
      flat = flat * size + (size == 1 ? 0 : index);
    }
    return (*elements)[flat];
  }
};

Attribute getSliced(SliceOp op, const Operand &input, Axes position) {
  for (auto [index, start, step] : llvm::zip(position, op.getStarts().getDims(), op.getSteps())) {
    if (!start.isConstant())
      return {};
    index = start.lowerBound() + index * step;
  }
  return input.at(position);
}

Attribute getConcatenated(int64_t axis, ArrayRef<Operand> inputs, Axes position) {
  for (const Operand &input : inputs) {
    if (position[axis] < input.shape[axis])
      return input.at(position);
    position[axis] -= input.shape[axis];
  }
  return {};
}

Attribute getPadded(PadOp op, const Operand &input, Attribute value, Axes position) {
  bool inside = true;
  for (auto [index, low, size] : llvm::zip(position, op.getLow().getDims(), input.shape)) {
    if (!low.isConstant() || op.getMode() != PadMode::Constant)
      return {};
    index -= low.lowerBound();
    inside &= index >= 0 && index < size;
  }
  return inside ? input.at(position) : value;
}

Attribute getGathered(int64_t axis, const Operand &input, const Operand &indices, Axes position) {
  size_t rank = indices.shape.size();
  Attribute given = indices.at(ArrayRef(position).slice(axis, rank));
  std::optional<int64_t> index = given ? getDim(given).getConstant() : std::nullopt;
  int64_t size = input.shape[axis];
  if (!index || *index < -size || *index >= size)
    return {};
  position.insert(position.erase(position.begin() + axis, position.begin() + axis + rank),
                  *index < 0 ? *index + size : *index);
  return input.at(position);
}

/// Sizes are all that shape arithmetic reduces, so this serves int32 and int64 alone.
Attribute getReduced(ReduceOp op, const Operand &input, Axes position) {
  Type type = op.getType().getElementType();
  Combiner combiner = op.getCombiner();
  if ((!type.isInteger(32) && !type.isInteger(64)) || combiner == Combiner::UnsignedMax ||
      combiner == Combiner::UnsignedMin)
    return {};
  Axes sizes;
  for (int64_t axis : op.getAxes())
    sizes.push_back(input.shape[axis]);
  std::optional<Dim> total;
  if (combiner == Combiner::Sum || combiner == Combiner::Product)
    total = combiner == Combiner::Sum ? 0 : 1;
  int symbolic = 0;
  for (int64_t flat : llvm::seq(llvm::product_of(sizes))) {
    for (auto [axis, index] : llvm::zip(op.getAxes(), delinearize(flat, computeStrides(sizes))))
      position[axis] = index;
    Dim next = getDim(input.at(position));
    if (!next.isConstant() && ++symbolic > 8)
      return {};
    total = !total                          ? next
            : combiner == Combiner::Sum     ? *total + next
            : combiner == Combiner::Product ? *total * next
            : combiner == Combiner::Max     ? Dim::max(*total, next)
                                            : Dim::min(*total, next);
  }
  return total ? getElement(type, *total) : Attribute();
}

Attribute getMapped(MapOp op, ArrayRef<Operand> operands, ArrayRef<int64_t> position,
                    bool hasOpenTruths) {
  SmallVector<Attribute> inputs;
  SmallVector<const Elements *> tables;
  for (const Operand &input : operands.take_front(op.getInputs().size()))
    inputs.push_back(input.at(position));
  for (const Operand &table : operands.drop_front(inputs.size()))
    tables.push_back(table.elements);
  return evaluateRegion(*op.getBody(), inputs, tables, position, hasOpenTruths);
}

Attribute getElementAt(Operation *op, ArrayRef<Operand> operands, const Axes &position,
                       bool hasOpenTruths) {
  return llvm::TypeSwitch<Operation *, Attribute>(op)
      .Case([&](BroadcastOp) { return operands[0].at(position); })
      .Case([&](TransposeOp transpose) {
        return operands[0].at(
            applyPermutation(position, invertPermutationVector(transpose.getPermutation())));
      })
      .Case([&](SliceOp slice) { return getSliced(slice, operands[0], position); })
      .Case([&](ConcatOp concat) {
        return getConcatenated(concat.getAxisAttr().getInt(), operands, position);
      })
      .Case([&](PadOp pad) { return getPadded(pad, operands[0], operands[1].at({}), position); })
      .Case([&](GatherOp gather) {
        return getGathered(gather.getAxisAttr().getInt(), operands[0], operands[1], position);
      })
      .Case([&](ReduceOp reduce) { return getReduced(reduce, operands[0], position); })
      .Case([&](MapOp map) { return getMapped(map, operands, position, hasOpenTruths); })
      .Default([](Operation *) { return Attribute(); });
}

/// Whether the tensor is a weight, or a view or a cast of one.
bool isOfWeight(Value tensor) {
  Operation *op = tensor.getDefiningOp();
  for (int steps = 0; op && op->getNumOperands() == 1 && steps < 8; ++steps)
    op = op->getOperand(0).getDefiningOp();
  return isa_and_present<WeightOp>(op);
}

} // namespace

Evaluator Evaluator::withPlaceholders(Placeholders given) const {
  Evaluator evaluator(readWeight);
  evaluator.placeholders = std::move(given);
  return evaluator;
}

bool Evaluator::mayHaveGaps(Value tensor) const {
  auto type = dyn_cast<RankedTensorType>(tensor.getType());
  return placeholders && type && type.hasStaticShape() &&
         type.getNumElements() <= maxSymbolicElements;
}

void Evaluator::fillGaps(Value tensor, std::optional<Elements> &elements) {
  auto type = cast<RankedTensorType>(tensor.getType());
  if (!elements)
    elements.emplace(type.getNumElements());
  if (!type.getElementType().isInteger(32) && !type.getElementType().isInteger(64))
    return;
  for (auto [at, element] : llvm::enumerate(*elements))
    if (!element)
      element = getElement(type.getElementType(), placeholders(tensor, static_cast<int64_t>(at)));
}

std::optional<Elements> Evaluator::compute(Operation *op) {
  auto type = cast<RankedTensorType>(op->getResult(0).getType());
  if (!type.hasStaticShape() || type.getNumElements() > maxKnownElements)
    return std::nullopt;
  if (type.getNumElements() == 0)
    return Elements();
  if (auto constant = dyn_cast<ConstantOp>(op))
    return Elements(cast<DenseElementsAttr>(constant.getValue()).getValues<Attribute>());
  if (auto weight = dyn_cast<WeightOp>(op)) {
    DenseElementsAttr value = readWeight ? readWeight(weight) : DenseElementsAttr();
    return value ? std::optional(Elements(value.getValues<Attribute>())) : std::nullopt;
  }

  if (!isa<ReshapeOp, BroadcastOp, TransposeOp, SliceOp, ConcatOp, PadOp, GatherOp, ReduceOp,
           MapOp>(op))
    return std::nullopt;

  // A weight that has been read can no longer be updated. So weights come last, and are left alone
  // by arithmetic on data.
  SmallVector<Operand> operands(op->getNumOperands());
  bool isOnData = false;
  for (bool wantsWeights : {false, true})
    for (auto [operand, tensor] : llvm::zip(operands, op->getOperands())) {
      if (isOfWeight(tensor) != wantsWeights)
        continue;
      if (wantsWeights && isOnData && isa<MapOp>(op))
        return std::nullopt;
      operand = {lookUp(tensor), cast<ShapedType>(tensor.getType()).getShape()};
      if (!operand.elements)
        return std::nullopt;
      isOnData |= llvm::is_contained(*operand.elements, Attribute());
    }
  if (isa<ReshapeOp>(op))
    return *operands[0].elements;
  Elements elements;
  Axes strides = computeStrides(type.getShape());
  for (int64_t flat : llvm::seq(type.getNumElements())) {
    elements.push_back(
        getElementAt(op, operands, delinearize(flat, strides), static_cast<bool>(placeholders)));
    if (elements.back()
            ? isSizeFormula(elements.back()) && type.getNumElements() > maxSymbolicElements
            : !mayHaveGaps(op->getResult(0)))
      return std::nullopt;
  }
  return elements;
}

const Elements *Evaluator::evaluate(Value tensor) {
  const Elements *elements = lookUp(tensor);
  auto isOpen = [](Attribute element) { return !element || isSizeFormula(element); };
  return elements && llvm::none_of(*elements, isOpen) ? elements : nullptr;
}

const Elements *Evaluator::lookUp(Value tensor) {
  Operation *op = tensor.getDefiningOp();
  bool isOpaque = !op || isa<LoopOp, IfOp>(op) || depth > maxDepth;
  if (isOpaque && !mayHaveGaps(tensor))
    return nullptr;
  auto [entry, isNew] = results.try_emplace(tensor.getAsOpaquePointer());
  std::optional<Elements> &result = entry->second;
  if (isNew && !isOpaque) {
    ++depth;
    result = compute(op);
    --depth;
  }
  if (isNew && mayHaveGaps(tensor))
    fillGaps(tensor, result);
  return result ? &*result : nullptr;
}

Value Evaluator::fold(Emitter &emitter, Value tensor) {
  const Elements *elements = evaluate(tensor);
  if (!elements || tensor.getDefiningOp<ConstantOp>())
    return tensor;
  auto type = cast<RankedTensorType>(tensor.getType());
  if (llvm::none_of(*elements, llvm::IsaPred<DimAttr>))
    return emitter.constant(DenseElementsAttr::get(type, *elements));
  if (std::ssize(*elements) > maxSymbolicElements)
    return tensor;
  return emitter.dims(type, llvm::map_to_vector(*elements, getDim));
}

} // namespace inlay
