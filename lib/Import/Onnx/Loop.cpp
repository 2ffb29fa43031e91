// Loop. What its body does to the condition and to the carried shapes shows only when it is
// imported, so the importer assumes the simplest and starts again when it learns better.
#include "../Inputs.h"
#include "Subgraph.h"

namespace inlay::onnx_import {
namespace {

class LoopImporter {
public:
  LoopImporter(const Control &control, const onnx::Graph &body)
      : control(control), node(control.node), body(body),
        initial(llvm::drop_begin(node.inputs, 2)) {}

  LogicalResult run() {
    if (failed(readLimits()))
      return failure();
    if (llvm::all_of(initial, isTensor) && succeeded(learnAndBuild()))
      return success();
    if (succeeded(unroll()))
      return success();
    // The reason why it cannot be an `inlay.loop` is more useful than the reason why it cannot be
    // unrolled.
    if (refusal)
      node.refusal = refusal;
    return failure();
  }

private:
  LogicalResult learnAndBuild() {
    for (const Tensor &tensor : initial)
      growth.emplace_back(tensor.rank(), 0);
    do {
      hasLearned = false;
      if (succeeded(buildNative()))
        return success();
      refusal = control.retract();
    } while (hasLearned);
    return failure();
  }

  bool hasStacks() const { return body.outputs.size() > 1 + initial.size(); }
  bool grows() const {
    return llvm::any_of(growth, [](const Shape &steps) { return steps != Shape(steps.size(), 0); });
  }
  Value getTrue() { return node.scalar(node.builder.getI1Type(), 1); }

  LogicalResult readLimits() {
    if (node.has(0)) {
      FailureOr<Value> given = control.getScalar(node[0], DataType::Int64, "'M'");
      if (failed(given))
        return failure();
      std::optional<Dim> known = control.findKnown(*given);
      if (known && known->upperBound() < maxSize)
        count = Dim::max(*known, 0);
      else
        limit = *given;
    }
    first = getTrue();
    if (node.has(1))
      first = control.getScalar(node[1], DataType::Bool, "'cond'").value_or(Value());
    if (!first)
      return failure();
    canStop = limit || !count || control.findKnown(first).value_or(0) == 0;
    return success();
  }

  /// The next carried values and the rows. `condition` becomes whether to go on.
  FailureOr<Tensors> step(const Dim &iteration, ArrayRef<Tensor> carried, Value &condition) {
    Tensors inputs = {{buildCount(node, iteration), DataType::Int64}, {getTrue(), DataType::Bool}};
    llvm::append_range(inputs, carried);
    FailureOr<Tensors> outputs = control.call(body, inputs);
    if (failed(outputs))
      return failure();
    for (const Tensor &output : *outputs)
      control.importer.noteUse(output);
    // A loop that is given no condition ignores its body's.
    condition =
        node.has(1)
            ? control.getScalar(outputs->front(), DataType::Bool, "the condition").value_or(Value())
            : getTrue();
    if (!condition)
      return failure();
    return Tensors(llvm::drop_begin(*outputs));
  }

  /// As `step`, with the fact that the iteration is below the count. That needs no check, so its
  /// guard stands only while the body is imported.
  FailureOr<Tensors> stepWithinCount(const Dim &iteration, ArrayRef<Tensor> carried,
                                     Value &condition) {
    if (!count || count->isConstant())
      return step(iteration, carried, condition);
    auto fact = node.create<GuardOp>(Relation::AtLeast, node.builder.getAttr<DimAttr>(*count),
                                     node.builder.getAttr<DimAttr>(iteration + 1), StringAttr(),
                                     StringAttr());
    FailureOr<Tensors> next = step(iteration, carried, condition);
    fact.erase();
    return next;
  }

  Value withinLimit(Value condition, const Dim &done) {
    if (!limit)
      return condition;
    return node.map({condition, limit}, [&](const MapScope &x) {
      return x[0] & (convert(x.dim(done), x[1].type()) < x[1]);
    });
  }

  /// The shape of a carried tensor after so many iterations.
  Shape getShapeAfter(size_t number, const Dim &done) const {
    Shape shape = initial[number].shape();
    for (auto [size, step] : llvm::zip_equal(shape, growth[number]))
      size += step * done;
    return shape;
  }

