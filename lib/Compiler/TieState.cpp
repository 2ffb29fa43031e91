// Applies --state: ties a graph's outputs to its inputs, by their names.
#include "TieState.h"

#include "inlay/Dialect/ControlFlow.h"
#include "inlay/Dialect/State.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/Regex.h"

namespace inlay {

llvm::Expected<StatePattern> StatePattern::parse(StringRef text) {
  auto [input, output] = text.split('=');
  if (input.empty() || output.empty() || input.count('*') != output.count('*'))
    return llvm::createStringError("--state '" + text +
                                   "' must be INPUT=OUTPUT, with as many * in one as in the other, "
                                   "such as 'past_key_values.*=present.*'");
  return StatePattern{input.str(), output.str()};
}

static llvm::Error refuse(const StatePattern &pattern, const Twine &problem) {
  return llvm::createStringError("--state '" + pattern.input + "=" + pattern.output + "' " +
                                 problem);
}

/// The name of the output for `input`, if the pattern matches that.
static std::optional<std::string> findPartner(const StatePattern &pattern, StringRef input) {
  SmallVector<std::string> literals;
  for (StringRef literal : llvm::split(pattern.input, '*'))
    literals.push_back(llvm::Regex::escape(literal));
  SmallVector<StringRef> matches;
  if (!llvm::Regex("^" + llvm::join(literals, "(.*)") + "$").match(input, &matches))
    return std::nullopt;
  std::string output;
  size_t star = 0;
  for (char letter : pattern.output)
    output += letter == '*' ? matches[++star].str() : std::string(1, letter);
  return output;
}

static std::string getName(DictionaryAttr attributes, StringRef role, unsigned number) {
  auto given = attributes ? attributes.getAs<StringAttr>(tensorNameAttr) : nullptr;
  return given ? given.str() : (role + Twine(number)).str();
}

static std::string abridge(ArrayRef<std::string> names) {
  constexpr size_t shown = 5;
  if (names.empty())
    return "none";
  std::string text = "'" + llvm::join(names.take_front(shown), "', '") + "'";
  return names.size() > shown ? text + " and " + std::to_string(names.size() - shown) + " more"
                              : text;
}

/// Whether it is a map that does nothing but convert its input.
template <typename CastOp>
static bool isConversion(Operation *op) {
  auto map = dyn_cast_if_present<MapOp>(op);
  if (!map || map->getNumOperands() != 1 || map.getBody()->getOperations().size() != 2 ||
      getShape(map->getOperand(0)) != getShape(map.getResult()))
    return false;
  auto conversion = map.getBody()->back().getOperand(0).getDefiningOp<CastOp>();
  return conversion && isa<BlockArgument>(conversion.getIn());
}

/// A cache of 16-bit floats is computed in f32, and would be converted whole in each execution. No
/// caller sees it, so it can stay in f32.
static void keepWide(func::FuncOp graph, BlockArgument before, OpOperand &after) {
  Operation *widen = before.hasOneUse() ? *before.user_begin() : nullptr;
  Operation *narrow = after.get().getDefiningOp();
  if (!isConversion<arith::ExtFOp>(widen) || !isConversion<arith::TruncFOp>(narrow))
    return;
  before.setType(widen->getResult(0).getType());
  widen->getResult(0).replaceAllUsesWith(before);
  widen->erase();
  after.set(narrow->getOperand(0));
  if (narrow->use_empty())
    narrow->erase();
  graph.setType(FunctionType::get(graph.getContext(), graph.front().getArgumentTypes(),
                                  after.getOwner()->getOperandTypes()));
}

/// Why `after`, whose shape is not that of `before`, cannot be its next value; or nothing.
static std::string findGrowthProblem(Value before, Value after) {
  auto concat = after.getDefiningOp<ConcatOp>();
  if (!concat || concat.getInputs().front() != before)
    return llvm::formatv("the output must have the input's shape, or be a Concat that starts with "
                         "the input, but {0} becomes {1}",
                         toString(getShape(before)), toString(getShape(after)));
  // Otherwise the first execution would find zeros there, and attend to them.
  Dim length = getShape(before)[concat.getAxis()];
  if (!getSoleSymbol(length) || length.lowerBound() != 0)
    return llvm::formatv("it grows along axis {0}, so the size there must be a range that starts "
                         "at 0, as with --dim NAME=0:511, but it is {1}",
                         concat.getAxis(), length.str());
  return "";
}

/// Returns why it cannot be done, or nothing.
static std::string tryToTie(func::FuncOp graph, unsigned argument, unsigned result) {
  BlockArgument before = graph.getArgument(argument);
  OpOperand &after = graph.front().getTerminator()->getOpOperand(result);
  if (graph.getArgAttr(argument, stateAttr))
    return "the input is tied already";
  auto number = Builder(graph).getI64IntegerAttr(result);
  for (unsigned other : llvm::seq(graph.getNumArguments()))
    if (graph.getArgAttr(other, stateAttr) == number)
      return "the output is tied to another input";
  if (getElementTypeOrSelf(before) != getElementTypeOrSelf(after.get()) ||
      graph.getArgAttr(argument, unsignedAttr) != graph.getResultAttr(result, unsignedAttr))
    return "their element types differ";
  if (before.getType() != after.get().getType()) {
    keepWide(graph, before, after);
    if (std::string problem = findGrowthProblem(before, after.get()); !problem.empty())
      return problem;
  }
  Operation *source = after.get().getDefiningOp();
  Operation *inner =
      isConversion<arith::TruncFOp>(source) ? source->getOperand(0).getDefiningOp() : nullptr;
  if (after.get() == before ||
      (isConversion<arith::ExtFOp>(inner) && inner->getOperand(0) == before))
    return "the output is the input itself, so it would stay zeros for ever";
  graph.setArgAttr(argument, stateAttr, number);
  return "";
}

llvm::Error StateTier::tie(func::FuncOp graph) {
  std::vector<std::string> outputs;
  for (unsigned result : llvm::seq(graph.getNumResults()))
    outputs.push_back(getName(graph.getResultAttrDict(result), "output", result));
  for (unsigned argument : llvm::seq(graph.getNumArguments())) {
    if (graph.getArgAttr(argument, stateAttr))
      continue;
    std::string input = getName(graph.getArgAttrDict(argument), "input", argument);
    allInputs.push_back(input);
    for (auto [index, pattern] : llvm::enumerate(patterns)) {
      std::optional<std::string> output = findPartner(pattern, input);
      if (!output)
        continue;
      isUsed[index] = true;
      auto found = llvm::find(outputs, *output);
      std::string problem = found == outputs.end()
                                ? "there is no such output; the outputs are " + abridge(outputs)
                                : tryToTie(graph, argument, found - outputs.begin());
      if (!problem.empty())
        return refuse(pattern, llvm::formatv("cannot tie '{0}' to '{1}' in the graph '{2}': {3}",
                                             *output, input, graph.getName(), problem));
    }
  }
  return llvm::Error::success();
}

llvm::Error StateTier::checkAllAreUsed() const {
  for (auto [index, pattern] : llvm::enumerate(patterns))
    if (!isUsed[index])
      return refuse(pattern, "matches no input; the inputs are " + abridge(allInputs));
  return llvm::Error::success();
}

} // namespace inlay
