// Reads and checks a node's inputs, and gives its outputs the form that the file declares.
#include "Graph.h"

namespace inlay::tflite_import {

Node::Node(const Emitter &emitter, GraphImporter &graph, Scope &scope,
           const tflite::Operator &source)
    : NodeBase(emitter), graph(graph), scope(scope), source(source),
      data(*this, graph.structure, graph.bounds) {}

const Elements *Node::findKnown(size_t input) { return graph.structure.evaluate(inputs[input]); }

FailureOr<Shape> Node::formulas(size_t input, StringRef what, std::optional<int64_t> count) {
  Value list = inputs[input];
  if (getElementBytes(inputs[input].element()) < 4)
    list = convert(list, builder.getI32Type(), isUnsigned(inputs[input].type));
  FailureOr<Shape> dims = data.read(list, what);
  if (succeeded(dims) && count && std::ssize(*dims) != *count)
    return refuse("'{0}' must have {1} entries, but has {2}", what, *count, dims->size());
  return dims;
}

FailureOr<Shape> Node::knownDims(size_t input, StringRef what, std::optional<int64_t> count) {
  FailureOr<Shape> dims = formulas(input, what, count);
  if (failed(dims))
    return failure();
  for (Dim &dim : *dims) {
    std::optional<Dim> known = data.findBound(dim);
    if (!known)
      return refuse("'{0}' must be known when compiling, from constants and shapes alone", what);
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

FailureOr<Shape> Node::readSizes(size_t input, StringRef what, int64_t count, int64_t least) {
  FailureOr<Shape> sizes = formulas(input, what, count);
  if (failed(sizes) || failed(sizes = bindShape(data, *sizes, what)) ||
      failed(checkSizes(*sizes, what, least)))
    return failure();
  return sizes;
}

FailureOr<Shape> Node::readShape(size_t input) {
  FailureOr<Shape> shape = formulas(input, "shape");
  if (failed(shape) || failed(shape = bindShape(data, *shape, "shape")))
    return failure();
  if (std::optional<std::string> problem = findShapeProblem(*shape))
    return refuse("{0}", *problem);
  return shape;
}

LogicalResult Node::requireValue(const Dim &formula, const Dim &right, StringRef subject) {
  FailureOr<Dim> given = data.bindWithin(formula, right, subject);
  return failed(given) ? failure() : requireEqual(*given, right, subject);
}

FailureOr<int64_t> Node::knownAxis(size_t input, int64_t rank) {
  if (failed(knownDims(input, "axis", 1)))
    return failure();
  FailureOr<Axes> axes = knownInts(input, "axis");
  if (failed(axes))
    return failure();
  return checkAxis(axes->front(), rank);
}

LogicalResult Node::checkRank(size_t input, int64_t least, int64_t most) {
  return checkRankOf(nameOf(input), inputs[input], least, most);
}

LogicalResult Node::checkShape(size_t input, ArrayRef<Dim> expected) {
  return checkShapeOf(nameOf(input), inputs[input].value, expected);
}

LogicalResult Node::checkChannels(size_t input, const Dim &expected) {
  Tensor &tensor = inputs[input];
  if (failed(checkRank(input, 1)) ||
      failed(requireEqual(tensor.shape().back(), expected, "a number of channels")))
    return failure();
  tensor.value = slice(tensor, tensor.rank() - 1, 0, expected);
  return success();
}

FailureOr<Value> Node::getScalar(size_t input) {
  if (failed(checkShape(input, Shape(inputs[input].rank(), 1))))
    return failure();
  return reshape(inputs[input], {});
}

Type Node::getOutputElement(size_t output) {
  if (output >= source.outputs.size()) {
    (void)refuse("output {0} is missing", output);
    return {};
  }
  TensorType type = scope.subgraph.tensors[source.outputs[output]].type;
  // Complex numbers are computed as two tensors of f32.
  Type element = type == TensorType::COMPLEX64
                     ? builder.getF32Type()
                     : getStoredType(builder.getContext(), getComputedType(type));
  if (!element)
    (void)refuse("output {0} has the type {1}, which is not supported", output,
                 tflite::toString(type));
  return element;
}

/// The bounds of an activation that only clamps.
static std::optional<std::pair<float, float>> getBounds(Activation activation) {
  switch (activation) {
  case Activation::None:
    return {{-INFINITY, INFINITY}};
  case Activation::Relu:
    return {{0, INFINITY}};
  case Activation::ReluN1To1:
    return {{-1, 1}};
  case Activation::Relu6:
    return {{0, 6}};
  default:
    return std::nullopt;
  }
}

Value Node::activate(Value value, Activation activation) {
  if (activation == Activation::None)
    return value;
  return map(value, [&](const MapScope &x) {
    if (auto bounds = getBounds(activation)) {
      Scalar raised = maximum(x[0], x[0].constant(bounds->first));
      return std::isinf(bounds->second) ? raised : minimum(raised, x[0].constant(bounds->second));
    }
    if (activation == Activation::Tanh && x[0].isFloat())
      return x[0].apply<math::TanhOp>();
    (void)refuse("the fused activation {0} is not supported", static_cast<int>(activation));
    return x[0];
  });
}

LogicalResult Node::yield(FailureOr<Value> value, Activation activation) {
  Type element = succeeded(value) ? getOutputElement(outputs.size()) : Type();
  if (!element)
    return failure();
  std::optional<std::pair<float, float>> bounds = getBounds(activation);
  if (!bounds)
    return yield(activate(*value, activation));
  const tflite::Tensor &declared = scope.subgraph.tensors[source.outputs[outputs.size()]];
  FailureOr<Tensor> output = scope.wrap(*this, declared, *value);
  if (failed(output))
    return failure();
  if (output->parameters && output->element().isF32()) {
    if (output->type != declared.type)
      return refuse("quantizing to {0} is not supported", tflite::toString(declared.type));
    output->value = quantize(*this, *value, output->parameters, bounds->first, bounds->second);
  } else {
    output->value = activate(*value, activation);
    if (moved && moved.owner->quantization == declared.quantization)
      output->parameters = moved;
  }
  if (output->element() != element)
    return refuse("its output '{0}' is declared as {1}, but computed as {2}", declared.uniqueName,
                  tflite::toString(declared.type), output->element());
  outputs.push_back(*output);
  return success();
}

LogicalResult Node::yieldElementwise(function_ref<Scalar(ArrayRef<Scalar>)> body,
                                     Activation activation) {
  SmallVector<Value> values(inputs.begin(), inputs.end());
  if (failed(broadcastTogether(values)))
    return failure();
  Value result = map(values, [&](const MapScope &x) {
    SmallVector<Scalar> elements;
    for (auto [at, input] : llvm::enumerate(inputs))
      elements.push_back(x[at].withSign(isUnsigned(input.type)));
    return body(elements);
  });
  return yield(result, activation);
}

} // namespace inlay::tflite_import
