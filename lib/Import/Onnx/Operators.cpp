// Finds an operator's importer, and checks a node's inputs against its signature.
#include "Graph.h"
#include "Sequences.h"

#include "llvm/ADT/StringExtras.h"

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
          addSequenceLayerOperators,  addSignalOperators})
      addFamily(table);
    for (auto addFamily : {addRecurrentOperators, addSelectionOperators, addSequenceOperators})
      addFamily(table);
    return table;
  }();
  return all;
}

void OperatorTable::add(StringRef name, int64_t since, StringRef signature,
                        std::function<LogicalResult(Node &)> import) {
  operators[name].push_back({since, signature, std::move(import)});
}

const Operator *OperatorTable::find(StringRef name, int64_t opset) const {
  auto entry = operators.find(name);
  if (entry != operators.end())
    for (const Operator &version : llvm::reverse(entry->second))
      if (version.since <= opset)
        return &version;
  return nullptr;
}

const Operator *OperatorTable::find(const onnx::Node &node, int64_t opset) const {
  if (StringRef(node.operatorName).contains('.'))
    return nullptr;
  return node.domain.empty() ? find(node.operatorName, opset)
                             : find((Twine(node.domain) + "." + node.operatorName).str(), opset);
}

/// What the letter asks for, if the type is not that.
static StringRef findMismatch(char letter, DataType type) {
  bool isBool = type == DataType::Bool;
  switch (llvm::toLower(letter)) {
  case 'n':
    return isBool ? "numbers" : "";
  case 'f':
    return isFloat(type) ? "" : "floats";
  case 'z':
    return isBool || isFloat(type) ? "integers" : "";
  case 'b':
    return isBool ? "" : "bool";
  case 'i':
    return type == DataType::Int32 || type == DataType::Int64 ? "" : "int32 or int64";
  case 'q':
  case 'o':
    return isByte(type) ? "" : "int8 or uint8";
  default:
    return "";
  }
}

LogicalResult Operator::checkInputs(Node &node) const {
  auto [required, optional] = signature.rtrim('*').split('?');
  std::string letters = (required + optional).str();
  size_t needed = required.size();
  if (signature.ends_with("*")) {
    needed = std::max(needed, node.inputs.size());
    letters.resize(needed, letters.back());
  }
  if (node.inputs.size() > letters.size())
    return node.refuse("it takes at most {0} inputs, but has {1}", letters.size(),
                       node.inputs.size());

  DataType shared = DataType::Undefined;
  for (auto [at, letter] : llvm::enumerate(letters)) {
    if (!node.has(at)) {
      if (at < needed && letter != 'o')
        return node.refuse("input {0} is missing", at);
      continue;
    }
    DataType type = node[at].type;
    std::string expected = findMismatch(letter, type).str();
    if (llvm::isUpper(letter) && shared == DataType::Undefined)
      shared = type;
    if (llvm::isUpper(letter) && type != shared)
      expected = toString(shared);
    if (!expected.empty())
      return node.refuse("input '{0}' must hold {1}, but holds {2}", node.source.inputs[at],
                         expected, toString(type));
  }
  return success();
}

} // namespace inlay::onnx_import
