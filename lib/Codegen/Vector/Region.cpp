// Vectorizes a scalar region across lanes. A value that all lanes share stays a scalar, and an
// index that rises evenly from lane to lane stays a scalar too, so that tables are read with plain
// loads.
#include "Region.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Utils/StaticValueUtils.h"
#include "mlir/IR/IRMapping.h"
#include "llvm/ADT/TypeSwitch.h"

namespace inlay {

namespace {

/// A vector, or the scalar of lane 0 to which each further lane adds `step`.
struct Laned {
  Value value;
  int64_t step = 0;

  bool isVector() const { return isa<VectorType>(value.getType()); }
  bool isUniform() const { return !isVector() && step == 0; }
};

class RegionVectorizer {
public:
  RegionVectorizer(TileEmitter &e, ArrayRef<Index> position, const Lanes &lanes)
      : e(e), position(position), lanes(lanes) {}

  /// Emits a block, and returns what it yields.
  SmallVector<Laned> emit(Block &block, ValueRange arguments) {
    for (auto [argument, value] : llvm::zip(block.getArguments(), arguments))
      values[argument] = {value};
    for (Operation &op : block.without_terminator())
      TypeSwitch<Operation *>(&op)
          .Case<IndexOp, ExtractOp, RequireOp, scf::ForOp>([&](auto known) { emit(known); })
          .Default([&](Operation *other) { emitElementwise(other); });
    return lookUp(block.getTerminator()->getOperands());
  }

  Value asVector(const Laned &laned) {
    Value vector = e.splat(laned.value, lanes.width);
    if (laned.step == 0)
      return vector;
    return arith::AddIOp::create(e, vector, e.ramp(laned.value.getType(), lanes.width, laned.step));
  }

private:
  SmallVector<Laned> lookUp(ValueRange originals) {
    return llvm::map_to_vector(originals, [&](Value original) { return values.lookup(original); });
  }

  Values asVectors(ArrayRef<Laned> list) {
    return llvm::map_to_vector(list, [&](const Laned &laned) { return asVector(laned); });
  }

  /// The step of the op's result, if that rises evenly as its operands do.
  static std::optional<int64_t> getStep(Operation *op, ArrayRef<Laned> operands) {
    if (llvm::all_of(operands, [](const Laned &operand) { return operand.isUniform(); }))
      return 0;
    if (llvm::any_of(operands, [](const Laned &operand) { return operand.isVector(); }))
      return std::nullopt;
    if (isa<arith::AddIOp>(op))
      return (Dim(operands[0].step) + operands[1].step).getConstant();
    if (isa<arith::SubIOp>(op))
      return (Dim(operands[0].step) - operands[1].step).getConstant();
    if (isa<arith::MulIOp>(op) && operands[1].isUniform())
      if (std::optional<int64_t> factor = getConstantIntValue(operands[1].value))
        return (Dim(operands[0].step) * *factor).getConstant();
    if (isa<arith::IndexCastOp>(op) && getElementBytes(op->getResultTypes()[0]) == 8)
      return operands[0].step;
    return std::nullopt;
  }

  void emitElementwise(Operation *op) {
    SmallVector<Laned> operands = lookUp(op->getOperands());
    std::optional<int64_t> step = getStep(op, operands);
    IRMapping mapping;
    for (auto [original, operand] : llvm::zip(op->getOperands(), operands))
      mapping.map(original, step ? operand.value : asVector(operand));
    Operation *copy = e.clone(*op, mapping);
    for (auto [original, result] : llvm::zip(op->getResults(), copy->getResults())) {
      if (!step)
        result.setType(VectorType::get(lanes.width, result.getType()));
      values[original] = {result, step.value_or(0)};
    }
  }

  void emit(IndexOp op) {
    bool followsLanes = lanes.width > 1 && op.getAxis() + 1 == position.size();
    values[op] = {e.get(position[op.getAxis()]), followsLanes};
  }

  void emit(scf::ForOp op) {
    SmallVector<Laned> bounds = lookUp(op->getOperands().take_front(3));
    auto loop = scf::ForOp::create(
        e, bounds[0].value, bounds[1].value, bounds[2].value, asVectors(lookUp(op.getInitArgs())),
        [&](OpBuilder &, Location, Value, ValueRange) {
          scf::YieldOp::create(e, asVectors(emit(*op.getBody(), e.getBlock()->getArguments())));
        });
    for (auto [original, result] : llvm::zip(op.getResults(), loop.getResults()))
      values[original] = {result};
  }

  void emit(RequireOp op) {
    Laned condition = values.lookup(op.getCondition());
    Value holds = condition.value;
    if (condition.isVector())
      holds = e.reduceLanes(e.keepActive(holds, lanes, e.constant(e.getI1Type(), -1)),
                            [&](Value a, Value b) { return e.both(a, b); });
    e.when(holds, {}, [&] { kernel::FailOp::create(e); });
  }

  /// Whether an index is a position along an axis that is no longer than the table's.
  bool isSurelyInside(Value index, const Dim &size) {
    auto reader = index.getDefiningOp<IndexOp>();
    return reader && (size - e.op.getDomain()[reader.getAxis()]).lowerBound() >= 0;
  }

