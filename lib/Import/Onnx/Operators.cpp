// Finds an operator's importer, and checks a node's inputs against the operator table.
#include "Contrib/Families.h"
#include "Graph.h"
#include "Sequences.h"

namespace inlay::onnx_import {

const OperatorTable &OperatorTable::get() {
  static const OperatorTable all = [] {
    OperatorTable table;
    for (auto addFamily :
         {addActivationOperators,     addArithmeticOperators, addAttentionOperators,
          addConvolutionOperators,    addEinsumOperator,      addGeneratorOperators,
          addIndexingOperators,       addMatrixOperators,     addMovementOperators,
          addNormalizationOperators,  addPoolingOperators,    addQuantizationOperators,
          addQuantizedLayerOperators, addReductionOperators,  addResizeOperators,
          addShapeOperators,          addBitOperators,        addLossOperators,
          addRegionOperators,         addSamplingOperators,   addScatterOperators,
          addSequenceLayerOperators,  addSignalOperators,     addRandomOperators})
      addFamily(table);
    for (auto addFamily : {addRecurrentOperators, addSelectionOperators, addSequenceOperators})
      addFamily(table);
    for (auto addFamily :
         {addGgufOperator, addBlockQuantizedOperators, addDynamicQuantizedOperators,
          addFusedLayerOperators, addFusedNormOperators, addGroupQueryAttention,
          addMultiHeadAttentionOperators, addRotaryOperator})
      addFamily(table);
    return table;
  }();
  return all;
}

void OperatorTable::add(StringRef name, const Importer &import, int64_t since) {
  if (!onnx::findOperator(name, lastOpset))
    llvm::reportFatalInternalError("the operator table has no row for " + name);
  for (const onnx::OperatorSpec &row : onnx::getOperators())
    if (StringRef(row.name) == name && row.since >= since)
      importers[&row] = import;
}

const Importer *OperatorTable::find(const onnx::OperatorSpec *row) const {
  auto found = importers.find(row);
  return found == importers.end() ? nullptr : &found->second;
}

/// Describes the types that are wanted, if `type` is not among them.
static StringRef findMismatch(reader::TypeClass wanted, DataType type) {
  using enum reader::TypeClass;
  bool isBool = type == DataType::Bool;
  switch (wanted) {
  case Numbers:
    return isBool ? "numbers" : "";
  case Floats:
    return isFloat(type) ? "" : "floats";
  case Integers:
    return isBool || isFloat(type) ? "integers" : "";
  case Bool:
    return isBool ? "" : "bool";
  case Indices:
    return type == DataType::Int32 || type == DataType::Int64 ? "" : "int32 or int64";
  case Bytes:
    return isByte(type) ? "" : "int8 or uint8";
  case Complex:
    return "complex64";
  case Any:
  case Moved:
  case Opaque:
    break;
  }
  return "";
}

LogicalResult checkInputs(Node &node) {
  const onnx::OperatorSpec *row = onnx::findOperator(node.source, node.opset);
  if (!row)
    return node.refuse({unsupportedOperator, ErrorKind::UnknownOperator});
  size_t count = std::max(row->operands.size(), node.inputs.size());
  if (count > row->operands.size() && row->countRepeated() == 0)
    return node.refuse("it takes at most {0} inputs, but has {1}", row->operands.size(), count);

  DataType shared = DataType::Undefined;
  for (size_t at : llvm::seq(count)) {
    const onnx::OperandSpec &operand = *row->findOperand(at);
    if (!node.has(at)) {
      if (!operand.isOptional)
        return node.refuse("input {0} is missing", at);
      continue;
    }
    DataType type = node[at].type;
    std::string expected = findMismatch(operand.types.typeClass, type).str();
    bool takesFewBits = operand.role == onnx::Role::Quantized ||
                        operand.role == onnx::Role::ZeroPoint || row->trait == onnx::Trait::View;
    if (onnx::getPackedBits(type) != 0 && !takesFewBits && expected.empty())
      expected = "numbers of 8 bits or more";
    if (operand.types.isShared && shared == DataType::Undefined)
      shared = type;
    if (operand.types.isShared && type != shared)
      expected = toString(shared);
    if (!expected.empty())
      return node.refuse("input '{0}' must hold {1}, but holds {2}", node.source.inputs[at],
                         expected, toString(type));
  }
  return success();
}

} // namespace inlay::onnx_import
