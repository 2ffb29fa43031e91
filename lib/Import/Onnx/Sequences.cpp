// The operators on sequences whose length is known at import, and on optionals.
#include "Sequences.h"

#include "../DataSizes.h"

namespace inlay::onnx_import {

static Value buildPlaceholder(Emitter &emitter, Type type, ValueRange operands) {
  return emitter.create<UnrealizedConversionCastOp>(type, operands).getResult(0);
}

Value buildSequence(Emitter &emitter, ValueRange items) {
  return buildPlaceholder(emitter, emitter.builder.getTupleType(items.getTypes()), items);
}

Value buildEmptyOptional(Emitter &emitter) {
  return buildPlaceholder(emitter, emitter.builder.getNoneType(), {});
}

SmallVector<Value> getItems(Value sequence) { return sequence.getDefiningOp()->getOperands(); }

bool takesSequences(StringRef operatorName) {
  return operatorName.starts_with("Optional") ||
         llvm::is_contained({"Identity", "Loop", "SequenceMap", "SequenceAt", "SequenceInsert",
                             "SequenceErase", "SequenceLength", "ConcatFromSequence"},
                            operatorName);
}

namespace {

/// For an operator whose first input is a sequence, and whose others are tensors.
auto onItems(LogicalResult (*import)(Node &, SmallVector<Value> &)) {
  return [=](Node &node) {
    for (auto [at, input] : llvm::enumerate(node.inputs))
      if (input.value && (at == 0 ? !isSequence(input) : !isTensor(input)))
        return node.refuse("input '{0}' must be a {1}", node.source.inputs[at],
                           at == 0 ? "sequence" : "tensor");
    SmallVector<Value> items = getItems(node[0]);
    return import(node, items);
  };
}

/// A position from -count up to `most`; by default the last of those.
FailureOr<int64_t> getPosition(Node &node, size_t input, int64_t count, int64_t most) {
  FailureOr<Axes> given = node.has(input) ? node.knownInts(input, "position") : Axes{most};
  if (failed(given))
    return failure();
  if (given->size() != 1 || given->front() < -count || given->front() > most)
    return node.refuseMisfit("'position' must be one index into a sequence of size {0}", count);
  return given->front() < 0 ? given->front() + count : given->front();
}

LogicalResult importEmpty(Node &node) {
  auto type = static_cast<DataType>(std::clamp<int64_t>(node.getInt("dtype", 1), 0, maxSize));
  if (!getComputedType(node.builder.getContext(), type))
    return node.refuse("the type {0} is not supported", toString(type));
  return node.yield(buildSequence(node, {}), type);
}

LogicalResult importConstruct(Node &node) {
  return node.yield(
      buildSequence(node, SmallVector<Value>(node.inputs.begin(), node.inputs.end())));
}

LogicalResult importInsert(Node &node, SmallVector<Value> &items) {
  FailureOr<int64_t> position = getPosition(node, 2, std::ssize(items), std::ssize(items));
  if (failed(position))
    return failure();
  items.insert(items.begin() + *position, node[1]);
  return node.yield(buildSequence(node, items));
}

LogicalResult importErase(Node &node, SmallVector<Value> &items) {
  FailureOr<int64_t> position = getPosition(node, 1, std::ssize(items), std::ssize(items) - 1);
  if (failed(position))
    return failure();
  items.erase(items.begin() + *position);
  return node.yield(buildSequence(node, items));
}

LogicalResult importLength(Node &node, SmallVector<Value> &items) {
  return node.yield(buildCount(node, std::ssize(items)), DataType::Int64);
}

LogicalResult importAt(Node &node, SmallVector<Value> &items) {
  const Elements *known = node.findKnown(1);
  bool isFixed = known && llvm::all_of(*known, llvm::IsaPred<IntegerAttr>);
  // Tensors of one shape can be picked from at run time.
  if (!isFixed && !items.empty() && product(node[1].shape()) == 1 &&
      llvm::all_equal(ValueRange(items).getTypes())) {
    for (Value &item : items)
      item = node.replaceAxes(item, 0, 0, Dim(1));
    FailureOr<Value> picked = gather(node, buildConcat(node.builder, node.loc, items, 0),
                                     node.reshape(node[1], {}), 0, known);
    return failed(picked) ? failure() : node.yield(*picked);
  }
  FailureOr<int64_t> position = getPosition(node, 1, std::ssize(items), std::ssize(items) - 1);
  return failed(position) ? failure() : node.yield(items[*position]);
}

LogicalResult importConcat(Node &node, SmallVector<Value> &items) {
  if (items.empty())
    return node.refuseMisfit("the sequence has the size 0");
  bool stacks = node.getFlag("new_axis");
  Shape first = getShape(items.front());
  FailureOr<int64_t> axis = node.getAxis(0, std::ssize(first) + stacks);
  if (failed(axis) || failed(node.requireAttribute("axis")))
    return failure();
  for (Value &item : items) {
    if (getRank(item) != std::ssize(first))
      return node.refuseImpossible("cannot join the shapes {0} and {1}", first, getShape(item));
    if (stacks)
      item = node.replaceAxes(item, *axis, *axis, Dim(1));
  }
  return node.yield(node.concatenate(items, *axis));
}

/// Parts of one size, of which the last may be smaller.
FailureOr<Shape> getEvenSizes(Node &node, const Dim &length, const Dim &each) {
  if (failed(node.checkSizes(each, "split", 1)))
    return failure();
  FailureOr<Axes> count = node.checkStatic(length.ceilDiv(each), "the sequence's length");
  if (failed(count))
    return failure();
  if (count->front() > maxSequenceItems)
    return node.refuse("a sequence of more than {0} tensors is not supported", maxSequenceItems);
  Shape sizes;
  for (int64_t part : llvm::seq(count->front()))
    sizes.push_back(Dim::min(each, length - each * part));
  return sizes;
}

LogicalResult importSplit(Node &node) {
  FailureOr<int64_t> axis = node.getAxis(0, node[0].rank());
  bool dropsAxis = !node.getFlag("keepdims", true) && !node.has(1);
  FailureOr<Shape> sizes = node.has(1) ? node.knownDims(1, "split") : Shape{1};
  if (failed(axis) || failed(sizes))
    return failure();
  Dim length = node[0].size(*axis), start;
  if (!node.has(1) || node[1].rank() == 0)
    sizes = getEvenSizes(node, length, sizes->front());
  if (failed(sizes) || failed(node.checkSizes(*sizes, "split")))
    return failure();
  if (!node.assume({Relation::Equal, length, std::accumulate(sizes->begin(), sizes->end(), Dim())}))
    return node.refuseImpossible("the sizes {0} do not add up to {1}", *sizes, length);
  SmallVector<Value> items;
  for (const Dim &size : *sizes) {
    Value item = node.slice(node[0], *axis, start, size);
    items.push_back(dropsAxis ? node.replaceAxes(item, *axis, *axis + 1, {}) : item);
    start += size;
  }
  return node.yield(buildSequence(node, items));
}

bool hasElement(Node &node) { return node.has(0) && !isa<NoneType>(node[0].value.getType()); }

LogicalResult importOptional(Node &node) {
  node.ignore({"type"});
  if (node.has(0))
    return node.yield(node[0]);
  return node.yield(buildEmptyOptional(node), DataType::Undefined);
}

LogicalResult importHasElement(Node &node) {
  return node.yield(node.scalar(node.builder.getI1Type(), hasElement(node)), DataType::Bool);
}

LogicalResult importGetElement(Node &node) {
  return hasElement(node) ? node.yield(node[0]) : node.refuse("the optional is empty");
}

} // namespace

void addSequenceOperators(OperatorTable &table) {
  table.add("SequenceEmpty", importEmpty);
  table.add("SequenceConstruct", importConstruct);
  table.add("SequenceInsert", onItems(importInsert));
  table.add("SequenceErase", onItems(importErase));
  table.add("SequenceLength", onItems(importLength));
  table.add("SequenceAt", onItems(importAt));
  table.add("ConcatFromSequence", onItems(importConcat));
  table.add("SplitToSequence", importSplit);
  table.add("Optional", importOptional);
  table.add("OptionalHasElement", importHasElement);
  table.add("OptionalGetElement", importGetElement);
}

} // namespace inlay::onnx_import
