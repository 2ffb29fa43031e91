// Einsum, as sums and matrix products of its operands from left to right.
#include "../DataSizes.h"
#include "Operators.h"

#include "llvm/ADT/StringExtras.h"

namespace inlay::onnx_import {
namespace {

/// A tensor with a label for each axis. The axes under an ellipsis get digits, the last one '0'.
struct Term {
  Value value;
  std::string labels;

  bool has(char label) const { return StringRef(labels).contains(label); }
  int64_t axis(char label) const { return static_cast<int64_t>(labels.find(label)); }
  Dim size(char label) const { return getShape(value)[axis(label)]; }
  Shape sizes(StringRef some) const {
    return Shape(llvm::map_range(some, [&](char label) { return size(label); }));
  }
};

/// Spells out the ellipsis as `count` digits.
FailureOr<std::string> expandLabels(Node &node, StringRef text, int64_t count) {
  auto [before, after] = text.split("...");
  if (!llvm::all_of((before + after).str(), llvm::isAlpha))
    return node.refuse("'{0}' is not a list of letters with at most one ellipsis", text);
  StringRef digits = text.contains("...") ? "76543210" : "";
  return (before + digits.take_back(std::max<int64_t>(count, 0)) + after).str();
}

Value arrange(Node &node, const Term &term, StringRef order) {
  return node.transpose(term.value,
                        llvm::map_to_vector(order, [&](char label) { return term.axis(label); }));
}

/// Keeps the elements whose indices agree along the axes that share a label.
FailureOr<Term> takeDiagonals(Node &node, const Term &term) {
  Term result;
  for (char label : term.labels)
    if (!result.has(label))
      result.labels += label;
  if (result.labels == term.labels)
    return term;
  if (!node.tryFit(term.value, term.sizes(term.labels)))
    return node.refuseImpossible("axes that share a label differ in size in {0}",
                                 getShape(term.value));
  result.value = node.map(term.sizes(result.labels), {}, term.value, [&](const MapScope &x) {
    return x.extract(
        0, llvm::map_to_vector(term.labels, [&](char l) { return x.index(result.axis(l)); }));
  });
  return result;
}

/// Sums over the labels that are not `needed`.
Term sumOthers(Node &node, const Term &term, StringRef needed) {
  Axes axes;
  std::string kept;
  for (char label : term.labels) {
    if (needed.contains(label))
      kept += label;
    else
      axes.push_back(term.axis(label));
  }
  return {node.reshape(node.reduce(term.value, Combiner::Sum, axes), term.sizes(kept)), kept};
}

FailureOr<Term> contract(Node &node, Term lhs, Term rhs, const std::string &needed) {
  lhs = sumOthers(node, lhs, needed + rhs.labels);
  rhs = sumOthers(node, rhs, needed + lhs.labels);
  std::string batch, rows, depth, columns;
  for (char label : lhs.labels)
    (!rhs.has(label) ? rows : StringRef(needed).contains(label) ? batch : depth) += label;
  llvm::copy_if(rhs.labels, std::back_inserter(columns), [&](char l) { return !lhs.has(l); });
  FailureOr<Shape> shape = node.checkBroadcast({lhs.sizes(batch), rhs.sizes(batch)});
  if (failed(shape))
    return failure();
  Shape leftShape = getShape(lhs.value), rightShape = getShape(rhs.value);
  for (char label : depth) {
    Dim &first = leftShape[lhs.axis(label)], &second = rightShape[rhs.axis(label)];
    if (!node.assume({Relation::Equal, first, second}))
      return node.refuseImpossible("the summed axes have the sizes {0} and {1}", lhs.sizes(depth),
                                   rhs.sizes(depth));
    first = second = getSimpler(first, second);
  }
  for (auto [term, sizes] : {std::pair(&lhs, &leftShape), {&rhs, &rightShape}}) {
    term->value = getCorner(node, term->value, *sizes);
    for (auto [label, size] : llvm::zip(batch, *shape))
      (*sizes)[term->axis(label)] = size;
    term->value = node.stretch(term->value, *sizes);
  }

  auto asMatrices = [&](const Term &term, const std::string &first, const std::string &second) {
    return node.replaceAxes(arrange(node, term, batch + first + second), std::ssize(batch),
                            getRank(term.value),
                            {product(term.sizes(first)), product(term.sizes(second))});
  };
  Value left = asMatrices(lhs, rows, depth), right = asMatrices(rhs, depth, columns);
  shape->append(lhs.sizes(rows));
  shape->append(rhs.sizes(columns));
  if (std::optional<std::string> problem = findShapeProblem(*shape))
    return node.refuse("{0}", *problem);
  Value result = depth.empty() ? node.multiply(left, right) : node.matmul(left, right);
  return Term{node.reshape(result, *shape), batch + rows + columns};
}

/// Without an arrow: the ellipsis, and then the letters that appear once, in order.
std::string getImplicitOutput(StringRef inputs) {
  std::string letters;
  llvm::copy_if(inputs, std::back_inserter(letters),
                [&](char label) { return llvm::isAlpha(label) && inputs.count(label) == 1; });
  llvm::sort(letters);
  return "..." + letters;
}

LogicalResult importEinsum(Node &node) {
  std::string equation = node.getString("equation").str();
  std::erase(equation, ' ');
  auto [left, right] = StringRef(equation).split("->");
  SmallVector<StringRef> texts;
  left.split(texts, ',');
  constexpr size_t maxOperands = 16;
  if (texts.size() != node.inputs.size() || texts.size() > maxOperands)
    return node.refuse("'{0}' must have a term for each input, and at most {1}", equation,
                       maxOperands);

  SmallVector<Term> terms;
  int64_t ellipsis = 0;
  for (auto [text, input] : llvm::zip(texts, node.inputs)) {
    int64_t hidden = text.contains("...") ? input.rank() + 3 - std::ssize(text) : 0;
    ellipsis = std::max(ellipsis, hidden);
    FailureOr<std::string> labels = expandLabels(node, text, hidden);
    if (failed(labels))
      return failure();
    if (std::ssize(*labels) != input.rank())
      return node.refuseMisfit("'{0}' does not fit the shape {1}", text, input.shape());
    FailureOr<Term> term = takeDiagonals(node, {input, *labels});
    if (failed(term))
      return failure();
    terms.push_back(*term);
  }
  FailureOr<std::string> output = expandLabels(
      node, StringRef(equation).contains("->") ? right.str() : getImplicitOutput(left), ellipsis);
  if (failed(output))
    return failure();

  FailureOr<Term> result = terms.front();
  for (size_t next : llvm::seq<size_t>(1, terms.size())) {
    std::string needed = *output;
    for (const Term &later : llvm::drop_begin(terms, next + 1))
      needed += later.labels;
    if (failed(result = contract(node, *result, terms[next], needed)))
      return failure();
  }
  Term summed = sumOthers(node, *result, *output);
  if (summed.labels.size() != output->size())
    return node.refuse("the output of '{0}' repeats a label, or has one that no input has",
                       equation);
  return node.yield(arrange(node, summed, *output));
}

} // namespace

void addEinsumOperator(OperatorTable &table) { table.add("Einsum", importEinsum); }

} // namespace inlay::onnx_import
