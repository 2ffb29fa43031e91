// The rules for tying a graph's result to its argument.
#include "inlay/Dialect/Inlay/State.h"

#include "inlay/Dialect/Inlay/ControlFlow.h"

#include "llvm/ADT/StringMap.h"

namespace inlay {

SmallVector<StateTie> getStateTies(func::FuncOp graph) {
  SmallVector<StateTie> ties;
  for (unsigned argument = 0; argument < graph.getNumArguments(); ++argument) {
    auto result = graph.getArgAttrOfType<IntegerAttr>(argument, stateAttr);
    if (!result)
      continue;
    StateTie &tie = ties.emplace_back();
    tie.argument = argument;
    tie.result = result.getInt();
    auto type = cast<RankedTensorType>(graph.getResultTypes()[tie.result]);
    Shape before = getShape(graph.getArgumentTypes()[argument]), after = getShape(type);
    if (auto *differing = llvm::mismatch(before, after).first; differing != before.end())
      tie.axis = differing - before.begin();
    if (auto length = graph.getArgAttrOfType<DimAttr>(argument, filledAtZeroAttr))
      tie.filledAtZero = length.getValue();
    for (Dim &size : after)
      size = size.upperBound();
    tie.storage = getTensorType(after, type.getElementType());
  }
  return ties;
}

std::optional<int64_t> findGrowthAxis(Value before, Value after) {
  if (auto concat = after.getDefiningOp<ConcatOp>())
    return concat.getInputs().front() == before ? std::optional<int64_t>(concat.getAxis())
                                                : std::nullopt;
  auto branch = after.getDefiningOp<IfOp>();
  if (!branch || !llvm::is_contained(branch.getCaptured(), before))
    return std::nullopt;
  size_t captured = llvm::find(branch.getCaptured(), before) - branch.getCaptured().begin();
  auto findIn = [&](Region &body) {
    return findGrowthAxis(body.getArgument(captured),
                          body.front().back().getOperand(cast<OpResult>(after).getResultNumber()));
  };
  std::optional<int64_t> axis = findIn(branch.getThenRegion());
  return axis == findIn(branch.getElseRegion()) ? axis : std::nullopt;
}

LogicalResult verifyState(func::FuncOp graph) {
  auto refuse = [&](unsigned argument) {
    auto name = graph.getArgAttrOfType<StringAttr>(argument, tensorNameAttr);
    return graph.emitError() << "the state '" << (name ? name.str() : std::to_string(argument))
                             << "' ";
  };
  DenseSet<uint64_t> tied;
  llvm::StringMap<Dim> nextLengths;
  for (BlockArgument before : graph.getArguments()) {
    unsigned number = before.getArgNumber();
    auto result = graph.getArgAttrOfType<IntegerAttr>(number, stateAttr);
    if (!result)
      continue;
    if (result.getValue().uge(graph.getNumResults()) || !tied.insert(result.getInt()).second)
      return refuse(number) << "must be tied to a result of its own, but is tied to " << result;
    Value after = graph.front().getTerminator()->getOperand(result.getInt());
    if (after.getType() == before.getType())
      continue;

    // The result extends the argument in place, so the old elements must keep their positions.
    std::optional<int64_t> axis = findGrowthAxis(before, after);
    std::optional<DimToken> length = axis ? getSoleSymbol(getShape(before)[*axis]) : std::nullopt;
    if (!axis || !length)
      return refuse(number)
             << "must keep its type, or be extended at the end of an axis whose size "
             << "is a symbol, but " << before.getType() << " becomes " << after.getType();
    Dim next = getShape(after)[*axis];
    if (const Dim &other = nextLengths.try_emplace(length->name, next).first->second; other != next)
      return refuse(number) << "makes '" << length->name << "' " << next.str()
                            << ", and other state makes it " << other.str();
  }
  for (const StateTie &tie : getStateTies(graph)) {
    std::optional<DimToken> length = getSoleSymbol(tie.filledAtZero.value_or(0));
    if (tie.filledAtZero &&
        (tie.axis || !length || length->lower != 0 || !nextLengths.contains(length->name)))
      return refuse(tie.argument)
             << "is filled once, so it must keep its type, and name the length "
             << "of other state that grows from 0";
  }
  // If the size of another axis depended on a growing length, stored elements would have to move.
  for (const StateTie &tie : getStateTies(graph))
    for (auto [axis, size] : llvm::enumerate(getShape(graph.getArgument(tie.argument))))
      for (StringRef length : nextLengths.keys())
        if (tie.axis != static_cast<int64_t>(axis) && mentionsSymbol(size, length))
          return refuse(tie.argument) << "does not grow along axis " << axis
                                      << ", whose size depends on the length '" << length << "'";
  return success();
}

} // namespace inlay
