// Proves a relation between sizes or guards it, and then gives the tensors one expression for a
// size that they share.
#include "DataSizes.h"
#include "NodeBase.h"

#include "llvm/ADT/StringExtras.h"

namespace inlay {

bool NodeBase::assume(const Claim &claim, const Twine &subject, StringRef remedy) {
  bool isReflexive = claim.relation != Relation::Multiple;
  if ((isReflexive && claim.lhs == claim.rhs) || getFacts().proves(claim))
    return true;
  if (getFacts().excludes(claim))
    return false;
  auto toAttr = [&](StringRef text) {
    return text.empty() ? StringAttr() : builder.getStringAttr(text);
  };
  create<GuardOp>(claim.relation, builder.getAttr<DimAttr>(claim.lhs),
                  builder.getAttr<DimAttr>(claim.rhs), toAttr(subject.str()), toAttr(remedy));
  return true;
}

static std::string orSize(const Twine &subject) {
  std::string text = subject.str();
  return text.empty() ? "a size" : text;
}

LogicalResult NodeBase::requireEqual(const Dim &a, const Dim &b, const Twine &subject) {
  if (assume({Relation::Equal, a, b}, subject))
    return success();
  return refuseImpossible("it needs {0} of {1}, but has {2}", orSize(subject), b, a);
}

LogicalResult NodeBase::requireAtLeast(const Dim &a, const Dim &b, const Twine &subject) {
  if (assume({Relation::AtLeast, a, b}, subject))
    return success();
  return refuseImpossible("it needs {0} of at least {1}, but has {2}", orSize(subject), b, a);
}

std::optional<Dim> NodeBase::tryDivide(const Dim &a, const Dim &b, const Twine &subject) {
  if (std::optional<Dim> quotient = a.exactDiv(b))
    return quotient;
  if (!assume({Relation::Multiple, a, b}, subject))
    return std::nullopt;
  return a.floorDiv(b);
}

FailureOr<Dim> NodeBase::divideExactly(const Dim &a, const Dim &b, const Twine &subject) {
  if (std::optional<Dim> quotient = tryDivide(a, b, subject))
    return *quotient;
  return refuseImpossible("it needs {0} that {1} divides, but has {2}", orSize(subject), b, a);
}

Value NodeBase::tryFit(Value input, ArrayRef<Dim> shape) {
  if (getRank(input) != std::ssize(shape))
    return {};
  for (auto [size, wanted] : llvm::zip(getShape(input), shape))
    if (!assume({Relation::Equal, size, wanted}))
      return {};
  // A slice of everything is a view that only changes how the sizes are spelled.
  return getCorner(*this, input, shape);
}

FailureOr<Value> NodeBase::fit(Value input, ArrayRef<Dim> shape) {
  if (Value fitted = tryFit(input, shape))
    return fitted;
  return refuseImpossible("it needs the shape {0}, but has {1}", shape, getShape(input));
}

Dim getSimpler(const Dim &a, const Dim &b) {
  if (a == b)
    return a;
  auto getCost = [](const Dim &dim) {
    return std::tuple(!dim.isConstant(), dim.postfix().size(), dim.upperBound());
  };
  return getCost(b) < getCost(a) ? b : a;
}

std::optional<Dim> NodeBase::tryBroadcast(const Dim &a, const Dim &b) {
  if (a == b || a == 1 || b == 1)
    return a == 1 ? b : a;
  bool first = getFacts().mayStretch(a, b), second = getFacts().mayStretch(b, a);
  Claim claim = first && second ? Claim{Relation::Broadcast, a, b}
                : first         ? Claim{Relation::EqualOrOne, a, b}
                : second        ? Claim{Relation::EqualOrOne, b, a}
                                : Claim{Relation::Equal, a, b};
  if (!assume(claim))
    return std::nullopt;
  if (claim.relation != Relation::Broadcast)
    return claim.relation == Relation::Equal ? getSimpler(a, b) : claim.rhs;
  // Sizes of 0 and 1 give 0.
  return Dim::max(a, b) * Dim::min(Dim::max(Dim::min(a, b), 0), 1);
}

FailureOr<Shape> NodeBase::checkBroadcast(ArrayRef<Shape> shapes) {
  size_t rank = 0;
  for (const Shape &shape : shapes)
    rank = std::max(rank, shape.size());
  Shape result(rank, 1);
  for (const Shape &shape : shapes)
    for (auto [common, size] : llvm::zip(llvm::reverse(result), llvm::reverse(shape))) {
      std::optional<Dim> joined = tryBroadcast(common, size);
      if (!joined) {
        auto texts = llvm::map_to_vector(shapes, [](const Shape &each) { return toString(each); });
        return refuseNever("the shapes " + llvm::join(texts, " and ") + " do not broadcast",
                           {common, size});
      }
      common = *joined;
    }
  return result;
}

Value NodeBase::stretch(Value input, ArrayRef<Dim> shape) {
  Shape from = getShape(input), to(shape.take_back(from.size()));
  SmallVector<bool> repeats;
  for (auto [size, wanted] : llvm::zip_equal(from, to)) {
    if (size == 1)
      wanted = 1;
    repeats.push_back(getFacts().mayStretch(size, wanted));
  }
  if (!llvm::is_contained(repeats, true))
    return getCorner(*this, input, to);
  return map(to, {}, input, [&](const MapScope &x) {
    SmallVector<Scalar> position = x.indices(std::ssize(to));
    for (auto [index, size, isRepeated] : llvm::zip_equal(position, from, repeats))
      if (isRepeated)
        index = index * x.dim(Dim::min(Dim::max(size - 1, 0), 1));
    return x.extract(0, position);
  });
}

Value NodeBase::tryBroadcastTo(Value input, ArrayRef<Dim> shape) {
  if (getRank(input) > std::ssize(shape))
    return {};
  Shape from = getShape(input);
  for (auto [size, wanted] : llvm::zip(llvm::reverse(from), llvm::reverse(shape)))
    if (size != 1 && !assume({Relation::EqualOrOne, size, wanted}))
      return {};
  return stretch(input, shape);
}

LogicalResult NodeBase::broadcastTogether(MutableArrayRef<Value> values) {
  FailureOr<Shape> shape =
      checkBroadcast(llvm::map_to_vector(values, [](Value value) { return getShape(value); }));
  if (failed(shape))
    return failure();
  for (Value &value : values)
    value = stretch(value, *shape);
  return success();
}

FailureOr<Value> NodeBase::concatenate(ArrayRef<Value> inputs, int64_t axis) {
  Shape common = getShape(inputs.front());
  for (Value input : inputs)
    for (auto [size, other] : llvm::zip(common, getShape(input)))
      size = getSimpler(size, other);
  SmallVector<Value> parts;
  for (Value input : inputs) {
    if (getRank(input) == std::ssize(common))
      common[axis] = getShape(input)[axis];
    Value part = tryFit(input, common);
    if (!part)
      return refuseImpossible("cannot join the shapes {0} and {1} along axis {2}",
                              getShape(inputs.front()),
                              getShape(input == inputs.front() ? inputs.back() : input), axis);
    if (common[axis] != 0)
      parts.push_back(part);
  }
  return parts.empty() ? inputs.front() : buildConcat(builder, loc, parts, axis);
}

} // namespace inlay