  /// A carried tensor may grow by the same amount in each iteration, as when a row is appended.
  LogicalResult checkCarried(MutableArrayRef<Tensor> next, const Dim &iteration) {
    bool mayLearn = !grows();
    for (auto [number, before, after] : llvm::enumerate(initial, next)) {
      if (!isTensor(after) || after.type != before.type)
        return node.refuse("'{0}' must keep its type in the loop", node.source.inputs[2 + number]);
      Shape expected = getShapeAfter(number, iteration + 1);
      auto isProved = [&](const Dim &size, const Dim &wanted) {
        return size == wanted || node.getFacts().proves({Relation::Equal, size, wanted});
      };
      if (llvm::equal(after.shape(), expected, isProved)) {
        after.value = getCorner(node, after, expected);
        continue;
      }
      (void)node.refuse("the shape of '{0}' must not vary in the loop, unless it grows evenly, but "
                        "{1} becomes {2}",
                        node.source.inputs[2 + number], toString(getShapeAfter(number, iteration)),
                        toString(after.shape()));
      if (!mayLearn || after.rank() != before.rank())
        return failure();
      for (auto [step, from, to] : llvm::zip_equal(growth[number], before.shape(), after.shape())) {
        step = to - from;
        if (step.lowerBound() < 0 || control.variesInBody(step, iteration))
          return failure();
      }
    }
    hasLearned = mayLearn && grows();
    return success(!node.isRefused());
  }

  /// Outputs that grow need a bound, which the user gives if the model has none or a huge one.
  LogicalResult findBound() {
    if (bound || (!hasStacks() && !grows()))
      return success();
    std::string name = control.scope.prefix + getNodeName(node.source).str();
    std::optional<SizeRange> range = node.state.bounds.find(name);
    if (!range && count)
      return success();
    if (!range && !(range = node.state.bounds.findDefault()))
      return node.refuse("its outputs grow, and its trip count is not known when compiling; bound "
                         "it with {0}",
                         spellFlag("--dim", name, "0:MOST"));
    bound = range->upper;
    // Allow one extra iteration, to detect that the bound was too low.
    count = *bound + 1;
    limit = node.has(0) ? node.reshape(node[0], {}) : Value();
    canStop = true;
    return success();
  }

  LogicalResult buildNative() {
    if (failed(findBound()))
      return failure();
    Dim most = count.value_or(0);
    bool isCounted = canStop && (hasStacks() || grows());
    SmallVector<Value> start;
    for (auto [number, tensor] : llvm::enumerate(initial)) {
      if (std::optional<std::string> problem = findSizeProblem(getShapeAfter(number, most)))
        return node.refuse("{0}", *problem);
      start.push_back(enlarge(node, tensor, getShapeAfter(number, most)));
    }
    if (isCounted)
      start.push_back(buildCount(node, 0));

    SmallVector<DataType> types;
    auto iterate = [&](const Dim &iteration, ValueRange carried) -> std::optional<BodyResults> {
      Tensors current;
      for (auto [number, tensor] : llvm::enumerate(initial))
        current.push_back(
            {getCorner(node, carried[number], getShapeAfter(number, iteration)), tensor.type});
      Value condition;
      FailureOr<Tensors> next = stepWithinCount(iteration, current, condition);
      if (failed(next) ||
          failed(checkCarried(MutableArrayRef(*next).take_front(initial.size()), iteration)))
        return std::nullopt;
      if (!canStop && control.findKnown(condition).value_or(0) == 0) {
        canStop = hasLearned = true;
        return std::nullopt;
      }
      BodyResults results = {{}, canStop ? withinLimit(condition, iteration + 1) : Value()};
      for (auto [number, tensor] : llvm::enumerate(*next)) {
        bool isRow = number >= initial.size();
        if (isRow && failed(control.checkRow(tensor, iteration)))
          return std::nullopt;
        results.values.push_back(isRow ? tensor : enlarge(node, tensor, getShape(start[number])));
        types.push_back(tensor.type);
      }
      if (isCounted)
        results.values.insert(results.values.begin() + initial.size(),
                              buildCount(node, iteration + 1));
      return results;
    };
    std::optional<SmallVector<Value>> results = buildLoop(
        node.builder, node.loc, count, canStop ? withinLimit(first, 0) : Value(), start, iterate);
    if (!results)
      return failure();

    Dim done = most;
    if (isCounted) {
      done = bindSize(node, (*results)[initial.size()], bound ? *bound : most, 0,
                      bound ? node.data.getRemedy() : "");
      results->erase(results->begin() + initial.size());
    }
    for (auto [number, result, type] : llvm::enumerate(*results, types))
      node.outputs.push_back({number < initial.size()
                                  ? getCorner(node, result, getShapeAfter(number, done))
                                  : node.slice(result, 0, 0, done),
                              type});
    return success();
  }

