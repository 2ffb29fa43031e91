// Reshapes between shapes whose numbers of elements are not evidently equal.
#include "DataSizes.h"
#include "SizedOps.h"

#include <numeric>

namespace inlay {

/// Leaves out the factors that the two products share.
static std::pair<Dim, Dim> cancel(Shape above, Shape below) {
  for (Dim &divisor : below)
    for (Dim &dividend : above) {
      Dim common = divisor;
      if (dividend.isConstant() && divisor.isConstant())
        common = std::gcd(dividend.lowerBound(), divisor.lowerBound());
      if (std::optional<Dim> quotient = dividend.exactDiv(common)) {
        dividend = *quotient;
        divisor = divisor.exactDiv(common).value_or(1);
      }
    }
  return {product(above), product(below)};
}

/// The size that gives `others` as many elements as `from` has.
static std::optional<Dim> inferSize(NodeBase &node, ArrayRef<Dim> from, ArrayRef<Dim> others) {
  if (std::optional<Dim> exact = product(from).exactDiv(product(others)))
    return exact;
  auto [dividend, divisor] = cancel(Shape(from), Shape(others));
  return node.tryDivide(dividend, divisor, "a size");
}

/// The fewest axes from the front of each shape that provably have equally many elements. If there
/// are no such, all axes.
static std::pair<size_t, size_t> findGroup(const Facts &facts, ArrayRef<Dim> from,
                                           ArrayRef<Dim> to) {
  for (size_t total = 2; total < from.size() + to.size(); ++total)
    for (size_t taken : llvm::seq<size_t>(1, total))
      if (taken <= from.size() && total - taken <= to.size() &&
          facts.proves({Relation::Equal, product(from.take_front(taken)),
                        product(to.take_front(total - taken))}))
        return {taken, total - taken};
  return {from.size(), to.size()};
}

/// Null if the shapes never have equally many elements.
static Value reshapeAssuming(NodeBase &node, Value input, ArrayRef<Dim> shape) {
  Shape whole = getShape(input);
  if (product(whole) == product(shape))
    return node.reshape(input, shape);
  auto [before, after] = cancel(whole, Shape(shape));
  // If a factor that was cancelled is 0, the rest does not matter.
  bool mayBeEmpty = product(whole).exactDiv(before).value_or(0).lowerBound() < 1;
  if (!node.assume(mayBeEmpty ? Claim{Relation::Equal, product(whole), product(shape)}
                              : Claim{Relation::Equal, before, after},
                   "equally many elements"))
    return {};

  // Only axes whose sizes are spelled differently are merged. The others can keep their strides.
  ArrayRef<Dim> from = whole, to = shape;
  Shape merged, respelled, mergedLast;
  while (!from.empty() && !to.empty() && from.back() == to.back()) {
    mergedLast.insert(mergedLast.begin(), from.consume_back());
    to = to.drop_back();
  }
  while (!from.empty() || !to.empty()) {
    auto [taken, given] = findGroup(node.getFacts(), from, to);
    merged.push_back(product(from.take_front(taken)));
    respelled.push_back(product(to.take_front(given)));
    from = from.drop_front(taken);
    to = to.drop_front(given);
  }
  merged.append(mergedLast);
  respelled.append(mergedLast);
  return node.reshape(getCorner(node, node.reshape(input, merged), respelled), shape);
}

FailureOr<Value> reshapeInferring(NodeBase &node, Value input, ArrayRef<Dim> given) {
  Shape shape(given), from = getShape(input);
  Dim *inferred = nullptr;
  for (Dim &size : shape) {
    if (size == -1 && !inferred) {
      inferred = &size;
      size = 1;
    } else if (failed(node.checkSizes(size, "shape"))) {
      return failure();
    }
  }
  if (std::optional<std::string> problem = findShapeProblem(shape))
    return node.refuse("{0}", *problem);
  if (inferred)
    *inferred = inferSize(node, from, shape).value_or(-1);
  if (Value result = inferred && *inferred == -1 ? Value() : reshapeAssuming(node, input, shape))
    return result;
  return node.refuseImpossible("cannot reshape {0} to {1}", from, given);
}

/// The shape as a tensor, once the graph has replaced a 0 and a -1 that come from data.
static Value resolveShape(DataOperands &data, ArrayRef<Dim> from, ArrayRef<Dim> given,
                          ZeroSize zero) {
  NodeBase &node = data.node;
  SmallVector<Value> entries;
  for (const Dim &formula : given)
    entries.push_back(data.compute(formula));
  Type i64 = node.builder.getI64Type();
  return node.map(Dim(std::ssize(given)), entries, {}, [&](const MapScope &x) {
    Scalar here = x.constant(i64, 0), others = x.constant(i64, 1), open = here;
    for (size_t axis : llvm::seq(given.size())) {
      Scalar size = x[axis], isOpen = equal(size, -1);
      if (zero == ZeroSize::CopiesInput) {
        Scalar copied = convert(x.dim(axis < from.size() ? from[axis] : -2), i64);
        size = choose(equal(size, 0), copied, size);
      }
      others = others * choose(isOpen, size.constant(1), size);
      open = open + convert(isOpen, i64);
      here = choose(equal(x.index(0), static_cast<double>(axis)), size, here);
    }
    Scalar rest = convert(x.dim(product(from)), i64) / others, isOpen = equal(here, -1);
    return choose(isOpen & equal(open, 1) & (others > 0), rest, here);
  });
}

FailureOr<Value> reshapeTo(DataOperands &data, Value input, ArrayRef<Dim> given, ZeroSize zero) {
  NodeBase &node = data.node;
  Shape shape, from = getShape(input);
  for (auto [axis, formula] : llvm::enumerate(given)) {
    shape.push_back(data.findBound(formula).value_or(formula));
    if (formula != 0 || zero == ZeroSize::IsEmpty)
      continue;
    if (axis >= from.size())
      return node.refuseMisfit("the 0 in {0} copies a size that {1} lacks", given, from);
    shape.back() = from[axis];
  }
  int64_t unknowns = llvm::count_if(shape, DataOperands::isFromData);
  if (unknowns == 0)
    return reshapeInferring(node, input, shape);

  if (std::ssize(shape) > maxRank)
    return node.refuse("a rank of {0} is above the limit of {1}", shape.size(), maxRank);
  FailureOr<Shape> resolved = data.read(resolveShape(data, from, shape, zero), "shape");
  if (failed(resolved))
    return failure();
  // No size is above the number of elements, unless there are none. But memory is set aside for the
  // case that all of the sizes are that large at once.
  Dim evident = 1;
  for (const Dim &size : from)
    evident *= std::max<int64_t>(size.upperBound(), 1);
  for (const Dim &size : shape)
    if (size.isConstant() && size.lowerBound() > 1)
      evident = evident.ceilDiv(size);
  bool infers = llvm::is_contained(shape, Dim(-1));
  constexpr double roomy = 1 << 26;
  bool isEvident = std::pow(evident.upperBound(), unknowns + infers) <= roomy;
  std::optional<size_t> sole;
  for (auto [axis, size, formula] : llvm::enumerate(shape, *resolved)) {
    if (!DataOperands::isFromData(size))
      continue;
    bool isSole = unknowns == 1 && !infers;
    FailureOr<Dim> bound =
        data.bind(formula, "a size", isSole || isEvident ? std::optional(evident) : std::nullopt);
    if (failed(bound))
      return failure();
    size = *bound;
    if (isSole)
      sole = axis;
  }
  // A single size from data has only one right value, which the input's shape gives.
  if (sole) {
    Dim symbol = std::exchange(shape[*sole], 1);
    std::optional<Dim> right =
        product(shape).lowerBound() > 0 ? inferSize(node, from, shape) : symbol;
    if (!right || !node.assume({Relation::Equal, symbol, *right}, "a size"))
      return node.refuseImpossible("no size {0} fits the {1} elements of {2}", *sole, product(from),
                                   from);
    shape[*sole] = *right;
  }
  return reshapeInferring(node, input, shape);
}

} // namespace inlay
