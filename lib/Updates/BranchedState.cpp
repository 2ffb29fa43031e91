// The importer pads a result whose size differs between the bodies, and slices it afterwards. For
// state that is undone, and guards on the cache's length make the two bodies agree instead.
#include "BranchedState.h"

#include "inlay/Dialect/Inlay/ControlFlow.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/IR/Matchers.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringSet.h"
#include "llvm/Support/FormatVariadic.h"

namespace inlay {
namespace {

/// A result of a branch, and what it is in each body without the padding.
struct Unpadded {
  IfOp branch;
  OpResult result;
  std::array<Value, 2> values;
};

} // namespace

static OpOperand &getEnd(OpResult result, size_t body) {
  return result.getOwner()->getRegion(body).front().getTerminator()->getOpOperand(
      result.getResultNumber());
}

/// The tensor that a map does nothing but pad at its ends; or else the map's result itself.
static Value skipPadding(Value padded) {
  auto map = padded.getDefiningOp<MapOp>();
  if (!map || map->getNumOperands() != 1)
    return padded;
  auto extract = map.getBody()->back().getOperand(0).getDefiningOp<ExtractOp>();
  if (!extract || std::ssize(extract.getIndices()) != getRank(padded))
    return padded;
  for (auto [axis, position] : llvm::enumerate(extract.getIndices()))
    if (auto index = position.getDefiningOp<IndexOp>(); !index || index.getAxis() != axis)
      return padded;
  return map->getOperand(0);
}

/// The size that a tensor of one integer holds, if that is all that it does.
static std::optional<Dim> getHeldSize(Value count) {
  while (auto reshape = count.getDefiningOp<ReshapeOp>())
    count = reshape.getInput();
  if (APInt number; matchPattern(count, m_ConstantInt(&number)))
    return number.getSExtValue();
  auto map = count.getDefiningOp<MapOp>();
  Value element = map ? map.getBody()->back().getOperand(0) : Value();
  while (element && isa_and_present<arith::IndexCastOp>(element.getDefiningOp()))
    element = element.getDefiningOp()->getOperand(0);
  auto size = element ? element.getDefiningOp<DimOp>() : DimOp();
  return size ? std::optional(size.getValue().getValue()) : std::nullopt;
}

/// What a size of the slice of a padded result is after this body has run.
static std::optional<Dim> getSizeAfter(IfOp branch, size_t body, const Dim &size,
                                       const Dim &padded) {
  if (size == padded)
    return size;
  for (OpResult count : branch.getResults())
    for (Operation *user : count.getUsers())
      if (auto bind = dyn_cast<BindOp>(user);
          bind && size == Dim::min(bind.getSymbol().getValue(), padded))
        return getHeldSize(getEnd(count, body).get());
  return size;
}

static std::optional<Unpadded> findUnpadded(Value after) {
  auto slice = after.getDefiningOp<SliceOp>();
  Value whole = slice ? slice.getInput() : after;
  auto branch = whole.getDefiningOp<IfOp>();
  if (!branch)
    return std::nullopt;
  if (slice && (!llvm::all_of(slice.getStarts().getDims(), [](const Dim &at) { return at == 0; }) ||
                !llvm::all_of(slice.getSteps(), [](int64_t step) { return step == 1; })))
    return std::nullopt;
  Unpadded found = {branch, cast<OpResult>(whole), {}};
  for (auto [body, value] : llvm::enumerate(found.values)) {
    value = getEnd(found.result, body).get();
    if (slice)
      value = skipPadding(value);
    for (auto [inside, outside, padded] :
         llvm::zip_equal(getShape(value), getShape(after), getShape(whole)))
      if (getSizeAfter(branch, body, outside, padded) != inside)
        return std::nullopt;
  }
  return found;
}

static bool isEmpty(Value tensor) { return product(getShape(tensor)) == 0; }

bool BranchedState::isFromBranch(Value after) { return findUnpadded(after).has_value(); }

bool BranchedState::isFilledOnce(Value after) {
  std::optional<Unpadded> found = findUnpadded(after);
  return found && llvm::count_if(found->values, isEmpty) == 1;
}

/// A tensor of the graph as a body sees it. It is captured if it was not.
static Value capture(IfOp branch, size_t body, Value tensor) {
  size_t number = llvm::find(branch.getCaptured(), tensor) - branch.getCaptured().begin();
  if (number == branch.getCaptured().size()) {
    branch.getCapturedMutable().append(tensor);
    for (Region &region : branch->getRegions())
      region.addArgument(tensor.getType(), tensor.getLoc());
  }
  return branch->getRegion(body).getArgument(number);
}

static void addGuard(IfOp branch, size_t body, Relation relation, const Dim &length, int64_t bound,
                     StringRef remedy) {
  auto builder = OpBuilder::atBlockBegin(&branch->getRegion(body).front());
  GuardOp::create(builder, branch.getLoc(), relation, builder.getAttr<DimAttr>(length),
                  builder.getAttr<DimAttr>(Dim(bound)), builder.getStringAttr("a cached length"),
                  builder.getStringAttr(remedy));
}

/// Makes the branch give `found.values`, and the graph return that.
static std::string replaceResult(Unpadded &found, OpOperand &after) {
  if (!after.get().hasOneUse() || !found.result.hasOneUse())
    return "it comes from a branch, so nothing else may use it";
  for (auto [body, value] : llvm::enumerate(found.values))
    getEnd(found.result, body).set(value);
  found.result.setType(found.values[0].getType());
  if (Operation *slice = after.get().getDefiningOp(); slice != found.branch) {
    after.set(found.result);
    slice->erase();
  }
  return "";
}

std::string BranchedState::tieGrowing(BlockArgument before, OpOperand &after) {
  Unpadded found = findUnpadded(after.get()).value_or(Unpadded());
  std::array<std::optional<int64_t>, 2> axes;
  for (auto [body, axis] : llvm::enumerate(axes))
    axis = findGrowthAxis(capture(found.branch, body, before), found.values[body]);
  size_t longer = axes[0] ? 0 : 1, other = 1 - longer;
  std::optional<int64_t> axis = axes[longer];
  if (!axis)
    return "a branch must give a Concat that starts with the input, or an empty tensor";

  Shape next = getShape(found.values[longer]), needed = next;
  Dim length = getShape(before)[*axis];
  if (!axes[other])
    needed[*axis] = next[*axis] - length;
  if (getShape(found.values[other]) != needed)
    return llvm::formatv("one branch makes it {0}, so the other must give {1}, but gives {2}",
                         toString(next), toString(needed), toString(getShape(found.values[other])));
  Branch &branch = branches[found.branch];
  if (!axes[other]) {
    // While the cache is empty, to replace it is to extend it.
    if (!llvm::is_contained(branch.restarted[other], length)) {
      branch.restarted[other].push_back(length);
      addGuard(found.branch, other, Relation::AtMost, length, 0,
               "this branch starts the cache anew, so reset the state first, or take the branch "
               "that uses the cache");
    }
    OpBuilder builder(getEnd(found.result, other).getOwner());
    found.values[other] =
        buildConcat(builder, found.branch.getLoc(),
                    {capture(found.branch, other, before), found.values[other]}, *axis);
  }
  return replaceResult(found, after);
}

std::string BranchedState::tieFilledOnce(BlockArgument before, OpOperand &after) {
  Unpadded found = findUnpadded(after.get()).value_or(Unpadded());
  size_t keeping = isEmpty(found.values[0]) ? 0 : 1, filling = 1 - keeping;
  Branch &branch = branches[found.branch];
  if (branch.restarted[filling].empty())
    return "one branch leaves it as it is, so the cache that the other starts must be state too";
  Shape has = getShape(before), gets = getShape(found.values[filling]);
  if (has != gets) {
    std::string problem =
        llvm::formatv("it is {0}, and a branch fills it with {1}", toString(has), toString(gets));
    for (auto [size, wanted] : llvm::zip(has, gets))
      if (std::optional<DimToken> symbol = getSoleSymbol(size); symbol && size != wanted) {
        std::optional<DimToken> other = getSoleSymbol(wanted);
        std::string flag = symbol->name + "=" + (other ? other->name + "+0" : wanted.describe());
        return problem + "; make those equal with --dim '" +
               llvm::join(llvm::split(flag, '\''), R"('\'')") + "'";
      }
    return problem + "; make those equal with --dim";
  }
  found.values[keeping] = capture(found.branch, keeping, before);
  // It has one place, which the run that fills it overwrites.
  if (!before.hasOneUse() || !capture(found.branch, filling, before).use_empty())
    return "one branch leaves it as it is, so that branch alone may read it";

  const Dim &length = branch.restarted[filling].front();
  if (!std::exchange(branch.needsFilled[keeping], true))
    addGuard(found.branch, keeping, Relation::AtLeast, length, 1,
             "this branch reads state that the other computes, so take the other first, or write "
             "the state");
  cast<func::FuncOp>(before.getOwner()->getParentOp())
      .setArgAttr(before.getArgNumber(), filledAtZeroAttr,
                  DimAttr::get(before.getContext(), length));
  return replaceResult(found, after);
}

/// The symbols that a graph has in its types and attributes, other than where they are bound.
static llvm::StringSet<> findUsedSymbols(Operation *graph) {
  llvm::StringSet<> names;
  auto add = [&](ArrayRef<Dim> dims) {
    for (const Dim &dim : dims)
      for (const DimToken &token : dim.postfix())
        names.insert(token.name);
  };
  AttrTypeWalker walker;
  walker.addWalk([&](DimAttr dim) { add(dim.getValue()); });
  walker.addWalk([&](DimsAttr dims) { add(dims.getDims()); });
  graph->walk([&](Operation *op) {
    for (Type type : op->getResultTypes())
      if (isa<RankedTensorType>(type))
        add(getShape(type));
    if (op != graph && !isa<BindOp>(op))
      walker.walk(op->getAttrDictionary());
  });
  return names;
}

static void removeUnusedResults(IfOp branch) {
  SmallVector<Value> used = llvm::filter_to_vector(
      ValueRange(branch.getResults()), [](Value result) { return !result.use_empty(); });
  for (auto [number, body] : llvm::enumerate(branch->getRegions())) {
    cast<EndOp>(body.front().back())
        .getValuesMutable()
        .assign(llvm::map_to_vector(
            used, [&](Value result) { return getEnd(cast<OpResult>(result), number).get(); }));
    for (Operation &op : llvm::make_early_inc_range(llvm::reverse(body.front())))
      if (isOpTriviallyDead(&op))
        op.erase();
  }
  OpBuilder builder(branch);
  auto rest = IfOp::create(builder, branch.getLoc(), ValueRange(used).getTypes(),
                           branch.getCondition(), branch.getCaptured());
  for (auto [from, to] : llvm::zip_equal(branch->getRegions(), rest->getRegions()))
    to.takeBody(from);
  for (auto [from, to] : llvm::zip_equal(used, rest.getResults()))
    from.replaceAllUsesWith(to);
  branch.erase();
}

void BranchedState::cleanUp() {
  for (IfOp branch : llvm::make_first_range(branches)) {
    llvm::StringSet<> used = findUsedSymbols(branch->getParentOp());
    for (Operation *user : SmallVector<Operation *>(branch->getUsers()))
      if (auto bind = dyn_cast<BindOp>(user);
          bind && getHeldSize(getEnd(cast<OpResult>(bind.getValue()), 0).get()) &&
          getHeldSize(getEnd(cast<OpResult>(bind.getValue()), 1).get()) &&
          !used.contains(getSoleSymbol(bind.getSymbol().getValue()).value_or(DimToken()).name))
        bind.erase();
    removeUnusedResults(branch);
  }
  branches.clear();
}

} // namespace inlay