  void emit(ExtractOp op) {
    unsigned number = cast<BlockArgument>(op.getTable()).getArgNumber() - e.op.getInputs().size();
    Value table = e.op.getTables()[number];
    kernel::ViewType type = kernel::getViewType(table);
    Type element = type.getElementType();

    // The address of lane 0, with how the other lanes depart from it and which of them lie inside.
    Index offset;
    Dim stride;
    Value offsets, allInside, mask;
    for (auto [original, size, distance] :
         llvm::zip(op.getIndices(), type.getSizes(), type.getStrides())) {
      Laned index = values.lookup(original);
      if (index.isVector()) {
        Value part = arith::MulIOp::create(e, index.value, e.splat(e.get(distance), lanes.width));
        offsets = offsets ? arith::AddIOp::create(e, offsets, part) : part;
      } else {
        offset += e.wrap(index.value) * distance;
        stride += distance * index.step;
      }
      if (!op.getOutside() || isSurelyInside(original, size))
        continue;
      if (index.isUniform())
        allInside = e.both(allInside, e.within(e.wrap(index.value), size));
      else
        mask = e.both(mask, getLanesInside(index, size));
    }

    Value address = e.advance(e.getAddress(table), element, offset);
    Laned outside =
        op.getOutside() ? values.lookup(op.getOutside()) : Laned{e.constant(element, 0)};
    bool isUniform = !offsets && !mask && (stride == 0 || lanes.width == 1) && outside.isUniform();
    Value other = isUniform ? outside.value : asVector(outside);
    auto read = [&]() -> Value {
      if (!offsets && !mask)
        return e.splat(e.load(address, element, lanes, stride), isUniform ? 1 : lanes.width);
      Value active = e.both(mask, e.maskBelow(lanes.count, lanes.width));
      if (!offsets && stride == 1)
        return readAdjacent(address, element, active, other);
      Value even = arith::MulIOp::create(e, e.ramp(e.getIndexType(), lanes.width),
                                         e.splat(e.get(stride), lanes.width));
      return e.gather(address, offsets ? arith::AddIOp::create(e, offsets, even) : even, active,
                      other);
    };
    values[op] = {
        e.branch(allInside, [&] { return Values{read()}; }, [&] { return Values{other}; })[0]};
  }

  Value getLanesInside(const Laned &index, const Dim &size) {
    if (index.isVector() || index.step != 1)
      return arith::CmpIOp::create(e, arith::CmpIPredicate::ult, asVector(index),
                                   e.splat(e.get(size), lanes.width));
    auto lanesBelow = [&](const Index &limit) {
      return e.maskBelow(e.max(e.min(limit - e.wrap(index.value), lanes.width), 0), lanes.width);
    };
    Value beforeStart = lanesBelow(0);
    return arith::XOrIOp::create(e, beforeStart, lanesBelow(size));
  }

  /// Where masked loads are slow, most vectors lie wholly inside and need none.
  Value readAdjacent(Value address, Type element, Value mask, Value outside) {
    if (e.target.hasMaskedMemory())
      return e.loadMasked(address, mask, outside);
    return e.branch(
        e.reduceLanes(mask, [&](Value a, Value b) { return e.both(a, b); }),
        [&] { return Values{e.load(address, element, {lanes.width, lanes.width})}; },
        [&] { return Values{e.loadMasked(address, mask, outside)}; })[0];
  }

  TileEmitter &e;
  ArrayRef<Index> position;
  const Lanes &lanes;
  DenseMap<Value, Laned> values;
};

} // namespace

Value emitRegion(TileEmitter &e, ValueRange arguments, ArrayRef<Index> position,
                 const Lanes &lanes) {
  RegionVectorizer vectorizer(e, position, lanes);
  return vectorizer.asVector(vectorizer.emit(e.op.getRegion().front(), arguments)[0]);
}

void emitEpilogue(TileEmitter &e, ArrayRef<Value> values, function_ref<Index(Value)> rowOffset,
                  const Index &column, const Lanes &lanes) {
  auto locate = [&](Value view) {
    kernel::ViewType type = kernel::getViewType(view);
    return e.advance(e.getAddress(view), type.getElementType(),
                     rowOffset(view) + column * type.getStrides().back());
  };
  Values arguments(values);
  for (Value input : e.op.getInputs())
    arguments.push_back(e.loadInput(input, locate(input), lanes));
  Value output = e.op.getOutput(), result = emitRegion(e, arguments, {}, lanes);
  e.store(result, locate(output), lanes, kernel::getViewType(output).getStrides().back());
}

void emitEpilogues(TileEmitter &e, ArrayRef<Value> values, function_ref<Index(Value)> rowOffset,
                   Index column, ArrayRef<Lanes> lanes) {
  for (size_t at = 0; at < values.size(); ++at) {
    Value value = values[at];
    Lanes active = lanes[at];
    // Two registers at once hide each other's latency, and share the shuffles that narrow them.
    if (at + 1 < values.size() && lanes[at + 1].isFull()) {
      active = {2 * active.width, 2 * active.width};
      value = vector::ShuffleOp::create(e, value, values[++at],
                                        llvm::to_vector(llvm::seq(active.width)));
    }
    emitEpilogue(e, value, rowOffset, column, active);
    column += active.width;
  }
}

} // namespace inlay
