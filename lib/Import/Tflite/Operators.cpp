// Finds an operator's importer, and brings a node's inputs into the form that its signature asks.
#include "Graph.h"
#include "Selection.h"

#include "llvm/ADT/StringExtras.h"

namespace inlay::tflite_import {

const OperatorTable &OperatorTable::get() {
  static const OperatorTable all = [] {
    OperatorTable table;
    for (auto addFamily :
         {addCallOperators, addControlOperators, addElementwiseOperators, addIndexingOperators,
          addLayerOperators, addMovementOperators, addRecurrentOperators, addReductionOperators,
          addSelectionOperators, addShapeOperators, addSignalOperators, addSlicingOperators,
          addVariableOperators})
      addFamily(table);
    return table;
  }();
  return all;
}

const Operator *OperatorTable::find(Builtin code) const {
  auto found = operators.find(code);
  return found == operators.end() ? nullptr : &found->second;
}

/// What the letter asks for, if the tensor is not that.
static StringRef findMismatch(char letter, const Tensor &tensor) {
  TensorType type = tensor.type;
  if (letter == 'v')
    return "";
  if (!tensor.value)
    return "values, and be no variable or resource";
  if (type == TensorType::COMPLEX64)
    return letter == 'c' || letter == 'm' ? "" : "real numbers";
  bool isBool = type == TensorType::BOOL;
  switch (llvm::toLower(letter)) {
  case 'n':
    return isBool ? "numbers" : "";
  case 'f':
    return isFloat(type) ? "" : "floats or quantized numbers";
  case 'z':
    return isBool || isFloat(type) ? "integers" : "";
  case 'i':
    return type == TensorType::INT32 || type == TensorType::INT64 ? "" : "int32 or int64";
  case 'b':
    return isBool ? "" : "bool";
  case 'c':
    return "complex64";
  default:
    return "";
  }
}

/// Whether the integers of the moved inputs can be those of the outputs. With one such input they
/// are, whatever the outputs' scales, since that is what LiteRT does.
static bool keepsIntegers(Node &node, ArrayRef<const Tensor *> moved, bool isJoin) {
  const Tensor &first = *moved.front();
  if (!first.parameters.isPerTensor())
    return false;
  const tflite::Quantization &wanted = first.parameters.owner->quantization;
  return llvm::all_of(moved,
                      [&](const Tensor *input) {
                        return input->parameters && input->parameters.owner->quantization == wanted;
                      }) &&
         llvm::all_of(node.source.outputs, [&](int32_t index) {
           const tflite::Tensor &output = node.scope.subgraph.tensors[index];
           return getComputedType(output.type) == first.type &&
                  (!isJoin || output.quantization == wanted);
         });
}

static LogicalResult prepareInputs(Node &node, StringRef letters, bool isJoin) {
  SmallVector<const Tensor *> moved;
  for (auto [letter, input] : llvm::zip(letters, node.inputs))
    if (llvm::toLower(letter) == 'm' && input.value)
      moved.push_back(&input);
  if (!moved.empty() && keepsIntegers(node, moved, isJoin)) {
    node.moved = moved.front()->parameters;
    // The format makes the parameters of signed inputs equal, but those of uint8 only happen to be.
    if (isJoin && isUnsigned(moved.front()->type))
      for (const Tensor *input : moved)
        for (const char *suffix : {".scale", ".zero_point"})
          node.graph.builtIn.insert(input->parameters.owner->uniqueName + suffix);
  }

  std::optional<TensorType> shared;
  for (auto [at, letter, input] :
       llvm::enumerate(letters.take_front(node.inputs.size()), node.inputs)) {
    if (!input.source)
      continue;
    if (input.value && StringRef(node.moved ? "nf" : "nfm").contains_insensitive(letter))
      input = dequantize(node, input);
    std::string expected = findMismatch(letter, input).str();
    if (llvm::isUpper(letter) && !shared)
      shared = input.type;
    if (llvm::isUpper(letter) && input.type != shared)
      expected = tflite::toString(*shared);
    if (!expected.empty())
      return node.refuse("input '{0}' must hold {1}, but holds {2}", node.nameOf(at), expected,
                         tflite::toString(input.type));
  }
  return success();
}

LogicalResult Operator::run(Node &node) const {
  auto [required, optional] = signature.rtrim('*').split('?');
  std::string letters = (required + optional).str();
  size_t needed = required.size();
  bool repeats = signature.ends_with("*");
  if (repeats)
    letters.resize(std::max(letters.size(), node.inputs.size()), letters.back());
  if (repeats && optional.empty())
    needed = letters.size();
  if (node.inputs.size() > letters.size())
    return node.refuse("it takes at most {0} inputs, but has {1}", letters.size(),
                       node.inputs.size());
  for (size_t at : llvm::seq(needed))
    if (!node.has(at))
      return node.refuse("input {0} is missing", at);
  if (failed(prepareInputs(node, letters, repeats)) || failed(import(node)))
    return failure();

  // Complex numbers are moved as their two parts.
  size_t complex = letters.find('m');
  if (complex >= node.inputs.size() || !node[complex].imaginary)
    return success();
  SmallVector<Tensor> real = std::exchange(node.outputs, {});
  node.inputs[complex].value = node[complex].imaginary;
  if (failed(import(node)))
    return failure();
  for (auto [output, part] : llvm::zip(node.outputs, real))
    if (output.type == TensorType::COMPLEX64)
      output.imaginary = std::exchange(output.value, part.value);
  return success();
}

} // namespace inlay::tflite_import
