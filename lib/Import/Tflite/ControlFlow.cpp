// WHILE and IF. The variables that a body assigns pass through it after its own tensors.
#include "inlay/Dialect/Inlay/ControlFlow.h"

#include "../DataSizes.h"
#include "Graph.h"

namespace inlay::tflite_import {
namespace {

/// Which variables a body assigns shows only when it is imported. So `build` runs until `numbers`
/// has them all, and its earlier ops are left unused.
class Assigned {
public:
  explicit Assigned(Variables &variables) : variables(variables), before(variables.save()) {}

  /// Gives the results that are no variables.
  FailureOr<SmallVector<Value>> settle(function_ref<std::optional<SmallVector<Value>>()> build) {
    std::optional<SmallVector<Value>> results;
    do {
      numbers = found;
      results = build();
      if (!results)
        return failure();
    } while (found.size() != numbers.size());
    set(*results);
    results->pop_back_n(numbers.size());
    return *results;
  }

  /// Takes the variables from the end of `values`.
  void set(ValueRange values) {
    for (auto [number, value] : llvm::zip_equal(numbers, values.take_back(numbers.size())))
      variables[number] = value;
  }
  void appendTo(SmallVector<Value> &values) {
    for (size_t number : numbers)
      values.push_back(variables[number]);
  }
  void leaveBody(SmallVector<Value> &results) {
    appendTo(results);
    found.insert_range(variables.restore(before));
  }

private:
  Variables &variables;
  SmallVector<Value> before;
  SetVector<size_t> numbers, found;
};

FailureOr<Value> getCondition(Node &node, ArrayRef<Tensor> tensors) {
  bool isBool = tensors.size() == 1 && tensors[0].value && tensors[0].type == TensorType::BOOL;
  Value single = isBool ? node.tryFit(tensors[0], Shape(tensors[0].rank(), 1)) : Value();
  if (!single)
    return node.refuse("its condition must be one bool");
  return node.reshape(single, {});
}

LogicalResult checkPasses(Node &node, const Tensor &tensor) {
  if (tensor.value && !tensor.imaginary)
    return success();
  return node.refuse("a resource or a complex tensor cannot come out of it");
}

LogicalResult importWhile(Node &node) {
  const auto *options = node.source.table->options_as_WhileOptions();
  if (!options)
    return node.refuse("it names no subgraphs");
  const tflite::Subgraph &body = node.graph.file.getModel().subgraphs[options->body_subgraph()];
  size_t count = node.inputs.size();
  if (!llvm::all_equal(
          {count, body.inputs.size(), body.outputs.size(), node.source.outputs.size()}))
    return node.refuse("it and its body must each have {0} inputs and as many outputs", count);
  // A value that the body returns unchanged is not carried by the loop, so a constant stays a
  // constant inside it.
  SmallVector<size_t> changing;
  for (size_t at : llvm::seq(count)) {
    if (body.inputs[at] == body.outputs[at])
      continue;
    if (failed(checkPasses(node, node[at])))
      return failure();
    changing.push_back(at);
  }
  auto test = [&](ArrayRef<Tensor> tensors) -> FailureOr<Value> {
    auto outputs = node.graph.inlineSubgraph(node, options->condition_subgraph(), tensors);
    if (failed(outputs))
      return failure();
    return getCondition(node, *outputs);
  };
  FailureOr<Value> first = test(node.inputs);
  if (failed(first))
    return failure();

  Assigned assigned(node.graph.variables);
  auto iterate = [&](const Dim &, ValueRange carried) -> std::optional<BodyResults> {
    SmallVector<Tensor> tensors = node.inputs;
    for (auto [at, value] : llvm::zip(changing, carried))
      tensors[at].value = value;
    assigned.set(carried);
    auto next = node.graph.inlineSubgraph(node, options->body_subgraph(), tensors);
    if (failed(next))
      return std::nullopt;
    BodyResults results;
    for (size_t at : changing) {
      Tensor &after = (*next)[at];
      if (failed(checkPasses(node, after)))
        return std::nullopt;
      if (Value fitted = node.tryFit(after, node[at].shape()))
        after.value = fitted;
      if (after.value.getType() != node[at].value.getType()) {
        (void)node.refuse("'{0}' must keep its type in the loop, but {1} becomes {2}",
                          node.nameOf(at), node[at].value.getType(), after.value.getType());
        return std::nullopt;
      }
      results.values.push_back(after);
    }
    results.condition = test(*next).value_or(Value());
    assigned.leaveBody(results.values);
    return results.condition ? std::optional(results) : std::nullopt;
  };
  FailureOr<SmallVector<Value>> last = assigned.settle([&] {
    auto initial = llvm::map_to_vector(changing, [&](size_t at) { return node[at].value; });
    assigned.appendTo(initial);
    return buildLoop(node.builder, node.loc, std::nullopt, *first, initial, iterate);
  });
  if (failed(last))
    return failure();
  node.outputs = node.inputs;
  for (auto [at, value] : llvm::zip_equal(changing, *last)) {
    auto output =
        node.scope.wrap(node, node.scope.subgraph.tensors[node.source.outputs[at]], value);
    if (failed(output) || output->type != node[at].type)
      return node.refuse("its output {0} must have its input's type", at);
    node.outputs[at] = *output;
  }
  return success();
}

/// Gives the results of two branches one type. Along an axis where they differ, each is padded to
/// the larger bound, and its size follows the results as a number.
class Results {
public:
  explicit Results(Node &node) : node(node) {}

