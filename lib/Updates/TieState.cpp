// Applies --state: ties a graph's outputs to its inputs, by their names.
#include "BranchedState.h"
#include "inlay/Dialect/Inlay/ControlFlow.h"
#include "inlay/Dialect/Inlay/Names.h"
#include "inlay/Dialect/Inlay/State.h"
#include "inlay/Updates/Passes.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/Regex.h"

namespace inlay {

#define GEN_PASS_DEF_TIESTATEPASS
#include "inlay/Updates/Passes.h.inc"

llvm::Expected<StateGlob> StateGlob::parse(StringRef text) {
  auto [input, output] = text.split('=');
  if (input.empty() || output.empty() || input.count('*') != output.count('*'))
    return llvm::createStringError("--state '" + text +
                                   "' must be INPUT=OUTPUT, with as many * in one as in the other, "
                                   "such as 'past_key_values.*=present.*'");
  return StateGlob{input.str(), output.str()};
}

static LogicalResult refuse(MLIRContext *context, const StateGlob &glob, const Twine &problem) {
  return emitError(UnknownLoc::get(context),
                   "--state '" + glob.input + "=" + glob.output + "' " + problem);
}

/// The name of the output for `input`, if the glob matches that.
static std::optional<std::string> findPartner(const StateGlob &glob, StringRef input) {
  SmallVector<std::string> literals;
  for (StringRef literal : llvm::split(glob.input, '*'))
    literals.push_back(llvm::Regex::escape(literal));
  SmallVector<StringRef> matches;
  if (!llvm::Regex("^" + llvm::join(literals, "(.*)") + "$").match(input, &matches))
    return std::nullopt;
  std::string output;
  size_t star = 0;
  for (char letter : glob.output)
    output += letter == '*' ? matches[++star].str() : std::string(1, letter);
  return output;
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

/// A graph computes on a cache of 16-bit floats in f32, so each execution would convert the whole
/// cache twice. No caller sees state, so this makes it f32 and removes both conversions.
static void keepWide(BlockArgument before, OpOperand &after) {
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
}

/// Why `after`, whose shape is not that of `before`, cannot be its next value; or nothing.
static std::string findGrowthProblem(Value before, Value after) {
  std::optional<int64_t> axis = findGrowthAxis(before, after);
  if (!axis)
    return llvm::formatv("the output must have the input's shape, or be a Concat that starts with "
                         "the input, but {0} becomes {1}",
                         toString(getShape(before)), toString(getShape(after)));
  // A cache that cannot be empty would start with rows of zeros, which attention would read.
  Dim length = getShape(before)[*axis];
  if (!getSoleSymbol(length) || length.lowerBound() != 0)
    return llvm::formatv("it grows along axis {0}, so the size there must be a range that starts "
                         "at 0, as with --dim NAME=0:511, but it is {1}",
                         *axis, length.str());
  return "";
}

/// Looks through the narrowing of a cache of 16-bit floats.
static bool isFilledOnce(func::FuncOp graph, unsigned result) {
  Value after = graph.front().getTerminator()->getOperand(result);
  Operation *source = after.getDefiningOp();
  return BranchedState::isFilledOnce(isConversion<arith::TruncFOp>(source) ? source->getOperand(0)
                                                                           : after);
}

/// Returns why it cannot be done, or nothing.
static std::string tryToTie(func::FuncOp graph, unsigned argument, unsigned result,
                            BranchedState &branched) {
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
    keepWide(before, after);
    std::string problem;
    if (BranchedState::isFromBranch(after.get()))
      problem = BranchedState::isFilledOnce(after.get()) ? branched.tieFilledOnce(before, after)
                                                         : branched.tieGrowing(before, after);
    if (problem.empty() && before.getType() != after.get().getType())
      problem = findGrowthProblem(before, after.get());
    if (!problem.empty())
      return problem;
    graph.setType(FunctionType::get(graph.getContext(), graph.front().getArgumentTypes(),
                                    after.getOwner()->getOperandTypes()));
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

namespace {

class StateTier {
public:
  explicit StateTier(ArrayRef<StateGlob> globs) : globs(globs), isUsed(globs.size()) {}

  LogicalResult tie(func::FuncOp graph) {
    std::vector<std::string> outputs;
    for (unsigned result : llvm::seq(graph.getNumResults()))
      outputs.push_back(getOutputName(graph, result));
    std::vector<Request> requests, filledOnce;
    for (unsigned argument : llvm::seq(graph.getNumArguments())) {
      if (graph.getArgAttr(argument, stateAttr))
        continue;
      std::string input = getInputName(graph, argument);
      allInputs.push_back(input);
      for (auto [index, glob] : llvm::enumerate(globs)) {
        std::optional<std::string> output = findPartner(glob, input);
        if (!output)
          continue;
        isUsed[index] = true;
        Request request = {&glob, argument, *output};
        request.result = llvm::find(outputs, *output) - outputs.begin();
        if (request.result == outputs.size())
          return refuseTie(graph, request,
                           "there is no such output; the outputs are " + abridge(outputs));
        (isFilledOnce(graph, request.result) ? filledOnce : requests).push_back(request);
      }
    }
    BranchedState branched;
    for (const Request &request : llvm::concat<Request>(requests, filledOnce))
      if (std::string problem = tryToTie(graph, request.argument, request.result, branched);
          !problem.empty())
        return refuseTie(graph, request, problem);
    branched.cleanUp();
    return verifyState(graph);
  }

  LogicalResult checkAllAreUsed(MLIRContext *context) const {
    for (auto [index, glob] : llvm::enumerate(globs))
      if (!isUsed[index])
        return refuse(context, glob, "matches no input; the inputs are " + abridge(allInputs));
    return success();
  }

private:
  struct Request {
    const StateGlob *glob;
    unsigned argument;
    std::string output;
    unsigned result = 0;
  };

  static LogicalResult refuseTie(func::FuncOp graph, const Request &request, StringRef problem) {
    return refuse(graph.getContext(), *request.glob,
                  llvm::formatv("cannot tie '{0}' to '{1}' in the graph '{2}': {3}", request.output,
                                getInputName(graph, request.argument), graph.getName(), problem));
  }

  ArrayRef<StateGlob> globs;
  std::vector<bool> isUsed;
  std::vector<std::string> allInputs;
};

struct TieState : impl::TieStatePassBase<TieState> {
  using Base::Base;

  void runOnOperation() override {
    std::vector<StateGlob> globs;
    for (const std::string &text : states)
      if (llvm::Error error = StateGlob::parse(text).moveInto(globs.emplace_back())) {
        emitError(UnknownLoc::get(&getContext()), llvm::toString(std::move(error)));
        return signalPassFailure();
      }
    StateTier tier(globs);
    for (func::FuncOp graph : getOperation().getOps<func::FuncOp>())
      if (!graph.isExternal() && failed(tier.tie(graph)))
        return signalPassFailure();
    if (failed(tier.checkAllAreUsed(&getContext())))
      signalPassFailure();
  }
};

} // namespace
} // namespace inlay
