// Finds an operator's importer, and brings a node's inputs into the form that the operator table
// asks.
#include "Graph.h"
#include "Selection.h"

namespace inlay::tflite_import {

using reader::TypeClass;

const OperatorTable &OperatorTable::get() {
  static const OperatorTable all = [] {
    OperatorTable table;
    for (auto addFamily :
         {addCallOperators, addControlOperators, addConversionOperators, addElementwiseOperators,
          addIndexingOperators, addLayerOperators, addMovementOperators, addRecurrentOperators,
          addReductionOperators, addSelectionOperators, addShapeOperators, addSignalOperators,
          addSlicingOperators, addRandomOperators, addTransposedOperators, addVariableOperators})
      addFamily(table);
    return table;
  }();
  return all;
}

void OperatorTable::add(StringRef name, std::function<LogicalResult(Node &)> import) {
  const tflite::OperatorSpec *row = tflite::findOperator(name);
  if (!row)
    llvm::reportFatalInternalError("the operator table has no row for " + name);
  operators[row] = {row, std::move(import)};
}

const Operator *OperatorTable::find(const tflite::Operator &node) const {
  auto found = operators.find(tflite::findOperator(node));
  return found == operators.end() ? nullptr : &found->second;
}

/// Only an operator that moves a single tensor can run once for each part of complex numbers.
static bool movesComplex(reader::Types types) {
  return types.typeClass == TypeClass::Moved && !types.isShared;
}

/// Describes the types that are wanted, if the tensor's is not among them.
static StringRef findMismatch(reader::Types wanted, const Tensor &tensor) {
  TensorType type = tensor.type;
  if (wanted.typeClass == TypeClass::Opaque)
    return "";
  if (!tensor.value)
    return "values, and be no variable or resource";
  if (type == TensorType::COMPLEX64)
    return wanted.typeClass == TypeClass::Complex || movesComplex(wanted) ? "" : "real numbers";
  bool isBool = type == TensorType::BOOL;
  switch (wanted.typeClass) {
  case TypeClass::Numbers:
    return isBool ? "numbers" : "";
  case TypeClass::Floats:
    return isFloat(type) ? "" : "floats or quantized numbers";
  case TypeClass::Integers:
    return isBool || isFloat(type) ? "integers" : "";
  case TypeClass::Indices:
    return type == TensorType::INT32 || type == TensorType::INT64 ? "" : "int32 or int64";
  case TypeClass::Bytes:
    return type == TensorType::INT8 || type == TensorType::UINT8 ? "" : "int8 or uint8";
  case TypeClass::Bool:
    return isBool ? "" : "bool";
  case TypeClass::Complex:
    return "complex64";
  case TypeClass::Any:
  case TypeClass::Moved:
  case TypeClass::Opaque:
    break;
  }
  return "";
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

static LogicalResult prepareInputs(Node &node, const tflite::OperatorSpec &spec) {
  bool isJoin = spec.countRepeated() != 0;
  SmallVector<const Tensor *> moved;
  for (auto [at, input] : llvm::enumerate(node.inputs))
    if (spec.findOperand(at)->types.typeClass == TypeClass::Moved && input.value)
      moved.push_back(&input);
  if (!moved.empty() && keepsIntegers(node, moved, isJoin)) {
    node.moved = moved.front()->parameters;
    // The format requires signed inputs to have equal scales and zero points. Those of uint8 are
    // equal only by chance, so the graph depends on their values and no update may change them.
    if (isJoin && isUnsigned(moved.front()->type))
      for (const Tensor *input : moved)
        for (const char *suffix : {tflite::scaleSuffix, tflite::zeroPointSuffix})
          node.graph.builtIn.insert(input->parameters.owner->uniqueName + suffix);
  }

  std::optional<TensorType> shared;
  for (auto [at, input] : llvm::enumerate(node.inputs)) {
    if (!input.source)
      continue;
    reader::Types wanted = spec.findOperand(at)->types;
    bool takesReals = wanted.typeClass == TypeClass::Numbers ||
                      wanted.typeClass == TypeClass::Floats ||
                      (wanted.typeClass == TypeClass::Moved && !node.moved);
    if (input.value && takesReals)
      input = dequantize(node, input);
    std::string expected = findMismatch(wanted, input).str();
    if (wanted.isShared && !shared)
      shared = input.type;
    if (wanted.isShared && input.type != shared)
      expected = tflite::toString(*shared);
    if (!expected.empty())
      return node.refuse("input '{0}' must hold {1}, but holds {2}", node.nameOf(at), expected,
                         tflite::toString(input.type));
  }
  return success();
}

LogicalResult Operator::run(Node &node) const {
  size_t count = std::max(spec->operands.size(), node.inputs.size());
  if (count > spec->operands.size() && spec->countRepeated() == 0)
    return node.refuse("it takes at most {0} inputs, but has {1}", spec->operands.size(), count);
  for (size_t at : llvm::seq(count))
    if (!node.has(at) && !spec->findOperand(at)->isOptional)
      return node.refuse("input {0} is missing", at);
  if (failed(prepareInputs(node, *spec)) || failed(import(node)))
    return failure();

  // Complex numbers are moved as their real and imaginary parts.
  size_t complex = std::ranges::find_if(spec->operands, movesComplex, &tflite::OperandSpec::types) -
                   spec->operands.begin();
  if (complex >= std::min(spec->operands.size(), node.inputs.size()) || !node[complex].imaginary)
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
