// If. Where a result's size differs between the branches, each branch pads the result to the larger
// size and also yields the real size. A slice after the `inlay.if` removes the padding.
#include "Subgraph.h"

namespace inlay::onnx_import {
namespace {

struct Branch {
  Block *block = nullptr;
  /// Empty for a branch that can only fail.
  std::optional<Tensors> outputs;
  /// The outputs, with each sequence's tensors in its place.
  SmallVector<Value> leaves;
};

class BranchImporter {
public:
  explicit BranchImporter(const Control &control) : control(control), node(control.node) {}

  LogicalResult run(Value condition, const onnx::Graph &thenGraph, const onnx::Graph &elseGraph) {
    auto body = [&](bool isThen) -> std::optional<BodyResults> {
      if (failed(importBranch(isThen ? thenGraph : elseGraph, branches[isThen ? 0 : 1])))
        return std::nullopt;
      if (isThen)
        return BodyResults();
      if (failed(compareBranches()))
        return std::nullopt;
      {
        OpBuilder::InsertionGuard guard(node.builder);
        auto end = cast<EndOp>(branches[0].block->back());
        node.builder.setInsertionPoint(end);
        end.getValuesMutable().assign(finish(branches[0]));
      }
      return BodyResults{finish(branches[1])};
    };
    std::optional<SmallVector<Value>> results = buildIf(node.builder, node.loc, condition, body);
    if (!results)
      return failure();
    yieldResults(*results);
    return success();
  }

private:
  /// A result's padded shape, and the least size of each axis that varies.
  struct PaddedResult {
    Shape shape;
    Type element;
    SmallVector<std::pair<size_t, int64_t>> varying;
  };

  LogicalResult importBranch(const onnx::Graph &graph, Branch &branch) {
    branch.block = node.builder.getBlock();
    FailureOr<Tensors> outputs = control.call(graph, {});
    if (failed(outputs)) {
      // A misfit is the model's own failure, and only if the branch is taken.
      if (node.getRefusal().kind != ErrorKind::Misfit ||
          (&branch != branches.data() && !branches[0].outputs))
        return failure();
      branch.block->clear();
      buildFailure(node,
                   "it took a branch that does not fit the inputs: " + control.retract().message);
      return success();
    }
    for (const Tensor &output : *outputs) {
      control.importer.noteUse(output);
      llvm::append_range(branch.leaves,
                         isTensor(output) ? SmallVector<Value>{output} : getItems(output));
    }
    branch.outputs = *outputs;
    return success();
  }

  const Branch &getWorking(size_t preferred) const {
    return branches[branches[preferred].outputs ? preferred : 1 - preferred];
  }

  LogicalResult compareBranches() {
    const Branch &first = getWorking(0), &second = getWorking(1);
    outputs = first.outputs.value_or(Tensors());
    auto isAlike = [](const Tensor &a, const Tensor &b) {
      return a.type == b.type && a.value.getType().getTypeID() == b.value.getType().getTypeID() &&
             (isTensor(a) || getItems(a).size() == getItems(b).size());
    };
    if (!llvm::equal(outputs, second.outputs.value_or(Tensors()), isAlike))
      return node.refuse("its branches must give the same types, and sequences of one length");
    for (auto [a, b] : llvm::zip_equal(first.leaves, second.leaves)) {
      if (getRank(a) != getRank(b))
        return node.refuse("results of different ranks, {0} and {1}, are not supported unless the "
                           "condition is known when compiling",
                           toString(getShape(a)), toString(getShape(b)));
      PaddedResult &padded =
          paddedResults.emplace_back(PaddedResult{getShape(a), getElementTypeOrSelf(a), {}});
      for (auto [axis, size, other] : llvm::enumerate(padded.shape, getShape(b))) {
        bool isFoundInside = isBoundIn(*first.block, size) || isBoundIn(*second.block, other);
        if (size == other && !isFoundInside)
          continue;
        padded.varying.emplace_back(
            axis, std::max<int64_t>(std::min(size.lowerBound(), other.lowerBound()), 0));
        size = isFoundInside ? std::max(size.upperBound(), other.upperBound())
                             : Dim::max(Dim::max(size, other), 0);
      }
    }
    return success();
  }

  /// Each result, followed by its sizes that vary.
  SmallVector<Value> finish(const Branch &branch) {
    SmallVector<Value> values;
    for (auto [at, padded] : llvm::enumerate(paddedResults)) {
      Value leaf =
          branch.outputs ? branch.leaves[at] : buildZeros(node, padded.shape, padded.element);
      values.push_back(enlarge(node, leaf, padded.shape));
      for (size_t axis : llvm::make_first_range(padded.varying))
        values.push_back(buildCount(node, getShape(leaf)[axis]));
    }
    return values;
  }

  /// Sizes that are equal in each branch get one symbol, so that they are known to be equal after.
  Dim getSize(size_t leaf, size_t axis, Value count, int64_t least) {
    auto [entry, isNew] =
        sizes.try_emplace(getShape(getWorking(0).leaves[leaf])[axis].str() + ", " +
                          getShape(getWorking(1).leaves[leaf])[axis].str());
    if (isNew)
      entry->second = bindSize(node, count, paddedResults[leaf].shape[axis], least);
    return entry->second;
  }

  void yieldResults(ArrayRef<Value> results) {
    SmallVector<Value> leaves;
    for (auto [at, padded] : llvm::enumerate(paddedResults)) {
      Value whole = results.consume_front();
      Shape shape = padded.shape;
      for (auto [axis, least] : padded.varying)
        shape[axis] = getSize(at, axis, results.consume_front(), least);
      leaves.push_back(getCorner(node, whole, shape));
    }
    ArrayRef<Value> rest = leaves;
    for (const Tensor &output : outputs) {
      size_t count = isTensor(output) ? 1 : getItems(output).size();
      Value value = isTensor(output)     ? rest.front()
                    : isSequence(output) ? buildSequence(node, rest.take_front(count))
                                         : buildEmptyOptional(node);
      node.outputs.push_back({value, output.type});
      rest = rest.drop_front(count);
    }
  }

  const Control &control;
  Node &node;
  std::array<Branch, 2> branches;
  Tensors outputs;
  SmallVector<PaddedResult> paddedResults;
  llvm::StringMap<Dim> sizes;
};

} // namespace

LogicalResult importIf(const Control &control) {
  Node &node = control.node;
  const onnx::Graph *thenGraph = control.getGraph("then_branch");
  const onnx::Graph *elseGraph = control.getGraph("else_branch");
  if (!thenGraph || !elseGraph || failed(checkInputs(node)))
    return failure();
  FailureOr<Value> condition = control.getScalar(node[0], DataType::Bool, "'cond'");
  if (failed(condition))
    return failure();
  std::optional<Dim> known = control.findKnown(*condition);
  if (!known)
    return BranchImporter(control).run(*condition, *thenGraph, *elseGraph);
  FailureOr<Tensors> outputs = control.call(*known != 0 ? *thenGraph : *elseGraph, {});
  node.outputs = outputs.value_or(Tensors());
  return outputs;
}

} // namespace inlay::onnx_import
