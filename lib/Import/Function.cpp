// Describes, tidies and checks an imported function, and makes its weights.
#include "Function.h"

#include "inlay/Dialect/Inlay/ControlFlow.h"

#include "mlir/IR/Verifier.h"
#include "llvm/ADT/StringExtras.h"

namespace inlay {

DictionaryAttr describe(Builder &builder, StringRef name, bool isUnsigned) {
  NamedAttrList attributes;
  attributes.set(tensorNameAttr, builder.getStringAttr(name));
  if (isUnsigned)
    attributes.set(unsignedAttr, builder.getUnitAttr());
  return attributes.getDictionary(builder.getContext());
}

/// Also drops the captured tensors that no body uses any more.
static void removeDeadOpsInside(Operation *control) {
  for (Region &body : control->getRegions())
    removeDeadOps(body.front());
  MutableOperandRange captured = getCaptured(control);
  for (unsigned at = captured.size(); at-- > 0;) {
    unsigned position = control->getRegion(0).getNumArguments() - captured.size() + at;
    if (!llvm::all_of(control->getRegions(),
                      [&](Region &body) { return body.getArgument(position).use_empty(); }))
      continue;
    for (Region &body : control->getRegions())
      body.eraseArgument(position);
    captured.erase(at);
  }
}

void removeDeadOps(Block &block) {
  for (Operation &op : llvm::make_early_inc_range(llvm::reverse(block))) {
    if (op.use_empty() && !isa<func::ReturnOp, EndOp, BindOp, GuardOp>(op))
      op.erase();
    else if (isa<LoopOp, IfOp>(op))
      removeDeadOpsInside(&op);
  }
}

support::Status verifyGraph(func::FuncOp function) {
  std::string message;
  ScopedDiagnosticHandler handler(function.getContext(), [&](Diagnostic &diagnostic) {
    for (NodeName node : getNodes(diagnostic.getLocation()))
      message += llvm::formatv("node '{0}' ({1}): ", node.name, node.operatorName);
    message += diagnostic.str();
    return success();
  });
  return succeeded(verify(function)) ? support::ok() : support::Error{message};
}

DenseElementsAttr getElements(RankedTensorType type, StringRef bytes) {
  if (type.getElementType().isInteger(1))
    return DenseElementsAttr::get(type, llvm::map_to_vector(bytes, [](char c) { return c != 0; }));
  return DenseElementsAttr::getFromRawBuffer(type, ArrayRef(bytes.data(), bytes.size()));
}

WeightOp buildWeight(Emitter &emitter, StringRef name, RankedTensorType type,
                     const onnx::TensorData &data, std::optional<uint32_t> site) {
  OpBuilder &builder = emitter.builder;
  bool inFile = !data.file.empty();
  auto weight = emitter.create<WeightOp>(
      type, builder.getStringAttr(name), inFile ? builder.getStringAttr(data.file) : StringAttr(),
      inFile ? builder.getI64IntegerAttr(static_cast<int64_t>(data.offset)) : IntegerAttr(),
      inFile ? ElementsAttr() : ElementsAttr(getElements(type, data.bytes)), UnitAttr());
  if (site)
    weight.setSiteAttr(builder.getI64IntegerAttr(*site));
  return weight;
}

SmallVector<std::string>
listByOperator(const std::map<std::string, SmallVector<StringRef>> &nodesByOperator) {
  constexpr size_t maxNamed = 3;
  SmallVector<std::string> lines;
  for (const auto &[name, nodes] : nodesByOperator) {
    lines.push_back(llvm::formatv("{0}: node{1} '{2}'", name, nodes.size() == 1 ? "" : "s",
                                  llvm::join(ArrayRef(nodes).take_front(maxNamed), "', '")));
    if (nodes.size() > maxNamed)
      lines.back() += llvm::formatv(" and {0} more", nodes.size() - maxNamed);
  }
  return lines;
}

} // namespace inlay