  /// Refuses early if the remaining iterations would pass the limit on nodes, assuming that each
  /// takes as many as the last one. `before` is the node count when that one began.
  LogicalResult checkRoom(int64_t before, int64_t done) {
    if (!count || canStop)
      return success();
    int64_t now = control.importer.getNodeCount();
    int64_t left = std::min(count->upperBound(), maxUnrolled) - done;
    std::optional<std::string> problem = findNodeCountProblem(now + left * (now - before));
    if (!problem)
      return success();
    refusal.reset();
    return node.refuse("{0}", *problem);
  }

  /// The fallback for carried sequences and for shapes that change irregularly. It needs a known
  /// number of iterations.
  LogicalResult unroll() {
    Tensors carried = initial;
    SmallVector<Tensors> rows(body.outputs.size() - 1 - initial.size());
    Value condition = first;
    for (int64_t done = 0;; ++done) {
      std::optional<Dim> goesOn = control.findKnown(withinLimit(condition, done));
      if (goesOn == Dim(0) || (count == Dim(done) && !bound))
        break;
      if (!goesOn || (count && !count->isConstant()) || done == maxUnrolled)
        return node.refuse("a loop that carries a sequence is supported only with up to {0} "
                           "iterations, which are known when compiling",
                           maxUnrolled);
      int64_t before = control.importer.getNodeCount();
      FailureOr<Tensors> next = step(done, carried, condition);
      if (failed(next) || failed(checkRoom(before, done + 1)))
        return failure();
      carried.assign(next->begin(), next->begin() + initial.size());
      for (auto [list, row] : llvm::zip_equal(rows, llvm::drop_begin(*next, initial.size())))
        list.push_back(row);
    }
    node.outputs = carried;
    for (ArrayRef<Tensor> list : rows) {
      SmallVector<Value> parts;
      for (const Tensor &row : list) {
        if (!isTensor(row) || row.value.getType() != list.front().value.getType())
          return node.refuseMisfit("the rows of a stacked output must be tensors of one shape");
        parts.push_back(node.replaceAxes(row, 0, 0, Dim(1)));
      }
      if (parts.empty())
        return node.refuse("a stacked output with no rows is not supported here");
      node.outputs.push_back({buildConcat(node.builder, node.loc, parts, 0), list.front().type});
    }
    return success();
  }

  const Control &control;
  Node &node;
  const onnx::Graph &body;
  Tensors initial;
  /// The trip count: as a dimension if it is a known one, and otherwise as a tensor.
  std::optional<Dim> count;
  Value limit;
  /// The user's bound on the iterations.
  std::optional<int64_t> bound;
  /// The first condition.
  Value first;
  bool canStop = false, hasLearned = false;
  /// What an iteration adds to each size of each carried tensor.
  SmallVector<Shape> growth;
  std::optional<support::Error> refusal;
};

} // namespace

LogicalResult importLoop(const Control &control) {
  Node &node = control.node;
  const onnx::Graph *body = control.getGraph("body");
  if (!body)
    return failure();
  node.inputs.resize(std::max<size_t>(node.inputs.size(), 2));
  for (size_t input : llvm::seq<size_t>(2, node.inputs.size()))
    if (!node.has(input))
      return node.refuse("input {0} is missing", input);
  if (body->outputs.size() < node.inputs.size() - 1)
    return node.refuse("its body must give a condition and {0} carried values",
                       node.inputs.size() - 2);
  return LoopImporter(control, *body).run();
}

} // namespace inlay::onnx_import
