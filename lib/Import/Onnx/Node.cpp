// Reads and checks a node's inputs and attributes.
#include "Node.h"

#include "../DataSizes.h"

#include "llvm/ADT/StringExtras.h"

namespace inlay::onnx_import {

using Kind = onnx::Attribute::Kind;

Value Node::weight(size_t input) {
  return isFloat(inputs[input].type) ? quantizedWeight(input) : inputs[input];
}

Value Node::quantizedWeight(size_t input) {
  const Tensor &tensor = inputs[input];
  if (!tensor.initializer || product(tensor.shape()) == 0)
    return tensor;
  weightInputs.push_back(input);
  Value stored =
      state.stored.get(*this, *tensor.initializer, /*asWeight=*/true).value_or(tensor.value);
  // A check may have respelled the input's sizes.
  return getCorner(*this, stored, tensor.shape());
}

constexpr const char *mustBeKnown =
    "'{0}' must be known when compiling, from constants and shapes alone";

static const Elements *evaluateParameter(Node &node, size_t input, StringRef what) {
  if (!node.has(input)) {
    (void)node.refuse("the input '{0}' is missing", what);
    return nullptr;
  }
  const Elements *elements = node.state.parameters.evaluate(node[input]);
  if (!elements)
    (void)node.refuse(mustBeKnown, what);
  return elements;
}

FailureOr<Shape> Node::formulas(size_t input, StringRef what) {
  if (!has(input))
    return refuse("the input '{0}' is missing", what);
  return data.read(inputs[input], what);
}

FailureOr<Shape> Node::knownDims(size_t input, StringRef what) {
  FailureOr<Shape> dims = formulas(input, what);
  if (failed(dims))
    return failure();
  for (Dim &dim : *dims) {
    std::optional<Dim> known = data.findBound(dim);
    if (!known)
      return refuse(mustBeKnown, what);
    dim = *known;
  }
  return dims;
}

FailureOr<Axes> Node::knownInts(size_t input, StringRef what) {
  FailureOr<Shape> dims = knownDims(input, what);
  if (failed(dims))
    return failure();
  return checkStatic(*dims, ("'" + what + "'").str());
}

FailureOr<SmallVector<double>> Node::knownFloats(size_t input, StringRef what) {
  const Elements *elements = evaluateParameter(*this, input, what);
  if (!elements)
    return failure();
  SmallVector<double> numbers;
  for (Attribute element : *elements) {
    if (auto number = dyn_cast<FloatAttr>(element))
      numbers.push_back(number.getValueAsDouble());
    else if (auto integer = dyn_cast<IntegerAttr>(element))
      numbers.push_back(integer.getValue().roundToDouble(!isUnsigned(inputs[input].type)));
    else
      return LogicalResult(checkStatic(getDim(element), ("'" + what + "'").str()));
  }
  return numbers;
}

FailureOr<Shape> Node::dimsOf(StringRef name, size_t input, int64_t since) {
  if (opset >= since)
    return has(input) ? knownDims(input, name) : Shape();
  if (has(input))
    return refuse("'{0}' is an attribute before opset {1}, not an input", name, since);
  return Shape(ArrayRef<int64_t>(getInts(name)));
}

FailureOr<Shape> Node::formulasOf(StringRef name, size_t input, int64_t since) {
  return opset >= since && has(input) ? formulas(input, name) : dimsOf(name, input, since);
}

FailureOr<Axes> Node::intsOf(StringRef name, size_t input, int64_t since) {
  FailureOr<Shape> dims = dimsOf(name, input, since);
  if (failed(dims))
    return failure();
  return checkStatic(*dims, ("'" + name + "'").str());
}

const onnx::Attribute *Node::find(StringRef name, Kind kind) {
  for (NamedAttribute &attribute : attributes) {
    if (attribute.name != name)
      continue;
    attribute.wasRead = true;
    if (attribute.value->kind == kind)
      return attribute.value;
    (void)refuse("the attribute '{0}' has the wrong type", name);
  }
  return nullptr;
}

bool Node::hasAttribute(StringRef name) const {
  return llvm::any_of(attributes, [&](const NamedAttribute &a) { return a.name == name; });
}

void Node::ignore(ArrayRef<StringRef> names) {
  for (NamedAttribute &attribute : attributes)
    attribute.wasRead |= llvm::is_contained(names, attribute.name);
}

LogicalResult Node::requireAttribute(StringRef name) {
  return hasAttribute(name) ? success() : refuse("the attribute '{0}' is missing", name);
}

int64_t Node::getInt(StringRef name, int64_t fallback) {
  const onnx::Attribute *attribute = find(name, Kind::Int);
  return attribute ? attribute->ints.front() : fallback;
}

bool Node::getFlag(StringRef name, bool fallback) {
  int64_t value = getInt(name, fallback);
  if (value != 0 && value != 1)
    (void)refuse("'{0}' must be 0 or 1, but is {1}", name, value);
  return value != 0;
}

double Node::getFloat(StringRef name, float fallback) {
  const onnx::Attribute *attribute = find(name, Kind::Float);
  return attribute ? attribute->floats.front() : fallback;
}

Axes Node::getInts(StringRef name, ArrayRef<int64_t> fallback) {
  const onnx::Attribute *attribute = find(name, Kind::Ints);
  return Axes(attribute ? ArrayRef(attribute->ints) : fallback);
}

StringRef Node::getString(StringRef name, StringRef fallback) {
  const onnx::Attribute *attribute = find(name, Kind::String);
  return attribute ? StringRef(attribute->strings.front()) : fallback;
}

StringRef Node::getChoice(StringRef name, ArrayRef<StringRef> choices) {
  StringRef value = getString(name, choices.front());
  if (llvm::is_contained(choices, value))
    return value;
  (void)refuse("'{0}' must be one of {1}, but is '{2}'", name, llvm::join(choices, ", "), value);
  return choices.front();
}

FailureOr<int64_t> Node::getAxis(int64_t fallback, int64_t rank) {
  return checkAxis(getInt("axis", fallback), rank);
}

LogicalResult Node::checkRank(size_t input, int64_t least, int64_t most) {
  return checkRankOf(source.inputs[input], inputs[input], least, most);
}

LogicalResult Node::checkShape(size_t input, ArrayRef<Dim> expected) {
  return checkShapeOf(source.inputs[input], inputs[input].value, expected);
}

LogicalResult Node::checkSingle(size_t input) {
  bool isPossible = product(inputs[input].shape()).upperBound() >= 1 &&
                    product(inputs[input].shape()).lowerBound() <= 1;
  return checkShape(input, Shape(isPossible ? inputs[input].rank() : 0, 1));
}

LogicalResult Node::checkBroadcastTo(size_t input, ArrayRef<Dim> shape) {
  Value stretched = tryBroadcastTo(inputs[input], shape);
  if (!stretched)
    return refuseImpossible("input '{0}' has the shape {1}, which does not broadcast to {2}",
                            source.inputs[input], inputs[input].shape(), shape);
  inputs[input].value = stretched;
  return success();
}

LogicalResult Node::yield(Value value, std::optional<DataType> type) {
  outputs.push_back({value, type ? *type : inputs.front().type});
  return success();
}

LogicalResult Node::yieldElementwise(function_ref<Scalar(ArrayRef<Scalar>)> body,
                                     std::optional<DataType> type) {
  SmallVector<Value> values(inputs.begin(), inputs.end());
  if (failed(broadcastTogether(values)))
    return failure();
  Value result = map(values, [&](const MapScope &scope) {
    SmallVector<Scalar> elements;
    for (auto [at, input] : llvm::enumerate(inputs))
      elements.push_back(scope[at].withSign(isUnsigned(input.type)));
    return body(elements);
  });
  return yield(result, type);
}

} // namespace inlay::onnx_import