  /// Whether the branches must be built again, since they have turned out to differ.
  bool takeNews() { return std::exchange(hasNews, false); }

  LogicalResult leaveBranch(bool isThen, SmallVector<Value> &values) {
    if (isThen)
      first = llvm::map_to_vector(values, [](Value value) { return value.getType(); });
    else if (failed(compare(values)))
      return failure();
    if (hasNews) {
      // This attempt is left unused, and only needs the right types.
      for (auto [value, type] : llvm::zip_equal(values, first))
        value = buildZeros(node, getShape(type), getElementTypeOrSelf(type));
      return success();
    }
    SmallVector<Value> padded = values;
    for (const auto &[result, axis, most] : open) {
      Shape shape = getShape(padded[result]);
      padded.push_back(buildCount(node, std::exchange(shape[axis], most)));
      padded[result] = enlarge(node, padded[result], shape);
    }
    values = padded;
    return success();
  }

  SmallVector<Value> trim(ArrayRef<Value> results) {
    SmallVector<Value> values(results.drop_back(open.size()));
    for (auto [each, count] : llvm::zip_equal(open, results.take_back(open.size())))
      values[each.result] =
          node.slice(values[each.result], each.axis, 0, bindSize(node, count, each.most));
    return values;
  }

private:
  LogicalResult compare(ValueRange values) {
    auto isAlike = [](Type a, Type b) {
      return getElementTypeOrSelf(a) == getElementTypeOrSelf(b) &&
             getShape(a).size() == getShape(b).size();
    };
    if (!llvm::equal(first, values.getTypes(), isAlike))
      return node.refuse("its branches must give tensors of the same types and ranks");
    if (!open.empty())
      return success();
    for (auto [result, type, value] : llvm::enumerate(first, values))
      for (auto [axis, a, b] : llvm::enumerate(getShape(type), getShape(value)))
        if (a != b)
          open.push_back(
              {result, static_cast<int64_t>(axis), std::max(a.upperBound(), b.upperBound())});
    hasNews = !open.empty();
    return success();
  }

  struct OpenAxis {
    size_t result;
    int64_t axis, most;
  };

  Node &node;
  SmallVector<Type> first;
  SmallVector<OpenAxis> open;
  bool hasNews = false;
};

LogicalResult importIf(Node &node) {
  const auto *options = node.source.table->options_as_IfOptions();
  if (!options)
    return node.refuse("it names no subgraphs");
  FailureOr<Value> condition = getCondition(node, node[0]);
  if (failed(condition))
    return failure();
  auto run = [&](bool isThen) -> FailureOr<SmallVector<Value>> {
    auto outputs = node.graph.inlineSubgraph(
        node, isThen ? options->then_subgraph() : options->else_subgraph(),
        ArrayRef(node.inputs).drop_front());
    if (failed(outputs) || !llvm::all_of(*outputs, [&](const Tensor &one) {
          return succeeded(checkPasses(node, one));
        }))
      return failure();
    return SmallVector<Value>(outputs->begin(), outputs->end());
  };

  Assigned assigned(node.graph.variables);
  Results common(node);
  auto branch = [&](bool isThen) -> std::optional<BodyResults> {
    FailureOr<SmallVector<Value>> values = run(isThen);
    if (failed(values) || failed(common.leaveBranch(isThen, *values)))
      return std::nullopt;
    assigned.leaveBody(*values);
    return BodyResults{*values};
  };
  auto build = [&] {
    std::optional<SmallVector<Value>> built = buildIf(node.builder, node.loc, *condition, branch);
    return built && common.takeNews() ? buildIf(node.builder, node.loc, *condition, branch) : built;
  };
  const Elements *known = node.findKnown(0);
  auto decided = known ? dyn_cast<IntegerAttr>(known->front()) : IntegerAttr();
  FailureOr<SmallVector<Value>> results =
      decided ? run(!decided.getValue().isZero()) : assigned.settle(build);
  if (succeeded(results))
    results = common.trim(*results);
  return success(succeeded(results) && llvm::all_of(*results, [&](Value result) {
                   return succeeded(node.yield(result));
                 }));
}

} // namespace

void addControlOperators(OperatorTable &table) {
  table.add(Builtin::WHILE, importWhile);
  table.add(Builtin::IF, importIf);
}

} // namespace inlay::tflite_import
